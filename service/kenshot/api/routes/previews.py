"""Previews."""

from typing import Annotated

from fastapi import APIRouter, Depends, Response

from kenshot.api.dependencies import Service
from kenshot.api.openapi import errors, file_response
from kenshot.api.schemas.previews import Preview, PreviewForm, PreviewOptions
from kenshot.api.uploads import Upload, Uploads
from kenshot.images.copies import copy_format

router = APIRouter(tags=["queries"], responses=errors(408, 413, 507))

_PICTURE = Uploads(PreviewOptions, Preview, PreviewForm)


@router.post(
    "/v1/previews",
    openapi_extra=_PICTURE.openapi,
    response_class=Response,
    responses=file_response("Small, upright and in sRGB.", "image/jpeg", "image/png"),
)
async def preview(
    upload: Annotated[Upload[PreviewOptions], Depends(_PICTURE, scope="function")], service: Service
) -> Response:
    """Show a picture as Kenshot sees it, in a format that any browser reads. Nothing is stored."""
    copy = await service.explaining.preview(upload.only_picture(upload.options.crop))
    return Response(copy, media_type=f"image/{copy_format(copy)}")
