"""Our error and the peers' on programs that know their own profile. Each peer's answer is read
with that peer's own tools."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import replace

from .context import Context, Failed, Metrics, benchmark
from .modes import Mode
from .process import last_profile, measure, output_of
from .rounds import Rounds

Answer = Callable[[str], float]  # a function's total, with its callees
GPERFTOOLS_PERIOD = 10_000_000


def by_pprof(context: Context, tool: list[str], program: str, pattern: str, unit: int) -> Answer:
    profile = max((context.scratch / "out").glob(pattern))
    table = output_of([*tool, "--text", program, profile], context.scratch)
    rows = re.findall(r"^ *\d+ +\S+% +\S+% +(\d+) +\S+% (\S+)", table, re.MULTILINE)
    totals = {name: int(value) * unit for value, name in rows}
    return lambda function: totals.get(function, 0)


def by_perf(context: Context) -> Answer:
    command = ["perf", "script", "-i", "out/perf", "--no-inline", "-F", "period,ip,sym"]
    totals: Counter[str] = Counter()
    for sample in output_of(command, context.scratch).split("\n\n"):
        period, *frames = sample.split() or ["0"]
        totals.update({name: int(period) for name in frames})
    return lambda function: totals[function]


def by_heaptrack(context: Context) -> Answer:
    (data,) = (context.scratch / "out").glob("heaptrack.*")
    command = ["heaptrack_print", data, "--flamegraph-cost-type=leaked", "-F", "stacks"]
    output_of(command, context.scratch)
    lines = (context.scratch / "stacks").read_text().splitlines()
    return lambda name: sum(int(line.split()[-1]) for line in lines if f";{name} " in line)


def answer_of(context: Context, mode: Mode, program: str, column: str) -> Answer:
    heap = ["--inuse_space", "--show_bytes"]
    if mode.is_ours:
        profile = last_profile(context)
        return lambda function: profile.total(column, function)
    if (mode.name, column) == ("gperftools", "cpu"):
        return by_pprof(context, ["google-pprof"], program, "cpu", GPERFTOOLS_PERIOD)
    if (mode.name, column) == ("perf", "cpu"):
        return by_perf(context)
    if (mode.name, column) == ("jemalloc", "inuse_space"):
        return by_pprof(context, ["jeprof", *heap], program, "heap*", 1)
    if (mode.name, column) == ("tcmalloc", "inuse_space"):
        return by_pprof(context, ["google-pprof", *heap], program, "heap", 1)
    if (mode.name, column) == ("heaptrack", "inuse_space"):
        return by_heaptrack(context)
    raise Failed(f"it does not measure {column}")


def check(context: Context, column: str, peers: list[str], name: str, *arguments: object) -> None:
    program = str(context.build / "tests/programs" / name)

    def trial(mode: Mode) -> Metrics:
        if mode.name == "heaptrack":  # its command also runs the step that finds names
            mode = replace(mode, env={}, prefix=("heaptrack", "-o", "out/heaptrack"))
        measure(context, mode, program, *arguments)
        printed = (context.scratch / "log").read_text()
        truths = re.findall(rf"^truth {column} (\w+) (\d+) ([1-9]\d*)", printed, re.MULTILINE)
        if not truths:
            raise Failed(f"{name} printed no truth about {column}")
        answer = answer_of(context, mode, program, column)
        # Where the program knows only a range, the error is from its middle.
        errors = [abs(2 * answer(f) / (int(low) + int(high)) - 1) for f, low, high in truths]
        return {"worst": 100 * max(errors)}

    rounds = Rounds(context, f"{name}, {column}", ["run", *peers], trial, baselines=False)
    rounds.values("worst function's error", "worst", "%")


@benchmark("accuracy-cpu", 36)
def cpu(context: Context) -> None:
    """CPU time of threads at 1:2:4, and of threads that live for 2 ms"""
    peers = ["gperftools", "perf"]
    check(context.part(1 / 2), "cpu", peers, "cpu_threads", context.scaled(300))
    check(context.part(1 / 2), "cpu", peers, "cpu_short_threads", context.scaled(500))


@benchmark("accuracy-heap", 15)
def heap(context: Context) -> None:
    """live bytes at sites from 4 KiB to 8 MiB, with a sample each 512 KiB"""
    peers = ["jemalloc", "tcmalloc", "heaptrack"]
    check(context, "inuse_space", peers, "heap_sites", 512 << 10, context.scaled(1000))


@benchmark("accuracy-locks", 6)
def locks(context: Context) -> None:
    """time waited, by holder and by waiter; no peer measures it"""
    for column in "mutex_duration", "block_duration":
        check(context.part(1 / 4), column, [], "lock_shares", 20, 3)
        check(context.part(1 / 4), column, [], "short_waits", "mutex", context.scaled(2000))
