"""Round-trips JSON in threads, then in forked and in spawned processes."""

import json
import multiprocessing
from concurrent.futures import ThreadPoolExecutor


def round_trips(seed: int) -> int:
    rows = [{"id": i, "name": str(i * seed)} for i in range(2000)]
    return sum(len(json.loads(json.dumps(rows))) + seed for _ in range(60))


if __name__ == "__main__":
    with ThreadPoolExecutor(3) as threads:
        print(list(threads.map(round_trips, range(3))))
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as processes:
            print(processes.map(round_trips, range(4)))
