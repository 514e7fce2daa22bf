"""The scorer `snatcher` with the shipped weights of dinov2-small."""

import numpy as np
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from examples.draw import LABELS
from kenshot.evaluation import synthetic
from kenshot.scorers.statistics import LEAST_SHRINKAGE, RELATIVE_SHRINKAGE, fit_whitener, kinship
from kenshot.tagging.examples import Examples, PreparedEpisode
from tests.encoded import (
    MODEL,
    as_queries,
    ask,
    clusters,
    drawing,
    drawings,
    encode,
    examples,
    labels_of,
)


@pytest.fixture
def three_labels():
    return {label: drawings()[label][:5] for label in LABELS}


def test_members_get_their_label_and_strangers_none(three_labels):
    for label in LABELS:
        assert labels_of(three_labels, drawings()[label][5:]) == [label] * 3
    answers = ask(three_labels, drawings()["fish"])
    assert {(answer.label_at(0.5), answer.reason) for answer in answers} == {
        ("unknown", "unfamiliar")
    }


def test_a_stranger_disturbs_the_transformed_prototypes_more(three_labels):
    members, strangers = (ask(three_labels, drawings()[thing][5:]) for thing in ("boat", "fish"))
    assert max(answer.distance for answer in members) < min(x.distance for x in strangers)


def test_one_label_is_enough():
    own, *others = clusters(4, 10).values()
    assert set(labels_of({"own": own[:5]}, own[5:])) == {"own"}
    assert set(labels_of({"own": own[:5]}, np.concatenate(others))) == {"unknown"}


def test_a_support_sent_back_gets_its_own_label_even_if_it_is_an_odd_one():
    episode = clusters(5, 5)
    episode["label 0"][0] = clusters(1, 1, seed=1)["label 0"][0]
    supports = examples(episode)
    answers = ask(episode, supports.features)
    assert [answer.label_at(0.5) for answer in answers] == supports.labels
    assert [answer.candidates[0].support_id for answer in answers] == supports.ids


def test_a_picture_that_two_labels_share_is_ambiguous(three_labels):
    episode = three_labels | {"ship": three_labels["boat"]}
    for answer in ask(episode, three_labels["boat"]):
        assert {candidate.label for candidate in answer.candidates[:2]} == {"boat", "ship"}
        assert answer.reason == "ambiguous"
        assert answer.unknown_score > 0.3


def test_counter_examples_turn_their_kind_away_and_leave_the_labels_alone(three_labels):
    episode = three_labels | {"unknown": drawings()["fish"][:4]}
    for answer in ask(episode, drawings()["fish"][4:]):
        assert (answer.label_at(0.9), answer.reason) == ("unknown", "counter_example")
        assert {candidate.label for candidate in answer.candidates} == set(LABELS)
    assert labels_of(episode, drawings()["tree"][5:]) == ["tree"] * 3


def test_a_label_of_two_looks_recognises_both():
    boats, trees = drawings()["boat"], drawings()["tree"]
    episode = {"both": np.concatenate([boats[:3], trees[:3]]), "house": drawings()["house"][:5]}
    assert set(labels_of(episode, np.concatenate([boats[5:], trees[5:]]))) == {"both"}


def test_a_label_of_one_shot_is_not_swamped_by_one_of_fifty():
    few, many = clusters(2, 70, spread=2).values()
    answers = ask({"few": few[:1], "many": many[:50]}, np.concatenate([few[50:], many[50:]]))
    best = [answer.candidates[0].label for answer in answers]
    assert best[:20].count("few") >= 16
    assert best[20:].count("many") >= 16


def test_a_burst_counts_as_one_photo():
    random, photos = np.random.default_rng(0), clusters(5, 4)
    single = {label: features[:1] for label, features in photos.items()}
    bursts = {
        label: photo + random.normal(0, 0.2, (6, 1, 384)).astype("f")
        for label, photo in single.items()
    }
    queries = np.concatenate([features[1:] for features in photos.values()])
    alone, in_bursts = ([x.unknown_score for x in ask(each, queries)] for each in (single, bursts))
    assert np.abs(np.subtract(alone, in_bursts)).max() < 0.1


def test_empty_frames_are_unknown_unless_they_were_enrolled(three_labels):
    frames = encode(synthetic.covered_lenses(np.random.default_rng(7), 9))
    assert set(labels_of({"boat": three_labels["boat"][:1]}, frames)) == {"unknown"}
    assert labels_of(three_labels | {"dark": frames[:1]}, frames[:1]) == ["dark"]


def test_a_fixed_camera_tells_things_apart_in_changing_light():
    random, backdrop = np.random.default_rng(0), drawing("house", 0)
    things = {"empty": None, "fish": drawing("fish", 0), "flower": drawing("flower", 0)}
    frames = [
        synthetic.camera_frame(random, backdrop, x) for x in things.values() for _ in range(6)
    ]
    by_label = dict(zip(things, np.split(encode(frames), 3), strict=True))
    episode = {label: features[:4] for label, features in by_label.items()}
    for label, features in by_label.items():
        assert labels_of(episode, features[4:]) == [label] * 2


@settings(max_examples=25)
@given(
    shots=st.lists(st.integers(1, 6), min_size=1, max_size=30),
    counter_examples=st.integers(0, 3),
    scorer=st.sampled_from(["snatcher", "cosine"]),
)
def test_answers_depend_on_neither_the_batch_nor_the_order_of_supports(
    shots, counter_examples, scorer
):
    *groups, last = clusters(len(shots) + 1, 7).items()
    episode = {label: each[:count] for (label, each), count in zip(groups, shots, strict=True)}
    supports = examples(episode | {"unknown": last[1][:counter_examples]})
    shuffled = supports.select(np.random.default_rng(0).permutation(len(supports.ids)).tolist())
    queries = as_queries([groups[0][1][6], groups[-1][1][6], last[1][6]])
    together = MODEL.answer(MODEL.prepare(scorer, supports), queries)
    restored = PreparedEpisode.from_bytes(MODEL.prepare(scorer, shuffled).to_bytes(), "cpu")
    for query, expected in zip(queries, together, strict=True):
        (alone,) = MODEL.answer(restored, [query])
        assert alone.candidates[0].support_id == expected.candidates[0].support_id
        assert alone.unknown_score == pytest.approx(expected.unknown_score, abs=1e-3)
        assert alone.distance == pytest.approx(expected.distance, rel=1e-3)


@pytest.mark.parametrize("value", [0.0, 1.0, 1e6])
@pytest.mark.parametrize("labels", [[0], [0, 1], [0, 0, 1, 2, -1], [0] * 500])
def test_identical_features_give_finite_scores(value, labels):
    features = np.full((len(labels), 2, 384), value, np.float32)
    names = ["unknown" if label < 0 else str(label) for label in labels]
    episode = MODEL.prepare("snatcher", Examples(names, names, features))
    (answer,) = MODEL.answer(episode, as_queries(features[:1]))
    assert np.isfinite([answer.distance, *(x.probability for x in answer.candidates)]).all()
    assert 0 <= answer.unknown_score <= 1


def test_every_label_can_be_a_candidate_and_top_k_changes_no_score():
    episode = clusters(60, 3)
    query = episode["label 41"][2:]
    episode = {label: features[:2] for label, features in episode.items()}
    (few,), (everything,) = ask(episode, query, 3), ask(episode, query, 100)
    assert few.candidates == everything.candidates[:3]
    assert few.unknown_score == everything.unknown_score
    assert few.label_at(0.5) == "label 41"
    assert {candidate.label for candidate in everything.candidates} == set(episode)
    assert all(each.support_id.startswith(f"{each.label}/") for each in everything.candidates)
    assert sum(each.probability for each in everything.candidates) == pytest.approx(1)


@pytest.mark.parametrize("count", [5, 40])
def test_the_whitener_is_the_inverse_root_of_the_shrunk_scatter(count):
    residuals = torch.randn(count, 16, generator=torch.Generator().manual_seed(0)).double()
    scatter, identity = residuals.T @ residuals, torch.eye(16)
    shrinkage = LEAST_SHRINKAGE + scatter.trace() * (RELATIVE_SHRINKAGE / count + 1 / 16)
    whitener = fit_whitener(residuals)
    root = identity - whitener.T @ whitener
    torch.testing.assert_close(root @ (identity + scatter / shrinkage) @ root, identity.double())


def test_duplicates_share_one_weight_even_in_a_label_of_hundreds():
    photos = torch.nn.functional.normalize(torch.randn(301, 384), dim=1)
    points = torch.cat([photos, photos[1:2], photos[1:2], photos[:1]])
    weights = kinship(points, torch.tensor([0] + [1] * 303)).weight
    torch.testing.assert_close(weights[[0, 1, 2, 301, 303]], torch.tensor([1, 1 / 3, 1, 1 / 3, 1]))


@pytest.mark.parametrize(("between_labels", "photos"), [(0.0, 1), (0.85, 2)])
def test_a_loose_burst_is_one_photo_unless_the_labels_are_as_close(between_labels, photos):
    """Two frames of each label, with a cosine of 0.89."""
    labels = torch.arange(20) // 2
    cosines = torch.where(labels[:, None] == labels, 0.89, between_labels).fill_diagonal_(1)
    weights = kinship(torch.linalg.cholesky(cosines), labels).weight
    assert weights[:2].sum() == pytest.approx(photos)
