"""A strict stand-in for a Pyroscope server, on loopback, in the current folder.

It writes its port to `port` once it listens, and appends to:
    stored     TYPE, labels, stack and value of each value it keeps, with tabs between
    requests   status, time, path and headers of each request
    problems   whatever the real server would refuse, and whatever it would silently lose
While a file `mode` holds a status it answers with that; while it holds "hang", not at all; and
while it holds "mute", it stores the profile and hangs up. While a file `refused` holds a profile's
name, those get 429. As Pyroscope 1.x does, it keeps one profile for each series and millisecond.
"""

import argparse
import email
import json
import os
import re
import ssl
import threading
import time
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from pprof import Invalid, Message, Profile, require

PUSH = "/push.v1.PusherService/Push"
RATE, BURST = 4 << 20, 2 << 20
SPAN_LABELS = {"span_id", "profile_id"}
WAITS = {"contentions:count", "delay:nanoseconds"}, "contentions:count"
HEAP = {"alloc_objects:count", "alloc_space:bytes", "inuse_objects:count", "inuse_space:bytes"}
KNOWN = {
    "process_cpu": ({"samples:count", "cpu:nanoseconds"}, "cpu:nanoseconds"),
    "memory": (HEAP, "space:bytes"),
    "mutex": WAITS,
    "block": WAITS,
    "goroutine": ({"goroutine:count"}, "goroutine:count"),
    "wall": ({"wall:nanoseconds"}, "wall:nanoseconds"),
    "resident": ({"resident_space:bytes"}, "space:bytes"),
    "peak": ({"peak_space:bytes"}, "space:bytes"),
    "temporary": ({"temporary_objects:count"}, "space:bytes"),
    "leaks": ({"unreachable_space:bytes"}, "space:bytes"),
}
INGEST_NAMES = {
    "cpu": "process_cpu",
    "alloc_|inuse_|^space$|^objects$": "memory",
    "mutex_": "mutex",
    "block_": "block",
    "goroutines": "goroutines",
}


class OverLimit(Invalid):
    pass


def append(name, text):
    with open(name, "a", encoding="utf-8") as file:
        file.write(text)


def setting(name):
    try:
        return Path(name).read_text().strip()
    except FileNotFoundError:
        return ""


def read_push(headers, body):
    require(headers["Content-Type"] == "application/proto", "wrong content type")
    series = Message(body).messages(1)
    require(len(series) == 1 and len(series[0].fields[2]) == 1, "a batch can partly succeed")
    pairs = [("".join(pair.texts(1)), "".join(pair.texts(2))) for pair in series[0].messages(1)]
    labels = dict(pairs)
    require(len(labels) == len(pairs), "a label is given twice")
    require(labels.get("__delta__") == "false", "a 1.x server would subtract")
    return labels, Profile(series[0].messages(2)[0].fields[1][0])


def ingest_name(profile, config):
    types = [name for name, _ in profile.types]
    if "wall" in types:
        return "wall"
    if not config:
        config = {"samples": {"display-name": "cpu"}, "delay": {"display-name": "mutex_duration"}}
    shown = [config.get(name, {}).get("display-name", name) for name in types]
    matches = (n for text in shown for p, n in INGEST_NAMES.items() if re.search(p, text))
    return next(matches, shown[-1])


def read_ingest(query, headers, body):
    query = dict(urllib.parse.parse_qsl(query))
    name = re.fullmatch(r"([A-Za-z0-9_./-]+)(?:\{([^{}]*)\})?", query.get("name", ""))
    require(name, "bad name")
    labels = {"service_name": name[1], "__delta__": "false"}
    for pair in filter(None, (name[2] or "").split(",")):
        key, _, value = pair.partition("=")
        require(re.fullmatch(r"(?!__)[A-Za-z0-9_.]+", key) and value, "bad label in the name")
        labels[key] = value.strip()
    require(all(len(query.get(key, "")) in (10, 13, 16, 19) for key in ("from", "until")), "times")
    labels["pyroscope_spy"] = query.get("spyName", "unknown")
    if query.get("format") == "pprof":
        parts = {"profile": body}
    else:
        form = email.message_from_bytes(
            f"Content-Type: {headers['Content-Type']}\n\n".encode() + body
        )
        require(form.is_multipart() and not form.defects, "it would be read as folded text")
        require(all(part.get_filename() for part in form.get_payload()), "a part has no filename")
        parts = {
            part.get_param("name", header="Content-Disposition"): part.get_payload(decode=True)
            for part in form.get_payload()
        }
    require("profile" in parts and not parts.get("prev_profile"), "wrong parts")
    profile = Profile(parts["profile"])
    labels["__name__"] = ingest_name(profile, json.loads(parts.get("sample_type_config", "{}")))
    return labels, profile


def check_profile(name, profile):
    require(name in KNOWN, f"no dashboard knows {name}")
    types, period = KNOWN[name]
    require({":".join(pair) for pair in profile.types} <= types, f"wrong types for {name}")
    require(":".join(profile.period_type) == period and profile.period > 0, "wrong period")
    require(len(profile.samples) <= 16000 and profile.size <= 4 << 20, "the profile is too big")
    require(-3600 < profile.time / 1e9 - time.time() < 600, "the time is out of range")
    require(all(len(text.encode()) <= 65535 for text in profile.strings), "a string would be cut")
    require(not any(c.startswith("run=") for c in profile.comments), "a merge would see overlaps")
    require(all(place.names for place in profile.locations), "a frame has no line")
    for sample in profile.samples:
        require(any(sample.values) and min(sample.values) >= 0, "a sample would be dropped")
        require(0 < len(sample.locations) <= 1000, "a stack is empty or would be cut")
        require(len(sample.labels) <= 100, "a sample has too many labels")
        require(all(isinstance(v, str) for v in sample.labels.values()), "a label is a number")


def series_of(labels, sample):
    own = {key: value for key, value in sample.labels.items() if key not in SPAN_LABELS}
    require(not own.keys() & labels.keys(), "a sample's label would lose to the series'")
    series = own | labels
    require(len({key.replace(".", "_") for key in series}) == len(series) <= 30, "too many labels")
    for key, value in series.items():
        require(re.fullmatch(r"[a-zA-Z_.][a-zA-Z0-9_.]{0,1023}", key), f"bad label name {key}")
        require(len(value.encode()) <= 2048, "a label's value is too long")
    return frozenset(series.items())


class Store:
    def __init__(self):
        self.lock = threading.Lock()
        self.series = set()
        self.kept = {}
        self.tokens, self.filled = BURST, time.monotonic()

    def add(self, labels, profile, arrived):
        name = labels.get("__name__")
        require(labels.get("service_name"), "there is no service_name")
        check_profile(name, profile)
        series = {series_of(labels, sample) for sample in profile.samples}
        if name == setting("refused"):
            return 429
        self.tokens = min(BURST, self.tokens + max(0, arrived - self.filled) * RATE)
        self.filled = arrived
        if profile.size > self.tokens or len(self.series | series) > 5000:
            raise OverLimit("over the rate limit, or too many series")
        self.tokens -= profile.size
        self.series |= series
        lines = []
        digest = hash(repr([(s.stack, s.labels, s.values) for s in profile.samples]))
        keys = {(one, profile.time // 10**6) for one in series}
        if keys & self.kept.keys():
            require(all(self.kept.get(k) == digest for k in keys), "taken for a duplicate")
            return 200
        self.kept |= dict.fromkeys(keys, digest)
        for sample in profile.samples:
            shown = sorted(f"{k}={v}" for k, v in (sample.labels | labels).items() if k[:2] != "__")
            place = f"{','.join(shown)}\t{';'.join(sample.stack)}"
            for (column, _), value in zip(profile.types, sample.values):
                lines.append(f"{name}:{column}\t{place}\t{value}\n" if value else "")
        append("stored", "".join(lines))
        return 200


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    store = Store()

    def take(self, body, arrived):
        url = urllib.parse.urlsplit(self.path)
        try:
            require(url.path.endswith((PUSH, "/ingest")), "unknown path")
            if url.path.endswith(PUSH):
                return self.store.add(*read_push(self.headers, body), arrived), ""
            return self.store.add(*read_ingest(url.query, self.headers, body), arrived), ""
        except Exception as problem:
            append("problems", f"{problem!r}\n")
            refusal = 400 if url.path.endswith(PUSH) else 422
            return 429 if isinstance(problem, OverLimit) else refusal, str(problem)

    def do_POST(self):
        arrived = time.monotonic()
        body = self.rfile.read(int(self.headers["Content-Length"]))
        mode = setting("mode")
        with self.store.lock:
            stores = mode in ("", "mute")
            status, message = self.take(body, arrived) if stores else (mode, "as asked")
            headers = " | ".join(f"{key}: {value}" for key, value in self.headers.items())
            append("requests", f"{status}\t{arrived:.3f}\t{self.path}\t{headers}\n")
        if mode == "hang":
            threading.Event().wait()
        if mode == "mute":
            self.close_connection = True
            return
        reply = b"" if status == 200 else json.dumps({"code": "x", "message": message}).encode()
        self.send_response(int(status))
        self.send_header("Content-Length", str(len(reply)))
        self.end_headers()
        self.wfile.write(reply)

    def log_message(self, format, *args):
        pass


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--port", type=int, default=0)
    parser.add_argument("--tls", metavar="PEM", help="a key and its certificate")
    arguments = parser.parse_args()
    server = ThreadingHTTPServer(("127.0.0.1", arguments.port), Handler)
    if arguments.tls:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(arguments.tls)
        server.socket = context.wrap_socket(server.socket, server_side=True)
    for name in "stored", "requests", "problems":
        append(name, "")
    append("port.new", str(server.server_port))
    os.rename("port.new", "port")
    server.serve_forever()


if __name__ == "__main__":
    main()
