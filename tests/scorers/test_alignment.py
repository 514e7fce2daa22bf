import numpy as np
import pytest
from PIL import Image
from torch import from_numpy

from examples.draw import draw
from kenshot.images.patch_pixels import with_pixels
from kenshot.scorers.alignment import DIFFERENCES, Grid, compare_in_place

SIDE = 24
PICTURE = Image.new("RGB", (336, 336))
for number, thing in enumerate(["house", "tree", "boat", "flower"]):
    PICTURE.paste(draw(thing, number, 168), (number % 2 * 168, number // 2 * 168))
PLACES = Image.fromarray(np.arange(SIDE**2, dtype=np.int32).reshape(SIDE, SIDE))
FEATURES = np.random.default_rng(0).normal(size=(SIDE**2, 32)).astype(np.float32)


def grid(image, turn=0, shift=0):
    """Its features tell each patch's origin, to the nearest patch, and nothing of its colour."""
    image = image.rotate(turn, Image.Resampling.BICUBIC, translate=(shift, 0))
    places = PLACES.resize(image.size, Image.Resampling.NEAREST).rotate(turn, translate=(shift, 0))
    features = FEATURES[np.asarray(places)[7::14, 7::14].ravel()]
    return Grid.of(from_numpy(with_pixels(features, np.asarray(image))))


def colour_differences(picture, other):
    found = compare_in_place(picture, [other])
    assert found.overlap[0] > 0.6
    return found.differences[0, DIFFERENCES.index("colour")].view(SIDE, SIDE)[4:-4, 4:-4]


@pytest.mark.parametrize(("turn", "shift"), [(0, 0), (0, 5), (0, 33), (17, -9), (90, 0)])
def test_a_moved_picture_differs_only_where_it_has_changed(turn, shift):
    dimmed = PICTURE.point(lambda value: 0.7 * value)
    dimmed.paste("magenta", (140, 196, 154, 210))
    differences = colour_differences(grid(dimmed), grid(PICTURE, turn, shift))
    assert differences[10, 6] > 0.2
    differences[10, 6] = 0
    assert differences.max() < 0.05


def test_what_matches_nowhere_stays_in_place():
    shuffled = np.random.default_rng(1).permutation(FEATURES)
    other = Grid.of(from_numpy(with_pixels(shuffled, np.asarray(PICTURE))))
    found = compare_in_place(grid(PICTURE), [other])
    assert found.overlap[0] < 0.15
    assert found.places[0].tolist() == list(range(SIDE**2))


def test_a_blank_picture_can_be_compared():
    blank = Grid.of(from_numpy(with_pixels(FEATURES * 0, np.zeros((336, 336, 3), np.uint8))))
    for picture in blank, grid(PICTURE):
        assert compare_in_place(picture, [blank, grid(PICTURE)]).differences.isfinite().all()
