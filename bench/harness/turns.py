"""Throughput and latency on every core. The copies of a program take short turns and are stopped in
between, so the machine's moods fall on all of them, and a collector disturbs only its own."""

import math
import os
import random
import signal
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from statistics import fmean, geometric_mean

from .context import BENCHMARKS, Benchmark, Context, Failed, Metrics
from .modes import make_mode
from .process import Process
from .rounds import Target, controlled_row, show
from .workloads import Workload, db_bench, listener_pid, memcached, redis

LIVES = 8
BURSTS = 25
BURST_SCALE = 0.2
WARMING_SCALE = 6  # until debug information is read, and each thread has chosen its clock
JOB_SCALE = 4
TURN = 0.2

Maker = Callable[[Context], Workload]
Life = Callable[[Maker, list[tuple[Context, str]]], list[Metrics]]


@contextmanager
def turn_of(process: Process) -> Iterator[None]:
    os.killpg(process.child.pid, signal.SIGCONT)
    yield
    os.killpg(process.child.pid, signal.SIGSTOP)


def sized(make: Maker, context: Context, scale: float) -> Workload:
    return make(replace(context, scale=context.scale * scale))


def start(stack: ExitStack, context: Context, name: str, workload: Workload) -> Process:
    workload.reset()
    return stack.enter_context(Process(context, make_mode(context, name), workload.command))


def serve(make: Maker, sides: list[tuple[Context, str]]) -> list[Metrics]:
    """Warms a server for each side, and sends them bursts of requests."""
    bursts = [sized(make, context, BURST_SCALE) for context, _ in sides]
    seen: list[list[Metrics]] = [[] for _ in sides]
    with ExitStack() as stack:
        servers, pids = [], []
        for (context, name), burst in zip(sides, bursts):
            servers.append(start(stack, context, name, burst))
            with turn_of(servers[-1]):
                pids.append(listener_pid(servers[-1], burst.address or context.scratch))
                sized(make, context, WARMING_SCALE).load()
        for _ in range(BURSTS):
            for side in random.sample(range(len(sides)), len(sides)):
                with turn_of(servers[side]):
                    seen[side].append(bursts[side].load())
        for server, pid, burst in zip(servers, pids, bursts):
            os.killpg(server.child.pid, signal.SIGCONT)
            os.kill(pid, burst.stop)
            server.finish()
    return [{key: geometric_mean(one[key] for one in own) for key in own[0]} for own in seen]


def work(make: Maker, sides: list[tuple[Context, str]]) -> list[Metrics]:
    """Runs a job for each side. Its own clock counts the others' turns, so we time it."""
    jobs = [sized(make, context, JOB_SCALE) for context, _ in sides]
    seconds = [0.0 for _ in sides]
    with ExitStack() as stack:
        processes = []
        for (context, name), job in zip(sides, jobs):
            processes.append(start(stack, context, name, job))
            os.killpg(processes[-1].child.pid, signal.SIGSTOP)
        while left := [side for side, one in enumerate(processes) if not one.has_ended(0)]:
            for side in random.sample(left, len(left)):
                with turn_of(processes[side]):
                    began = time.monotonic()
                    processes[side].has_ended(TURN)
                    seconds[side] += time.monotonic() - began
        for process in processes:
            process.finish()
    return [
        job.read(process.text()) | {"per_second": 1 / taken}
        for job, process, taken in zip(jobs, processes, seconds)
    ]


def compare(life: Life, make: Maker, context: Context) -> None:
    names = ["bare", "bare", *(context.modes or ["run"])]  # the baseline, and the control
    if any(name.startswith("preload") for name in names):
        raise Failed("a preload's collector cannot be stopped with its program")
    sides = [(replace(context, scratch=context.scratch / str(n)), s) for n, s in enumerate(names)]
    for own, _ in sides:
        own.scratch.mkdir()
    lives = [life(make, sides) for _ in range(context.rounds or LIVES)]
    for measure, key, target in (
        ("throughput", "per_second", Target(0.98, at_least=True)),
        ("p99 latency", "p99_ms", Target(1.05)),
    ):
        label = f"{make.__name__} in turns: {measure}"
        baseline = show(fmean(results[0][key] for results in lives))
        for side, name in list(enumerate(names))[1:]:
            logs = [math.log(results[side][key] / results[0][key]) for results in lives]
            controlled_row(label, name, logs, baseline, target, digits=3)


for way, maker in (serve, redis), (serve, memcached), (work, db_bench):
    about = f"throughput and latency of {maker.__name__} on every core; about five minutes"
    BENCHMARKS[f"turns-{maker.__name__}"] = Benchmark(partial(compare, way, maker), 0, about)
