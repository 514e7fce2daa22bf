"""Times what a user calls, small and large, on each store: `python -m benchmarks.operations DATA`.

The large episode's features are random and its store is filled directly, since enrolling 9,000
photos would take minutes and the times do not depend on the values.
"""

import argparse
import asyncio
import contextlib
import itertools
import secrets
import statistics
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import photos
from kenshot.settings import Settings
from kenshot.stores import open_store
from kenshot.stores.store import Episode, Key, Snapshot, Staged, Support, pieces
from kenshot.tagging.manifest import Manifest
from tests.pictures import as_files, encoded, zipped
from tests.processes import Redis, Server, kenshot

LARGE, EMPTY_EPISODES = "/v1/episodes/large", 10_000
SETTLED_SECONDS = 3  # By then an episode that changed has been prepared and shared.


async def fill(settings: Settings, copy: bytes) -> None:
    def blank(name):
        return Snapshot(Episode(name, "", {}, 0.5, None, None, None), {})

    specs, key = Manifest.find(settings.model).encoders, Key("default", "large")
    supports = [
        Support(f"s{n}", f"label {n // 3}", None, "0" * 64, None, secrets.token_hex(12))
        for n in range(9000)
    ]
    random = np.random.default_rng(0)
    shapes = {spec.fingerprint: (len(spec.support_views), spec.embed_dim) for spec in specs}
    async with open_store(settings) as store:
        for piece in pieces(supports, 200):
            features = (
                {
                    name: random.standard_normal(shapes[name], np.float32).tobytes()
                    for name in shapes
                }
                for _ in piece
            )
            staged = [Staged(s.copy_id, copy, f) for s, f in zip(piece, features, strict=True)]
            await store.stage(key, staged)
        await store.commit(key, blank(key.id).change(supports))
        for name in (f"empty-{n}" for n in range(EMPTY_EPISODES)):
            await store.commit(Key("default", name), blank(name).change())


def milliseconds(*calls, times=15):
    """The median of each. They take turns, so that noise treats them alike."""
    taken = [[] for _ in calls]
    for call, own in list(zip(calls, taken, strict=True)) * times:
        start = time.perf_counter()
        if hasattr(outcome := call(), "raise_for_status"):
            outcome.raise_for_status()
        own.append(1000 * (time.perf_counter() - start))
    medians = [statistics.median(own) for own in taken]
    return medians if len(calls) > 1 else medians[0]


def scaling(api, small, fresh):
    def query(episode):
        return lambda: api.ask(episode, next(fresh))

    def add_and_query():
        api.post(f"{LARGE}/supports?label=label 7", content=next(fresh)).raise_for_status()
        api.ask(LARGE, next(fresh))

    def enrol(count):
        files = {f"{n % 10}/{n}.jpg": next(fresh) for n in range(count)}
        return api.create(zipped(files))

    yield "first query at 3,000 × 3, nothing cached, ms", milliseconds(query(LARGE), times=1)
    time.sleep(SETTLED_SECONDS)
    plain, large = milliseconds(query(small), query(LARGE), times=100)
    yield "query at 5 × 5, ms", plain
    yield "query at 3,000 × 3 ÷ at 5 × 5", large / plain
    yield "add a support to 3,000 × 3 and query ÷ a query", milliseconds(add_and_query) / large
    time.sleep(SETTLED_SECONDS)
    few, many = milliseconds(lambda: enrol(20), lambda: enrol(200), times=3)
    yield "enrol 200 supports, ms", many
    yield "enrol 200 ÷ enrol 20", many / few
    with ThreadPoolExecutor(1) as thread:
        bulk = thread.submit(enrol, 200)
        time.sleep(1)
        during = milliseconds(query(small), times=40)
        assert not bulk.done(), "the enrolment ended before the queries did"
    yield "query during an enrolment ÷ when idle", during / plain


def calls(api, small, fresh, data):
    url, cameras = f"{small}/queries", data / "cameras"
    camera = photos.large_photos(data)[0]

    def batch():
        return {f"{n}.jpg": next(fresh) for n in range(32)}

    def as_json():
        return {"images": [{"image": encoded(photo)} for photo in batch().values()]}

    def bare(body):
        return lambda: api.post(url, content=body)

    yield "32 queries as a form", lambda: api.post(url, files=as_files(batch()))
    yield "32 queries as JSON", lambda: api.post(url, json=as_json())
    yield "32 queries as a zip", lambda: api.post(url, content=zipped(batch()))
    yield "query, small PNG", bare(photos.resaved(next(fresh), "PNG"))
    yield "query, 12-megapixel JPEG", bare(camera)
    yield "query, 12-megapixel PNG", bare(photos.resaved(camera, "PNG"))
    for name in "phone-turned.heic", "phone-with-depth.heic", "phone-200mp.heic":
        yield f"query, {name}", bare((cameras / name).read_bytes())
    for scorer in (scorer["name"] for scorer in api.get("/v1/models").json()["scorers"]):
        yield f"query with {scorer}", lambda s=scorer: api.ask(small, next(fresh), scorer=s)
    yield "query with abm at 3,000 × 3", lambda: api.ask(LARGE, next(fresh), scorer="abm")
    yield "explanation", lambda: api.post(f"{small}/explanations", content=next(fresh))
    yield "drawn explanation", lambda: api.post(f"{small}/explanations/image", content=next(fresh))
    for size, episode in ("5 × 5", small), ("3,000 × 3", LARGE):
        yield f"report at {size}", lambda e=episode: api.get(f"{e}/report")
        yield f"tuning at {size}", lambda e=episode: api.post(f"{e}/tuning?min_known_kept=0.9")
        yield f"export at {size}", lambda e=episode: api.get(f"{e}/export")
    export = api.get(f"{small}/export").content
    yield "import at 5 × 5", lambda: api.post("/v1/episodes", content=export)
    yield "100 of 9,000 supports listed", lambda: api.get(f"{LARGE}/supports?cursor=s5")
    yield "100 of 10,000 episodes listed", lambda: api.get("/v1/episodes?cursor=empty-5")


def measure(data: Path, folder: Path, **store) -> dict[str, float]:
    pictures = photos.small_photos(data)
    server, fresh = Server(folder, workers="", **store), itertools.cycle(pictures)
    asyncio.run(fill(Settings(data_dir=server.settings["data_dir"], **store), pictures[0]))
    with server:
        small = server.api.create(zipped(photos.five_by_five(data)))
        time.sleep(10)  # Every episode is looked over at the start.
        figures = dict(scaling(server.api, small, fresh))
        for name, call in calls(server.api, small, fresh, data):
            figures[f"{name}, ms"] = milliseconds(call, times=3)
        time.sleep(SETTLED_SECONDS)
    with server:
        for size, episode in ("5 × 5", small), ("3,000 × 3", LARGE):
            cold = milliseconds(lambda e=episode: server.api.ask(e, next(fresh)), times=1)
            figures[f"first query at {size} after a restart, ms"] = cold
    return figures


def main(data: Path) -> None:
    with contextlib.ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        on_sqlite = measure(data, folders[0])
        on_redis = measure(data, folders[1], redis_url=stack.enter_context(Redis(folders[1])).url)
    print("| | SQLite | Redis |\n| --- | --- | --- |")
    for name, figure in on_sqlite.items():
        digits = 2 if "÷" in name else 0
        print(f"| {name} | {figure:,.{digits}f} | {on_redis[name]:,.{digits}f} |")
    print(f"\nkenshot --help: {milliseconds(lambda: kenshot('--help')):.0f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    main(parser.parse_args().data)
