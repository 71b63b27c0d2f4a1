"""Overhead to half a percent: a profiled and a bare run share one core, so the machine's moods,
which put 5% between two runs in a row, fall on both."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

from .context import BENCHMARKS, Benchmark, Context, Failed, Metrics
from .modes import OURS, make_mode
from .rounds import Target, controlled_row, interval, row, show
from .workloads import WORKLOADS, Workload, run_once

PAIRS = 16
SECONDS = 2

Side = tuple[Context, Workload]


def run_pair(sides: list[Side], names: tuple[str, str]) -> list[Metrics]:
    core = max(os.sched_getaffinity(0))
    with ThreadPoolExecutor() as threads:
        runs = [
            threads.submit(run_once, context, work, make_mode(context, name), core=core)
            for (context, work), name in zip(sides, names)
        ]
    return [run.result() for run in runs]


def prepare(make: Callable[[Context], Workload], context: Context, scale: float) -> list[Side]:
    contexts = [replace(context, scratch=context.scratch / side, scale=scale) for side in "ab"]
    for side in contexts:
        side.scratch.mkdir(exist_ok=True)
    return [(side, make(side)) for side in contexts]


def compare(make: Callable[[Context], Workload], label: str, context: Context) -> None:
    usual = run_pair(prepare(make, context, 1), ("bare", "bare"))[0]["cpu"]
    sides = prepare(make, context, context.scale * SECONDS / usual)
    target, failures = Target(sides[0][1].cpu_limit), []
    for name in ["bare", *(context.modes or OURS)]:
        logs, bases, collectors = [], [], []
        try:
            baseline = make_mode(sides[0][0], name).baseline or name
            for pair in range(context.rounds or PAIRS):
                order = -1 if pair % 2 else 1  # which of the two starts first
                first, second = (name, baseline)[::order]
                result, base = run_pair(sides, (first, second))[::order]
                logs.append(math.log(result["cpu"] / base["cpu"]))
                bases.append(base["cpu"])
                collectors.append(1000 * result["collector_cpu"])
        except Failed as problem:
            row(label, name, f"failed: {problem}")
            if name in OURS:
                failures.append(name)
            continue
        base_time = f"{show(interval(bases)[0])} s"
        controlled_row(f"{label}: host's CPU time", name, logs, base_time, target, digits=4)
        if any(collectors):
            row(f"{label}: collector's CPU time", name, f"{show(interval(collectors)[0])} ms")
    if failures:
        raise Failed(f"there is no figure for {' or '.join(failures)}")


for title, maker in WORKLOADS.items():
    about = f"{title} beside a bare run on one core, to 0.5%; about a minute for each mode"
    BENCHMARKS[f"overhead-{title}"] = Benchmark(partial(compare, maker, title), 0, about)
