"""The default model's first, quick look at a query."""

import functools

import numpy as np
import pytest

from examples.draw import LABELS
from kenshot.evaluation.datasets import encode_all, read_sets
from kenshot.images.labelled import read_collection
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.exits import MOST_RIGHT_AT_A_GLANCE
from kenshot.scorers.scorer import GLANCE
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Examples, Model
from tests.encoded import THINGS, drawing

MODEL = Model.load(Manifest.find(DEFAULT_MODEL))


def encode(pictures):
    return encode_all(MODEL.manifest.encoders, pictures, EncoderOptions(workers=1))


def as_queries(pictures):
    return list(map(encode(pictures).as_query, range(len(pictures))))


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
    settled = [x for x, answer in zip(photos, answers, strict=True) if answer.is_from_glance]
    assert len(settled) >= 0.7 * len(photos)
    blind = [each._replace(features=0 * each.features) for each in settled]
    answers = MODEL.answer(episode, blind)
    assert answers == MODEL.answer(episode, settled)
    assert {(x.label_at(0.5), x.reason, x.encoders) for x in answers} == {
        ("unknown", "unfamiliar", ("dinov2-small",))
    }


def test_it_gives_no_label_however_lax_its_gate(monkeypatch):
    monkeypatch.setattr(MODEL.scorer("snatcher").glance, "least_gain", 2)
    monkeypatch.setattr("kenshot.scorers.scorer._PLAINLY_NEAR", 2)
    answers = MODEL.answer(drawn(), as_queries([drawing(thing, 5) for thing in THINGS]))
    assert not any(answer.is_from_glance for answer in answers[: len(LABELS)])
    scores = [answer.unknown_score for answer in answers if answer.is_from_glance]
    assert scores and min(scores) >= 1 - MOST_RIGHT_AT_A_GLANCE


def test_it_is_not_scored_for_a_query_that_is_plainly_near_a_label(monkeypatch):
    monkeypatch.delattr(type(MODEL.scorer("snatcher")), "score")
    queries = as_queries([drawing(thing, 5) for thing in LABELS])
    assert MODEL.answer_in_step(drawn(), GLANCE, queries) == [None] * len(LABELS)


def test_a_query_that_it_passes_on_is_answered_as_if_there_had_been_none():
    queries = as_queries([drawing(thing, n) for thing in LABELS for n in (5, 6)])
    stored = [each._replace(glance=None) for each in queries]
    assert MODEL.answer(drawn(), queries) == MODEL.answer(drawn(), stored)


def test_queries_with_and_without_one_can_share_a_batch(frames, photos):
    episode = prepared(frames)
    queries = [*as_queries(frames[:4]), *photos]
    mixed = [each._replace(glance=None) if n % 2 else each for n, each in enumerate(queries)]
    together = MODEL.answer(episode, mixed)
    alone = [MODEL.answer(episode, [each])[0] for each in mixed]
    assert {n % 2 for n, answer in enumerate(together) if answer.is_from_glance} == {0}
    scores = ([answer.unknown_score for answer in each] for each in (together, alone))
    np.testing.assert_allclose(*scores, atol=1e-4)
