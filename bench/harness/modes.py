"""The ways to run a program: bare, under wickprof, and under each peer."""

import subprocess
from dataclasses import dataclass, field, replace
from pathlib import Path

from .context import SOURCE, Context, Failed

OURS = ["run", "preload"]
PEERS = ["gperftools", "jemalloc", "tcmalloc", "heaptrack", "perf"]


@dataclass(frozen=True)
class Mode:
    name: str
    baseline: str | None = "bare"  # what it is compared with
    prefix: tuple[str, ...] = ()  # a collector, whose own CPU time is kept apart
    env: dict[str, str] = field(default_factory=dict)
    writes: bool = True  # it must leave a profile in out/

    @property
    def is_ours(self) -> bool:
        return "WICKPROF_OUTPUT" in self.env

    def having(self, **options: object) -> "Mode":
        """The same with these wickprof options, which the peers do not read."""
        more = {f"WICKPROF_{name.upper()}": str(value) for name, value in options.items()}
        return replace(self, env=self.env | more) if self.is_ours else self


def tcmalloc_dumper(context: Context) -> Path:
    library = context.scratch / "tcmalloc_dump.so"
    source = SOURCE / "bench/programs/tcmalloc_dump.cc"
    command = ["c++", "-O2", "-shared", "-fPIC", str(source), "-ltcmalloc", "-o", str(library)]
    if not library.exists() and subprocess.run(command, capture_output=True).returncode:
        raise Failed("install libgoogle-perftools-dev")
    return library


def make_mode(context: Context, name: str) -> Mode:
    out = context.scratch / "out"
    if name.endswith("-dumping"):
        plain = make_mode(context, name.removesuffix("-dumping"))
        return replace(plain.having(interval="250ms"), name=name)
    if name.endswith("-cpu"):
        return replace(make_mode(context, name.removesuffix("-cpu")).having(types="cpu"), name=name)
    if name in OURS:
        env = {"WICKPROF_QUIET": "1", "WICKPROF_OUTPUT": f"{out}/%p.pb.gz"}
        if name == "run":
            return Mode(name, prefix=(context.wickprof, "run", "--"), env=env)
        env["LD_PRELOAD"] = str(context.build / "stage/lib/libwickprof.so")
        return Mode(name, env=env)
    if name == "tcmalloc":
        env = {
            "LD_PRELOAD": f"libtcmalloc.so.4:{tcmalloc_dumper(context)}",
            "TCMALLOC_SAMPLE_PARAMETER": "524288",
            "TCMALLOC_SAMPLE_FILE": f"{out}/heap",
        }
        return Mode(name, "tcmalloc-off", env=env)
    perf = "perf", "record", "-qN", "-F100", "--call-graph=dwarf", f"--output={out}/perf", "--"
    jemalloc = {"LD_PRELOAD": "libjemalloc.so.2"}
    profiling = {"MALLOC_CONF": f"prof:true,prof_final:true,prof_prefix:{out}/heap"}
    heaptrack = {
        "LD_PRELOAD": "/usr/lib/heaptrack/libheaptrack_preload.so",
        "DUMP_HEAPTRACK_OUTPUT": f"{out}/heaptrack.$$",
    }
    others = [
        Mode("bare", None, writes=False),
        Mode("forward", env={"LD_PRELOAD": context.program("forward.so")}, writes=False),
        Mode("least", env={"LD_PRELOAD": context.program("least.so")}, writes=False),
        Mode("gperftools", env={"LD_PRELOAD": "libprofiler.so.0", "CPUPROFILE": f"{out}/cpu"}),
        Mode("jemalloc", "jemalloc-off", env=jemalloc | profiling),
        Mode("jemalloc-off", None, env=jemalloc, writes=False),
        Mode("tcmalloc-off", None, env={"LD_PRELOAD": "libtcmalloc.so.4"}, writes=False),
        Mode("heaptrack", env=heaptrack),
        Mode("perf", prefix=perf),
    ]
    for mode in others:
        if mode.name == name:
            return mode
    raise Failed(f"no such mode; choose from {', '.join(OURS + PEERS)}")
