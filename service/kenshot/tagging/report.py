"""How well an episode works, and what would improve it."""

import collections
import itertools
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from pydantic import Field

from kenshot.schema import Output, ScorerName
from kenshot.tagging.answers import DEFAULT_THRESHOLD, UNKNOWN
from kenshot.tagging.error import ErrorSource, estimate_error
from kenshot.tagging.examples import Examples
from kenshot.tagging.leave_one_out import Attempt, LeaveOneOut
from kenshot.tagging.model import Model
from kenshot.tagging.rates import Expectation, Rate, expect, expect_each
from kenshot.tagging.validation import Mistake, Validated, Validation, ValidationLabel, misspelt
from kenshot.tagging.wording import listed, quoted

CURVE = tuple(step / 100 for step in range(101))
MAX_FINDINGS = 50
"""Of each kind, the worst first."""
ENOUGH_SUPPORTS, PLENTY_OF_SUPPORTS = 3, 10
WEAK_SHARE, WIDE_RANGE = 0.7, 0.5
# A support is suspect when its own label is this unlikely, or when nothing in the episode is
# like it.
SUSPECT_PROBABILITY, OUTLIER_SCORE = 0.2, 0.95
SAME_PICTURE_COSINE = 0.995


class LabelReport(Output):
    """How well one label works."""

    label: str
    supports: int
    distinct_supports: float
    """Duplicates of one photo count as one."""
    tested: int
    accuracy: float | None
    """The share of its tested supports for which it came first; null if none was tested."""
    known_right: float | None
    """The share that were also accepted at the threshold."""
    needs_examples: bool


class Confusion(Output):
    """How many supports of one label were taken for another."""

    label: str
    taken_for: str
    count: int


class Suspect(Output):
    """A support that looks wrongly labelled."""

    support_id: str
    label: str
    looks_like: str
    """Another label, or `unknown` if it is like none."""
    confidence: float
    """The chance that it belongs to that other label; 0 if it is like none."""


class SharedPicture(Output):
    """One picture that is a support of two labels."""

    support_ids: list[str]
    labels: list[str]


class Recommendation(Output):
    """A piece of advice, for a program to show in its own way."""

    code: str = Field(examples=["suspect_supports", "confused_labels", "few_examples"])
    text: str
    """In plain words, and without the supports' ids."""
    labels: list[str]
    """Those that it is about. With `support_ids`, the label of each."""
    support_ids: list[str]
    """The supports to look at, the worst first."""

    def in_full(self) -> str:
        if not self.support_ids:
            return self.text
        pairs = zip(self.support_ids, self.labels, strict=True)
        names = [f"{support_id} ({quoted(label)})" for support_id, label in pairs]
        return f"{self.text} Look at {listed(names)}."


class Report(Output):
    """How well an episode works, and what would improve it."""

    scorer: ScorerName
    model: str
    advice: list[str]
    """In plain words."""
    recommendations: list[Recommendation]
    """The same advice, as data."""
    error: Rate | None
    """The share of pictures that are answered wrongly; null if too little could be tried."""
    source: ErrorSource
    """What `error` rests on. It is counted on `validation` pictures; otherwise it is estimated,
    from the scores of the `samples` or by leaving out the `supports` in turn."""
    mistakes: list[Mistake]
    """The validation pictures that were answered wrongly: up to 1,000, the surest first."""
    validation_labels: list[ValidationLabel]
    """How each label of the validation pictures was taken."""
    fixed_view: bool
    """Whether the supports show one view, so that pictures are compared with them in place."""
    supports: int
    tested: int
    """The supports that were tried as queries."""
    accuracy: float | None
    """The share of those whose own label came first."""
    expectation: Expectation
    """At the threshold asked for, or else the episode's. It is of the validation pictures, and of
    the supports for a kind that those lack."""
    labels: list[LabelReport]
    confusions: list[Confusion]
    suspects: list[Suspect]
    shared: list[SharedPicture]
    curve: list[Expectation]
    """The trade-off, at each hundredth of the threshold from 0 to 1."""


def report(
    model: Model,
    scorer: str,
    examples: Examples,
    threshold: float = DEFAULT_THRESHOLD,
    validation: Validation | None = None,
) -> Report:
    """The findings about labels and supports always come from leaving the supports out."""
    leave_one_out = LeaveOneOut(model, scorer, examples)
    known, validated = leave_one_out.known, Validated(model, scorer, examples, validation)
    measured = validated.known or known, validated.strangers or leave_one_out.strangers
    source, error = estimate_error(model, scorer, leave_one_out, validated, threshold)
    labels = list(_label_reports(leave_one_out, known, threshold))
    confusions, suspects = _confusions(known), _suspects(leave_one_out, known)
    shared = [] if examples.multi_label else _shared_pictures(leave_one_out)
    advice = list(_recommendations(labels, confusions, suspects, shared, bool(measured[1])))
    advice[:0] = _misleading_descriptions(leave_one_out)
    if labels:
        advice += _about_measuring(error, validated.labels)
    return Report(
        scorer=scorer,
        model=model.manifest.name,
        advice=[each.in_full() for each in advice],
        recommendations=advice,
        error=error,
        source=source,
        mistakes=validated.mistakes(threshold),
        validation_labels=validated.labels,
        fixed_view=leave_one_out.is_fixed_view,
        supports=len(examples.ids),
        tested=len(known),
        accuracy=_share([attempt.is_ranked_first for attempt in known]),
        expectation=expect(*measured, threshold),
        labels=labels,
        confusions=confusions,
        suspects=suspects,
        shared=shared,
        curve=expect_each(*measured, CURVE),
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
    for label in sorted(leave_one_out.examples.label_names):
        attempts, photos = by_label[label], round(distinct[label], 1)
        right = _share([attempt.answer.label_at(threshold) == label for attempt in attempts])
        is_weak = right is not None and right < WEAK_SHARE and photos < PLENTY_OF_SUPPORTS
        is_few = round(photos) < ENOUGH_SUPPORTS
        yield LabelReport(
            label=label,
            supports=leave_one_out.counts[label],
            distinct_supports=photos,
            tested=len(attempts),
            accuracy=_share([attempt.is_ranked_first for attempt in attempts]),
            known_right=right,
            needs_examples=is_weak or (is_few and label not in leave_one_out.examples.descriptions),
        )


def _confusions(known: Sequence[Attempt]) -> list[Confusion]:
    pairs = collections.Counter(
        (attempt.label, attempt.answer.candidates[0].label)
        for attempt in known
        if attempt.answer.candidates and not attempt.is_ranked_first
    )
    return [
        Confusion(label=label, taken_for=other, count=count)
        for (label, other), count in pairs.most_common(MAX_FINDINGS)
    ]


def _suspects(leave_one_out: LeaveOneOut, known: Sequence[Attempt]) -> list[Suspect]:
    suspects = []
    for attempt in known:
        answer = attempt.answer
        # Of two supports that disagree, nothing says which is the wrong one.
        if leave_one_out.counts[attempt.label] < ENOUGH_SUPPORTS or not answer.candidates:
            continue
        own = sum(each.probability for each in answer.candidates if each.label == attempt.label)
        if answer.unknown_score > OUTLIER_SCORE and answer.reason != "ambiguous":
            other, confidence = UNKNOWN, 0.0
        elif own < SUSPECT_PROBABILITY and not attempt.is_ranked_first:
            other, confidence = answer.candidates[0].label, 1 - answer.unknown_score
        else:
            continue
        suspects.append(
            Suspect(
                support_id=attempt.id, label=attempt.label, looks_like=other, confidence=confidence
            )
        )
    return sorted(suspects, key=lambda suspect: -suspect.confidence)[:MAX_FINDINGS]


def _shared_pictures(leave_one_out: LeaveOneOut) -> list[SharedPicture]:
    ids, labels = leave_one_out.examples.ids, leave_one_out.examples.labels
    features = leave_one_out.embeddings
    points = features / np.linalg.norm(features, axis=1, keepdims=True).clip(1e-12)
    numbers = np.unique(np.array(labels, object), return_inverse=True)[1]
    pairs = set()
    for row, cosines in zip(
        leave_one_out.tested, points[leave_one_out.tested] @ points.T, strict=True
    ):
        if (rivals := cosines * (numbers != numbers[row])).max() > SAME_PICTURE_COSINE:
            pairs.add(tuple(sorted((labels[n], ids[n]) for n in (row, int(rivals.argmax())))))
    return [
        SharedPicture(support_ids=[first_id, second_id], labels=[first, second])
        for (first, first_id), (second, second_id) in sorted(pairs)[:MAX_FINDINGS]
    ]


def _recommendations(
    labels: Sequence[LabelReport],
    confusions: Sequence[Confusion],
    suspects: Sequence[Suspect],
    shared: Sequence[SharedPicture],
    has_strangers: bool,
) -> Iterator[Recommendation]:
    if not labels:
        text = "The episode has no labels yet, so every answer is unknown. Add supports."
        yield _advise("no_labels", text)
        return
    if pairs := list(dict.fromkeys(" and ".join(map(quoted, each.labels)) for each in shared)):
        text = f"The same picture is a support of {listed(pairs)}. Keep it under one label."
        yield _advise("shared_pictures", text, (label for each in shared for label in each.labels))
    if suspects:
        yield Recommendation(
            code="suspect_supports",
            text="Some supports look unlike the rest of their label. Check their labels.",
            labels=[each.label for each in suspects],
            support_ids=[each.support_id for each in suspects],
        )
    if often := [(each.label, each.taken_for) for each in confusions if each.count > 1]:
        names = listed([" for ".join(map(quoted, pair)) for pair in often])
        text = f"Labels are taken for one another: {names}. Add examples that show the difference."
        yield _advise("confused_labels", text, itertools.chain(*often))
    if few := [each.label for each in labels if each.needs_examples]:
        names = listed([quoted(label) for label in few])
        text = f"Add more examples of {names}, from other angles and in other light."
        yield _advise("few_examples", text, few)
    if repeated := [
        each.label for each in labels if 0 < each.distinct_supports <= each.supports / 2
    ]:
        text = (
            f"The supports of {listed([quoted(label) for label in repeated])} are nearly the "
            "same picture, so these estimates hold only for queries that are as close to them."
        )
        yield _advise("near_copies", text, repeated)
    if not has_strangers:
        text = "There are no strangers to try. Counter-examples would serve as some."
        yield _advise("no_strangers", text)


def _misleading_descriptions(leave_one_out: LeaveOneOut) -> Iterator[Recommendation]:
    """Those by which most of their label's own photos would not get it."""
    doubts = leave_one_out.doubt_of_words()
    tried = (x for x in sorted(doubts) if x != UNKNOWN and len(doubts[x]) >= ENOUGH_SUPPORTS)
    if labels := [label for label in tried if np.median(doubts[label]) > DEFAULT_THRESHOLD]:
        text = (
            f"The descriptions of {listed([quoted(label) for label in labels])} do not fit the "
            "photos, and count for little. Say what the photos show, or remove them."
        )
        yield _advise("misleading_descriptions", text, labels)


def _about_measuring(
    error: Rate | None, labels: Sequence[ValidationLabel]
) -> Iterator[Recommendation]:
    if text := misspelt(labels):
        yield _advise("unmatched_labels", text, (each.label for each in labels if each.resembles))
    if error is None or error.high - error.low > WIDE_RANGE:
        text = (
            "Too few pictures could be tried to say how often answers are wrong. Add validation "
            "pictures of the labels and of strangers, taken as queries will be."
        )
        yield _advise("wide_range", text)


def _advise(code: str, text: str, about: Iterable[str] = ()) -> Recommendation:
    return Recommendation(code=code, text=text, labels=sorted(set(about)), support_ids=[])


def _share(hits: Sequence[bool]) -> float | None:
    return sum(hits) / len(hits) if hits else None
