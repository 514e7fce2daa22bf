from dataclasses import replace

import numpy as np
import pytest

from examples.draw import LABELS
from kenshot.tagging.leave_one_out import MAX_TESTED
from kenshot.tagging.report import report
from kenshot.tagging.validation import Validation
from tests.encoded import MODEL, as_queries, ask, clusters, drawings, examples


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


def test_two_pictures_do_not_promise_that_nothing_goes_wrong():
    found = report_on(clusters(2, 2))
    assert (found.source, found.accuracy) == ("supports", 1)
    assert found.error.low < 0.1 < found.error.expected < 0.5 < found.error.high
    assert "wide_range" in [each.code for each in found.recommendations]


@pytest.mark.parametrize(("labels", "shots"), [(1, 5), (5, 1)])
def test_supports_that_show_one_kind_of_mistake_give_no_error(labels, shots):
    found = report_on(clusters(labels, shots))
    assert found.error is None
    assert found.expectation.open_set_error_high >= 0.5


def test_the_samples_show_mistakes_that_tidy_supports_hide():
    tidy, loose = (clusters(4, 25, spread=spread) for spread in (0.8, 3))
    episode = {label: features[:5] for label, features in tidy.items()}

    def error_with(pictures):
        samples = np.concatenate([features[5:] for features in pictures.values()])
        found = report(MODEL, "snatcher", replace(examples(episode), samples=samples))
        assert found.source == "samples"
        truths = np.repeat(list(pictures), 20)
        return found.error, np.mean(truths != [x.label_at(0.5) for x in ask(episode, samples)])

    (low, few), (high, many) = error_with(tidy), error_with(loose)
    assert few < many and low.expected < high.expected
    assert low.low <= few <= low.high


def test_validation_pictures_are_counted_and_the_wrong_ones_listed():
    a, b, other = clusters(3, 9).values()
    pictures = {
        "right": ("a", a[5]),
        "swapped": ("a", b[5]),
        "missed": ("b", other[0]),
        "rejected": ("c", other[1]),
        "let in": ("unknown", a[6]),
        "misspelt": ("B ", b[6]),
    }
    labels, features = zip(*pictures.values(), strict=True)
    validation = Validation(labels, as_queries(features), ids=list(pictures))
    found = report(MODEL, "snatcher", examples({"a": a[:5], "b": b[:5]}), 0.5, validation)
    assert {each.validation_id: (each.label, each.answer) for each in found.mistakes} == {
        "swapped": ("a", "b"),
        "missed": ("b", "unknown"),
        "let in": ("unknown", "a"),
        "misspelt": ("B ", "b"),
    }
    assert (found.source, found.error.expected, found.error.pictures) == ("validation", 4 / 6, 6)
    assert found.expectation.known_right.expected == 1 / 3
    assert [tuple(each.model_dump().values()) for each in found.validation_labels] == [
        ("B ", 1, "stranger", "b"),
        ("a", 2, "known", None),
        ("b", 1, "known", None),
        ("c", 1, "stranger", None),
        ("unknown", 1, "stranger", None),
    ]
    assert ["B "] in [x.labels for x in found.recommendations if x.code == "unmatched_labels"]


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
