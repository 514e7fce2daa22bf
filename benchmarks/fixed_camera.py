"""A carton of 3% of the frame, pasted on real webcams' frames: `empty` or `parcel`, with no crop.

python -m benchmarks.fixed_camera DATA
"""

import argparse
import io
import itertools
import json
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageOps

from benchmarks.photos import by_label
from kenshot.evaluation.synthetic import of_values
from kenshot.tagging.manifest import MANIFEST, Manifest
from tests.pictures import saved, zipped
from tests.processes import Server

AREA = 0.03
LIGHTS = {"day": 5, "night": 5, "day and night": 3}
"""The supports of each label, in each light."""
WITHOUT_TRAM, WITH_TRAM = (0, 4, 7, 10, 14), (3, 5, 9, 13)

Frames = dict[str, Image.Image]
Outcomes = dict[str, list[bool]]
"""By the kind of frame: whether each got the right answer."""


def box(random) -> Image.Image:
    image, colour = (
        Image.new("RGBA", (120, 96)),
        random.uniform(0.85, 1.1) * np.array([176, 132, 84]),
    )
    faces = {
        1.15: (0, 24, 24, 0, 119, 0, 95, 24),
        0.7: (95, 24, 119, 0, 119, 71, 95, 95),
        1: (0, 24, 95, 24, 95, 95, 0, 95),
        1.3: (42, 24, 53, 24, 53, 95, 42, 95),
    }
    for light, corners in faces.items():
        ImageDraw.Draw(image).polygon(corners, tuple((colour * light).astype(int)))
    return image


def opened(photo: bytes) -> Image.Image:
    return Image.open(io.BytesIO(photo)).convert("RGB")


def trimmed(packshot: bytes) -> Image.Image:
    image = opened(packshot)
    return image.crop(ImageOps.invert(image).point(lambda value: value > 20).getbbox())


def pasted(random, frame: Image.Image, thing: Image.Image, place, area=AREA) -> Image.Image:
    """Turned a little, and in the frame's light."""
    scale = np.sqrt(area * np.prod(frame.size) / np.prod(thing.size)) * random.uniform(0.9, 1.1)
    thing = thing.convert("RGBA").resize((scale * np.array(thing.size)).astype(int).tolist())
    thing = thing.rotate(random.uniform(-8, 8), Image.Resampling.BICUBIC, expand=True)
    light = np.clip(np.asarray(frame).mean((0, 1)) / 130, 0.25, 1.1)
    corner = (np.array(place) * frame.size - np.array(thing.size) / 2).astype(int).tolist()
    frame = frame.copy()
    frame.paste(of_values(np.asarray(thing)[..., :3] * light), corner, thing)
    return frame


def broken(random, frame: Image.Image) -> Image.Image:
    """Its lower half smeared or grey, as a stream that has lost data gives."""
    values, row = np.array(frame), int(random.uniform(0.42, 0.55) * frame.height)
    values[row:] = values[row] if random.random() < 0.5 else 128
    return Image.fromarray(values)


def stamped(frame: Image.Image) -> Image.Image:
    ImageDraw.Draw(frame := frame.copy()).text((8, 6), "2026-03-14 07:41:09", "white", font_size=18)
    return frame


HARMLESS = {
    "with a timestamp": stamped,
    "at half the size": lambda frame: frame.reduce(2),
    "in grey": lambda frame: frame.convert("L"),
    "from a bumped camera": lambda frame: frame.rotate(
        2, Image.Resampling.BICUBIC, translate=(14, 8)
    ),
}


def answers(api, supports: Frames, asked: Frames, **options) -> dict[str, set[str]]:
    """The labels that each frame gets, or `unknown`."""
    files = ({x: saved(y, quality=85) for x, y in each.items()} for each in (supports, asked))
    path = api.create(zipped(next(files)), **options)
    results = api.post(f"{path}/queries", content=zipped(next(files))).json()["results"]
    return {x["id"]: {y["label"] for y in x.get("tags") or [x]} for x in results}


def episode(api, random, frames_by_light, shots, parcel, stranger, queries) -> Outcomes:
    """No frame is used by two supports, or by a support and a query."""
    supports, asked, truths = {}, {}, {}
    for light, photos in enumerate(frames_by_light):
        frames = [opened(photos[n]) for n in random.permutation(len(photos))]
        for n, frame in enumerate(frames[: 2 * shots + queries]):
            states = {"empty": frame, "parcel": parcel(frame)}
            label, name = [*states][n % 2], f"{light}-{n}"
            if n < 2 * shots:
                supports[f"{label}/{name}"] = states[label]
                continue
            way = [*HARMLESS][random.integers(len(HARMLESS))]
            cases = {f"known/{name}-{x}": (y, x) for x, y in states.items()}
            cases[f"{way}/{name}"] = HARMLESS[way](states[label]), label
            cases[f"strangers/{name}"] = stranger(frame), "unknown"
            cases[f"broken/{name}"] = broken(random, states[label]), "unknown"
            asked |= {x: y for x, (y, _) in cases.items()}
            truths |= {x: y for x, (_, y) in cases.items()}
    outcomes = defaultdict(list)
    for name, labels in answers(api, supports, asked).items():
        outcomes[name.partition("/")[0]].append(labels == {truths[name]})
    return outcomes


def with_visitors(api, frames, parcel, visitor) -> Outcomes:
    """Three frames of a visitor are counter-examples, and then a label, with `multi_label`."""
    taught = {f"empty/{n}": x for n, x in enumerate(frames[:4])}
    taught |= {f"parcel/{n}": parcel(x) for n, x in enumerate(frames[4:8])}
    visited, rest = list(map(visitor, frames[8:11])), frames[11:]
    asked = {f"empty/{n}": x for n, x in enumerate(frames[8:11])}
    asked |= {f"parcel/{n}": parcel(x) for n, x in enumerate(frames[8:11])}
    countered = answers(api, taught | {f"unknown/{n}": x for n, x in enumerate(visited)}, asked)
    asked = {"empty/0": rest[0], "parcel/0": parcel(rest[1]), "visitor/0": visitor(rest[0])}
    asked |= {f"parcel visitor/{n}": visitor(parcel(x)) for n, x in enumerate(rest[:2])}
    taught |= {f"visitor/{n}": x for n, x in enumerate(visited)}
    tagged = answers(api, taught, asked, multi_label=True)
    rows = {"the scenes of counter-examples": countered, "with multi_label": tagged}
    return {
        row: [labels == set(name.partition("/")[0].split()) for name, labels in found.items()]
        for row, found in rows.items()
    }


def with_one_label(api, photos) -> Outcomes:
    """Of d-day, some of whose frames show a tram."""
    supports = {f"empty/{n}": opened(photos[n]) for n in WITHOUT_TRAM}
    asked = {str(n): opened(x) for n, x in enumerate(photos) if n not in WITHOUT_TRAM}
    found = {int(name): labels for name, labels in answers(api, supports, asked).items()}
    return {
        "one label: trams": [found[n] == {"unknown"} for n in WITH_TRAM],
        "one label: other frames": [x == {"empty"} for n, x in found.items() if n not in WITH_TRAM],
    }


def measure(api, data: Path, names: str, seed: int, queries: int) -> Outcomes:
    random, cameras = np.random.default_rng(seed), by_label(data / "webcams.zip")
    cartons = [x[0] for name, x in by_label(data / "packshots.zip").items() if "milk" in name]
    birds = [photos[0] for photos in by_label(data / "birds.zip").values()]

    def stranger(frame):
        place, area = (0.15, random.uniform(0.2, 0.5)), random.choice([AREA, 0.1])
        return pasted(random, frame, opened(birds[random.integers(len(birds))]), place, area)

    def visitor(frame):
        return pasted(random, frame, opened(bird), random.uniform((0.12, 0.4), (0.22, 0.7)), 0.05)

    def box_in_one_place(frame):
        return pasted(random, frame, box(random), spot + random.uniform(-0.03, 0.03, 2))

    def milk_anywhere(frame):
        return pasted(random, frame, trimmed(carton), random.uniform((0.15, 0.5), 0.85))

    outcomes = defaultdict(list, with_one_label(api, cameras["d-day"]) if "d" in names else {})
    for parcel, light, camera in itertools.product(
        (box_in_one_place, milk_anywhere), LIGHTS, names
    ):
        spot, carton = random.uniform((0.4, 0.6), 0.8), cartons[random.integers(len(cartons))]
        frames = [cameras[f"{camera}-{each}"] for each in light.split(" and ")]
        found = episode(api, random, frames, LIGHTS[light], parcel, stranger, queries)
        if parcel is box_in_one_place and len(frames) == 1:
            bird = birds[random.integers(len(birds))]
            found |= with_visitors(api, list(map(opened, frames[0])), parcel, visitor)
        for row, own in found.items():
            outcomes[row] += own
    return outcomes


def without_fixed_view(model: str, folder: Path) -> Path:
    shutil.copytree(Manifest.find(model).folder, folder)
    entries = json.loads((folder / MANIFEST).read_text())
    entries["scorers"][entries["default_scorer"]]["fixed_view"] = False
    (folder / MANIFEST).write_text(json.dumps(entries))
    return folder


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", default="dinov2-siglip2")
    parser.add_argument("--cameras", default="cd", help="`inspect` is fitted to a and b")
    parser.add_argument("--whole", action="store_true", help="judge by the whole picture alone")
    parser.add_argument("--queries", type=int, default=5, help="frames of each light")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = options.model
        model = without_fixed_view(model, Path(folder, "model")) if options.whole else model
        with Server(folder, model=model) as server:
            rows = measure(server.api, options.data, options.cameras, options.seed, options.queries)
    for name, outcomes in rows.items():
        print(f"{name}: {sum(outcomes)} of {len(outcomes)} right, {np.mean(outcomes):.1%}")
