"""Real programs under load: the host's CPU time, and for servers what their clients see."""

import csv
import os
import random
import re
import shutil
import signal
import socket
import struct
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import fmean, harmonic_mean

from .context import BENCHMARKS, SOURCE, Benchmark, Context, Failed, Metrics, benchmark
from .modes import OURS, PEERS, Mode, make_mode
from .process import TIME_LIMIT, Process, figures, output_of
from .rounds import Rounds, Target


@dataclass
class Workload:
    command: Sequence[object]
    env: dict[str, str] = field(default_factory=dict)
    user: str | None = None
    cpu_limit: float = 1.01
    # A server listens on a unix socket, is given a load, and ends on a signal.
    address: Path | None = None
    load: Callable[[], Metrics] = dict
    stop: signal.Signals = signal.SIGTERM
    reset: Callable[[], object] = dict
    read: Callable[[str], Metrics] = figures  # what the program says of itself


WORKLOADS: dict[str, Callable[[Context], Workload]] = {}


def redis(context: Context) -> Workload:
    address = context.scratch / "redis.socket"

    def load() -> Metrics:
        flags = "-r 100000 -d 100 -P 32 -c 8 -t set,get,lpush,zadd --csv".split()
        command = ["redis-benchmark", "-s", address, "-n", context.scaled(125_000), *flags]
        tests = list(csv.DictReader(output_of(command, context.scratch).splitlines()))
        return {
            "per_second": len(tests) / sum(1 / float(test["rps"]) for test in tests),
            "p99_ms": sum(float(test["p99_latency_ms"]) for test in tests) / len(tests),
        }

    command = ["redis-server", "--port", 0, "--unixsocket", address, "--save", ""]
    return Workload(command, cpu_limit=1.02, address=address, load=load)


def memcached(context: Context) -> Workload:
    address = context.scratch / "memcached.socket"
    client = [context.program("memcached_load"), address, context.scaled(3000)]
    return Workload(
        ["memcached", "-t4", "-uroot", "-s", address],
        cpu_limit=1.02,
        address=address,
        load=lambda: figures(output_of(client, context.scratch)),
    )


def postgres(context: Context) -> Workload:
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
    if not installed:
        raise Failed("install postgresql")
    programs, home = installed[-1], context.scratch / "postgres"
    shutil.rmtree(home, ignore_errors=True)
    home.mkdir()
    home.chmod(0o777)
    output_of([programs / "initdb", "-N", "-Ubench", "-Atrust", home / "data"], home, user)
    pgbench = [programs / "pgbench", "-h", home, "-p5432", "-Ubench", "postgres"]

    def load() -> Metrics:
        output_of([*pgbench, "-iq"], home)
        output_of([*pgbench, "-n", "-c4", "-t", context.scaled(500)], home)
        return {}

    command = [programs / "postgres", "-D", home / "data", "-k", home, "-p5432", "-h", "", "-F"]
    address = home / ".s.PGSQL.5432"
    return Workload(command, user=user, address=address, load=load, stop=signal.SIGINT)


def db_bench(context: Context) -> Workload:
    folder = context.scratch / "rocksdb"
    flags = "--benchmarks=fillrandom,readwhilewriting --threads=4 --cache_numshardbits=0"
    more = ["--compression_type=none", f"--num={context.scaled(50_000)}", f"--db={folder}"]

    def read(text: str) -> Metrics:
        rates = [float(rate) for rate in re.findall(r"op (\d+) ops/sec", text)]
        tails = [float(micros) / 1000 for micros in re.findall(r"P99: (\S+)", text)]
        return {"per_second": harmonic_mean(rates), "p99_ms": fmean(tails)}

    return Workload(
        ["db_bench", "--histogram", *flags.split(), *more],
        cpu_limit=1.02,
        reset=lambda: shutil.rmtree(folder, True),
        read=read,
    )


def sqlite3(context: Context) -> Workload:
    script = f"""
        create table t(id integer primary key, name text);
        insert into t select value, printf('%x', value * 2654435761 % 4294967296)
            from generate_series(1, {context.scaled(1_000_000)});
        create index by_name on t(name);"""
    return Workload(["sqlite3", ":memory:", script])


def xz(context: Context) -> Workload:
    chooser, text = random.Random(1), context.scratch / "words"
    words = [chooser.randbytes(chooser.randint(1, 6)).hex() for _ in range(20_000)]
    text.write_text(" ".join(chooser.choices(words, k=context.scaled(1_250_000))))  # 10 MB
    return Workload(["xz", "-T2", "-3", "--block-size=1MiB", "-kf", text])


def python3(context: Context) -> Workload:
    script = f"""if True:
        import json
        rows = [dict(id=i, name=f"row {{i}}", tags=["aa", "bb"], score=i / 4) for i in range(1000)]
        for _ in range({context.scaled(400)}):
            rows = json.loads(json.dumps(rows))"""
    env = {"PYTHONMALLOC": "malloc", "PYTHONHASHSEED": "1"}
    return Workload(["/usr/bin/python3", "-c", script], env, cpu_limit=1.03)


def gxx(context: Context) -> Workload:
    source = context.scratch / "unit.cc"
    function = 'int f{0}(std::map<std::string, std::array<int, {0}>> &m) {{ return m["a"][0]; }}\n'
    functions = "".join(function.format(i + 1) for i in range(context.scaled(8)))
    source.write_text(f"#include <array>\n#include <map>\n#include <string>\n{functions}")
    return Workload(["g++", "-O2", "-c", source])


def build(context: Context) -> Workload:
    """The recorder's own sources, which are small: three processes of some 30 ms for each."""
    sources = [
        path for part in ("base", "cpu", "heap", "host") for path in SOURCE.glob(f"src/{part}/*.c")
    ]
    chosen = [*islice(cycle(sorted(sources)), context.scaled(12))]
    flags = f"-O2 -D_GNU_SOURCE -I{SOURCE}/src -I{SOURCE}/include -I{context.build}"
    recipe = "".join(f"\tgcc {flags} -c {path} -o unit.o\n" for path in chosen)
    (context.scratch / "Makefile").write_text(f"all:\n{recipe}")
    return Workload(["make", "-s"], {"MAKEFLAGS": ""}, cpu_limit=1.03)


def listener_pid(process: Process, address: Path) -> int:
    """Waits for the server, and finds it among the processes that were started."""
    for _ in range(TIME_LIMIT * 100):
        if process.has_ended(0.01):
            break
        if "PGSQL" in address.name and "ready to accept" not in process.text():
            continue
        with socket.socket(socket.AF_UNIX) as client:
            if not client.connect_ex(str(address)):
                credentials = client.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
                return int(struct.unpack("3i", credentials)[0])
    raise Failed(f"the server never listened: {process.text()[-200:]}")


def run_once(
    context: Context, workload: Workload, mode: Mode, watch: bool = False, core: int | None = None
) -> Metrics:
    """With `core`, the program runs there alone with its collector, and its clients elsewhere."""
    workload.reset()
    cores = os.sched_getaffinity(0)  # this thread's, which what it starts inherits
    os.sched_setaffinity(0, cores if core is None else {core})
    with Process(context, mode, workload.command, workload.env, workload.user) as process:
        os.sched_setaffinity(0, cores - {core} or cores)
        seen: Metrics = {}
        if watch:
            process.watch_memory()
        if workload.address:
            server = listener_pid(process, workload.address)
            seen = workload.load()
            os.kill(server, workload.stop)
        seen |= process.finish() | workload.read(process.text())
    if seen["collector_cpu"]:
        seen["collector_ms"] = 1000 * seen["collector_cpu"]
    return seen


def compare(make: Callable[[Context], Workload], name: str, peers: bool, context: Context) -> None:
    workload = make(context)
    modes = ["run", *PEERS] if peers else OURS + ["run-dumping"] * bool(workload.address)
    run_once(context, workload, make_mode(context, "bare"))  # warms the caches
    rounds = Rounds(context, name, modes, partial(run_once, context, workload))
    rounds.ratios("host's CPU time", "cpu", "s", Target(workload.cpu_limit))
    if make in (redis, memcached, db_bench):
        rounds.ratios("throughput", "per_second", "a second", Target(0.98, at_least=True))
        rounds.ratios("p99 latency", "p99_ms", "ms", Target(1.05))
    rounds.values("collector's CPU time", "collector_ms", "ms")


@benchmark("memory", 40)
def memory(context: Context) -> None:
    """the resident memory that each profiler adds to a host, and its collector's"""
    for make in sqlite3, python3, redis:
        trial = partial(run_once, context, make(context), watch=True)
        modes = [*OURS, "gperftools", "jemalloc", "heaptrack"]
        rounds = Rounds(context.part(1 / 3), make.__name__, modes, trial)
        rounds.added("added to the host's peak", "host_mib", "MiB")
        rounds.results = {name: runs for name, runs in rounds.results.items() if name in OURS}
        rounds.values("collector's peak", "collector_mib", "MiB")


def count_instructions(context: Context, workload: Workload, mode: Mode) -> Metrics:
    counts = context.scratch / "counts"
    tool = ["valgrind", "-q", "--tool=cachegrind", "--cache-sim=no", "--log-file=/dev/null"]
    command = [*tool, f"--cachegrind-out-file={counts}", *workload.command]
    run_once(context, replace(workload, command=command), mode)
    return {"millions": int(counts.read_text().rsplit("summary:")[-1]) / 1e6}


@benchmark("workload-instructions", 120)
def workload_instructions(context: Context) -> None:
    """the instructions of the workloads that are one process with no clients"""
    for make in sqlite3, xz, python3:
        trial = partial(count_instructions, context, make(context))
        rounds = Rounds(context, make.__name__, ["run", "preload"], trial, exact=True)
        rounds.ratios("instructions (cachegrind)", "millions", "million")


def register(make: Callable[[Context], Workload], name: str, seconds: int, peers: int = 0) -> None:
    WORKLOADS[name] = make
    about = f"{name} under wickprof"
    BENCHMARKS[name] = Benchmark(partial(compare, make, name, False), seconds, about)
    about = f"{name} under each peer"
    BENCHMARKS[f"peers-{name}"] = Benchmark(partial(compare, make, name, True), peers, about)


register(redis, "redis", 55, 40)
register(memcached, "memcached", 40)
register(db_bench, "db_bench", 35, 30)
register(sqlite3, "sqlite3", 25, 30)
register(xz, "xz", 25)
register(python3, "python3", 25, 30)
register(gxx, "g++", 25)
register(postgres, "postgres", 25)
register(build, "build", 25)
