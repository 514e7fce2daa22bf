"""Every network and scorer on a stand-in for a GPU, which finds a tensor on the wrong device."""

from unittest import mock

import numpy as np
import pytest
import torch

from kenshot.evaluation.datasets import Encoded
from kenshot.images.patch_pixels import PIXEL_DIM
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.encoding import Encoding, draw_probe
from kenshot.runtime.torch_runtime import TorchRuntime, load_backbone
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.examples import Examples, PreparedEpisode
from kenshot.tagging.manifest import Manifest, shipped_models
from kenshot.tagging.model import Model
from kenshot.training.fitting import Effort, Fitter
from tests.encoded import THINGS, drawing
from tests.runtime.fake_cuda import FakeCuda, is_on_card
from tests.scorers.test_inspection import part

MANIFESTS = {name: Manifest.find(name) for name in shipped_models()}
SCORERS = [(model, scorer) for model, each in MANIFESTS.items() for scorer in each.scorers]
# Encoders of one network differ only in their weights, so the narrowest stands for them.
_SPECS = [spec for each in MANIFESTS.values() for spec in each.encoders]
NETWORKS = {spec.network: spec for spec in sorted(_SPECS, key=lambda spec: -spec.embed_dim)}


@pytest.fixture
def card(monkeypatch):
    fake = FakeCuda()
    monkeypatch.setattr(torch.cuda, "graph", fake.recording)
    monkeypatch.setattr(torch.cuda, "graph_pool_handle", mock.Mock())
    monkeypatch.setattr(torch.cuda, "CUDAGraph", mock.Mock())
    return fake


@pytest.mark.parametrize(
    "slip",
    [
        lambda x: x + torch.arange(3),
        lambda x: torch.eye(3)[x.long()],
        lambda x: torch.nn.Linear(3, 1)(x),
        lambda x: torch.nn.Linear(3, 1).to(x.device)(x.cpu()),
        lambda x: (2 * x[:2]).numpy(),
    ],
)
def test_the_stand_in_refuses_what_cuda_would(card, slip):
    with card, pytest.raises((RuntimeError, TypeError), match="on the card"):
        slip(torch.ones(3, device="cuda"))


@pytest.mark.parametrize("network", NETWORKS)
def test_a_network_can_be_recorded_as_a_cuda_graph_in_half_precision(card, network):
    spec = NETWORKS[network]
    backbone = load_backbone(spec)
    with card:
        runtime = TorchRuntime(backbone, "cuda", torch.float16)
        (encoding,) = runtime.encode([draw_probe(0, spec.size)], 4)
    assert (encoding.features.shape, len(encoding.patches)) == ((spec.feature_dim,), 4)
    assert np.isfinite(encoding.features).all()


def answers(manifest, scorer, device, labels, **more):
    """Of each stage, to an episode with counter-examples and samples that has been stored."""
    random, model = np.random.default_rng(0), Model.load(manifest, device)
    names = [*(str(n % labels) for n in range(2 * labels)), "unknown"]
    features = random.random((len(names) + 30, *manifest.support_shape), np.float32)
    patches = random.random((len(features), 49, 8 + PIXEL_DIM), np.float32)
    supports, samples = np.split(features, [len(names)])
    ids = [str(row) for row in range(len(names))]
    examples = Examples(
        ids, names, supports, samples, lambda rows, _: list(patches[list(rows)]), **more
    )
    episode = PreparedEpisode.from_bytes(model.prepare(scorer, examples).to_bytes(), device)
    queries = [Encoding(samples[n, 0, manifest.stored_columns], patches[n]) for n in (0, 1)]
    return [
        answer and (answer.candidates[0].label, round(answer.unknown_score, 4))
        for stage, _ in model.turns(episode, [None], may_reject_early=True)
        for answer in model.answer_in_stage(episode, stage, queries, labels, examples.patches)
    ]


@pytest.mark.parametrize(("model", "scorer"), SCORERS)
def test_a_scorer_answers_on_the_card_as_on_the_cpu(card, model, scorer):
    for labels in 1, 45:  # With many, only some are compared closely.
        with card:
            on_card = answers(MANIFESTS[model], scorer, "cuda", labels)
        assert on_card == answers(MANIFESTS[model], scorer, "cpu", labels)


@pytest.mark.parametrize("multi_label", [False, True])
def test_words_are_weighed_on_the_card_as_on_the_cpu(card, multi_label):
    texts = np.random.default_rng(0).normal(0, 0.04, (3, 2, 768)).astype(np.float32)
    more = {
        "descriptions": dict(zip(["0", "new", "unknown"], texts, strict=True)),
        "multi_label": multi_label,
    }
    with card:
        on_card = answers(MANIFESTS[DEFAULT_MODEL], "snatcher", "cuda", 3, **more)
    assert on_card == answers(MANIFESTS[DEFAULT_MODEL], "snatcher", "cpu", 3, **more)


def test_a_fixed_view_is_inspected_on_the_card_as_on_the_cpu(card):
    manifest, labels = MANIFESTS["dinov2-small"], ["open", "closed"] * 2
    features = np.random.default_rng(0).random((5, *manifest.support_shape), np.float32)
    examples = Examples(labels, labels, features[:4], None, lambda rows, _: list(map(part, rows)))

    def answer(device):
        model = Model.load(manifest, device)
        episode = PreparedEpisode.from_bytes(model.prepare("snatcher", examples).to_bytes(), device)
        return model.answer(episode, [Encoding(features[4, 0], part(4))], 2, examples.patches)[0]

    with card:
        on_card = answer("cuda")
    assert on_card.heat
    assert on_card == answer("cpu")


@pytest.mark.parametrize("scorer", ["snatcher", "snatcher-f", "abm"])
def test_a_scorer_can_be_fitted_on_the_card(card, monkeypatch, scorer):
    manifest, random = MANIFESTS[DEFAULT_MODEL], np.random.default_rng(0)

    def made_up_features(specs, pictures, *_):
        features = random.random((len(pictures), *manifest.support_shape), np.float32)
        patches = random.random((len(pictures), 49, 8)).astype("f2")
        return Encoded(features[:, 0, manifest.stored_columns], features, patches)

    monkeypatch.setattr("kenshot.training.fitting.encode_all", made_up_features)
    sets = {name: [drawing(thing, n) for thing in THINGS for n in range(4)] for name in "ab"}
    monkeypatch.setattr(
        "kenshot.training.fitting.embed_texts",
        lambda _, texts, __: random.random((len(texts), 768), "f"),
    )
    names = {name: {thing: [thing] for thing in THINGS} for name in sets}
    fitter = Fitter(manifest, scorer, sets, Effort(2, 12), EncoderOptions(), "cuda", names)
    with card:
        assert all(map(is_on_card, fitter.fit().parameters()))
