"""Pipelines sets and gets at a memcached socket from four threads, and counts the hits."""

import socket
import sys
from concurrent.futures import ThreadPoolExecutor

BATCH = 200


def load(client: int) -> int:
    hits = 0
    with socket.socket(socket.AF_UNIX) as server:
        server.connect(sys.argv[1])
        for batch in range(300):
            keys = [b"%d.%d.%d" % (client, batch % 50, i) for i in range(BATCH)]
            sets = b"".join(b"set %s 0 0 100 noreply\r\n%s\r\n" % (k, b"x" * 100) for k in keys)
            server.sendall(sets + b"get " + b" ".join(keys) + b"\r\n")
            reply = b""
            while not reply.endswith(b"END\r\n"):
                part = server.recv(1 << 16)
                if not part:
                    raise ConnectionError("the server hung up")
                reply += part
            hits += reply.count(b"VALUE ")
    return hits


with ThreadPoolExecutor(4) as pool:
    print(sum(pool.map(load, range(4))), "hits")
