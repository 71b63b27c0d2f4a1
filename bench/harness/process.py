"""Runs one program in one mode, and accounts for its CPU time."""

import os
import re
import select
import shutil
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from pathlib import Path

from .context import SOURCE, Context, Failed, Metrics
from .family import peak_sizes, reap_detached_collector
from .modes import Mode

sys.path.append(str(SOURCE / "tests/reader/net"))
from pprof import Profile  # noqa: E402

TIME_LIMIT = 300


def figures(text: str) -> Metrics:
    return {key: float(value) for key, value in re.findall(r"^(\w+)=(\S+)$", text, re.MULTILINE)}


def output_of(command: Sequence[object], cwd: Path, user: str | None = None) -> str:
    """Runs a tool that is not being measured."""
    words = [str(word) for word in command]
    try:
        done = subprocess.run(
            words, cwd=cwd, user=user, capture_output=True, text=True, timeout=TIME_LIMIT
        )
    except (OSError, subprocess.TimeoutExpired) as problem:
        raise Failed(str(problem)) from None
    if done.returncode:
        raise Failed(f"{words[0]}: {done.stderr[-200:]}")
    return done.stdout


class Process:
    """Use it in a `with`, which ends the program if `finish` was not reached."""

    def __init__(
        self,
        context: Context,
        mode: Mode,
        command: Sequence[object],
        env: dict[str, str] | None = None,
        user: str | None = None,
    ) -> None:
        self.mode, self.out, self.log = mode, context.scratch / "out", context.scratch / "log"
        shutil.rmtree(self.out, ignore_errors=True)
        self.out.mkdir()
        self.out.chmod(0o777)
        self.peaks: Metrics = {}
        self.reaped = threading.Event()
        with self.log.open("w") as log:
            try:
                self.child = subprocess.Popen(
                    [*mode.prefix, *map(str, command)],
                    env=mode.env | os.environ | (env or {}),
                    cwd=context.scratch,
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    user=user,
                    start_new_session=True,
                )
            except OSError as problem:
                raise Failed(str(problem)) from None
        self.pidfd = os.pidfd_open(self.child.pid)

    def __enter__(self) -> "Process":
        return self

    def __exit__(self, *exception: object) -> None:
        self.reaped.set()
        os.close(self.pidfd)
        if self.child.returncode is None:
            os.killpg(self.child.pid, signal.SIGKILL)
            self.child.wait()

    def has_ended(self, timeout: float) -> bool:
        return bool(select.select([self.pidfd], [], [], timeout)[0])

    def text(self) -> str:
        return self.log.read_text(errors="replace")

    def watch_memory(self) -> None:
        """Follows the peak resident sizes of host and collector. Polling disturbs timings."""

        def watch() -> None:
            while not self.reaped.wait(0.001):
                self.peaks = {
                    key: max(size, self.peaks.get(key, 0)) for key, size in peak_sizes().items()
                }

        threading.Thread(target=watch, daemon=True).start()

    def finish(self) -> Metrics:
        """What the program printed, with `cpu` and `collector_cpu` in seconds."""
        if not self.has_ended(TIME_LIMIT):
            raise Failed(f"it ran for over {TIME_LIMIT} s")
        # A zombie's CPU clock still reads, and leaves out its children; wait4 includes them.
        collector = time.clock_gettime(~self.child.pid << 3 | 2) if self.mode.prefix else 0
        _, status, usage = os.wait4(self.child.pid, 0)
        self.child.returncode = os.waitstatus_to_exitcode(status)
        if self.child.returncode:
            raise Failed(f"status {self.child.returncode}: {self.text()[-200:]}")
        if "cannot be preloaded" in self.text():
            raise Failed("it is not installed")
        if self.mode.writes and not any(path.stat().st_size for path in self.out.iterdir()):
            raise Failed("it wrote no profile")
        cpu = usage.ru_utime + usage.ru_stime - collector
        if self.mode.is_ours and not self.mode.prefix:
            collector = reap_detached_collector()
        return figures(self.text()) | self.peaks | {"cpu": cpu, "collector_cpu": collector}


def measure(context: Context, mode: Mode, *command: object) -> Metrics:
    with Process(context, mode, command) as process:
        return process.finish()


def last_profile(context: Context) -> Profile:
    """What wickprof wrote for the last program, which must have been one process."""
    (path,) = (context.scratch / "out").glob("*.pb.gz")
    return Profile(path.read_bytes())
