"""Queries and their answers."""

from collections.abc import Sequence
from typing import Self

from pydantic import Field

from kenshot.api.schemas.fields import CropText, FileName, Request, Response, ScorerName, Threshold
from kenshot.api.schemas.uploads import Form, QueryPicture
from kenshot.episodes.classification import Classified
from kenshot.errors import BadPictureError
from kenshot.images.picture import Picture
from kenshot.tagging.answers import DEFAULT_TOP_K, UNKNOWN, Answer

MAX_TOP_K = 100


class PictureOptions(Request):
    threshold: Threshold | None = None
    scorer: ScorerName | None = None
    crop: CropText | None = None
    id: FileName | None = None
    """For a single picture. It comes back in the result."""


class QueryOptions(PictureOptions):
    top_k: int = Field(DEFAULT_TOP_K, ge=1, le=MAX_TOP_K)
    """The most candidates to give for each picture."""


class Queries(QueryOptions):
    """Pictures to label. The threshold, scorer and crop are the episode's unless given."""

    images: list[QueryPicture] = []


class QueriesForm(QueryOptions, Form):
    """Pictures to label, as files."""


class Candidate(Response):
    """A label that the picture may have."""

    label: str
    probability: float
    """Given that the picture has one of the episode's labels."""
    support_id: str
    """The label's support that is most like the picture."""


class PictureFault(Response):
    """Why a picture could not be used."""

    code: str = Field(examples=["damaged_picture"])
    detail: str


class Result(Response):
    """The answer for one picture."""

    id: str = Field(examples=["who.jpg"])
    """The id sent, else the file's name, else its position from 0."""
    label: str | None = Field(examples=["cat"])
    """One of the episode's labels, or `unknown`; null if there is an `error`."""
    reason: str | None = None
    """With `unknown`: `unfamiliar`, `ambiguous` (one of several labels) or `counter_example`."""
    unknown_score: float | None = Field(None, examples=[0.04])
    """From 0 to 1: the estimated chance that the best candidate is not the truth."""
    distance: float | None = None
    """The scorer's raw distance, whose scale changes with the subject."""
    candidates: list[Candidate]
    """The best first, whether or not it was accepted."""
    error: PictureFault | None = None

    @classmethod
    def of(cls, name: str, outcome: Answer | BadPictureError, threshold: float) -> Self:
        if isinstance(outcome, BadPictureError):
            return cls.model_validate(
                {"id": name, "label": None, "candidates": [], "error": outcome}
            )
        fields = vars(outcome) | {"id": name, "label": outcome.label_at(threshold)}
        if fields["label"] != UNKNOWN:
            del fields["reason"]
        return cls.model_validate(fields)


class Answers(Response):
    """A result for each picture, and what produced them."""

    threshold: Threshold
    scorer: ScorerName
    model: str = Field(examples=["dinov2-small"])
    results: list[Result]
    """In the order sent."""
    skipped: list[str]
    """The files in a zip that are not pictures."""

    @classmethod
    def of(cls, classified: Classified, pictures: Sequence[Picture], skipped: list[str]) -> Self:
        results = [
            Result.of(result_id(picture, position), outcome, classified.threshold)
            for position, (picture, outcome) in enumerate(
                zip(pictures, classified.answers, strict=True)
            )
        ]
        return cls.model_validate(vars(classified) | {"results": results, "skipped": skipped})


def result_id(picture: Picture, position: int) -> str:
    return picture.id if picture.id is not None else picture.file_name or str(position)
