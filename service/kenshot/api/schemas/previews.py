"""A picture to convert."""

from kenshot.api.schemas.fields import CropText, Request
from kenshot.api.schemas.uploads import Form, QueryPicture


class PreviewOptions(Request):
    crop: CropText | None = None


class Preview(PreviewOptions):
    """One picture to preview."""

    images: list[QueryPicture] = []


class PreviewForm(PreviewOptions, Form):
    """One picture to preview, as a file."""
