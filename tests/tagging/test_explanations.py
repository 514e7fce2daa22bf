import io
import zipfile

import numpy as np
import pytest
from PIL import Image, ImageOps

from kenshot.errors import InvalidError
from kenshot.images.picture import Crop
from kenshot.runtime.encoding import Encoding
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone
from kenshot.tagging.drawing import GAP, HEIGHT, MARK, MAX_WIDTH, draw_match_map, draw_matches
from kenshot.tagging.explanations import Point, explain, match_map
from kenshot.tagging.manifest import Manifest

RIGHT_HALF = Crop(0.5, 0, 0.5, 1)


def scene(column, row):
    """A subject of 3 × 3 distinct patches, on a plain grid of 10 × 10."""
    grid = np.zeros((10, 10, 10), np.float32)
    grid[..., 9] = 1
    grid[row : row + 3, column : column + 3] = np.eye(10)[:9].reshape(3, 3, 10)
    return Encoding(np.ones(4, np.float32), grid.reshape(100, 10))


def test_matches_follow_the_subject_and_ignore_the_background():
    explanation = explain(scene(1, 2), scene(5, 3), count=50)
    assert explanation.matches
    assert explanation.cost == pytest.approx(0, abs=1e-6)
    for match in explanation.matches:
        shift = match.support.x - match.query.x, match.support.y - match.query.y
        assert shift == pytest.approx((0.4, 0.1), abs=1e-3)


def test_points_of_a_cropped_query_are_in_the_whole_picture():
    for match in explain(scene(1, 2), scene(1, 2), crop=RIGHT_HALF).matches:
        assert match.query.x == pytest.approx(0.5 + match.support.x / 2, abs=1e-3)
    found = match_map(scene(1, 2), scene(5, 3), Point(x=0.575, y=0.25), RIGHT_HALF)
    assert found.match.support == Point(x=0.55, y=0.35)
    assert found.probabilities[3, 5] == pytest.approx(found.probabilities.sum(), abs=1e-3)


@pytest.mark.parametrize("x", [0.2, 1.1, float("nan")])
def test_a_point_outside_the_crop_is_refused(x):
    with pytest.raises(InvalidError, match="outside the crop"):
        match_map(scene(1, 2), scene(1, 2), Point(x=x, y=0.5), RIGHT_HALF)


def test_blank_pictures_are_explained_in_finite_numbers():
    blank = Encoding(np.zeros(4, np.float32), np.zeros((25, 8), np.float32))
    assert explain(blank, blank).cost == 1
    assert np.allclose(match_map(blank, blank, Point(x=1, y=1)).probabilities, 1 / 25)


def test_an_encoder_without_patches_says_so():
    bare = Encoding(np.ones(4, np.float32), np.zeros((0, 4), np.float32))
    with pytest.raises(InvalidError, match="no patches"):
        explain(bare, bare)


def test_drawings_mark_the_points_and_stay_bounded():
    square, strip = Image.new("L", (28, 28)), Image.new("RGB", (9000, 1))
    query, support = scene(1, 2), scene(5, 3)
    sheet = Image.open(io.BytesIO(draw_matches(square, strip, explain(query, support))))
    assert sheet.size == (HEIGHT + GAP + MAX_WIDTH, HEIGHT)
    found = match_map(query, support, Point(x=0.15, y=0.25))
    sheet = Image.open(io.BytesIO(draw_match_map(square, square, found)))
    assert sheet.getpixel((0.15 * HEIGHT, 0.25 * HEIGHT)) == MARK
    assert sheet.getpixel((1.55 * HEIGHT + GAP, 0.35 * HEIGHT)) == MARK


def test_a_bird_meets_its_mirror_image_part_for_part(shared_data):
    spec = Manifest.find("dinov2-small").encoders[0]
    with zipfile.ZipFile(shared_data / "birds.zip") as birds:
        bird = Image.open(birds.open(min(birds.namelist()))).convert("RGB")
    views = [spec.query_view.of(image) for image in (bird, ImageOps.mirror(bird))]
    pair = TorchRuntime(load_backbone(spec)).encode(views, spec.patch_count(spec.query_view))
    misses = [
        np.hypot(1 - match.query.x - match.support.x, match.query.y - match.support.y)
        for match in explain(*pair).matches
    ]
    assert np.median(misses) < 0.06
