import numpy as np
import pytest

from examples.draw import LABELS
from kenshot.tagging.leave_one_out import MAX_TESTED
from kenshot.tagging.report import report
from tests.encoded import MODEL, clusters, drawings, examples


def report_on(by_label):
    return report(MODEL, "snatcher", examples(by_label))


@pytest.fixture
def sound():
    return clusters(4, 6)


def test_a_sound_episode_draws_no_complaint(sound):
    found = report_on(sound)
    assert (found.tested, found.accuracy) == (24, 1)
    assert found.confusions == found.suspects == found.shared == found.advice == []


def test_a_wrongly_labelled_support_is_named_with_its_likely_label():
    episode = {label: drawings()[label][:6].copy() for label in LABELS}
    episode["house"][2] = drawings()["tree"][7]
    found = report_on(episode)
    assert [(each.support_id, each.looks_like) for each in found.suspects] == [("house/2", "tree")]
    assert any("house/2" in sentence for sentence in found.advice)
    (advice,) = (each for each in found.recommendations if each.code == "suspect_supports")
    assert advice.support_ids[0] == "house/2" and "house/2" not in advice.text


def test_a_support_that_is_like_nothing_is_named(sound):
    sound["label 1"][0] = clusters(1, 1, seed=1)["label 0"][0]
    assert [(x.support_id, x.looks_like) for x in report_on(sound).suspects] == [
        ("label 1/0", "unknown")
    ]


def test_labels_of_one_kind_are_reported_as_confused():
    first, second = clusters(2, 16).values()
    found = report_on({"a": first[:8], "b": first[8:], "c": second[:8]})
    assert {(each.label, each.taken_for) for each in found.confusions} == {("a", "b"), ("b", "a")}
    assert [label.accuracy == 1 for label in found.labels] == [False, False, True]


def test_a_picture_under_two_labels_is_pointed_out(sound):
    sound["label 3"][5] = sound["label 0"][1]
    assert [each.support_ids for each in report_on(sound).shared] == [["label 0/1", "label 3/5"]]


def test_a_lone_support_and_a_burst_need_more_examples(sound):
    sound["label 0"] = sound["label 0"][:1]
    sound["label 1"] = sound["label 1"][:1].repeat(6, axis=0)
    lone, burst, *others = report_on(sound).labels
    assert (lone.tested, lone.accuracy, lone.needs_examples) == (0, None, True)
    assert (burst.supports, burst.distinct_supports, burst.needs_examples) == (6, 1, True)
    assert not any(label.needs_examples for label in others)


def test_a_higher_threshold_lets_more_through():
    curve = report_on(clusters(5, 5, spread=2.5)).curve
    for rates in ([x.unknown_accepted for x in curve], [x.known_kept for x in curve]):
        shares = [rate.expected for rate in rates]
        assert shares == sorted(shares)
        assert shares[0] < shares[-1] == 1
        assert all(rate.low <= rate.expected <= rate.high for rate in rates)


def test_one_label_has_strangers_only_in_its_counter_examples():
    own, other = clusters(2, 4).values()
    assert report_on({"own": own}).expectation.unknown_accepted is None
    assert report_on({"own": own, "unknown": other}).expectation.unknown_accepted.pictures == 4
    assert report_on({"unknown": other}).labels == []


def test_the_order_of_supports_changes_nothing():
    supports = examples(clusters(20, 5, spread=2.5))
    shuffled = supports.select(np.random.default_rng(0).permutation(100).tolist())
    first, second = (report(MODEL, "snatcher", each) for each in (supports, shuffled))
    assert first.labels == second.labels


def test_of_a_large_episode_a_sample_is_tried():
    found = report_on(clusters(400, 3))
    assert (found.supports, found.tested, len(found.labels)) == (1200, MAX_TESTED, 400)
    assert found.accuracy == 1


@pytest.mark.parametrize(("labels", "shots", "rounds"), [(400, 3, 10), (1700, 3, 4), (2, 2600, 3)])
def test_a_large_episode_is_prepared_few_times_and_keeps_most_of_its_supports(
    monkeypatch, labels, shots, rounds
):
    sizes, prepare = [], MODEL.prepare
    monkeypatch.setattr(
        MODEL, "prepare", lambda *call: sizes.append(len(call[1].ids)) or prepare(*call)
    )
    report_on(clusters(labels, shots))
    assert len(sizes) == rounds
    assert min(sizes) >= min(0.8 * labels, labels - 1) * shots
