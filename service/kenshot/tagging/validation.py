"""An episode tried on labelled pictures that it has not learned from."""

import collections
import functools
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from kenshot.runtime.encoding import Encoding
from kenshot.schema import Output
from kenshot.tagging.answers import DEFAULT_TOP_K, UNKNOWN
from kenshot.tagging.examples import Examples, PatchReader
from kenshot.tagging.leave_one_out import Attempt
from kenshot.tagging.model import Model
from kenshot.tagging.wording import listed, quoted

MAX_MISTAKES = 1000


@dataclass(frozen=True)
class Validation:
    """Pictures that are not supports. One whose label the episode lacks is a stranger."""

    labels: Sequence[str] = ()
    queries: Sequence[Encoding] = ()
    patches: PatchReader | None = None
    ids: Sequence[str] = ()
    """Only stored pictures have any."""


class ValidationLabel(Output):
    """How the validation pictures of one label were taken."""

    label: str
    pictures: int
    taken_as: Literal["known", "stranger"]
    """`stranger` if the episode has no such label, so that the right answer is `unknown`."""
    resembles: str | None
    """The episode's label that a stranger's differs from only in case, accents, spaces or signs."""


class Mistake(Output):
    """A validation picture that was answered wrongly."""

    validation_id: str
    label: str
    """Its own."""
    answer: str
    """The label that it got, or `unknown`. With `multi_label`, `unknown` if it lacked its tag."""
    unknown_score: float


class Validated:
    """The answers to validation pictures, which hold for any threshold."""

    def __init__(
        self, model: Model, scorer: str, examples: Examples, validation: Validation | None
    ) -> None:
        self._validation = validation = validation or Validation()
        self._names = set(examples.label_names)
        self._attempts: list[Attempt] = []
        if validation.queries:
            episode, readers = (
                model.prepare(scorer, examples),
                (examples.patches, validation.patches),
            )
            answers = model.answer(episode, validation.queries, DEFAULT_TOP_K, *readers)
            for label, answer in zip(validation.labels, answers, strict=True):
                truth = label if label in self._names or not examples.multi_label else UNKNOWN
                self._attempts.append(Attempt.of("", truth, answer))
        self.known = [each for each in self._attempts if each.label in self._names]
        self.strangers = [each for each in self._attempts if each.label not in self._names]

    def is_wrong(self, threshold: float) -> list[bool]:
        return [
            each.answer.label_at(threshold)
            != (each.label if each.label in self._names else UNKNOWN)
            for each in self._attempts
        ]

    def mistakes(self, threshold: float) -> list[Mistake]:
        """Those farthest from the threshold first."""
        ids, labels = self._validation.ids, self._validation.labels
        found = [
            Mistake(
                validation_id=ids[row],
                label=labels[row],
                answer=self._attempts[row].answer.label_at(threshold),
                unknown_score=self._attempts[row].answer.unknown_score,
            )
            for row, is_wrong in enumerate(self.is_wrong(threshold))
            if is_wrong
        ]
        return sorted(found, key=lambda each: -abs(each.unknown_score - threshold))[:MAX_MISTAKES]

    @functools.cached_property
    def labels(self) -> list[ValidationLabel]:
        counts = sorted(collections.Counter(self._validation.labels).items())
        spelt = {_letters(name): name for name in sorted(self._names)} if counts else {}
        return [
            ValidationLabel(
                label=label,
                pictures=count,
                taken_as="known" if label in self._names else "stranger",
                resembles=None if label in self._names else spelt.get(_letters(label)),
            )
            for label, count in counts
        ]


def misspelt(labels: Sequence[ValidationLabel]) -> str | None:
    """Advice about those that were probably meant as the episode's."""
    pairs = [f"{quoted(x.label)} is not {quoted(x.resembles)}" for x in labels if x.resembles]
    if not pairs:
        return None
    return (
        f"Some validation pictures count as strangers, since {listed(pairs)}. "
        "If they show the episode's label, spell theirs alike."
    )


def _letters(label: str) -> str:
    """Its letters and digits, without case or accents."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", label).casefold())) or label
