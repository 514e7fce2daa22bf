"""The share of pictures that an episode answers wrongly, by the best evidence that there is."""

import math
from collections.abc import Sequence
from typing import Literal, NamedTuple

from kenshot.runtime.encoding import Encoding
from kenshot.tagging.answers import UNKNOWN, Answer
from kenshot.tagging.leave_one_out import LeaveOneOut, as_queries, even_sample
from kenshot.tagging.model import Model
from kenshot.tagging.rates import (
    KNOWN_CORRELATION,
    STRANGER_CORRELATION,
    Rate,
    effective_sample_size,
    expect,
)
from kenshot.tagging.validation import Validated

ErrorSource = Literal["validation", "samples", "supports"]

MIN_SAMPLES, _MOST_SAMPLES = 10, 250
# A subject's scores tend to err the same way, so any number of them tell no more than so many
# labelled pictures would.
_MOST_WORTH_OF_SCORES = 40


class Estimate(NamedTuple):
    source: ErrorSource
    error: Rate | None


def estimate_error(
    model: Model, scorer: str, tried: LeaveOneOut, validated: Validated, threshold: float
) -> Estimate:
    if wrong := validated.is_wrong(threshold):
        return Estimate("validation", Rate.of(sum(wrong) / len(wrong), len(wrong), len(wrong)))
    if answers := _answers_to_samples(model, scorer, tried):
        return Estimate("samples", _by_scores(answers, threshold))
    return Estimate("supports", _by_supports(tried, threshold))


def _answers_to_samples(model: Model, scorer: str, tried: LeaveOneOut) -> list[Answer]:
    """None without their patches, and with `multi_label`, where a score is of one tag only."""
    examples, samples = tried.examples, tried.examples.samples
    is_judged = examples.label_names and not (examples.multi_label or tried.has_patches)
    if samples is None or len(samples) < MIN_SAMPLES or not is_judged:
        return []
    features = as_queries(model, samples[even_sample(len(samples), _MOST_SAMPLES)])
    answers = model.answer(model.prepare(scorer, examples), list(map(Encoding, features)), 1)
    # Those that have been labelled are the hard ones, so the rest alone would flatter. Supports
    # stand for them, in proportion, but never outweigh the samples.
    count = math.ceil(len(answers) * min(1, len(tried.known) / len(samples)))
    return answers + [tried.known[row].answer for row in even_sample(len(tried.known), count)]


def _by_scores(answers: Sequence[Answer], threshold: float) -> Rate:
    share = sum(_chance_of_mistake(answer, threshold) for answer in answers) / len(answers)
    return Rate.of(share, 1 / (1 / len(answers) + 1 / _MOST_WORTH_OF_SCORES), len(answers))


def _chance_of_mistake(answer: Answer, threshold: float) -> float:
    """A rejection is wrong if the picture has any label, not only if it has the best."""
    if answer.label_at(threshold) != UNKNOWN:
        return answer.unknown_score
    return min(1.0, (1 - answer.unknown_score) / answer.candidates[0].probability)


def _by_supports(tried: LeaveOneOut, threshold: float) -> Rate | None:
    """With half of the queries strangers. One kind alone would hide half of the mistakes."""
    seen = expect(tried.known, tried.strangers, threshold)
    if not (seen.known_right and seen.unknown_accepted):
        return None
    shares = 1 - seen.known_right.expected, seen.unknown_accepted.expected
    worths = (
        effective_sample_size(tried.known, KNOWN_CORRELATION),
        effective_sample_size(tried.strangers, STRANGER_CORRELATION),
    )
    # Half a mistake is added to each (Jeffreys' prior), so that two pictures never say 0%.
    misses = ((share * n + 0.5) / (n + 1) for share, n in zip(shares, worths, strict=True))
    return Rate(
        expected=sum(misses) / 2,
        low=seen.open_set_error_low,
        high=seen.open_set_error_high,
        pictures=len(tried.known) + len(tried.strangers),
    )
