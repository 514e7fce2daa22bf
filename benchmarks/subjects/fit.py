"""Makes the weights of `inspect`: `python -m benchmarks.refit DATA dinov2-small/inspect`.

It sees nothing that it is measured on: no boards or tiles, neither webcam c nor d, and none of the
birds and packshots that benchmarks/fixed_camera.py pastes.
"""

import asyncio
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from benchmarks.photos import by_label
from benchmarks.subjects.parts import part
from benchmarks.subjects.shooting import pick
from benchmarks.subjects.surfaces import surface
from benchmarks.subjects.views import view
from kenshot.evaluation.finding import read_photos
from kenshot.images.patch_pixels import CLOSE_SIZE
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder, EncoderOptions
from kenshot.tagging.manifest import INSPECT, Manifest
from kenshot.tagging.weights import INSPECTION_WEIGHTS, build_scorer, save_scorer
from kenshot.training.inspection import Seen, Shot, fit_inspection

SUBJECTS = 60
FITTED_WEBCAMS = "ab"
MANIFEST = Manifest.find("dinov2-small")


def drawn(data: Path, numbers: Sequence[int]) -> Iterator[list[Shot]]:
    """Each one's shots. Of ten, three are parts, two surfaces, three webcams and two photos."""
    textures = [x for each in by_label(data / "textures.zip").values() for x in each]
    photos = [each.picture.read() for each in read_photos(data / "everyday.zip")]
    sets = (by_label(data / f"{name}.zip") for name in ("cars", "clothing", "flowers", "objects"))
    things = [photos for each in sets for photos in list(each.values())[:15]]
    webcams = by_label(data / "webcams.zip")
    for number in numbers:
        random, turn = np.random.default_rng([1, number]), number % 10
        if turn < 3:
            subject = part(random, textures, photos)
        elif turn < 5:
            subject = surface(random, textures)
        elif turn < 8:
            name, lights = (
                pick(random, FITTED_WEBCAMS),
                pick(random, [["day"], ["night"], ["day", "night"], ["day"]]),
            )
            subject = view(random, [x for y in lights for x in webcams[f"{name}-{y}"]], things)
        else:
            subject = view(random, [pick(random, photos)], things)
        yield subject.shots(random)


async def encoded(encoder: Encoder, shots: Sequence[Shot]) -> Seen:
    """As the service sees them, which is a support from its stored copy."""

    async def encode(shot: Shot) -> tuple[np.ndarray, np.ndarray]:
        picture = shot.picture
        if shot.is_support:
            picture = Picture.of_bytes("copy", (await encoder.copy(picture)).data)
        return (await encoder.encode(picture)).features, await encoder.patches(picture, CLOSE_SIZE)

    features, patches = map(np.array, zip(*await encoder.map(encode, shots), strict=True))
    return Seen(shots, torch.from_numpy(features), torch.from_numpy(patches).half())


def fit(data: Path) -> None:
    async def see() -> list[Seen]:
        async with Encoder(MANIFEST.encoders, EncoderOptions()).running() as encoder:
            return [await encoded(encoder, shots) for shots in drawn(data, range(SUBJECTS))]

    torch.manual_seed(0)
    subjects = [
        each._replace(is_view=number % 10 >= 5) for number, each in enumerate(asyncio.run(see()))
    ]
    fit_inspection(scorer := build_scorer(MANIFEST, INSPECT), subjects)
    save_scorer(scorer, INSPECTION_WEIGHTS, {"subjects": SUBJECTS, "webcams": FITTED_WEBCAMS})
