"""What share of queries a threshold lets through, and how sure that estimate is."""

import collections
import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import betaincinv

from kenshot.tagging.answers import UNKNOWN
from kenshot.tagging.leave_one_out import Attempt

CONFIDENCE = 0.95
# How far pictures of one label share their fate. Strangers' classes differ more than labels do,
# and the labels themselves stay the same.
STRANGER_CORRELATION, KNOWN_CORRELATION = 0.7, 0.0


@dataclass(frozen=True)
class Rate:
    expected: float
    low: float
    high: float
    """The interval in which the rate on fresh queries should lie."""
    pictures: int
    """How many the estimate rests on."""


@dataclass(frozen=True)
class Expectation:
    """What to expect at one threshold. A rate is None where nothing could be tried."""

    threshold: float
    unknown_accepted: Rate | None
    """Strangers that get a label."""
    known_kept: Rate | None
    """Pictures of the labels that get a label, not `unknown`."""
    known_right: Rate | None
    """Pictures of the labels that get their own."""


def expect(known: Sequence[Attempt], strangers: Sequence[Attempt], threshold: float) -> Expectation:
    def is_accepted(attempt: Attempt) -> bool:
        return attempt.answer.label_at(threshold) != UNKNOWN

    accepted, kept = list(map(is_accepted, strangers)), list(map(is_accepted, known))
    right = [attempt.answer.label_at(threshold) == attempt.label for attempt in known]
    return Expectation(
        threshold,
        _rate(strangers, accepted, STRANGER_CORRELATION),
        _rate(known, kept, KNOWN_CORRELATION),
        _rate(known, right, KNOWN_CORRELATION),
    )


def evidence(attempts: Sequence[Attempt], correlation: float) -> float:
    """How many independent pictures these are worth (Kish's effective sample size)."""
    by_label: dict[str, float] = collections.defaultdict(float)
    for attempt in attempts:
        by_label[attempt.label] += attempt.weight
    total = sum(by_label.values())
    # Pictures that are only known to be strangers need not be of one kind.
    kin = sum(size * (size - 1) for label, size in by_label.items() if label != UNKNOWN)
    return total / (1 + correlation * max(0, kin) / total) if total else 0


def _rate(attempts: Sequence[Attempt], hits: Sequence[bool], correlation: float) -> Rate | None:
    """With Clopper and Pearson's interval, at the effective sample size."""
    if not attempts:
        return None
    weights = [attempt.weight for attempt in attempts]
    share = sum(weight for weight, hit in zip(weights, hits, strict=True) if hit) / sum(weights)
    count, tail = evidence(attempts, correlation), (1 - CONFIDENCE) / 2
    yes, no = share * count, (1 - share) * count
    low = betaincinv(yes, no + 1, tail) if any(hits) else 0
    high = betaincinv(yes + 1, no, 1 - tail) if not all(hits) else 1
    # Widened to whole percents: a finer bound would claim to tell 0.1% from none.
    return Rate(share, math.floor(low * 100) / 100, math.ceil(high * 100) / 100, len(attempts))
