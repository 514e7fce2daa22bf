"""Queries, and their explanations."""

from typing import Annotated

from fastapi import APIRouter, Response
from pydantic import Field

from kenshot.api.dependencies import EpisodeKey, OwnEpisodeKey, Service
from kenshot.api.openapi import errors, file_response
from kenshot.api.parsers import FileName, Id, QueryPictures
from kenshot.api.uploads import Upload, ZipOptions, uploaded
from kenshot.episodes.explaining import Explanation, Pairing
from kenshot.episodes.options import QueryOptions
from kenshot.errors import BadPictureError
from kenshot.schema import CropText, Input, ScorerName, Threshold
from kenshot.stores.store import Key
from kenshot.tagging.answers import Answers
from kenshot.tagging.explanations import DEFAULT_MATCHES, Point

router = APIRouter(prefix="/v1", tags=["queries"], responses=errors(507))

_FRACTION = r"(0|1|0?\.\d+|1\.0+)"


class _Pictures(Input):
    threshold: Threshold | None = None
    scorer: ScorerName | None = None
    crop: CropText | None = None
    id: FileName | None = None
    """For a single picture. It comes back in the result."""
    images: QueryPictures = []


class Queries(ZipOptions, QueryOptions, _Pictures):
    """Pictures to label. The threshold, scorer and crop are the episode's unless given."""

    keep: bool = True
    """False keeps these out of the history, if the episode has one."""


class Question(_Pictures):
    """One picture to explain."""

    support_id: Id | None = None
    """The support to align with. By default, the one that is behind the answer."""
    matches: int = Field(DEFAULT_MATCHES, ge=1, le=50)
    """The most matched points to give."""


class DrawingQuestion(Question):
    """One picture to explain with a drawing."""

    point: str | None = Field(None, pattern=f"^{_FRACTION},{_FRACTION}$", examples=["0.5,0.4"])
    """`x,y` in fractions of the query: draws where that one point may lie in the support."""

    def chosen_point(self) -> Point | None:
        x, _, y = (self.point or "").partition(",")
        return Point(x=float(x), y=float(y)) if self.point else None


@router.post(
    "/episodes/{episode_id}/queries", responses=errors(404), response_model_exclude_unset=True
)
async def classify(
    key: EpisodeKey, upload: Annotated[Upload[Queries], uploaded(Queries)], service: Service
) -> Answers:
    """Label each picture, or call it unknown. A bad picture spoils only its own result."""
    options = upload.options
    pictures = upload.pictures(options.crop, options.id)
    answers = await service.classification.classify(
        key, pictures, options.threshold, options.scorer, options.top_k, options.keep
    )
    if upload.is_bare and (fault := answers.results[0].error):
        raise BadPictureError(fault.code, fault.detail)
    answers.skipped = upload.skipped
    return answers


@router.post(
    "/episodes/{episode_id}/explanations",
    responses=errors(404, 409),
    response_model_exclude_unset=True,
)
async def explain(
    key: EpisodeKey, upload: Annotated[Upload[Question], uploaded(Question)], service: Service
) -> Explanation:
    """Say why a picture gets its label, by matching points in it with points in a support."""
    pairing = await _pair(key, upload, service)
    return await service.explaining.explanation(pairing, upload.options.matches)


@router.post(
    "/episodes/{episode_id}/explanations/image",
    response_class=Response,
    responses=errors(404, 409)
    | file_response("The query on the left and the support on the right.", "image/png"),
)
async def draw_explanation(
    key: OwnEpisodeKey,
    upload: Annotated[Upload[DrawingQuestion], uploaded(DrawingQuestion)],
    service: Service,
) -> Response:
    """Draw a picture beside a support, with matched points, a point's match map or a heat map."""
    pairing, options = await _pair(key, upload, service), upload.options
    png = await service.explaining.drawing(pairing, options.matches, options.chosen_point())
    return Response(png, media_type="image/png")


async def _pair(
    key: Key, upload: Upload[Question] | Upload[DrawingQuestion], service: Service
) -> Pairing:
    options = upload.options
    picture = upload.only_picture(options.crop, options.id)
    return await service.explaining.pair(
        key, picture, options.threshold, options.scorer, options.support_id
    )
