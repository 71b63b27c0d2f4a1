"""Clients of /debug/pprof/: `clients.py NAME PORT`. Each fails on what it would not accept."""

import http.client
import select
import socket
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from pprof import Profile

PORT = int(sys.argv[2])
WAITS = ["contentions/count", "delay/nanoseconds"], "contentions/count"
HEAP = ["alloc_objects/count", "alloc_space/bytes", "inuse_objects/count", "inuse_space/bytes"]
GO = {
    "profile?seconds=1": (["samples/count", "cpu/nanoseconds"], "cpu/nanoseconds"),
    "allocs": (HEAP, "space/bytes"),
    "mutex": WAITS,
    "block": WAITS,
    "goroutine": (["goroutine/count"], "goroutine/count"),
}


def get(route):
    connection = http.client.HTTPConnection("127.0.0.1", PORT, timeout=60)
    connection.request("GET", f"/debug/pprof/{route}", headers={"Accept-Encoding": "gzip"})
    response = connection.getresponse()
    return response, response.read()


def scrape(route):
    response, body = get(route)
    assert response.status == 200, (route, body)
    assert response.headers["Content-Type"] == "application/octet-stream"
    assert "Content-Encoding" not in response.headers and body[:2] == b"\x1f\x8b"
    profile = Profile(body)
    assert (["/".join(t) for t in profile.types], "/".join(profile.period_type)) == GO[route]
    assert (profile.duration > 0) == ("seconds" in route), "to Parca a duration means a delta"
    assert abs(profile.time / 1e9 - time.time()) < 60
    return profile


def scrape_all():
    with ThreadPoolExecutor(len(GO)) as pool:
        return dict(zip(GO, pool.map(scrape, GO)))


def by_address(profile):
    """Alloy's view of a cumulative profile: it knows a stack only by addresses and labels."""
    values, stacks = Counter(), {}
    for sample in profile.samples:
        key = tuple(place.address for place in sample.locations), frozenset(sample.labels.items())
        assert stacks.setdefault(key, sample.stack) == sample.stack, "two stacks share addresses"
        values[key] += sample.values[1]
    return values, stacks


def alloy():
    """Scrapes, waits for the file `changed`, scrapes again, and prints what Alloy would send."""
    before = scrape_all()
    Path("scraped").touch()
    while not Path("changed").exists():
        time.sleep(0.02)
    after = scrape_all()
    for route in "allocs", "mutex", "block":
        old, (new, stacks) = by_address(before[route])[0], by_address(after[route])
        assert all(new[key] >= value for key, value in old.items()), "a counter went back"
        for key, value in (new - old).items():
            print(route, ";".join(stacks[key]), value)


def parca():
    """CPU requests come back to back."""
    for _ in range(2):
        print("cpu", scrape_all()["profile?seconds=1"].total("cpu"))


def connect(text):
    client = socket.create_connection(("127.0.0.1", PORT), timeout=60)
    client.sendall(text.encode())
    return client


def crowd():
    """More clients than there is room for, none of which ever finishes asking."""
    silent = [connect("GET /debug/pprof/heap HTTP/1.1\r\nX-Slow: " * (i % 2)) for i in range(70)]
    scrape("allocs")
    assert silent[0].recv(1) == b""


def windows():
    """Too many long windows: the surplus is refused and a scrape still works."""
    request = "GET /debug/pprof/heap?seconds=3000 HTTP/1.1\r\nHost: test\r\n\r\n"
    waiting = [connect(request) for _ in range(32)]
    while get("mutex?seconds=1")[0].status != 503:
        pass
    scrape("allocs")
    for client in waiting:
        client.close()


def large_windows():
    """Each holds a live heap, so the last of a few is refused; one that holds none is not."""
    request = "GET /debug/pprof/heap?seconds=3000 HTTP/1.1\r\nHost: test\r\n\r\n"
    waiting = [connect(request) for _ in range(6)]
    assert b" 503 " in select.select(waiting, [], [], 60)[0][0].recv(20)
    scrape("profile?seconds=1")


def stalled():
    """Clients that never read their large answers hold a bounded amount, until they leave."""
    clients = []
    while not clients or b" 200 " in clients[-1].recv(20, socket.MSG_PEEK):
        assert len(clients) < 10
        clients.append(connect("GET /debug/pprof/wall?debug=1 HTTP/1.0\r\n\r\n"))
    assert b" 503 " in clients[-1].recv(20)
    for client in clients:
        client.close()
    while get("allocs")[0].status != 200:
        pass


def nonsense():
    for text in "\1\2 \3 \4\r\n\r\n", "GET\r\n\r\n", f"GET /{'a' * 99999} HTTP/1.1\r\n\r\n":
        try:
            assert b" 200 " not in connect(text).recv(20)
        except ConnectionError:
            pass
    for _ in range(20):  # gone before the answer
        connect("GET /debug/pprof/heap?debug=1 HTTP/1.0\r\n\r\n").close()
    scrape("allocs")


globals()[sys.argv[1]]()
