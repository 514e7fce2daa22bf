"""Finding labels that have no photo: a picture and parts of it are asked about as queries."""

import asyncio
from collections.abc import Container
from dataclasses import replace

from kenshot.images.picture import WHOLE, Crop, Picture
from kenshot.tagging.finder import Judge, Sighting, chances_of

_SIDE = 0.6
_FAR = 1 - _SIDE
_TILES = [WHOLE, *(Crop(x, y, _SIDE, _SIDE) for x in (0, _FAR) for y in (0, _FAR))]


async def search_tiles(picture: Picture, labels: Container[str], judge: Judge) -> list[Sighting]:
    """Each label once at most, in the tile that is surest of it."""
    crop, best = picture.crop or WHOLE, dict[str, Sighting]()
    answers = await asyncio.gather(*(judge(replace(picture, crop=crop.part(x))) for x in _TILES))
    for tile, answer in zip(_TILES, answers, strict=True):
        for label, chance in chances_of(answer).items():
            if label in labels and (label not in best or chance > best[label].chance):
                best[label] = Sighting(label, tile, chance, answer.candidates)
    return [each._replace(chance=_as_best_of_all(each.chance)) for each in best.values()]


def _as_best_of_all(chance: float) -> float:
    """Each tile is another opportunity for a false find, so the odds are shared among them."""
    return chance / (chance + len(_TILES) * (1 - chance))
