"""Dumps, and whether costs stay put as the work grows."""

import os
import shutil

from .context import Context, Failed, Metrics, benchmark
from .modes import Mode
from .operations import cost
from .process import Process, Profile, output_of
from .rounds import Rounds, Target

WAYS = ["run", "preload"]


def dump(context: Context, mode: Mode, stacks: int, libraries: int = 0, watch: bool = False) -> Metrics:
    for number in range(libraries):
        if not (copy := context.scratch / f"lib{number}.so").exists():
            shutil.copy(context.program("library.so"), copy)
    command = [context.program("dumps"), stacks, libraries, "dump.pb.gz"]
    mode = mode.having(heap_rate=1, symbols="names", max_memory="1G", collector_memory="32G")
    with Process(context, mode, command + [context.wickprof] * (mode.name == "run")) as process:
        if watch:
            process.watch_memory()
        return process.finish()


@benchmark("dump", 8)
def dump_time(context: Context) -> None:
    """a dump of 100,000 stacks with names, and whether a busy thread notices"""
    stacks = context.scaled(100_000)
    trial = lambda mode: dump(context, mode, stacks)
    rounds = Rounds(context, f"dump of {stacks:,} stacks", WAYS, trial, baselines=False)
    if rounds.results:
        samples = Profile((context.scratch / "dump.pb.gz").read_bytes()).samples
        if sum("allocate" in sample.stack[-1:] for sample in samples) < stacks:
            raise Failed("the dump does not hold every stack by name")
    rounds.values("time", "dump_ms", "ms", Target(250))
    rounds.values("a busy thread's longest gap", "gap_ms", "ms")
    rounds.values("times that it was put to sleep", "sleeps", "", Target(0))


def before_and_after(context: Context, label: str, operation: str, size: int) -> None:
    def trial(mode: Mode) -> Metrics:
        times = cost(context, mode, operation, 20_000_000, size)
        return {"growth": times["after"] / times["before"]}

    rounds = Rounds(context, label, ["run"], trial, baselines=False)
    rounds.values("malloc + free, over the same at the start", "growth", "×")


@benchmark("scale-heap", 12)
def live_heap(context: Context) -> None:
    """malloc and free beside 100 GiB of live heap (1 GiB resident)"""
    size = context.scaled(100 << 10)
    before_and_after(context, f"{size / 1024:g} GiB live", "live", size)


@benchmark("scale-frees", 15)
def many_frees(context: Context) -> None:
    """malloc and free after a billion frees"""
    count = context.scaled(1_000_000_000)
    before_and_after(context, f"after {count:,} frees", "aged", count)


@benchmark("scale-threads", 30)
def many_threads(context: Context) -> None:
    """hooks and thread creation with one thread, one for each core, 400 and 10,000"""
    cores = len(os.sched_getaffinity(0))
    counts = sorted({1, max(1, cores // 4), cores, 400, max(400, context.scaled(10_000))})

    def trial(mode: Mode) -> Metrics:
        hooks = {f"hooks {n}": cost(context, mode, "parallel", 40_000_000, n)["ns"] for n in counts}
        starts = {f"start {n}": cost(context, mode, "thread", 500, n)["ns"] / 1e3 for n in counts}
        return hooks | starts

    rounds = Rounds(context, "threads", ["run"], trial)
    for n in counts:
        rounds.added(f"added to lock, malloc, free, unlock, on each of {n}", f"hooks {n}", "ns")
    for n in counts:
        rounds.added(f"added to creating one beside {n}", f"start {n}", "µs")


@benchmark("scale-stacks", 15)
def many_stacks(context: Context) -> None:
    """recording and dumping 10,000, 100,000 and a million stacks"""
    for stacks in map(context.scaled, (10_000, 100_000, 1_000_000)):

        def trial(mode: Mode) -> Metrics:
            times = dump(context, mode, stacks)
            return times | {"dump_us": 1000 * times["dump_ms"] / stacks}

        rounds = Rounds(context.part(1 / 3), f"{stacks:,} stacks", ["run"], trial, baselines=False)
        report = [context.wickprof, "report", "-t", "alloc_objects", "dump.pb.gz"]
        if rounds.results and "[pruned]" in output_of(report, context.scratch):
            raise Failed(f"the dump of {stacks:,} stacks has folded some")
        rounds.values("recording a new one", "record_ns", "ns")
        rounds.values("dump, for each", "dump_us", "µs")
        watched = lambda mode: dump(context, mode, stacks, watch=True)
        rounds = Rounds(context, rounds.label, ["run"], watched, baselines=False, exact=True)
        rounds.values("the reader's peak resident size", "collector_mib", "MiB")


@benchmark("scale-libraries", 6)
def many_libraries(context: Context) -> None:
    """a dump with 10, 100 and 1,000 libraries in its stacks"""
    for libraries in map(context.scaled, (10, 100, 1000)):
        trial = lambda mode: dump(context, mode, 1000, libraries)
        rounds = Rounds(context.part(1 / 3), f"{libraries:,} libraries", WAYS, trial, False)
        rounds.values("dump", "dump_ms", "ms")
