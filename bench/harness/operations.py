"""The cost of single operations: in time, and in instructions where time is too noisy."""

import re
import subprocess
from functools import cache

from .context import Context, Failed, Metrics, benchmark
from .modes import OURS, PEERS, Mode
from .process import last_profile, measure
from .rounds import Rounds, Target

HEAP_PEERS = ["jemalloc", "tcmalloc", "heaptrack"]
LOCKS = ("lock + unlock, with threads", 1), ("lock + unlock, one thread", 0)


def cost(context: Context, mode: Mode, operation: str, count: int, size: int = 0) -> Metrics:
    if mode.name == "heaptrack" and operation == "malloc":  # it writes down every call
        count //= 30
    return measure(context, mode, context.program("costs"), operation, context.scaled(count), size)


@cache
def perf_counts() -> bool:
    command = ["perf", "stat", "-x,", "-e", "instructions:u", "true"]
    try:
        return subprocess.run(command, capture_output=True).stderr[:1].isdigit()
    except OSError:
        return False


def instructions(context: Context, mode: Mode, operation: str, size: int = 0) -> Metrics:
    """For one pair of calls, and for one call, with the sampled ones' share included."""
    counts = context.scratch / "counts"

    def count(tool: list[str], pattern: str, pairs: int) -> tuple[float, float]:
        command = [*tool, context.program("costs"), operation, context.scaled(pairs), size]
        done = measure(context, mode, *command)["operations"]
        found = re.search(pattern, counts.read_text(), re.MULTILINE)
        if not found or not int(found[1]):
            raise Failed(f"{tool[0]} counted nothing")
        return int(found[1]), done

    if perf_counts():
        tool = ["perf", "stat", "-x,", "-e", "instructions:u", "-o", str(counts), "--"]
        few, many = (count(tool, r"^(\d+),", pairs) for pairs in (1_000_000, 51_000_000))
        each = (many[0] - few[0]) / (many[1] - few[1])
    else:
        tool = ["valgrind", "-q", "--tool=callgrind", "--toggle-collect=measured_*"]
        total, done = count([*tool, f"--callgrind-out-file={counts}"], r"^totals: (\d+)", 1_000_000)
        each = total / done
    return {"pair": each, "call": each / 2}


@benchmark("malloc", 10)
def malloc_time(context: Context) -> None:
    """the time added to a malloc and a free"""
    trial = lambda mode: cost(context, mode, "malloc", 5_000_000)
    Rounds(context, "malloc + free", OURS + HEAP_PEERS, trial).added("added time", "ns", "ns")


@benchmark("lock", 8)
def lock_time(context: Context) -> None:
    """the time added to an uncontended lock and unlock"""
    for label, threads in LOCKS:
        trial = lambda mode: cost(context, mode, "lock", 4_000_000, threads)
        rounds = Rounds(context.part(1 / 2), label, OURS, trial)
        rounds.added("added time", "ns", "ns", Target(2))


@benchmark("instructions", 30)
def instruction_counts(context: Context) -> None:
    """the instructions added to the same calls, with their types on and off"""
    counter = "perf" if perf_counts() else "callgrind"
    cases = [("malloc + free", "malloc", 0, 15.5)] + [(n, "lock", size, 20.5) for n, size in LOCKS]
    for label, operation, size, limit in cases:
        modes = OURS + ["jemalloc", "tcmalloc"] * (operation == "malloc")
        trial = lambda mode: instructions(context, mode, operation, size)
        Rounds(context, label, modes, trial, exact=True).added(
            f"added for the pair ({counter})", "pair", "instructions", Target(limit)
        )
    for label, operation, size, _ in cases[:2]:
        trial = lambda mode: instructions(context, mode.having(types="cpu"), operation, size)
        Rounds(context, label, ["run"], trial, exact=True).added(
            f"added for a call, type off ({counter})", "call", "instructions", Target(4)
        )


@benchmark("contention", 16)
def contention(context: Context) -> None:
    """four threads hammering one mutex: throughput, and the error in the totals"""
    label, context = "four threads, one mutex", context.part(1 / 2)
    rounds = Rounds(context, label, OURS, lambda mode: cost(context, mode, "hammer", 10_000_000))
    rounds.ratios("throughput", "per_second", "a second", Target(0.95, at_least=True))

    def errors(mode: Mode) -> Metrics:
        truth = cost(context, mode, "hammer", 20_000_000, 1)["waited"]
        if not truth or not mode.is_ours:
            raise Failed("there are no waits to compare")
        profile = last_profile(context)
        waits = [sample for sample in profile.samples if sample.labels.get("wait") == "mutex"]
        return {
            name: 100 * abs(sum(sample.values[column] for sample in waits) / truth - 1)
            for column, (name, _) in enumerate(profile.types)
        }

    rounds = Rounds(context, label, ["run"], errors, baselines=False)
    for column in "mutex_duration", "block_duration":
        rounds.values(f"error in {column}", column, "%", Target(10))


@benchmark("unwind", 6)
def unwind(context: Context) -> None:
    """a warm unwind, with the storing of its stack, for each frame"""

    def per_frame(mode: Mode, method: str, count: int) -> float:
        backtrace = method == "backtrace"
        mode = mode if backtrace else mode.having(heap_rate=1, unwind=method, types="alloc_space")
        times = cost(context, mode, "unwind", count, int(backtrace))
        return (times["deep"] - times["shallow"]) / times["frames"]

    for name, method, count in (
        ("run", "cfi", 100_000),
        ("run", "libunwind", 1000),
        ("bare", "backtrace", 5000),
    ):
        trial = lambda mode: {"ns": per_frame(mode, method, count)}
        rounds = Rounds(
            context.part(1 / 3), f"warm unwind by {method}", [name], trial, baselines=False
        )
        rounds.values("time for a frame", "ns", "ns", Target(5) if method == "cfi" else None)


@benchmark("child", 12)
def child(context: Context) -> None:
    """the time added to the start and exit of a child process"""
    trial = lambda mode: {"ms": cost(context, mode, "child", 30)["ns"] / 1e6}
    modes = OURS + [peer for peer in PEERS if peer != "heaptrack"]  # it does not follow children
    Rounds(context, "child's start and exit", modes, trial).added(
        "added time", "ms", "ms", Target(1)
    )


@benchmark("thread", 6)
def thread(context: Context) -> None:
    """the time added to creating and joining a thread"""
    trial = lambda mode: {"us": cost(context, mode, "thread", 2000)["ns"] / 1e3}
    Rounds(context, "thread creation", OURS, trial).added("added time", "us", "µs", Target(10))
