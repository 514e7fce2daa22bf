"""Picks the threshold for a stated outcome."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import Field
from scipy.special import expit, logit

from kenshot.errors import InvalidError
from kenshot.schema import Output, ScorerName, Skipped, Threshold
from kenshot.scorers.scorer import ACCEPTED_SHARES, Scorer
from kenshot.tagging.examples import Examples
from kenshot.tagging.leave_one_out import Attempt, LeaveOneOut
from kenshot.tagging.model import Model
from kenshot.tagging.rates import (
    KNOWN_CORRELATION,
    STRANGER_CORRELATION,
    Expectation,
    effective_sample_size,
    expect,
)
from kenshot.tagging.validation import Validated, Validation, ValidationLabel, misspelt

# With fewer pictures than it takes to rule out a miss at these odds, nothing is promised.
_DOUBT = 0.1
_COSTLY_KEPT, _COSTLY_ACCEPTED = 0.5, 0.5
_MARGIN = 1e-6
# Most strangers that gave a scorer its usual thresholds are easy, and a user's may all be hard.
# With this share, the mean over the photo sets meets a target of 5% for look-alikes.
_LOOK_ALIKES = 0.3


@dataclass(frozen=True)
class Target:
    """Exactly one of the two, as a share from 0 to 1."""

    max_unknown_accepted: float | None = None
    min_known_kept: float | None = None

    def __post_init__(self) -> None:
        given = [x for x in (self.max_unknown_accepted, self.min_known_kept) if x is not None]
        if len(given) != 1 or not 0 <= given[0] <= 1:
            raise InvalidError(
                "invalid_target",
                "Give either max_unknown_accepted or min_known_kept, as a share from 0 to 1: "
                "0.05 is 5%.",
            )

    @property
    def limits_strangers(self) -> bool:
        return self.max_unknown_accepted is not None

    @property
    def misses(self) -> float:
        """The share of strangers that may be accepted, or of known queries rejected."""
        if self.min_known_kept is not None:
            return 1 - self.min_known_kept
        return self.max_unknown_accepted or 0.0


class Tuning(Output):
    """A threshold for the target, and what it should bring."""

    scorer: ScorerName
    model: str
    advice: list[str]
    """In plain words."""
    threshold: Threshold | None
    """Null if the target or its cost could not be measured, or if it would label nothing."""
    applied: bool
    enough_data: bool
    """False when there are too few pictures to promise the target, or none of one kind."""
    source: str = Field(examples=["supports", "validation"])
    """Where the target's rate was measured."""
    expectation: Expectation | None
    validation_labels: list[ValidationLabel]
    """How each label of the validation pictures was taken."""
    skipped: Skipped


def tune(
    model: Model,
    scorer: str,
    examples: Examples,
    target: Target,
    validation: Validation | None = None,
) -> Tuning:
    """From the validation pictures, and from the supports for a kind that those lack."""
    leave_one_out = LeaveOneOut(model, scorer, examples)
    sent = Validated(model, scorer, examples, validation)
    # A label's only support cannot be tried, and a few labels do not speak for the rest.
    can_try = list(map(leave_one_out.can_try, examples.label_names))
    known = sent.known or (leave_one_out.known if 2 * sum(can_try) >= len(can_try) else [])
    strangers = sent.strangers or leave_one_out.strangers
    attempts = strangers if target.limits_strangers else known
    was_sent = sent.strangers if target.limits_strangers else sent.known
    correlation = STRANGER_CORRELATION if target.limits_strangers else KNOWN_CORRELATION
    worth, needed = effective_sample_size(attempts, correlation), _pictures_needed(target.misses)
    has_both = bool(known and strangers)
    if attempts and known:
        # The supports of a single label may be nothing like the queries.
        trusted = worth if has_both or was_sent else 0
        trust = min(1.0, trusted / needed) if needed else 1.0
        expectation = expect(
            known, strangers, _threshold(attempts, target, trust, model.scorer(scorer))
        )
        advice = [] if worth >= needed else [_too_little(target, len(attempts), worth, needed)]
        advice += [] if has_both else [_nothing_to_try(is_strangers=True)]
        advice += _costs(expectation)
    else:
        expectation, advice = None, [_nothing_to_try(is_strangers=bool(known))]
    kept, labels = expectation.known_kept if expectation else None, sent.labels
    return Tuning(
        scorer=scorer,
        model=model.manifest.name,
        advice=[*filter(None, [misspelt(labels)]), *advice],
        threshold=expectation.threshold if expectation and kept and kept.expected else None,
        applied=False,
        enough_data=has_both and worth >= needed,
        source="validation" if was_sent else "supports",
        expectation=expectation,
        validation_labels=labels,
        skipped=[],
    )


def _threshold(attempts: Sequence[Attempt], target: Target, trust: float, scorer: Scorer) -> float:
    """From the scorer's usual one to the one that the pictures show, by `trust`."""
    shown = _shown_threshold(attempts, target)
    if trust == 1 or not 0 < target.misses < 1:
        return shown
    share = target.misses * _LOOK_ALIKES
    usual = logit(np.interp(share, ACCEPTED_SHARES, scorer.usual_thresholds.tolist()))
    # One minus a threshold rejects no greater share of known queries than it accepts of strangers.
    usual *= 1 if target.limits_strangers else -1
    return float(expit(usual + trust * (logit(np.clip(shown, _MARGIN, 1 - _MARGIN)) - usual)))


def _shown_threshold(attempts: Sequence[Attempt], target: Target) -> float:
    """The boldest threshold that a fresh picture passes wrongly no more often than the target.

    Of n pictures and a fresh one, the fresh one is among the k worst with chance k / (n + 1).
    """
    sign = 1 if target.limits_strangers else -1
    worst_first = sorted(attempts, key=lambda attempt: sign * attempt.answer.unknown_score)
    ranks = np.cumsum([attempt.weight for attempt in worst_first])
    allowed = int(np.searchsorted(ranks, target.misses * (ranks[-1] + 1), side="right"))
    score = worst_first[max(0, allowed - 1)].answer.unknown_score
    return min(1.0, max(0.0, score - sign * _MARGIN))


def _pictures_needed(misses: float) -> float:
    if 0 < misses < 1:
        return math.log(_DOUBT) / math.log1p(-misses)
    return 0 if misses else math.inf


def _nothing_to_try(is_strangers: bool) -> str:
    if is_strangers:
        return (
            "There are no strangers to try. Add a second label or counter-examples, or send "
            "validation pictures labelled unknown."
        )
    return (
        "A threshold could turn every picture of the labels away, and there are too few to try. "
        "Send validation pictures of the labels, taken as queries will be, or give at least half "
        "of the labels a second support."
    )


def _too_little(target: Target, pictures: int, worth: float, needed: float) -> str:
    if math.isinf(needed):
        return "No number of pictures can promise no mistakes at all. Expect the interval."
    kind = "of strangers, of many kinds" if target.limits_strangers else "of the labels"
    return (
        f"There is too little data to promise this target: the {pictures} pictures tried are "
        f"worth {worth:.0f} independent ones, and it takes {math.ceil(needed)}. Expect anything "
        f"in the interval, or send more validation pictures {kind}."
    )


def _costs(expectation: Expectation) -> list[str]:
    kept, accepted = expectation.known_kept, expectation.unknown_accepted
    costs = []
    if kept and kept.expected < _COSTLY_KEPT:
        costs.append(f"only {kept.expected:.0%} of known queries get a label")
    if accepted and accepted.expected > _COSTLY_ACCEPTED:
        costs.append(f"{accepted.expected:.0%} of strangers get a label")
    return [
        f"At this threshold {cost}. Add supports or counter-examples, or ease the target."
        for cost in costs
    ]
