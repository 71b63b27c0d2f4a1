"""What every benchmark is given, and how one is registered."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2]

Metrics = dict[str, float]


class Failed(Exception):
    """A measurement could not be taken. The text says why."""


@dataclass
class Context:
    build: Path
    scratch: Path
    seconds: float
    rounds: int | None  # overrides `seconds`
    scale: float
    modes: list[str] | None  # overrides a benchmark's own choice

    @property
    def wickprof(self) -> str:
        return str(self.build / "stage/bin/wickprof")

    def program(self, name: str) -> str:
        return str(self.build / "bench/programs" / name)

    def scaled(self, count: int) -> int:
        return max(1, round(count * self.scale))

    def part(self, share: float) -> "Context":
        """The same, with a share of the time budget."""
        return replace(self, seconds=self.seconds * share)


@dataclass
class Benchmark:
    run: Callable[[Context], None]
    seconds: float  # 0 when it runs only if it is named
    about: str


BENCHMARKS: dict[str, Benchmark] = {}


def benchmark(name: str, seconds: float) -> Callable[[Callable[[Context], None]], None]:
    """Registers a function, whose docstring describes it, with its default time budget."""

    def register(run: Callable[[Context], None]) -> None:
        BENCHMARKS[name] = Benchmark(run, seconds, run.__doc__ or "")

    return register
