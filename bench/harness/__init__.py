"""The parts of `make bench`. bench/README.md describes what is measured, and how."""
