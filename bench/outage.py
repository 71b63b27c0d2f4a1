#!/usr/bin/env python3
"""Pushes through a real outage, then compares the receiver's sums with the cumulative profile."""

import argparse
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

sys.dont_write_bytecode = True

from harness.context import SOURCE  # noqa: E402
from harness.process import Profile  # noqa: E402

COUNTERS = {
    "cpu": "process_cpu:cpu",
    "alloc_objects": "memory:alloc_objects",
    "alloc_space": "memory:alloc_space",
    "mutex_count": "mutex:contentions",
    "mutex_duration": "mutex:delay",
    "block_count": "block:contentions",
    "block_duration": "block:delay",
}
LOAD = """until test -e stop; do
    "$0"/cpu_threads 10; "$0"/heap_sites 4096 100; "$0"/lock_shares 5 1; sleep 1
done >/dev/null"""


def push_through_outage(build: Path, folder: Path, outage: float) -> None:
    with socket.socket() as holder:  # keeps the port ours while nothing listens on it
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        port = holder.getsockname()[1]
        receive = [sys.executable, "-B", str(SOURCE / "tests/reader/net/pyroscope.py"), f"--port={port}"]
        flags = [f"--push=http://127.0.0.1:{port}", "-o", "all.pb.gz"]
        load = ["sh", "-c", LOAD, str(build / "tests/programs")]
        run = [str(build / "stage/bin/wickprof"), "run", "-q", *flags, "--", *load]
        receiver = subprocess.Popen(receive, cwd=folder)
        host = subprocess.Popen(run, cwd=folder, env=os.environ | {"no_proxy": "*"})
        try:
            time.sleep(15)  # between two pushes
            receiver.kill()
            receiver.wait()
            time.sleep(outage)
            receiver = subprocess.Popen(receive, cwd=folder)
            time.sleep(35)  # the longest backoff, so that the exit is not what catches up
            print(
                f"requests before the exit: {len((folder / 'requests').read_text().splitlines())}"
            )
        finally:
            (folder / "stop").touch()
            host.wait()
            receiver.kill()
            receiver.wait()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path.cwd(), help="the build folder")
    parser.add_argument("--seconds", type=float, default=60, help="the length of the outage")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="wickprof-outage-") as name:
        folder = Path(name)
        push_through_outage(arguments.build.resolve(), folder, arguments.seconds)
        profile = Profile((folder / "all.pb.gz").read_bytes())
        problems = (folder / "problems").read_text()
        stored: Counter[str] = Counter()
        for line in (folder / "stored").read_text().splitlines():
            stored[line.partition("\t")[0]] += int(line.rpartition("\t")[2])
    print(f"{problems}\n| Type | Cumulative profile | Receiver's sum |\n|---|---|---|")
    for column, series in COUNTERS.items():
        print(f"| {column} | {profile.total(column):,} | {stored[series]:,} |")
    same = all(profile.total(column) == stored[series] for column, series in COUNTERS.items())
    return 0 if same and stored and not problems else 1


if __name__ == "__main__":
    sys.exit(main())
