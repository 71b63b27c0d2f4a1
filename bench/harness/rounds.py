"""Interleaved rounds, and the Markdown rows that sum them up."""

import math
import random
import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from .context import Context, Failed, Metrics
from .modes import OURS, Mode, make_mode

HEADER = (
    "| Measure | Mode | Result | 95% interval | Baseline | Rounds | Target |\n" + "|---" * 7 + "|"
)

# Student's t, two-sided at 95%, for 1 to 10 degrees of freedom.
T_VALUES = 12.706, 4.303, 3.182, 2.776, 2.571, 2.447, 2.365, 2.306, 2.262, 2.228


@dataclass
class Target:
    limit: float
    at_least: bool = False
    has_bad_control: bool = False

    def judge(self, low: float, high: float) -> str:
        sign = -1 if self.at_least else 1
        best, worst = sorted((sign * low, sign * high))
        limit = sign * self.limit
        verdict = "met" if worst <= limit else "**missed**" if best > limit else "unclear"
        if self.has_bad_control:
            verdict = "not judged, as the control is off"
        return f"{'≥' if self.at_least else '≤'} {self.limit:g}: {verdict}"


def interval(values: Sequence[float]) -> tuple[float, float, float]:
    """The mean, and the ends of its 95% confidence interval."""
    mean, freedom = statistics.fmean(values), len(values) - 1
    if not freedom:
        return mean, -math.inf, math.inf
    t = T_VALUES[freedom - 1] if freedom <= len(T_VALUES) else 1.96 + 2.6 / freedom
    margin = t * statistics.stdev(values) / math.sqrt(len(values))
    return mean, mean - margin, mean + margin


def show(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.3g}"


def row(*cells: object) -> None:
    texts = [" ".join(str(cell).replace("|", "/").split()) for cell in cells]
    print("| " + " | ".join(texts + [""] * (7 - len(texts))) + " |", flush=True)


def controlled_row(
    measure: str, name: str, logs: Sequence[float], baseline: str, target: Target, digits: int
) -> None:
    """A mode's ratio to its baseline. The first is for "bare", which is the others' control."""
    mean, low, high = map(math.exp, interval(logs))
    if name == "bare":
        target.has_bad_control = not low <= 1 <= high
    row(
        measure,
        "bare (the control)" if name == "bare" else name,
        f"{mean:.{digits}f}×",
        f"{low:.{digits}f} to {high:.{digits}f}",
        baseline,
        len(logs),
        target.judge(low, high) if name in OURS else "",
    )


class Rounds:
    """Runs `trial` once for each mode in every round, in a shuffled order, so that drift in the
    machine falls on all of them alike. A mode that fails gets a row that says so."""

    def __init__(
        self,
        context: Context,
        label: str,
        names: Sequence[str],
        trial: Callable[[Mode], Metrics],
        baselines: bool = True,
        exact: bool = False,  # a count, which one round settles
    ) -> None:
        self.label, self.exact = label, exact
        self.modes: dict[str, Mode] = {}
        wanted = list(context.modes or names)
        for name in wanted:
            try:
                mode = self.modes[name] = make_mode(context, name)
                if baselines and mode.baseline and mode.baseline not in wanted:
                    wanted.append(mode.baseline)
            except Failed as problem:
                row(label, name, f"failed: {problem}")
        self.results: dict[str, list[Metrics]] = {name: [] for name in self.modes}

        start, done, shuffler = time.monotonic(), 0, random.Random(1)
        while self.results:
            for name in shuffler.sample(list(self.results), len(self.results)):
                try:
                    self.results[name].append(trial(self.modes[name]))
                except Failed as problem:
                    row(label, name, f"failed: {problem}")
                    del self.results[name]
            done += 1
            next_is_late = (time.monotonic() - start) * (done + 0.5) / done > context.seconds
            if exact or (done >= context.rounds if context.rounds else next_is_late):
                break

    def write(
        self,
        measure: str,
        name: str,
        values: Sequence[float],
        unit: str,
        baseline: str,
        target: Target | None,
    ) -> None:
        mean, low, high = interval(values)
        if self.exact:
            low = high = mean
        form: Callable[[float], str] = show
        if unit == "×":
            mean, low, high = math.exp(mean), math.exp(low), math.exp(high)
            form = "{:.3f}".format
        row(
            f"{self.label}: {measure}",
            name,
            form(mean) + (unit if unit in "×%" else f" {unit}"),
            f"{form(low)} to {form(high)}" if len(values) > 1 else "",
            baseline,
            len(values),
            target.judge(low, high) if target and name in ("run", "run-dumping") else "",
        )

    def values(self, measure: str, key: str, unit: str, target: Target | None = None) -> None:
        """For × the figures are ratios already."""
        for name, results in self.results.items():
            found = [result[key] for result in results if key in result]
            if found:
                found = [math.log(value) for value in found] if unit == "×" else found
                self.write(measure, name, found, unit, "", target)

    def compare(
        self, measure: str, key: str, unit: str, ratio: bool, target: Target | None
    ) -> None:
        for name, results in self.results.items():
            bases = [base[key] for base in self.results.get(self.modes[name].baseline or "", [])]
            changes = [
                math.log(result[key] / base) if ratio else result[key] - base
                for result, base in zip(results, bases)
            ]
            if changes:
                baseline = f"{show(statistics.median(bases))} {unit}"
                self.write(measure, name, changes, "×" if ratio else unit, baseline, target)

    def ratios(self, measure: str, key: str, unit: str, target: Target | None = None) -> None:
        """The geometric mean, over the rounds, of each mode's figure over its baseline's."""
        self.compare(measure, key, unit, True, target)

    def added(self, measure: str, key: str, unit: str, target: Target | None = None) -> None:
        self.compare(measure, key, unit, False, target)
