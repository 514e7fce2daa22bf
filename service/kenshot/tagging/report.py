"""How well an episode works, estimated from its supports alone."""

import collections
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from kenshot.tagging.answers import DEFAULT_THRESHOLD, UNKNOWN
from kenshot.tagging.leave_one_out import Attempt, LeaveOneOut
from kenshot.tagging.model import Examples, Model
from kenshot.tagging.rates import Expectation, expect

CURVE = tuple(step / 20 for step in range(1, 21))
MAX_FINDINGS = 50
"""Of each kind, the worst first."""
ENOUGH_SUPPORTS, PLENTY_OF_SUPPORTS = 3, 10
WEAK_SHARE = 0.7
# A support is suspect when its own label is this unlikely, or when nothing in the episode is
# like it.
SUSPECT_PROBABILITY, OUTLIER_SCORE = 0.2, 0.95
SAME_PICTURE_COSINE = 0.995
_NAMED_IN_ADVICE = 5


@dataclass(frozen=True)
class LabelReport:
    label: str
    supports: int
    distinct_supports: float
    """Near copies of one photo count as one."""
    tested: int
    accuracy: float | None
    """The share of its tested supports for which it came first; None if none was tested."""
    known_right: float | None
    """The share that were also accepted at the threshold."""
    needs_examples: bool


@dataclass(frozen=True)
class Confusion:
    label: str
    taken_for: str
    count: int


@dataclass(frozen=True)
class Suspect:
    """A support that looks wrongly labelled."""

    support_id: str
    label: str
    looks_like: str
    """Another label, or `unknown` if it is like none."""
    confidence: float
    """The chance that it belongs to that other label; 0 if it is like none."""


@dataclass(frozen=True)
class SharedPicture:
    """One picture that is a support of two labels."""

    support_ids: tuple[str, str]
    labels: tuple[str, str]


@dataclass(frozen=True)
class Report:
    supports: int
    tested: int
    """The supports that were tried as known queries."""
    accuracy: float | None
    """The share of those whose own label came first."""
    expectation: Expectation
    """At the episode's threshold."""
    labels: tuple[LabelReport, ...]
    confusions: tuple[Confusion, ...]
    suspects: tuple[Suspect, ...]
    shared: tuple[SharedPicture, ...]
    curve: tuple[Expectation, ...]
    """The trade-off, by rising threshold."""
    advice: tuple[str, ...]


def report(
    model: Model, scorer: str, examples: Examples, threshold: float = DEFAULT_THRESHOLD
) -> Report:
    """Leaves out one support at a time for known queries, and one label at a time for strangers."""
    leave_one_out = LeaveOneOut(model, scorer, examples)
    known, strangers = leave_one_out.known(), leave_one_out.strangers()
    labels = tuple(_label_reports(leave_one_out, known, threshold))
    confusions, suspects = _confusions(known), _suspects(leave_one_out, known)
    shared = _shared_pictures(leave_one_out)
    return Report(
        supports=len(examples.ids),
        tested=len(known),
        accuracy=_share([attempt.is_ranked_first for attempt in known]),
        expectation=expect(known, strangers, threshold),
        labels=labels,
        confusions=confusions,
        suspects=suspects,
        shared=shared,
        curve=tuple(expect(known, strangers, point) for point in CURVE),
        advice=tuple(_advice(labels, confusions, suspects, shared, bool(strangers))),
    )


def _label_reports(
    leave_one_out: LeaveOneOut, known: Sequence[Attempt], threshold: float
) -> Iterator[LabelReport]:
    by_label = collections.defaultdict(list)
    for attempt in known:
        by_label[attempt.label].append(attempt)
    distinct: dict[str, float] = collections.defaultdict(float)
    for label, weight in zip(
        leave_one_out.examples.labels, leave_one_out.weights.tolist(), strict=True
    ):
        distinct[label] += weight
    for label in sorted(leave_one_out.counts.keys() - {UNKNOWN}):
        attempts, photos = by_label[label], round(distinct[label], 1)
        right = _share([attempt.answer.label_at(threshold) == label for attempt in attempts])
        is_weak = right is not None and right < WEAK_SHARE and photos < PLENTY_OF_SUPPORTS
        yield LabelReport(
            label=label,
            supports=leave_one_out.counts[label],
            distinct_supports=photos,
            tested=len(attempts),
            accuracy=_share([attempt.is_ranked_first for attempt in attempts]),
            known_right=right,
            needs_examples=round(photos) < ENOUGH_SUPPORTS or is_weak,
        )


def _confusions(known: Sequence[Attempt]) -> tuple[Confusion, ...]:
    pairs = collections.Counter(
        (attempt.label, attempt.answer.candidates[0].label)
        for attempt in known
        if attempt.answer.candidates and not attempt.is_ranked_first
    )
    return tuple(Confusion(*pair, count) for pair, count in pairs.most_common(MAX_FINDINGS))


def _suspects(leave_one_out: LeaveOneOut, known: Sequence[Attempt]) -> tuple[Suspect, ...]:
    suspects = []
    for attempt in known:
        answer = attempt.answer
        # Of two supports that disagree, nothing says which is the wrong one.
        if leave_one_out.counts[attempt.label] < ENOUGH_SUPPORTS or not answer.candidates:
            continue
        own = sum(each.probability for each in answer.candidates if each.label == attempt.label)
        if answer.unknown_score > OUTLIER_SCORE and answer.reason != "ambiguous":
            suspects.append(Suspect(attempt.id, attempt.label, UNKNOWN, 0.0))
        elif own < SUSPECT_PROBABILITY and not attempt.is_ranked_first:
            other = answer.candidates[0].label
            suspects.append(Suspect(attempt.id, attempt.label, other, 1 - answer.unknown_score))
    return tuple(sorted(suspects, key=lambda suspect: -suspect.confidence)[:MAX_FINDINGS])


def _shared_pictures(leave_one_out: LeaveOneOut) -> tuple[SharedPicture, ...]:
    ids, labels = leave_one_out.examples.ids, leave_one_out.examples.labels
    features = leave_one_out.as_queries()
    points = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-12)
    numbers = np.unique(np.array(labels, object), return_inverse=True)[1]
    pairs = set()
    for row, cosines in zip(
        leave_one_out.tested, points[leave_one_out.tested] @ points.T, strict=True
    ):
        if (rivals := cosines * (numbers != numbers[row])).max() > SAME_PICTURE_COSINE:
            pairs.add(tuple(sorted((labels[n], ids[n]) for n in (row, int(rivals.argmax())))))
    return tuple(
        SharedPicture((first_id, second_id), (first, second))
        for (first, first_id), (second, second_id) in sorted(pairs)[:MAX_FINDINGS]
    )


def _advice(
    labels: Sequence[LabelReport],
    confusions: Sequence[Confusion],
    suspects: Sequence[Suspect],
    shared: Sequence[SharedPicture],
    has_strangers: bool,
) -> Iterator[str]:
    if not labels:
        yield "The episode has no labels yet, so every answer is unknown. Add supports."
        return
    if pairs := list(dict.fromkeys(" and ".join(map(_quoted, each.labels)) for each in shared)):
        yield f"The same picture is a support of {_listed(pairs)}. Keep it under one label."
    if suspects:
        names = _listed([f"{each.support_id} ({_quoted(each.label)})" for each in suspects])
        yield f"These supports look unlike the rest of their label: {names}. Check their labels."
    if often := [each for each in confusions if each.count > 1]:
        names = _listed([f"{_quoted(each.label)} for {_quoted(each.taken_for)}" for each in often])
        yield f"Labels are taken for one another: {names}. Add examples that show the difference."
    if few := [_quoted(each.label) for each in labels if each.needs_examples]:
        yield f"Add more examples of {_listed(few)}, from other angles and in other light."
    if copies := [_quoted(x.label) for x in labels if x.distinct_supports <= x.supports / 2]:
        yield (
            f"The supports of {_listed(copies)} are nearly the same picture, so these estimates "
            "hold only for queries that are as close to them."
        )
    if not has_strangers:
        yield "With one label there are no strangers to try. Counter-examples would serve as some."


def _share(hits: Sequence[bool]) -> float | None:
    return sum(hits) / len(hits) if hits else None


def _quoted(label: str) -> str:
    return f"“{label}”"


def _listed(names: Sequence[str]) -> str:
    more = len(names) - _NAMED_IN_ADVICE
    return ", ".join(names[:_NAMED_IN_ADVICE]) + (f" and {more} more" if more > 0 else "")
