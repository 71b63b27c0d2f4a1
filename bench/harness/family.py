"""The processes that descend from the harness, also those that leave their parents."""

import ctypes
import os
import re
from pathlib import Path

PR_SET_CHILD_SUBREAPER = 36
COLLECTORS = "wickprof", "perf"


def adopt_orphans() -> None:
    """Makes a preload's collector our child, so that its CPU time can be read."""
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def children(pid: int) -> list[int]:
    try:
        lists = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return []
    return [int(child) for child in " ".join(lists).split()]


def descendants(pid: int) -> list[int]:
    return [each for child in children(pid) for each in [child, *descendants(child)]]


def status_mib(pid: int, key: str) -> float:
    found = re.search(rf"{key}:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(found[1]) / 1024 if found else 0


def reap_detached_collector() -> float:
    """Waits for it to end, and returns its CPU time in seconds."""
    seconds = 0.0
    for child in children(os.getpid()):
        try:
            if Path(f"/proc/{child}/comm").read_text().startswith("wickprof"):
                usage = os.wait4(child, 0)[2]
                seconds += usage.ru_utime + usage.ru_stime
        except FileNotFoundError:  # another thread's, which has just been reaped
            continue
    return seconds


def peak_sizes() -> dict[str, float]:
    """The largest peak resident size so far among the hosts, and among the collectors."""
    peaks = {"host_mib": 0.0, "collector_mib": 0.0}
    for pid in descendants(os.getpid()):
        try:
            is_collector = Path(f"/proc/{pid}/exe").readlink().name.startswith(COLLECTORS)
            key = "collector_mib" if is_collector else "host_mib"
            peaks[key] = max(peaks[key], status_mib(pid, "VmHWM"))
        except OSError:
            continue
    return peaks
