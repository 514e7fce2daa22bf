"""What share of queries a threshold lets through, and how sure that estimate is."""

import bisect
import collections
import math
from collections.abc import Sequence
from typing import Self

from scipy.special import betaincinv

from kenshot.schema import Output, Threshold
from kenshot.tagging.answers import UNKNOWN
from kenshot.tagging.leave_one_out import Attempt

CONFIDENCE = 0.95
# How far pictures of one label share their fate. Strangers' classes differ more than labels do,
# and the labels themselves stay the same.
STRANGER_CORRELATION, KNOWN_CORRELATION = 0.7, 0.0


class Rate(Output):
    """A share of queries, and the interval in which it should lie on fresh ones."""

    expected: float
    low: float
    high: float
    pictures: int
    """How many the estimate rests on."""

    @classmethod
    def of(cls, share: float, worth: float, pictures: int) -> Self:
        """With Clopper and Pearson's interval. worth: of the pictures, in independent ones"""
        yes, no, tail = share * worth, (1 - share) * worth, (1 - CONFIDENCE) / 2
        low = float(betaincinv(yes, no + 1, tail)) if share > 0 else 0
        high = float(betaincinv(yes + 1, no, 1 - tail)) if share < 1 else 1
        # Widened to whole percents: a finer bound would claim to tell 0.1% from none.
        low, high = math.floor(low * 100) / 100, math.ceil(high * 100) / 100
        return cls(expected=share, low=low, high=high, pictures=pictures)


class Expectation(Output):
    """What to expect at one threshold. A rate is null where nothing could be tried."""

    threshold: Threshold
    unknown_accepted: Rate | None
    """Strangers that get a label."""
    known_kept: Rate | None
    """Pictures of the labels that get a label, not `unknown`."""
    known_right: Rate | None
    """Pictures of the labels that get their own."""
    open_set_error: float | None
    """The mean of both kinds of mistake: `unknown_accepted`, and 1 − `known_right`."""
    open_set_error_low: float
    """With `open_set_error_high`, its interval. A kind that was not tried may have any rate."""
    open_set_error_high: float


def expect(known: Sequence[Attempt], strangers: Sequence[Attempt], threshold: float) -> Expectation:
    return expect_each(known, strangers, [threshold])[0]


def expect_each(
    known: Sequence[Attempt], strangers: Sequence[Attempt], thresholds: Sequence[float]
) -> list[Expectation]:
    accepted = _rates(strangers, strangers, STRANGER_CORRELATION, thresholds)
    kept = _rates(known, known, KNOWN_CORRELATION, thresholds)
    ranked_first = [attempt for attempt in known if attempt.is_ranked_first]
    right = _rates(known, ranked_first, KNOWN_CORRELATION, thresholds)
    return list(map(_expectation, thresholds, accepted, kept, right))


def _expectation(
    threshold: float, accepted: Rate | None, kept: Rate | None, right: Rate | None
) -> Expectation:
    passed, found = ((x.low, x.high) if x else (0, 1) for x in (accepted, right))
    return Expectation(
        threshold=threshold,
        unknown_accepted=accepted,
        known_kept=kept,
        known_right=right,
        open_set_error=(accepted.expected + 1 - right.expected) / 2 if accepted and right else None,
        open_set_error_low=round((passed[0] + 1 - found[1]) / 2, 3),
        open_set_error_high=round((passed[1] + 1 - found[0]) / 2, 3),
    )


def effective_sample_size(attempts: Sequence[Attempt], correlation: float) -> float:
    """How many independent pictures these are worth (by Kish's formula)."""
    by_label: dict[str, float] = collections.defaultdict(float)
    for attempt in attempts:
        by_label[attempt.label] += attempt.weight
    total = sum(by_label.values())
    # Pictures that are only known to be strangers need not be of one kind.
    kin = sum(size * (size - 1) for label, size in by_label.items() if label != UNKNOWN)
    return total / (1 + correlation * max(0, kin) / total) if total else 0


def _rates(
    attempts: Sequence[Attempt],
    counted: Sequence[Attempt],
    correlation: float,
    thresholds: Sequence[float],
) -> Sequence[Rate | None]:
    """At each threshold, the share of the attempts that are among the counted and get a label."""
    if not attempts:
        return [None] * len(thresholds)
    total = math.fsum(attempt.weight for attempt in attempts)
    worth = effective_sample_size(attempts, correlation)
    surest_first = sorted(counted, key=lambda attempt: attempt.answer.unknown_score)
    weights = [attempt.weight for attempt in surest_first]

    def rate(threshold: float) -> Rate:
        accepted = bisect.bisect_left(
            surest_first, True, key=lambda attempt: attempt.answer.label_at(threshold) == UNKNOWN
        )
        return Rate.of(math.fsum(weights[:accepted]) / total, worth, len(attempts))

    return list(map(rate, thresholds))
