"""Explanations."""

from typing import Annotated, TypeVar

from fastapi import APIRouter, Depends, Response

from kenshot.api.dependencies import EpisodeKey, OwnEpisodeKey, Service
from kenshot.api.openapi import errors, file_response
from kenshot.api.schemas.explanations import (
    DrawingOptions,
    DrawingQuestion,
    DrawingQuestionForm,
    Explanation,
    ExplanationOptions,
    Question,
    QuestionForm,
)
from kenshot.api.uploads import Upload, Uploads
from kenshot.episodes.explaining import Pairing
from kenshot.stores.store import Key

Options = TypeVar("Options", bound=ExplanationOptions)

router = APIRouter(
    prefix="/v1/episodes/{episode_id}", tags=["queries"], responses=errors(404, 408, 409, 413, 507)
)

_QUESTION = Uploads(ExplanationOptions, Question, QuestionForm)
_DRAWING = Uploads(DrawingOptions, DrawingQuestion, DrawingQuestionForm)


@router.post("/explanations", openapi_extra=_QUESTION.openapi, response_model_exclude_unset=True)
async def explain(
    key: EpisodeKey,
    upload: Annotated[Upload[ExplanationOptions], Depends(_QUESTION, scope="function")],
    service: Service,
) -> Explanation:
    """Say why a picture gets its label, by matching points in it with points in a support."""
    pairing = await _pair(key, upload, service)
    return Explanation.of(
        pairing, await service.explaining.matches(pairing, upload.options.matches)
    )


@router.post(
    "/explanations/image",
    openapi_extra=_DRAWING.openapi,
    response_class=Response,
    responses=file_response("The query on the left and the support on the right.", "image/png"),
)
async def draw_explanation(
    key: OwnEpisodeKey,
    upload: Annotated[Upload[DrawingOptions], Depends(_DRAWING, scope="function")],
    service: Service,
) -> Response:
    """Draw a picture beside a support, with their matched points or one point's match map."""
    pairing, options = await _pair(key, upload, service), upload.options
    png = await service.explaining.drawing(pairing, options.matches, options.chosen_point())
    return Response(png, media_type="image/png")


async def _pair(key: Key, upload: Upload[Options], service: Service) -> Pairing:
    options = upload.options
    picture = upload.only_picture(options.crop, options.id)
    return await service.explaining.pair(
        key, picture, options.threshold, options.scorer, options.support_id
    )
