"""The scorer `inspect` over HTTP: good parts as supports, and good and defective ones as queries.

python -m benchmarks.inspection DATA           real defects, of tiles.zip
python -m benchmarks.inspection DATA --drawn   defects drawn on other sets, to choose constants on
"""

import argparse
import io
import tempfile
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

from benchmarks.photos import by_label
from kenshot.evaluation.metrics import Predictions, rates, summarise
from kenshot.evaluation.synthetic import of_values
from tests.pictures import saved, zipped
from tests.processes import Server

GOOD = "good"
DEFECTS = "scratch", "spot", "chip", "stain"
RADII = {"spot": (0.015, 0.03), "chip": (0.04, 0.09), "stain": (0.06, 0.12)}

Parts = dict[str, list[bytes]]
"""By `GOOD` or the defect, in a random order."""


def tiles(random, data: Path, episodes: int) -> Iterator[Parts]:
    groups = by_label(data / "tiles.zip")
    for _ in range(episodes):
        yield {
            kind: [photos[n] for n in random.permutation(len(photos))[: 40 if kind == GOOD else 6]]
            for kind, photos in groups.items()
        }


def drawn(random, data: Path) -> Iterator[Parts]:
    """Twenty surfaces, four objects and two views, each framed and lit in many ways."""
    cameras, textures, objects = (
        by_label(data / f"{name}.zip") for name in ("webcams", "textures", "objects")
    )
    subjects = [([photos[3]], (0.5, 1)) for photos in textures.values()]
    subjects += [([photos[7]], (0.25, 0.55)) for photos in textures.values()]
    subjects += [(photos, (0.9, 1)) for photos in list(objects.values())[::10]]
    subjects += [(cameras[name], (0.8, 1)) for name in ("a-day", "b-night")]
    for photos, shown in subjects:
        parts = defaultdict(list)
        for number, kind in enumerate([GOOD] * 18 + [*DEFECTS] * 2):
            image = shot(random, photos[number % len(photos)], shown)
            values = np.asarray(image) if kind == GOOD else damaged(random, image, kind)
            noise = random.normal(0, 2.5, (image.height, image.width, 1))
            parts[kind].append(saved(of_values(values + noise), quality=90))
        yield parts


def shot(random, photo: bytes, shown: tuple[float, float]) -> Image.Image:
    """shown: the least and the greatest share of each side"""
    image, shares = Image.open(io.BytesIO(photo)).convert("RGB"), random.uniform(*shown, 2)
    corner = random.uniform(0, 1 - shares) * image.size
    box = *corner, *(corner + shares * image.size)
    image = image.resize(
        (400 * shares / shown[1]).astype(int).tolist(), Image.Resampling.BICUBIC, box
    )
    slope = np.linspace(-1, 1, image.width)[:, None] * random.uniform(-0.2, 0.2)
    return of_values(np.asarray(image) * random.uniform(0.55, 1.15) * (1 + slope))


def damaged(random, image: Image.Image, kind: str) -> np.ndarray:
    values, mask, side = np.asarray(image, float), Image.new("L", image.size), min(image.size)
    centre, pen = random.uniform(0.25, 0.75, 2) * image.size, ImageDraw.Draw(mask)
    is_dark = random.random() < 0.6 and values.mean() > 60
    tone = values * random.uniform(0.2, 0.5) if is_dark else values + random.uniform(50, 100)
    if kind == "scratch":
        steps = directions(random.uniform(0, 2 * np.pi) + random.normal(0, 0.4, 8).cumsum())
        points = centre + steps.cumsum(0) * side * random.uniform(0.02, 0.04)
        pen.line(points.ravel().tolist(), 255, int(random.integers(2, 4)))
    else:
        radii = side * random.uniform(*RADII[kind]) * random.uniform(0.6, 1.3, (9, 1))
        points = centre + directions(np.linspace(0, 2 * np.pi, 9, endpoint=False)) * radii
        pen.polygon(points.ravel().tolist(), 255)
    if kind == "chip":
        tone = np.asarray(image.rotate(90))[:, ::-1] * random.uniform(0.7, 1.2)
    blur, opacity = (5, 0.5) if kind == "stain" else (0.8, 1)
    cover = np.asarray(mask.filter(ImageFilter.GaussianBlur(blur)))[..., None] / 255 * opacity
    return values + cover * (tone - values)


def directions(angles: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def episode(api, parts: Parts, shots: int, scorer: str) -> dict[str, float]:
    supports, parts = parts[GOOD][:shots], parts | {GOOD: parts[GOOD][10:]}
    path = api.create(zipped({f"{GOOD}/{n}": x for n, x in enumerate(supports)}), scorer=scorer)
    asked = {f"{kind}/{n}": x for kind, photos in parts.items() for n, x in enumerate(photos)}
    results = api.post(f"{path}/queries", content=zipped(asked)).json()["results"]
    kinds = np.array([result["id"].partition("/")[0] for result in results])
    scores = np.array([result["unknown_score"] for result in results])
    passed = {f"{kind} passed": np.mean(scores[kinds == kind] <= 0.5) for kind in parts}
    return rates(Predictions(kinds == GOOD, kinds == GOOD, scores), 0.5) | passed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--drawn", action="store_true")
    parser.add_argument("--episodes", type=int, default=10, help="of tiles")
    parser.add_argument("--shots", type=int, default=10, choices=range(1, 11))
    parser.add_argument("--scorer", default="inspect")
    options, random = parser.parse_args(), np.random.default_rng(0)
    subjects = (
        drawn(random, options.data)
        if options.drawn
        else tiles(random, options.data, options.episodes)
    )
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        figures = [episode(server.api, each, options.shots, options.scorer) for each in subjects]
    for name, share in summarise([figures]).items():
        print(f"{name}: {share.value:.1%} ({share.low:.1%} to {share.high:.1%})")
