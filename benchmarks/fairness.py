"""One key's query while another client does its worst, and the service's memory meanwhile:
`python -m benchmarks.fairness`. It starts a server of its own, on loopback."""

import argparse
import contextlib
import http.client
import multiprocessing
import re
import socket
import tempfile
import time
import zipfile
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image

from kenshot.api.connections import allow_many_connections
from tests.pictures import jpeg, saved, zipped
from tests.processes import Server, wait_for

MIB = 1 << 20
QUERIES = "/v1/episodes/theirs/queries"

Load = Callable[[int, float], None]
"""Bothers the server at a port until a time."""


def head(length: int, path: str = QUERIES, media_type: str = "image/jpeg") -> bytes:
    return (
        f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer kiosk\r\n"
        f"Content-Type: {media_type}\r\nContent-Length: {length}\r\n\r\n"
    ).encode()


def repeating(parts: Iterable[bytes], clients: int = 4) -> Load:
    """Each client sends all of a request, waits for its answer, and starts again."""

    def client(port: int, end: float) -> None:
        while time.time() < end:
            with contextlib.suppress(OSError, http.client.HTTPException), connect(port) as server:
                for part in parts:
                    if time.time() > end:
                        return
                    server.sendall(part)
                server.settimeout(max(end - time.time(), 0.01))
                response = http.client.HTTPResponse(server)
                response.begin()
                response.read()

    def load(port: int, end: float) -> None:
        with ThreadPoolExecutor(clients) as threads:
            list(threads.map(client, [port] * clients, [end] * clients))

    return load


def posting(body: bytes, media_type: str = "image/jpeg", clients: int = 4) -> Load:
    return repeating([head(len(body), media_type=media_type), body], clients)


def holding(count: int, opening: bytes, each_second: bytes) -> Load:
    def load(port: int, end: float) -> None:
        with contextlib.ExitStack() as stack:
            connections = [stack.enter_context(connect(port)) for _ in range(count)]
            message = opening
            while time.time() < end:
                for connection in connections:
                    with contextlib.suppress(OSError):
                        connection.sendall(message)
                message = each_second
                time.sleep(1)

    return load


def connect(port: int) -> socket.socket:
    return socket.create_connection(("127.0.0.1", port), timeout=30)


def empty_files(count: int, name: str) -> bytes:
    return zipped({name.format(number): b"" for number in range(count)}, zipfile.ZIP_STORED)


LOADS: dict[str, Callable[[], Load]] = {
    "nothing": lambda: lambda port, end: time.sleep(end - time.time()),
    "a zip whose index is 40 MiB of nested lists": lambda: posting(
        zipped({"kenshot.json": b"[" + b"[[[[0]]]]," * 4 * MIB + b"0]"})
    ),
    "80 MiB of JSON lists, 150 deep": lambda: posting(
        b'{"images": [' + (b"[" * 150 + b"]" * 150 + b",") * 280_000 + b"0]}", "application/json"
    ),
    "250 lists of paths, of 8 MiB each and never finished": lambda: holding(
        250, head(8 * MIB, "/v1/previews/labels") + b" " * 7 * MIB, b" "
    ),
    "2,560 uploads of a byte a second": lambda: holding(2560, head(MIB), b"."),
    "a zip of 600,000 hidden files": lambda: posting(empty_files(600_000, ".{}")),
    "6 GB for an episode that is not there": lambda: repeating(
        [head(6000 * MIB, "/v1/episodes/nowhere/queries"), *[bytes(MIB)] * 6000]
    ),
    "a header of 320 MiB": lambda: repeating([b"GET / HTTP/1.1\r\nCookie: ", *[b"a" * MIB] * 320]),
    "10,000 silent connections": lambda: holding(10_000, b"", b""),
    "32 clients with small photos": lambda: posting(jpeg("tree"), clients=32),
    "PNGs of 100 megapixels": lambda: posting(saved(Image.new("RGB", (10_000, 10_000)), "PNG")),
    "a zip of 60,000 empty pictures": lambda: posting(empty_files(60_000, "{}.jpg")),
}


def measure(server: Server, load: Load, seconds: float) -> tuple[np.ndarray, float]:
    """The milliseconds of each query, and the service's peak of memory in MB."""
    process, client, taken = Path(f"/proc/{server.process.pid}"), server.client("ours"), []
    (process / "clear_refs").write_text("5")
    end = time.time() + seconds
    other = multiprocessing.get_context("fork").Process(target=load, args=(server.port, end))
    other.start()
    while (start := time.time()) < end:
        assert client.ask("/v1/episodes/ours", jpeg("boat"))["label"] == "boat"
        taken.append(1000 * (time.time() - start))
        time.sleep(0.03)
    other.join()
    wait_for(lambda: not client.metric("kenshot_uploads_in_flight"), 300)
    peak = re.search(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return np.array(taken), int(peak[1]) / 1000


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=10, help="for each row")
    parser.add_argument("--only", default="", help="a pattern for the rows to run")
    parser.add_argument("--model", default="")
    options = parser.parse_args()
    allow_many_connections()
    settings = {"api_keys": "ours:ours, theirs:theirs, kiosk:theirs:query", "workers": ""}
    with (
        tempfile.TemporaryDirectory() as folder,
        Server(folder, model=options.model, **settings) as running,
    ):
        for name in "ours", "theirs":
            running.client(name).create(id=name)
        print("| The other client sends | Median, ms | ÷ idle | 95th percentile, ms | Peak, MB |")
        print("| --- | --- | --- | --- | --- |")
        idle = 0.0
        for name, make in LOADS.items():
            if not idle or re.search(options.only, name):
                taken, peak = measure(running, make(), options.seconds)
                median, tail = np.percentile(taken, [50, 95])
                idle = idle or median
                print(
                    f"| {name} | {median:.0f} | {median / idle:.1f} | {tail:.0f} | {peak:.0f} |",
                    flush=True,
                )
