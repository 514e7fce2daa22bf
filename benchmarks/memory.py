"""The service's memory over many queries, and under the largest pictures that it allows:
`python -m benchmarks.memory DATA`."""

import argparse
import functools
import itertools
import tempfile
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import psutil
from PIL import Image

from benchmarks import photos
from kenshot.settings import Settings
from tests.pictures import encoded, saved, zipped
from tests.processes import Server

CLIENTS = 32


def megabytes(server: Server) -> tuple[float, float]:
    service, *workers = (psutil.Process(server.process.pid), *server.workers)
    return service.memory_info().rss / 1e6, sum(one.memory_info().rss for one in workers) / 1e6


def soak(server: Server, episode: str, pictures: list[bytes], queries: int) -> None:
    stream = itertools.cycle(pictures)
    with ThreadPoolExecutor(8) as threads:
        for tenth in range(1, 11):
            batch = itertools.islice(stream, queries // 10)
            done = tenth * len(list(threads.map(functools.partial(server.api.ask, episode), batch)))
            service, workers = megabytes(server)
            print(f"{done:,} queries: service {service:.0f} MB, workers {workers:.0f} MB")


def flood(server: Server, episode: str) -> None:
    """With the most pixels and the most bytes at once, in a format that is decoded whole."""
    limits = Settings()
    side = int(limits.max_pixels**0.5)
    largest = saved(Image.new("RGB", (side, side), "teal"), "PNG").ljust(limits.max_picture_bytes)
    as_json = f'{{"images": [{{"image": "{encoded(largest)}"}}]}}'.encode()
    for body, media_type in (largest, "image/png"), (as_json, "application/json"):

        def send(body=body, media_type=media_type):
            chunks = (body[start : start + 2**20] for start in range(0, len(body), 2**20))
            headers = {"Content-Type": media_type}
            response = server.api.post(f"{episode}/queries", content=chunks, headers=headers)
            assert response.json()["results"][0]["label"], response.text

        with ThreadPoolExecutor(CLIENTS) as threads:
            requests, samples = [threads.submit(send) for _ in range(CLIENTS)], []
            while wait(requests, 0.02).not_done:
                samples.append(megabytes(server))
        for request in requests:
            request.result()
        service, workers = map(max, zip(*samples, strict=True))
        print(f"{media_type}, at the peak: service {service:.0f} MB, workers {workers:.0f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    parser.add_argument("--queries", type=int, default=50_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers="") as running:
        path = running.api.create(zipped(photos.five_by_five(options.data)))
        soak(running, path, photos.small_photos(options.data), options.queries)
        flood(running, path)
