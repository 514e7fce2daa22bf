"""The default model with its shipped weights, on drawings, which they have not seen."""

import functools
import io
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import torch
from PIL import Image, ImageOps

from examples.draw import LABELS
from kenshot.evaluation import synthetic
from kenshot.evaluation.datasets import encode_all
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.examples import Examples, PreparedEpisode
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from tests.encoded import THINGS, drawing

MODEL = Model.load(Manifest.find(DEFAULT_MODEL))
FIRST, BOTH = ("dinov2-small",), ("dinov2-small", "siglip2")


def encode(pictures):
    return encode_all(MODEL.manifest.encoders, pictures, EncoderOptions(workers=1)).supports


@functools.cache
def drawings():
    features = encode([drawing(thing, n) for thing in THINGS for n in range(8)])
    return dict(zip(THINGS, np.split(features, len(THINGS)), strict=True))


def examples(shots, labels=LABELS):
    names = [label for label in labels for _ in range(shots)]
    features = np.concatenate([drawings()[label][:shots] for label in labels])
    return Examples([f"{name}/{n}" for n, name in enumerate(names)], names, features)


def ask(supports, features, scorer="snatcher"):
    return MODEL.answer(MODEL.prepare(scorer, supports), [Encoding(x[0]) for x in features])


def queries():
    return np.concatenate([features[5:] for features in drawings().values()])


@pytest.mark.parametrize("scorer", ["snatcher", "cosine", "snatcher-f", "snatcher-t", "snatcher-l"])
def test_members_get_their_label_and_strangers_none(scorer):
    expected = [thing if thing in LABELS else "unknown" for thing in THINGS for _ in range(3)]
    assert [answer.label_at(0.5) for answer in ask(examples(5), queries(), scorer)] == expected


def test_only_a_query_that_is_passed_on_is_seen_by_the_second_encoder():
    blinded = queries()
    blinded[..., MODEL.manifest.encoders[0].feature_dim :] = 1
    pairs = list(zip(ask(examples(1), queries()), ask(examples(1), blinded), strict=True))
    assert {seeing.encoders for seeing, _ in pairs} == {FIRST, BOTH}
    for seeing, blind in pairs:
        assert (seeing == blind) == (seeing.encoders == FIRST)


def test_an_answer_depends_on_neither_its_batch_nor_where_the_episode_was_prepared():
    supports = replace(examples(1), samples=np.concatenate([x[2:5] for x in drawings().values()]))
    stored = PreparedEpisode.from_bytes(MODEL.prepare("snatcher", supports).to_bytes(), "cpu")
    for features, expected in zip(queries(), ask(supports, queries()), strict=True):
        (alone,) = MODEL.answer(stored, [Encoding(features[0])])
        assert alone.encoders == expected.encoders
        assert alone.unknown_score == pytest.approx(expected.unknown_score, abs=1e-4)


def test_a_new_thread_answers_to_the_last_digit_as_an_old_one():
    supports, pictures, threads = examples(3), queries()[:1], torch.get_num_threads()
    torch.set_num_threads(1)  # As the service does.
    try:
        with ThreadPoolExecutor(1) as new:
            assert new.submit(ask, supports, pictures).result() == ask(supports, pictures)
    finally:
        torch.set_num_threads(threads)


def test_samples_count_only_where_they_are_near_the_label_or_the_query():
    supports, boats = examples(2, ["boat"]), drawings()["boat"][5:]
    covered = encode(synthetic.covered_lenses(np.random.default_rng(0), 12))
    plain, near, far = (
        [answer.unknown_score for answer in ask(replace(supports, samples=samples), boats)]
        for samples in (None, drawings()["boat"][2:5], covered)
    )
    assert far == pytest.approx(plain)
    assert near != pytest.approx(plain)


def test_a_query_gains_nothing_from_being_a_sample_itself():
    supports, boat = examples(1, ["boat"]), drawings()["boat"][5:6]
    (plain,), (sampled,) = (ask(replace(supports, samples=each), boat) for each in (None, boat))
    assert sampled.unknown_score == pytest.approx(plain.unknown_score)


@pytest.mark.parametrize("shots", [1, 5])
def test_a_covered_lens_is_unknown(shots):
    frames = encode(synthetic.covered_lenses(np.random.default_rng(0), 12))
    answers = ask(examples(shots), frames)
    assert {answer.label_at(0.5) for answer in answers} == {"unknown"}


def test_another_colour_is_held_against_a_query_more_than_no_colour():
    def changed(change):
        images = (Image.open(io.BytesIO(drawing("tree", n).read())) for n in range(5, 8))
        return encode([synthetic.as_picture(change(image)) for image in images])

    def swap_red_and_green(image):
        red, green, blue = image.split()
        return Image.merge("RGB", (green, red, blue))

    recoloured, grey = (
        np.mean([answer.unknown_score for answer in ask(examples(5), changed(change))])
        for change in (swap_red_and_green, ImageOps.grayscale)
    )
    assert recoloured > grey
