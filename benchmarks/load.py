"""Clients that cost little, since they share the machine with what they measure."""

import http.client
import itertools
import json
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

_BOUNDARY = "a-boundary-that-no-picture-holds"
_HEADERS = {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}


def form(picture: bytes) -> bytes:
    head = f'--{_BOUNDARY}\r\nContent-Disposition: form-data; name="images"; filename="q.jpg"'
    return f"{head}\r\n\r\n".encode() + picture + f"\r\n--{_BOUNDARY}--\r\n".encode()


def ask(connection: http.client.HTTPConnection, path: str, body: bytes) -> None:
    connection.request("POST", path, body, _HEADERS)
    response = connection.getresponse()
    answer = json.loads(response.read())
    if response.status != 200 or answer.get("results", [answer])[0]["label"] is None:
        raise RuntimeError(f"{path} answered {response.status}: {answer}")


def latencies(
    port: int, path: str, forms: Sequence[bytes], clients: int, seconds: float
) -> tuple[list[float], float]:
    """Of each request that the clients send back to back, and the time that they all took."""
    bodies, start = itertools.cycle(forms), time.perf_counter()

    def client(_: int) -> list[float]:
        connection, taken = http.client.HTTPConnection("127.0.0.1", port, timeout=300), []
        while (before := time.perf_counter()) < start + seconds:
            ask(connection, path, next(bodies))
            taken.append(time.perf_counter() - before)
        connection.close()
        return taken

    with ThreadPoolExecutor(clients) as threads:
        taken = list(itertools.chain(*threads.map(client, range(clients))))
    return taken, time.perf_counter() - start
