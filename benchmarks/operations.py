"""Times what a user calls, small and large: `python -m benchmarks.operations DATA`."""

import argparse
import asyncio
import contextlib
import functools
import io
import itertools
import math
import statistics
import tempfile
import time
import uuid
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from PIL import Image, ImageFilter

from benchmarks import photos
from benchmarks.filling import fill
from kenshot import Tagger
from kenshot.settings import Settings
from tests.pictures import as_files, encoded, saved, zipped
from tests.processes import Redis, Server, kenshot

LARGE, SOME, MANY = (f"/v1/episodes/{name}" for name in ("large", "some", "many"))
GLANCED = "kenshot_queries_glanced_total"
SETTLED_SECONDS = 1.5  # By then an episode that changed has been prepared and shared.
ENOUGH_SECONDS = 1  # A call is not repeated once it has taken so long in all.


def milliseconds(*calls, times=5):
    """The median of each. They take turns, so that noise treats them alike."""
    taken = [[] for _ in calls]
    for call, own in list(zip(calls, taken, strict=True)) * times:
        if sum(own) < ENOUGH_SECONDS:
            start = time.perf_counter()
            if hasattr(outcome := call(), "raise_for_status"):
                outcome.raise_for_status()
            own.append(time.perf_counter() - start)
    medians = [1000 * statistics.median(own) for own in taken]
    return medians if len(calls) > 1 else medians[0]


def blurred(photo: bytes) -> bytes:
    return saved(Image.open(io.BytesIO(photo)).convert("L").filter(ImageFilter.GaussianBlur(5)))


def command(*arguments, **settings):
    if (done := kenshot(*arguments, **settings)).returncode:
        raise RuntimeError(done.stderr)


class Bench:
    """A server, with an episode of 5 × 5 flowers and photos that it has not been sent before."""

    def __init__(self, data: Path, server: Server) -> None:
        self.data, self.server, self.api = data, server, server.api
        self.supports = photos.five_by_five(data)
        self.small = self.api.create(zipped(self.supports))
        self._fresh = itertools.cycle(photos.small_photos(data))

    def photo(self) -> bytes:
        return next(self._fresh)

    def batch(self, count: int) -> dict[str, bytes]:
        return {f"{n % 5}/{n}.jpg": self.photo() for n in range(count)}

    def folder(self, count: int) -> Path:
        (folder := self.server.folder / uuid.uuid4().hex).mkdir()
        for number in range(count):
            (folder / f"{number}.jpg").write_bytes(self.photo())
        return folder

    def query(self, episode: str, **options):
        return lambda: self.api.ask(episode, self.photo(), **options)

    def command(self, *arguments) -> None:
        command(*arguments, url=self.server.url)


def queries_by_size(bench):
    """The large episode holds the small one's labels too, so that photos take the same ways."""
    flowers = list(photos.by_label(bench.data / "flowers.zip").values())
    asked = [photo for each in flowers[:10] for photo in (*each[5:8], bench.photo(), bench.photo())]
    # Few flowers need the second encoder, unless they are hard to see.
    asked += [blurred(photo) for each in flowers[:5] for photo in each[8:14]]
    taken = defaultdict(list)
    for photo, episode in itertools.product(asked, (bench.small, LARGE)):
        glanced, start = bench.api.metric(GLANCED), time.perf_counter()
        encoders = len(bench.api.ask(episode, photo)["encoders"])
        time_taken = 1000 * (time.perf_counter() - start)
        taken[episode, 0 if bench.api.metric(GLANCED) > glanced else encoders].append(time_taken)
    for encoders, way in enumerate(("a glance", "one encoder", "both encoders")):
        small, large = (
            statistics.median(taken[x, encoders] or [math.nan]) for x in (bench.small, LARGE)
        )
        yield f"Query by {way}, small, ms", small
        yield f"Query by {way}, large ÷ small", large / small


def on_a_store(bench):
    api, small = bench.api, bench.small

    def add_and_query():
        api.post(f"{LARGE}/supports?label=label 7", content=bench.photo()).raise_for_status()
        bench.query(LARGE)()

    api.post(f"{LARGE}/supports", content=zipped(bench.supports)).raise_for_status()
    yield "First query, large, with nothing prepared, ms", milliseconds(bench.query(LARGE), times=1)
    time.sleep(SETTLED_SECONDS)
    yield from queries_by_size(bench)
    idle = milliseconds(bench.query(small), times=20)
    with ThreadPoolExecutor(1) as thread:
        bulk = thread.submit(api.create, zipped(bench.batch(80)))
        time.sleep(0.5)
        during = milliseconds(bench.query(small), times=20)
        assert not bulk.done(), "the enrolment ended before the queries did"
    yield "Query during an enrolment ÷ when idle", during / idle
    for size, episode in ("small", small), ("large", LARGE):
        yield f"Export, {size}, ms", milliseconds(functools.partial(api.get, f"{episode}/export"))
    export = api.get(f"{small}/export").content
    yield (
        "Import, small, ms",
        milliseconds(lambda: api.post("/v1/episodes", content=export), times=1),
    )
    yield (
        "100 of 9,000 supports listed, ms",
        milliseconds(lambda: api.get(f"{LARGE}/supports?cursor=s5")),
    )
    yield "Adding a support to the large and querying, ms", milliseconds(add_and_query)
    time.sleep(SETTLED_SECONDS)


def tenfold_on_a_store(bench):
    """Each gives a name, and calls of the usual size and of ten times that."""
    api, numbers = bench.api, itertools.count(100)  # Later than those that queries push out.

    def both(call):
        return [functools.partial(call, episode) for episode in (SOME, MANY)]

    def label(members):
        return lambda x: api.patch(
            f"{x}/{members.format(next(numbers))}", json={"label": "label 0"}
        )

    for episode in SOME, MANY:
        bench.query(episode)()
    yield "Query that the history keeps, of 1,000", [bench.query(SOME), bench.query(MANY)]
    for order in "newest", "useful":
        yield (
            f"100 of 500 samples, {order}",
            both(lambda x, o=order: api.get(f"{x}/samples?order={o}")),
        )
    for order in "newest", "doubtful":
        yield (
            f"100 of 1,000 past queries, {order}",
            both(lambda x, o=order: api.get(f"{x}/history?order={o}")),
        )
    yield "Labelling one of 500 samples", both(label("samples/u{}"))
    yield "Labelling one of 1,000 past queries", both(label("history/{:016x}"))


def backups(folder, copy, **store):
    """Of an empty store that grows. The times include the command's start."""
    settings, taken = {"data_dir": folder / "backed-up"} | store, []
    for number, labels in enumerate((300, 2700)):
        asyncio.run(fill(Settings(**settings), copy, **{f"part{number}": {"labels": labels}}))
        file = folder / f"{number}.kenshot"
        calls = (
            functools.partial(command, *x, **settings)
            for x in (("backup", file), ("restore", file, "--replace"))
        )
        taken.append(milliseconds(*calls, times=1))
    return zip(
        ("`kenshot backup` of 900 supports", "`kenshot restore`"),
        zip(*taken, strict=True),
        strict=True,
    )


def calls(bench):
    """Those whose time is not the store's."""
    api, small, cameras = bench.api, bench.small, bench.data / "cameras"
    url, camera = f"{small}/queries", photos.large_photos(bench.data)[0]

    def as_json():
        return {"images": [{"image": encoded(photo)} for photo in bench.batch(32).values()]}

    def post(path, body):
        return lambda: api.post(path, content=body)

    yield "32 queries as a form", lambda: api.post(url, files=as_files(bench.batch(32)))
    yield "32 queries as JSON", lambda: api.post(url, json=as_json())
    yield "32 queries as a zip", lambda: api.post(url, content=zipped(bench.batch(32)))
    yield "Query, small PNG", post(url, photos.resaved(bench.photo(), "PNG"))
    yield "Query, 12-megapixel JPEG", post(url, camera)
    yield "Query, 12-megapixel PNG", post(url, photos.resaved(camera, "PNG"))
    for name in "phone-turned.heic", "phone-with-depth.heic", "phone-200mp.heic":
        yield f"Query, {name}", post(url, (cameras / name).read_bytes())
    for scorer in api.get("/v1/models").json()["scorers"]:
        yield f"Query with `{scorer['name']}`", bench.query(small, scorer=scorer["name"])
    yield "Query with `abm`, large", bench.query(LARGE, scorer="abm")
    yield "Detection", post(f"{small}/detections", bench.photo())
    yield "Detection, 12-megapixel JPEG", post(f"{small}/detections", camera)
    yield "Explanation", post(f"{small}/explanations", bench.photo())
    yield "Drawn explanation", post(f"{small}/explanations/image", bench.photo())
    for size, episode in ("small", small), ("large", LARGE):
        yield f"Report, {size}", functools.partial(api.get, f"{episode}/report")
        yield f"Tuning, {size}", post(f"{episode}/tuning?min_known_kept=0.9", b"")


def inspection(bench, supports, warm=False):
    """A call that inspects a tile, in an episode of so many good ones."""
    *good, tile = photos.by_label(bench.data / "tiles.zip")["good"][: supports + 1]
    episode = f"/v1/episodes/tiles-{supports}"
    if not warm:
        files = zipped({f"good/{number}.jpg": photo for number, photo in enumerate(good)})
        bench.api.create(files, id=episode.rpartition("/")[2])
    return functools.partial(bench.api.ask, episode, tile, scorer="inspect")


def tenfold(bench, tagger):
    """Through each interface: a name, how many pictures are usual, and a call for so many."""
    api, name = bench.api, bench.small.rpartition("/")[2]

    def post(path, count):
        return functools.partial(api.post, path, content=zipped(bench.batch(count)))

    def run(*arguments):
        return lambda count: functools.partial(bench.command, *arguments, bench.folder(count))

    yield "Enrolling {} supports", 5, lambda count: post("/v1/episodes", count)
    yield "`kenshot tag` of {}", 20, run("tag", name)
    yield "`kenshot tag --xmp` of {}", 20, run("tag", "--xmp", name)
    yield "`Tagger.tag` of {}", 20, lambda count: functools.partial(tagger.tag, bench.folder(count))
    tagger.find(bench.folder(1))  # The first search makes the labels' detectors.
    yield "Detections in {}", 2, lambda count: post(f"{bench.small}/detections", count)
    yield "`kenshot tag --find` in {}", 2, run("tag", "--find", name)
    yield (
        "`Tagger.find` in {}",
        2,
        lambda count: functools.partial(tagger.find, bench.folder(count)),
    )
    yield "First `inspect`, of {} supports", 5, lambda count: inspection(bench, count)
    yield "Later `inspect`, of {} supports", 5, lambda count: inspection(bench, count, warm=True)
    yield "Adding {} samples", 5, lambda count: post(f"{bench.small}/samples", count)
    yield "`kenshot enrol --samples` of {}", 5, run("enrol", "--samples", name)
    yield (
        "`Tagger.add_samples` of {}",
        5,
        lambda n: functools.partial(tagger.add_samples, bench.folder(n)),
    )


def enrolment_by_model(bench, folder):
    small, large = zipped(bench.batch(30)), photos.large_photos(bench.data)[0]
    cameras = zipped({f"{n}/0.jpg": large for n in range(8)})
    with Server(folder, model="dinov2-small", workers="", data_dir=folder / "other") as other:
        for kind, supports in ("small photos", small), ("12-megapixel photos", cameras):
            enrolments = [functools.partial(x.api.create, supports) for x in (bench, other)]
            turns = [milliseconds(*enrolments, times=1) for _ in range(3)]
            yield (
                f"Enrolling {kind} ÷ with `dinov2-small`",
                statistics.median(a / b for a, b in turns),
            )


def measure(data, folder, tables, redis=None):
    """Adds to each table's rows. What does not depend on the store is timed on SQLite alone."""
    store, name = ({"redis_url": redis.url}, "Redis") if redis else ({}, "SQLite")
    server, copy = Server(folder, workers="", **store), photos.small_photos(data)[0]
    episodes = {
        "large": {"labels": 3000, "samples": 5000},
        "some": {"labels": 5, "samples": 500, "queries": 1000},
        "many": {"labels": 5, "samples": 5000, "queries": 10_000},
    }
    asyncio.run(fill(Settings(data_dir=server.settings["data_dir"], **store), copy, **episodes))
    with server:
        bench = Bench(data, server)
        for row, figure in on_a_store(bench):
            tables["stores"][row].append(figure)
        for row, pair in tenfold_on_a_store(bench):
            tables["tenfold"][f"{row}, {name}"] = milliseconds(*pair)
        if not redis:
            tables["calls"] |= {
                f"{row}, ms": [milliseconds(call, times=3)] for row, call in calls(bench)
            }
            tables["calls"] |= {row: [ratio] for row, ratio in enrolment_by_model(bench, folder)}
            (examples := folder / "examples.zip").write_bytes(zipped(bench.supports))
            with Tagger(examples) as tagger:
                for row, usual, call in tenfold(bench, tagger):
                    tables["tenfold"][row.format(usual)] = milliseconds(
                        call(usual), call(10 * usual), times=1
                    )
    with server:
        for size, episode in ("small", SOME), ("large", LARGE):
            first = milliseconds(functools.partial(server.api.ask, episode, copy), times=1)
            tables["stores"][f"First query after a restart, {size}, ms"].append(first)
    if redis:
        redis.client.flushall()
    tables["tenfold"] |= {f"{row}, {name}": pair for row, pair in backups(folder, copy, **store)}


def show(heads, rows):
    print(f"\n| | {' | '.join(heads)} |\n|{' --- |' * (1 + len(heads))}")
    for name, figures in rows.items():
        print(f"| {name} | {' | '.join(f'{x:,.{2 if x < 15 else 0}f}' for x in figures)} |")


def main(data: Path) -> None:
    tables = defaultdict(lambda: defaultdict(list))
    with contextlib.ExitStack() as stack:
        folders = [Path(stack.enter_context(tempfile.TemporaryDirectory())) for _ in range(2)]
        measure(data, folders[0], tables)
        measure(data, folders[1], tables, stack.enter_context(Redis(folders[1])))
    print("Small is 5 labels × 5 supports. Large is 3,000 × 3, with 5,000 samples.")
    show(["SQLite", "Redis"], tables["stores"])
    show(["SQLite"], tables["calls"])
    with_ratios = {row: (a, b, b / a) for row, (a, b) in tables["tenfold"].items()}
    show(["ms", "At ten times the size, ms", "Ratio"], with_ratios)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    main(parser.parse_args().data)
