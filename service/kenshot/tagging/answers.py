"""Labels, and what Kenshot makes of one query."""

import unicodedata
from dataclasses import dataclass
from typing import Self

from pydantic import Field

from kenshot.errors import BadPictureError, InvalidError
from kenshot.schema import (
    MAX_LABEL_LENGTH,
    Metadata,
    Output,
    ScorerName,
    Skipped,
    Threshold,
    Version,
)

UNKNOWN = "unknown"
DEFAULT_THRESHOLD = 0.5
DEFAULT_TOP_K, MAX_TOP_K = 3, 100


def clean_label(text: str) -> str:
    """The form in which labels are stored and compared."""
    label = unicodedata.normalize("NFC", text).strip()
    if not 0 < len(label) <= MAX_LABEL_LENGTH:
        raise InvalidError(
            "invalid_label",
            f"A label has 1 to {MAX_LABEL_LENGTH} characters, but {label[:40]!r} has {len(label)}.",
        )
    if any(unicodedata.category(character) == "Cs" for character in label):
        raise InvalidError("invalid_label", f"The label {label!r} is not valid Unicode.")
    return UNKNOWN if label.lower() == UNKNOWN else label


class Candidate(Output):
    """A label that the picture may have."""

    label: str
    probability: float
    """Given that the picture has one of the episode's labels."""
    support_id: str | None
    """The label's support that is most like the picture; null if it has only descriptions."""
    metadata: Metadata | None = None


class Tag(Output):
    """One of the labels that apply to a picture."""

    label: str
    unknown_score: float
    """From 0 to 1: the estimated chance that it does not apply."""
    metadata: Metadata | None = None


@dataclass(frozen=True)
class Answer:
    """What a scorer says. It holds for any threshold, and a threshold makes a `Result` of it."""

    candidates: tuple[Candidate, ...]
    distance: float | None
    unknown_score: float
    reason: str
    """What a rejection would be for."""
    encoders: tuple[str, ...]
    heat: tuple[float, ...] = ()
    """For each patch, row by row, the chance that it differs; if it was inspected."""
    stage: int = 0
    """The number of the one that answered: −1 if it was inspected as a fixed view's."""
    tags: tuple[Tag, ...] | None = None
    """In a `multi_label` episode: the likeliest labels, accepted or not, the surest first."""

    def tags_at(self, threshold: float) -> list[Tag]:
        return [
            tag.model_copy() for tag in self.tags or () if _passes(tag.unknown_score, threshold)
        ]

    def label_at(self, threshold: float) -> str:
        return self.candidates[0].label if _passes(self.unknown_score, threshold) else UNKNOWN


def _passes(unknown_score: float, threshold: float) -> bool:
    """A score of 1 passes no threshold, so a stage that may only reject does so at any."""
    return unknown_score <= threshold and unknown_score < 1


class PictureFault(Output):
    """Why a picture could not be used."""

    code: str = Field(examples=["damaged_picture"])
    detail: str


class Result(Output):
    """The answer for one picture."""

    id: str = Field(examples=["who.jpg"])
    """The id sent, else the file's name, else its position from 0."""
    label: str | None = Field(examples=["cat"])
    """One of the episode's labels, or `unknown`; null if there is an `error`."""
    metadata: Metadata | None = None
    tags: list[Tag] | None = None
    """In a `multi_label` episode: every label that applies, the surest first."""
    reason: str | None = None
    """With `unknown`: `unfamiliar`, `ambiguous` (one of several labels) or `counter_example`."""
    unknown_score: float | None = Field(None, examples=[0.04])
    """From 0 to 1: the estimated chance that the best candidate is not the truth."""
    distance: float | None = None
    """The scorer's raw distance, whose scale changes with the subject."""
    candidates: list[Candidate]
    """The best first, whether or not it was accepted."""
    encoders: list[str] = Field([], examples=[["dinov2-small", "siglip2"]])
    """The names of those that saw the picture."""
    error: PictureFault | None = None

    @classmethod
    def of(cls, name: str, answer: Answer | BadPictureError, threshold: float) -> Self:
        """A field that does not apply stays unset, and is left out of the JSON."""
        if isinstance(answer, BadPictureError):
            return cls(
                id=name, label=None, candidates=[], error=PictureFault.model_validate(answer)
            )
        result = cls(
            id=name,
            label=answer.label_at(threshold),
            unknown_score=answer.unknown_score,
            distance=answer.distance,
            candidates=list(answer.candidates),
            encoders=list(answer.encoders),
        )
        if answer.tags is not None:
            result.tags = answer.tags_at(threshold)
        if result.label == UNKNOWN:
            result.reason = answer.reason
        return result


class Answers(Output):
    """A result for each picture, and what produced them."""

    threshold: Threshold
    scorer: ScorerName
    model: str = Field(examples=["dinov2-siglip2"])
    version: Version
    results: list[Result]
    """In the order sent."""
    skipped: Skipped
