"""How well objects are found, and what a search costs, on what the finder was not fitted to.

python -m benchmarks.finding.measure DATA [--rows cost,shelves] [--boxes SHEET.png]
"""

import argparse
import io
import random
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import psutil
from PIL import Image, ImageDraw

from benchmarks.finding import scenes
from benchmarks.finding.scenes import Task
from benchmarks.photos import by_label
from kenshot.evaluation.finding import Figures, Photo, measure, read_photos, take_supports
from kenshot.images.picture import Crop, Picture
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.detections import MOST_OBJECTS, Detections, FoundObject
from tests.pictures import encoded, zipped
from tests.processes import Api, Server

GROCERIES = "apple", "orange", "banana", "carrot", "broccoli"
COSTS = {"cost": 81, "cost-3000": 3000}
FILLERS = "miniimagenet-train.zip", "birds.zip"
SHEET_CELL, SHEET_COLUMNS, SHEET_PHOTOS = (400, 300), 5, 50


def rows(data: Path) -> dict[str, Callable[[], Sequence[Task]]]:
    fitted, others = scenes.everyday_halves(data)
    packshots = scenes.supports_of(by_label(data / "packshots.zip"))
    products = by_label(data / "packshot-photos.zip")
    return {
        "drawn": lambda: [Task(packshots, read_photos(data / "drawn-shelves.zip"))],
        "pasted": lambda: list(scenes.pasted(data / "objects.zip", others, 10, seed=1)),
        "shelves": lambda: [Task(packshots, scenes.shelves(products, 20, seed=1))],
        "everyday": lambda: [Task(*take_supports(fitted + others, scenes.JUDGED_LABELS))],
        "unrelated": lambda: [Task(packshots, scenes.without(others, *GROCERIES))],
    }


def enrol(api: Api, supports: Sequence[Picture]) -> str:
    listed = [
        {"label": x.label, "image": encoded(x.read())} | ({"crop": str(x.crop)} if x.crop else {})
        for x in supports
    ]
    path = api.create_empty()
    api.post(f"{path}/supports", json={"supports": listed}, timeout=None).raise_for_status()
    return path


def search(api: Api, task: Task) -> list[list[FoundObject]]:
    """Every object, however unlikely, so that the photos can be ranked."""
    files = zipped({f"{n}.jpg": photo.picture.read() for n, photo in enumerate(task.photos)})
    options = {"threshold": 1, "max_objects": MOST_OBJECTS}
    route = f"{enrol(api, task.supports)}/detections"
    found = api.post(route, content=files, params=options, timeout=None).raise_for_status()
    return [each.objects for each in Detections.model_validate_json(found.content).results]


def pooled(tasks: Sequence[Task], found: Sequence[list[list[FoundObject]]]) -> Figures:
    """A photo is judged only on the labels of its own episode."""
    enrolled = [frozenset(each.label for each in task.supports) for task in tasks]
    labels = frozenset().union(*enrolled)
    photos = [
        Photo(picture, [x for x in things if x.label in own], left_out | labels - own)
        for task, own in zip(tasks, enrolled, strict=True)
        for picture, things, left_out in task.photos
    ]
    objects = [each for by_photo in found for each in by_photo]
    return measure(photos, objects, sorted(labels), DEFAULT_THRESHOLD)


def costs(server: Server, data: Path, labels: int) -> Iterator[str]:
    """With the packshots, and with as many other pictures as it takes to have so many labels."""

    def cpu(route: str, pictures: Sequence[Picture]) -> tuple[float, list[dict]]:
        """The milliseconds for each, sent as one request so that no core waits for another."""
        files = zipped({f"{n}.jpg": each.read() for n, each in enumerate(pictures)})
        processes = [psutil.Process(server.process.pid), *server.workers]
        before = sum(sum(each.cpu_times()[:2]) for each in processes)
        results = server.api.post(route, content=files, timeout=None).json()["results"]
        spent = sum(sum(each.cpu_times()[:2]) for each in processes) - before
        return 1000 * spent / len(pictures), results

    packshots, products = (by_label(data / f"{x}.zip") for x in ("packshots", "packshot-photos"))
    others = (x for name in FILLERS for own in by_label(data / name).values() for x in own)
    fillers = {
        f"other-{n}": [x] for n, x in zip(range(labels - len(packshots)), others, strict=False)
    }
    path = enrol(server.api, scenes.supports_of(packshots | fillers))
    drawn = [x for x in read_photos(data / "drawn-shelves.zip") if 10 <= len(x.things) <= 15]
    kinds = {
        "an unrelated photo": scenes.without(scenes.everyday_halves(data)[1], *GROCERIES)[:10],
        "a drawn shelf of 10 to 15 products": drawn,
        "a dozen phone photos": [x for x in scenes.shelves(products, 20, 1) if len(x.things) == 12],
    }
    cpu(f"{path}/detections", [drawn[0].picture])  # The first search makes the detectors.
    asked = [Picture.of_bytes(label, own[0]) for label, own in list(products.items())[::4]]
    _, answers = cpu(f"{path}/queries", asked)
    most = max(len(each["encoders"]) for each in answers)
    seen = [x for x, y in zip(asked, answers, strict=True) if len(y["encoders"]) == most]
    query, _ = cpu(f"{path}/queries", (20 * seen)[:20])
    yield f"at {labels:,} labels, a query that {most} encoders see: {query:.0f} ms"
    for name, photos in kinds.items():
        spent, found = cpu(f"{path}/detections", [each.picture for each in photos])
        objects = sum(len(each["objects"]) for each in found) / len(found)
        yield f"{name}: {spent:.0f} ms, {spent / query:.1f}×, {objects:.1f} objects"


def sheet(accepted: Sequence[tuple[Photo, list[FoundObject]]]) -> Image.Image:
    """A random choice of photos. An object is green if the photo has its label, and else red."""
    (width, height), rows = SHEET_CELL, SHEET_PHOTOS // SHEET_COLUMNS
    page = Image.new("RGB", (SHEET_COLUMNS * width, rows * height))
    chosen = random.Random(0).sample(accepted, min(SHEET_PHOTOS, len(accepted)))
    for number, (photo, objects) in enumerate(chosen):
        image = Image.open(io.BytesIO(photo.picture.read())).convert("RGB").resize(SHEET_CELL)
        pen, shown = ImageDraw.Draw(image), {each.label for each in photo.things}
        for each in objects:
            box = Crop(**dict(each.box)).box(width, height)
            pen.rectangle(box, outline="lime" if each.label in shown else "red", width=2)
            pen.text(box[:2], each.label[-10:], "yellow", stroke_width=1, stroke_fill="black")
        row, column = divmod(number, SHEET_COLUMNS)
        page.paste(image, (column * width, row * height))
    return page


def report(server: Server, data: Path, names: Sequence[str], boxes: Path | None) -> None:
    accepted = []
    for name in names:
        if name in COSTS:
            print(*costs(server, data, COSTS[name]), sep="\n", flush=True)
            continue
        tasks = rows(data)[name]()
        found = [search(server.api, task) for task in tasks]
        figures = pooled(tasks, found)._asdict().items()
        shares = ", ".join(f"{key} {share:.1%}" for key, share in figures if share is not None)
        print(f"{name}, {sum(map(len, found))} photos: {shares}", flush=True)
        accepted += [
            (photo, sure)
            for task, by_photo in zip(tasks, found, strict=True)
            for photo, objects in zip(task.photos, by_photo, strict=True)
            if (sure := [each for each in objects if each.unknown_score <= DEFAULT_THRESHOLD])
        ]
    if boxes:
        sheet(accepted).save(boxes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", default="cost,drawn,pasted,shelves,everyday,unrelated")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--boxes", type=Path, help="draws fifty of the results in this picture")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(folder, model=options.model) as running:
        report(running, options.data, options.rows.split(","), options.boxes)
