"""Clients that cost little, since they share the machine with what they measure."""

import http.client
import itertools
import json
import math
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from benchmarks.traffic import Request

_BOUNDARY = "a-boundary-that-no-picture-holds"
_HEADERS = {"Content-Type": f"multipart/form-data; boundary={_BOUNDARY}"}


class Exchange(NamedTuple):
    request: Request
    result: dict
    seconds: float


class Turn(NamedTuple):
    exchanges: list[Exchange]
    seconds: float


def ask(connection: http.client.HTTPConnection, path: str, request: Request) -> Exchange:
    """Kenshot reads the episode from the path, and a peer from the file's name."""
    field = f'Content-Disposition: form-data; name="images"; filename="{request.episode}"'
    head, tail = f"--{_BOUNDARY}\r\n{field}\r\n\r\n", f"\r\n--{_BOUNDARY}--\r\n"
    body, start = b"".join([head.encode(), request.photo, tail.encode()]), time.perf_counter()
    connection.request("POST", path.format(request.episode), body, _HEADERS)
    response = connection.getresponse()
    answer = json.loads(response.read())
    if response.status != 200 or (result := answer.get("results", [answer])[0])["label"] is None:
        raise RuntimeError(f"{path} answered {response.status}: {answer}")
    return Exchange(request, result, time.perf_counter() - start)


def send(
    port: int, path: str, requests: Iterator[Request], clients: int, seconds: float = math.inf
) -> Turn:
    """The clients ask back to back, until the requests or the time run out."""
    start = time.perf_counter()

    def client(_: int) -> list[Exchange]:
        connection, done = http.client.HTTPConnection("127.0.0.1", port, timeout=300), []
        while time.perf_counter() < start + seconds and (request := next(requests, None)):
            done.append(ask(connection, path, request))
        connection.close()
        return done

    with ThreadPoolExecutor(clients) as threads:
        exchanges = list(itertools.chain(*threads.map(client, range(clients))))
    return Turn(exchanges, time.perf_counter() - start)
