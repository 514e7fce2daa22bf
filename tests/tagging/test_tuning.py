import numpy as np
import pytest

from kenshot.errors import InvalidError
from kenshot.tagging.tuning import Target, tune
from kenshot.tagging.validation import Validation
from tests.encoded import MODEL, as_queries, ask, clusters, examples

PICTURES = list(clusters(125, 60, spread=2.5).values())
EPISODE = {f"label {n}": features[:10] for n, features in enumerate(PICTURES[:5])}


def tuned(target, validation=None, episode=EPISODE):
    return tune(MODEL, "snatcher", examples(episode), target, validation)


def share_accepted(features, threshold):
    return np.mean([answer.unknown_score <= threshold for answer in ask(EPISODE, features)])


def test_fresh_known_queries_are_kept_as_foreseen():
    tuning = tuned(Target(min_known_kept=0.8))
    kept, fresh = tuning.expectation.known_kept, np.concatenate([x[10:] for x in PICTURES[:5]])
    assert (tuning.source, tuning.enough_data) == ("supports", True)
    assert 0.8 <= kept.expected < 0.85
    assert kept.low <= share_accepted(fresh, tuning.expectation.threshold) <= kept.high


def test_validation_strangers_set_the_threshold_for_fresh_ones():
    strangers = [features[0] for features in PICTURES[5:]]
    tuning = tuned(Target(0.1), Validation(["unknown"] * 120, as_queries(strangers)))
    accepted, fresh = tuning.expectation.unknown_accepted, [x[1] for x in PICTURES[5:]]
    assert (tuning.source, tuning.enough_data, accepted.pictures) == ("validation", True, 120)
    assert 0.08 < accepted.expected <= 0.1
    assert accepted.low <= share_accepted(fresh, tuning.expectation.threshold) <= accepted.high
    assert tuning.expectation.known_kept.pictures == 50


def test_with_few_pictures_the_threshold_is_one_for_look_alikes():
    # Over the photo sets, a threshold of 0.3 accepts about 10% of look-alikes.
    episode = {"only": PICTURES[0][:2], "unknown": PICTURES[9][:1]}
    tuning = tuned(Target(0.05), episode=episode)
    assert tuning.expectation.threshold < 0.25


def test_many_strangers_of_one_kind_promise_little():
    tuning = tuned(Target(0.1), Validation(["other"] * 60, as_queries(PICTURES[5])))
    assert not tuning.enough_data
    assert tuning.expectation.unknown_accepted.high > 0.5


@pytest.mark.parametrize("target", [Target(0.01), Target(0), Target(min_known_kept=1)])
def test_a_target_beyond_the_data_is_not_promised(target):
    tuning = tuned(target)
    assert not tuning.enough_data
    assert "promise" in tuning.advice[0]
    assert 0 <= tuning.expectation.threshold <= 1


@pytest.mark.parametrize("target", [Target(0.05), Target(min_known_kept=0.9)])
def test_with_nothing_to_try_no_threshold_is_picked(target):
    tuning = tuned(target, episode={"only": PICTURES[0][:1]})
    assert tuning.expectation is None
    assert "validation pictures" in tuning.advice[0]


@pytest.mark.parametrize("target", [Target(0.05), Target(min_known_kept=0.9)])
@pytest.mark.parametrize("shots", [[1, 1, 1, 1, 1], [9, 2, 1, 1, 1]])
def test_a_catalogue_of_single_pictures_gets_no_threshold_without_known_ones(target, shots):
    episode = {label: EPISODE[label][:count] for label, count in zip(EPISODE, shots, strict=True)}
    strangers = Validation(["unknown"] * 60, as_queries([x[0] for x in PICTURES[5:65]]))
    for validation in None, strangers:
        tuning = tuned(target, validation, episode)
        assert (tuning.threshold, tuning.enough_data) == (None, False)
        assert "validation pictures of the labels" in tuning.advice[0]
    known = Validation(list(EPISODE), as_queries([x[-1] for x in PICTURES[:5]]))
    assert tuned(target, known, episode).expectation.known_kept.pictures == 5


def test_a_threshold_that_would_label_nothing_is_not_chosen():
    """The strangers are the very supports, and the known pictures are of something else."""
    strangers, known = [x[0] for x in EPISODE.values()], [x[0] for x in PICTURES[5:10]]
    validation = Validation(["unknown"] * 5 + list(EPISODE), as_queries(strangers + known))
    tuning = tuned(Target(0), validation)
    assert (tuning.threshold, tuning.expectation.known_kept.expected) == (None, 0)
    assert "ease the target" in tuning.advice[-1]


@pytest.mark.parametrize("shares", [(None, None), (0.1, 0.9), (5, None), (None, float("nan"))])
def test_an_unclear_target_is_refused(shares):
    with pytest.raises(InvalidError, match="either"):
        Target(*shares)
