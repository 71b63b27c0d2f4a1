#!/usr/bin/env python3
"""Measures what wickprof costs and how right it is, beside its peers, as a Markdown table."""

import argparse
import fnmatch
import importlib
import os
import platform
import re
import sys
import tempfile
import time
from pathlib import Path

sys.dont_write_bytecode = True

from harness.context import BENCHMARKS, Context, Failed  # noqa: E402
from harness.family import adopt_orphans  # noqa: E402
from harness.rounds import HEADER, row  # noqa: E402

for part in "workloads", "overhead", "turns", "operations", "scaling", "accuracy":
    importlib.import_module(f"harness.{part}")


def parse_arguments() -> argparse.Namespace:
    listing = "\n".join(f"  {n:22}{b.seconds:3g} s  {b.about}" for n, b in BENCHMARKS.items())
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"benchmarks, and their budgets (0: only when named):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", metavar="NAME", help="a name, or a pattern: 'scale-*'")
    parser.add_argument("--build", type=Path, default=Path.cwd(), help="the build folder")
    parser.add_argument("--seconds", type=float, help="the time budget of each benchmark")
    parser.add_argument("--rounds", type=int, help="run this many rounds, whatever they take")
    parser.add_argument("--scale", type=float, default=1, help="multiply the work in a run by this")
    parser.add_argument("--modes", help="only these modes, with commas between")
    arguments = parser.parse_args()
    for pattern in arguments.names:
        if not fnmatch.filter(BENCHMARKS, pattern):
            parser.error(f"no benchmark matches {pattern}; --help lists them")
    if not (arguments.build / "bench/programs/costs").exists():
        parser.error("run `make bench-programs` in the build folder, and name it with --build")
    return arguments


def describe_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{model[1] if model else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"Linux {platform.release()}, {' '.join(platform.libc_ver())}, "
        f"load {os.getloadavg()[0]:.2f}"
    )


def main() -> int:
    arguments = parse_arguments()
    adopt_orphans()
    names = [name for pattern in arguments.names for name in fnmatch.filter(BENCHMARKS, pattern)]
    modes = arguments.modes.split(",") if arguments.modes else None
    print(f"{describe_machine()}\n\n{HEADER}", flush=True)
    start, failures = time.monotonic(), 0
    for name in names or [name for name, benchmark in BENCHMARKS.items() if benchmark.seconds]:
        seconds = arguments.seconds or BENCHMARKS[name].seconds or 30
        with tempfile.TemporaryDirectory(prefix="wickprof-bench-") as scratch:
            os.chmod(scratch, 0o755)  # postgres may run as another user
            build = arguments.build.resolve()
            context = Context(
                build, Path(scratch), seconds, arguments.rounds, arguments.scale, modes
            )
            try:
                BENCHMARKS[name].run(context)
            except Failed as problem:
                row(name, "", f"failed: {problem}")
                failures += 1
    print(f"\nIt took {time.monotonic() - start:.0f} s.")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
