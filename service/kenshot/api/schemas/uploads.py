"""Pictures as they are sent."""

from typing import Annotated

from pydantic import Field, WithJsonSchema

from kenshot.api.schemas.fields import CropText, FileName, Id, Label, Request

# Generators and Swagger UI know a file by this format, and not by `contentMediaType`.
BINARY = {"type": "string", "format": "binary"}


class SentPicture(Request):
    image: str = Field(examples=["data:image/jpeg;base64,/9j/4AAQSkZJRg…"])
    """The file in base64, or as a data URL."""
    crop: CropText | None = None


class QueryPicture(SentPicture):
    id: FileName | None = Field(None, examples=["who.jpg"])
    """Comes back in its result. By default, its position from 0."""


class LabelledPicture(SentPicture):
    label: Label | None = None
    id: Id | None = None
    """Replaces any support of this id. By default it follows from the label, crop and bytes."""
    file: FileName | None = None
    """A file name to remember it by."""


class Form(Request):
    images: list[Annotated[bytes, WithJsonSchema(BINARY)]] = []
    """Pictures, or zips of them."""


class LabelledForm(Form):
    labels: list[Label] = []
    """One for each of `images`. In a zip, the label is the folder that holds the picture."""
