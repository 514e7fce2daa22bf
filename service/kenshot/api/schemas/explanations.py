"""Why a picture got its answer."""

from typing import Self

from pydantic import Field

from kenshot.api.schemas.episodes import Support
from kenshot.api.schemas.fields import Id, Response, ScorerName, Threshold
from kenshot.api.schemas.queries import PictureOptions, Result, result_id
from kenshot.api.schemas.uploads import Form, QueryPicture
from kenshot.episodes.explaining import Pairing
from kenshot.tagging import explanations

_FRACTION = r"(0|1|0?\.\d+|1\.0+)"


class ExplanationOptions(PictureOptions):
    support_id: Id | None = None
    """The support to align with. By default, the nearest of the best candidate's."""
    matches: int = Field(explanations.DEFAULT_MATCHES, ge=1, le=50)
    """The most matched points to give."""


class Question(ExplanationOptions):
    """One picture to explain."""

    images: list[QueryPicture] = []


class QuestionForm(ExplanationOptions, Form):
    """One picture to explain, as a file."""


class DrawingOptions(ExplanationOptions):
    point: str | None = Field(None, pattern=f"^{_FRACTION},{_FRACTION}$", examples=["0.5,0.4"])
    """`x,y` in fractions of the query: draws where that one point may lie in the support."""

    def chosen_point(self) -> explanations.Point | None:
        return explanations.Point(*map(float, self.point.split(","))) if self.point else None


class DrawingQuestion(DrawingOptions):
    """One picture to explain with a drawing."""

    images: list[QueryPicture] = []


class DrawingQuestionForm(DrawingOptions, Form):
    """One picture to explain with a drawing, as a file."""


class Point(Response):
    """In fractions of an upright picture, from its top left corner."""

    x: float
    y: float


class Match(Response):
    """A place in the whole query, and the place like it in the support's stored copy."""

    query: Point
    support: Point
    similarity: float
    """A cosine: 1 for the very same."""


class Explanation(Response):
    """A picture's answer, and the picture aligned point to point with a support."""

    threshold: Threshold
    scorer: ScorerName
    model: str
    result: Result
    support: Support
    matches: list[Match]
    """The most similar first."""
    cost: float
    """The mean of 1 − similarity over the query's subject: 0 for the same picture."""

    @classmethod
    def of(cls, pairing: Pairing, found: explanations.Explanation) -> Self:
        classified = pairing.classified
        result = Result.of(
            result_id(pairing.picture, 0), classified.answers[0], classified.threshold
        )
        parts = {"result": result, "support": pairing.support}
        return cls.model_validate(vars(classified) | vars(found) | parts)
