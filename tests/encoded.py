"""The model of one encoder, and pictures and made-up clusters as its features."""

import functools
from dataclasses import replace

import numpy as np

from examples.draw import LABELS
from kenshot.evaluation.datasets import encode_all
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding
from kenshot.tagging.examples import Examples
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from tests.pictures import jpeg

MANIFEST = Manifest.find("dinov2-small")
MODEL = Model.load(MANIFEST)
THINGS = (*LABELS, "fish", "flower")
DRAWINGS_OF_EACH = 8


def encode(pictures):
    return encode_all(MANIFEST.encoders, pictures, EncoderOptions(workers=1)).supports


def drawing(thing, seed):
    return replace(Picture.of_bytes(f"{thing}/{seed}.jpg", jpeg(thing, seed)), label=thing)


@functools.cache
def drawings():
    """By thing: (drawings, views, width)"""
    features = encode([drawing(thing, n) for thing in THINGS for n in range(DRAWINGS_OF_EACH)])
    return dict(zip(THINGS, np.split(features, len(THINGS)), strict=True))


def clusters(labels, each, seed=0, spread=0.8):
    """By label: (each, views, width), about as far apart as photos are."""
    random = np.random.default_rng(seed)
    common, centres = random.normal(size=384), random.normal(size=(labels, 1, 1, 384))
    pictures = 0.5 * common + centres + spread * random.normal(size=(labels, each, 1, 384))
    views = pictures + 0.3 * random.normal(size=(labels, each, 2, 384))
    return {f"label {n}": features for n, features in enumerate(views.astype(np.float32))}


def examples(by_label):
    ids = [f"{label}/{n}" for label, features in by_label.items() for n in range(len(features))]
    labels = [label for label, features in by_label.items() for _ in features]
    return Examples(ids, labels, np.concatenate([np.empty((0, 2, 384), "f"), *by_label.values()]))


def as_queries(features):
    return [Encoding(views[0]) for views in features]


def ask(by_label, features, top_k=3, scorer="snatcher"):
    return MODEL.answer(MODEL.prepare(scorer, examples(by_label)), as_queries(features), top_k)


def labels_of(by_label, features):
    return [answer.label_at(0.5) for answer in ask(by_label, features)]
