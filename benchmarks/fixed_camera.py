"""A carton of 3% of the frame, pasted on real webcams' frames: `empty` or `parcel`, with no crop.

python -m benchmarks.fixed_camera DATA
"""

import argparse
import io
import itertools
import json
import shutil
import tempfile
from collections import Counter, defaultdict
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


def episode(api, random, frames_by_light, shots, parcel, stranger, queries) -> Counter:
    """No frame is used by two supports, or by a support and a query."""
    supports, asked = {}, {}
    for light, photos in enumerate(frames_by_light):
        frames = [opened(photos[n]) for n in random.permutation(len(photos))]
        for n, frame in enumerate(frames[: 2 * shots + queries]):
            states = {"empty": frame, "parcel": parcel(frame), "stranger": stranger(frame)}
            files, kinds = (supports, [[*states][n % 2]]) if n < 2 * shots else (asked, states)
            files |= {f"{kind}/{light}-{n}": saved(states[kind], quality=85) for kind in kinds}
    counts, path = Counter(), api.create(zipped(supports))
    for result in api.post(f"{path}/queries", content=zipped(asked)).json()["results"]:
        truth, label = result["id"].partition("/")[0], result["label"]
        if truth == "stranger":
            counts.update({"strangers": 1, "strangers unknown": label == "unknown"})
        else:
            counts.update(["known", {truth: "right", "unknown": "unknown"}.get(label, "wrong")])
    return counts


def measure(api, data: Path, seed: int, queries: int) -> dict[tuple[str, str], Counter]:
    random, cameras = np.random.default_rng(seed), by_label(data / "webcams.zip")
    cartons = [x[0] for name, x in by_label(data / "packshots.zip").items() if "milk" in name]
    birds = [photos[0] for photos in by_label(data / "birds.zip").values()]

    def stranger(frame):
        place, area = (0.15, random.uniform(0.2, 0.5)), random.choice([AREA, 0.1])
        return pasted(random, frame, opened(birds[random.integers(len(birds))]), place, area)

    def box_in_one_place(frame):
        return pasted(random, frame, box(random), spot + random.uniform(-0.03, 0.03, 2))

    def milk_anywhere(frame):
        return pasted(random, frame, trimmed(carton), random.uniform((0.15, 0.5), 0.85))

    counts = defaultdict(Counter)
    for parcel, light, camera in itertools.product(
        (box_in_one_place, milk_anywhere), LIGHTS, "abcd"
    ):
        spot, carton = random.uniform((0.4, 0.6), 0.8), cartons[random.integers(len(cartons))]
        frames = [cameras[f"{camera}-{each}"] for each in light.split(" and ")]
        arguments = frames, LIGHTS[light], parcel, stranger, queries
        counts[parcel.__name__.replace("_", " "), light] += episode(api, random, *arguments)
    return counts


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
    parser.add_argument("--whole", action="store_true", help="judge by the whole picture alone")
    parser.add_argument("--queries", type=int, default=5, help="frames of each light")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        model = options.model
        model = without_fixed_view(model, Path(folder, "model")) if options.whole else model
        with Server(folder, model=model) as server:
            rows = measure(server.api, options.data, options.seed, options.queries)
    for name, counts in (rows | {("all",): sum(rows.values(), Counter())}).items():
        shares = {key: counts[key] / counts["known"] for key in ("right", "wrong", "unknown")}
        shares["strangers unknown"] = counts["strangers unknown"] / counts["strangers"]
        figures = ", ".join(f"{key} {share:.1%}" for key, share in shares.items())
        print(f"{', '.join(name)}: of {counts['known']}, {figures}")
