from dataclasses import replace

import numpy as np
import pytest

from benchmarks.photos import by_label
from kenshot.evaluation.datasets import encode_all
from kenshot.evaluation.synthetic import burst_frame
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.scorers.fixed_view import MAX_SUPPORTS, SKETCH_SIZE
from kenshot.tagging.examples import Examples, PreparedEpisode
from tests.encoded import MANIFEST, MODEL, clusters, examples

RANDOM = np.random.default_rng(0)
VIEW, EMBEDDING = RANDOM.normal(size=(144, 64)), RANDOM.normal(size=384)
THINGS = {name: RANDOM.normal(size=(9, 64)) for name in ("car", "parcel", "dog")}


def frame(label, seed):
    """Its embedding tells nothing. Its patches are the view's, but for the things in the label."""
    random = np.random.default_rng([1, seed])
    patches = VIEW.copy()
    for number, (name, thing) in enumerate(THINGS.items()):
        if name in label:
            start = 48 * number + random.integers(39)
            patches[start : start + 9] = thing
    parts = (x + 0.25 * random.normal(size=x.shape) for x in (EMBEDDING, patches))
    return Encoding(*(part.astype(np.float32) for part in parts))


def prepared(labels, shots=4):
    labels = [label for label in labels for _ in range(shots)]
    frames = [frame(label, seed) for seed, label in enumerate(labels)]
    features = np.array([[each.features] * 2 for each in frames])
    ids = [str(row) for row in range(len(labels))]
    supports = Examples(ids, labels, features, None, lambda rows, _: [frames[n][1] for n in rows])
    return MODEL.prepare("snatcher", supports)


def test_labels_that_share_a_thing_are_told_apart_after_being_stored():
    labels = "empty", "car", "parcel", "car and parcel"
    episode = PreparedEpisode.from_bytes(prepared(labels).to_bytes(), "cpu")
    answers = MODEL.answer(episode, [frame(label, 99) for label in labels])
    assert tuple(answer.label_at(0.5) for answer in answers) == labels


def test_a_new_thing_is_never_less_strange_than_by_the_whole_picture():
    episode, queries = prepared(["empty", "parcel"]), [frame("dog", n) for n in range(90, 95)]
    whole = MODEL.answer(replace(episode, fixed_view=None), queries)
    for answer, before in zip(MODEL.answer(episode, queries), whole, strict=True):
        assert answer.unknown_score >= max(0.5, before.unknown_score)


def test_a_picture_of_another_view_is_judged_whole():
    episode = prepared(["empty", "parcel"])
    query = frame("empty", 99)._replace(patches=RANDOM.normal(size=(144, 64)).astype("f"))
    assert MODEL.answer(episode, [query]) == MODEL.answer(
        replace(episode, fixed_view=None), [query]
    )


def test_labels_that_differ_nowhere_are_judged_whole():
    assert prepared(["monday", "tuesday"]).fixed_view is None


def test_few_of_many_frames_are_kept():
    assert len(prepared(["empty", "parcel"], 300).fixed_view.patches) == MAX_SUPPORTS


def test_no_picture_is_read_of_an_episode_whose_labels_look_unlike():
    supports = replace(examples(clusters(5, 5)), patches=lambda *_: pytest.fail("It read one."))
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
    encoded = encode_all(MANIFEST.encoders, pictures, EncoderOptions(workers=1), patches=True)

    def glance(rows, size):
        assert size == SKETCH_SIZE
        return list(encoded.patches[list(rows)].astype(np.float32))

    supports = Examples(labels, labels, encoded.supports, None, glance)
    assert MODEL.prepare("snatcher", supports).fixed_view is None
