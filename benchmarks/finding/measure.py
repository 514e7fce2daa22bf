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
from kenshot.evaluation.finding import Figures, Photo, measure, take_supports
from kenshot.images.picture import Crop, Picture
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.detections import MOST_OBJECTS, Detections, FoundObject
from tests.pictures import encoded, zipped
from tests.processes import Api, Server

GROCERIES = "apple", "orange", "banana", "carrot", "broccoli"
SHEET_SIDE, SHEET_COLUMNS, SHEET_BOXES = 200, 10, 50


def rows(data: Path) -> dict[str, Callable[[], Sequence[Task]]]:
    fitted, others = scenes.everyday_halves(data)
    packshots = scenes.supports_of(by_label(data / "packshots.zip"))
    products = by_label(data / "packshot-photos.zip")
    return {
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
    return api.create_empty(supports=listed)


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


def costs(server: Server, data: Path) -> Iterator[str]:
    """For photos of about 640 × 480, and five flowers of five supports."""

    def cpu(route: str, pictures: Sequence[Picture]) -> tuple[float, list[dict]]:
        """The milliseconds for each, sent as one request so that no core waits for another."""
        files = zipped({f"{n}.jpg": each.read() for n, each in enumerate(pictures)})
        processes = [psutil.Process(server.process.pid), *server.workers]
        before = sum(sum(each.cpu_times()[:2]) for each in processes)
        results = server.api.post(route, content=files).json()["results"]
        spent = sum(sum(each.cpu_times()[:2]) for each in processes) - before
        return 1000 * spent / len(pictures), results

    _, others = scenes.everyday_halves(data)
    (task,) = scenes.pasted(data / "flowers.zip", others, 1, seed=2)
    flowers, chance = by_label(data / "flowers.zip"), random.Random(0)
    labels = sorted({each.label for each in task.supports})
    empty = [each.picture for each in scenes.without(others, "vase", "potted plant")[:20]]
    three = [
        scenes.with_three(each, [flowers[x][-1] for x in chance.sample(labels, 3)])
        for each in empty
    ]
    path = enrol(server.api, task.supports)
    cpu(f"{path}/detections", empty[:2])  # The first search makes the detectors.
    _, answers = cpu(f"{path}/queries", three)
    most = max(len(each["encoders"]) for each in answers)
    seen = [x for x, y in zip(three, answers, strict=True) if len(y["encoders"]) == most]
    query, _ = cpu(f"{path}/queries", (20 * seen)[:20])
    yield f"a query that {most} encoders see: {query:.0f} ms"
    for name, pictures in ("an unrelated photo", empty), ("three flowers", three):
        spent, found = cpu(f"{path}/detections", pictures)
        objects = sum(len(each["objects"]) for each in found) / len(found)
        yield f"{name}: {spent:.0f} ms, {spent / query:.2f}×, {objects:.1f} objects"


def sheet(accepted: Sequence[tuple[Photo, FoundObject]]) -> Image.Image:
    """A random choice of objects in red, with their label's true boxes in green."""
    rows = SHEET_BOXES // SHEET_COLUMNS
    page = Image.new("RGB", (SHEET_COLUMNS * SHEET_SIDE, rows * SHEET_SIDE))
    chosen = random.Random(0).sample(accepted, min(SHEET_BOXES, len(accepted)))
    for number, (photo, found) in enumerate(chosen):
        image = Image.open(io.BytesIO(photo.picture.read())).convert("RGB")
        pen = ImageDraw.Draw(image := image.resize((SHEET_SIDE, SHEET_SIDE)))
        for thing in photo.things:
            if thing.label == found.label:
                pen.rectangle(thing.box.box(*image.size), outline="lime")
        pen.rectangle(Crop(**dict(found.box)).box(*image.size), outline="red", width=2)
        pen.text((2, 2), found.label[-30:], "yellow", stroke_width=2, stroke_fill="black")
        row, column = divmod(number, SHEET_COLUMNS)
        page.paste(image, (column * SHEET_SIDE, row * SHEET_SIDE))
    return page


def report(server: Server, data: Path, names: Sequence[str], boxes: Path | None) -> None:
    accepted = []
    for name in names:
        if name == "cost":
            print(*costs(server, data), sep="\n", flush=True)
            continue
        tasks = rows(data)[name]()
        found = [search(server.api, task) for task in tasks]
        figures = pooled(tasks, found)._asdict().items()
        shares = ", ".join(f"{key} {share:.1%}" for key, share in figures if share is not None)
        print(f"{name}, {sum(map(len, found))} photos: {shares}", flush=True)
        accepted += [
            (photo, each)
            for task, by_photo in zip(tasks, found, strict=True)
            for photo, objects in zip(task.photos, by_photo, strict=True)
            for each in objects
            if each.unknown_score <= DEFAULT_THRESHOLD and each.label not in photo.enrolled
        ]
    if boxes:
        sheet(accepted).save(boxes)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--rows", default="cost,pasted,shelves,everyday,unrelated")
    parser.add_argument("--model", default=DEFAULT_MODEL)
    parser.add_argument("--boxes", type=Path, help="draws fifty of the boxes in this picture")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(folder, model=options.model) as running:
        report(running, options.data, options.rows.split(","), options.boxes)
