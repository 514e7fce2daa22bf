from dataclasses import replace

import numpy as np
import pytest

from benchmarks.photos import by_label
from kenshot.evaluation.datasets import encode_all, reading_patches
from kenshot.evaluation.synthetic import burst_frame
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.tagging.examples import Examples, PreparedEpisode
from kenshot.tagging.model import IN_PLACE
from tests.encoded import MANIFEST, MODEL, clusters, examples
from tests.scorers.test_inspection import part

FEATURES = clusters(1, 9, spread=0.2)["label 0"]


def read(rows, _):
    return list(map(part, rows))


@pytest.fixture(scope="module")
def episode():
    supports = Examples(list("abcdefgh"), ["open", "closed"] * 4, FEATURES[:8], None, read)
    return MODEL.prepare("snatcher", supports)


def test_a_fixed_view_answers_the_same_after_being_stored(episode):
    restored, query = (
        PreparedEpisode.from_bytes(episode.to_bytes(), "cpu"),
        Encoding(FEATURES[8, 0], part(8)),
    )
    (answer,) = MODEL.answer(episode, [query], 3, read)
    assert answer.stage == IN_PLACE
    assert MODEL.answer(restored, [query], 3, read) == [answer]


@pytest.mark.parametrize("patches", [np.random.default_rng(0).permutation(part(8)), part(8)[:0]])
def test_a_picture_of_another_view_or_without_patches_is_judged_whole(episode, patches):
    query, whole = Encoding(FEATURES[8, 0], patches), replace(episode, fixed_view=None)
    assert MODEL.answer(episode, [query], 3, read) == MODEL.answer(whole, [query])


@pytest.mark.parametrize("labels", [1, 5])
def test_no_picture_is_read_of_an_episode_whose_photos_look_unlike(labels):
    supports = replace(
        examples(clusters(labels, 5)), patches=lambda *_: pytest.fail("It read one.")
    )
    assert MODEL.prepare("snatcher", supports).fixed_view is None


@pytest.mark.parametrize(
    ("name", "is_burst"), [("objects", False), ("objects", True), ("packshots", True)]
)
def test_a_plain_backdrop_is_not_taken_for_a_fixed_camera(shared_data, name, is_burst):
    random, groups = np.random.default_rng(0), by_label(shared_data / f"{name}.zip")
    labels = [label for label in list(groups)[:5] for _ in range(3)]
    photos = (groups[label][0 if is_burst else n % 3] for n, label in enumerate(labels))
    pictures = [Picture.of_bytes("support", photo) for photo in photos]
    pictures = [burst_frame(random, each) if is_burst else each for each in pictures]
    options = EncoderOptions(workers=1)
    features = encode_all(MANIFEST.encoders, pictures, options).supports
    with reading_patches(MANIFEST.encoders[0], pictures, options) as patches:
        supports = Examples(labels, labels, features, None, patches)
        assert not MODEL.fixed_view("snatcher", supports)
        assert not MODEL.fixed_view("snatcher", supports.select(range(3)))
