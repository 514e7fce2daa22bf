"""The default model's first stage: a glance in fewer pixels, which may only reject."""

import functools

import numpy as np
import pytest

from examples.draw import LABELS
from kenshot.evaluation.datasets import encode_all, read_sets
from kenshot.images.labelled import read_collection
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.examples import Examples
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from tests.encoded import THINGS, drawing

MODEL = Model.load(Manifest.find(DEFAULT_MODEL))
STORED = MODEL.manifest.support_shape[1]


def encode(pictures):
    return encode_all(MODEL.manifest.encoders, pictures, EncoderOptions(workers=1))


def as_queries(pictures):
    return list(map(Encoding, encode(pictures).queries))


def prepared(supports, scorer="snatcher"):
    ids, labels = [each.name for each in supports], [each.label for each in supports]
    return MODEL.prepare(scorer, Examples(ids, labels, encode(supports).supports))


@functools.cache
def drawn():
    return prepared([drawing(thing, n) for thing in LABELS for n in range(5)])


@pytest.fixture
def frames(shared_data):
    return [x for x in read_sets([shared_data / "webcams.zip"], 5)["webcams"] if "day" in x.label]


@pytest.fixture
def photos(shared_data):
    return as_queries(read_collection(shared_data / "everyday.zip").pictures[:20])


@pytest.mark.parametrize("scorer", ["snatcher", "cosine"])
def test_it_turns_unrelated_pictures_away_before_any_encoder_has_seen_them(frames, photos, scorer):
    episode = prepared(frames, scorer)
    answers = MODEL.answer(episode, photos)
    settled = [x for x, answer in zip(photos, answers, strict=True) if answer.stage == 0]
    # Some everyday photos are outdoor scenes, as the frames are, and deserve a closer look.
    assert len(settled) >= 0.7 * len(photos)
    blind = [
        Encoding(each.features * (np.arange(len(each.features)) >= STORED)) for each in settled
    ]
    answers = MODEL.answer(episode, blind)
    assert answers == MODEL.answer(episode, settled)
    assert {(x.label_at(0.5), x.reason, x.encoders) for x in answers} == {
        ("unknown", "unfamiliar", ("dinov2-small",))
    }


def test_it_gives_no_label_at_any_threshold_however_lax_its_gate(monkeypatch):
    monkeypatch.setattr(MODEL.scorer("snatcher").stages[0], "least_gain", 2)
    answers = MODEL.answer(drawn(), as_queries([drawing(thing, 5) for thing in THINGS]))
    assert all(answer.stage for answer in answers[: len(LABELS)])
    assert {answer.label_at(1) for answer in answers if answer.stage == 0} == {"unknown"}


def test_a_query_that_it_passes_on_is_answered_as_a_stored_picture_is():
    queries = as_queries([drawing(thing, n) for thing in LABELS for n in (5, 6)])
    stored = [Encoding(each.features[:STORED]) for each in queries]
    assert MODEL.answer(drawn(), queries) == MODEL.answer(drawn(), stored)


def test_queries_that_end_in_different_stages_can_share_a_batch(frames, photos):
    episode, queries = prepared(frames), [*as_queries(frames[:4]), *photos]
    together = MODEL.answer(episode, queries)
    alone = [MODEL.answer(episode, [each])[0] for each in queries]
    assert len({answer.stage for answer in together}) > 1
    scores = ([answer.unknown_score for answer in each] for each in (together, alone))
    np.testing.assert_allclose(*scores, atol=1e-4)
