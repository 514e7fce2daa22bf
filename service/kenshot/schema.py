"""The bases of what users send and get back. Names and docstrings of these become openapi.yaml."""

from typing import Annotated, Any, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

MAX_LABEL_LENGTH = 200
MAX_METADATA_BYTES = 4096
MAX_DESCRIPTIONS = 20

_PIECE_BYTES = 1 << 16
_VALUES_AN_OBJECT, _SPARE_VALUES = 6, 1000

Label = Annotated[
    str,
    Field(
        description=f"Up to {MAX_LABEL_LENGTH} characters of any text. "
        "`unknown` is a counter-example.",
        examples=["cat"],
    ),
]
Descriptions = Annotated[
    list[str],
    Field(
        description=f"What belongs to the label, in words: up to {MAX_DESCRIPTIONS} texts of up to "
        f"{MAX_LABEL_LENGTH} characters.",
        examples=[["a cat", "a kitten"]],
        fail_fast=True,
    ),
]
MultiLabel = Annotated[
    bool,
    Field(description="Whether each label is judged by itself, so that a result has `tags`."),
]
Metadata = Annotated[
    dict[str, Any],
    Field(
        description=f"The label's own JSON object, of up to {MAX_METADATA_BYTES:,} bytes.",
        examples=[{"sku": "A-1042"}],
    ),
]
Threshold = Annotated[
    float,
    Field(
        ge=0,
        le=1,
        description="η: a query is `unknown` when its `unknown_score` is above this. "
        "Lower is stricter, and 1 never rejects.",
        examples=[0.5],
    ),
]
ScorerName = Annotated[
    str, Field(description="One of the scorers that `/v1/models` lists.", examples=["snatcher"])
]
CropText = Annotated[
    str,
    Field(
        description="A region: `x,y,width,height` in fractions of the upright picture.",
        examples=["0.25,0.25,0.5,0.5"],
    ),
]
Version = Annotated[
    str,
    Field(
        description="Names one state of the episode. It is also the `ETag`, for `If-Match`.",
        examples=["5f0c2a91d7e34b6a8c1d90ef"],
    ),
]
Skipped = Annotated[
    list[str],
    Field(description="A zip's files that are not pictures, and its strays."),
]


class Input(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_true_for_one(cls, value: object, info: ValidationInfo) -> object:
        """Pydantic would read `"ttl_seconds": true` as one second."""
        annotation = cls.model_fields[info.field_name or ""].annotation
        if isinstance(value, bool) and not _takes_bool(annotation):
            raise PydanticCustomError("boolean", "Input should not be true or false")
        return value


def _takes_bool(annotation: object) -> bool:
    return annotation is bool or any(map(_takes_bool, get_args(annotation)))


class Output(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)


class Written(Output):
    """What a write has led to."""

    version: Version
    change: str | None
    """The id by which it can be undone. Null if it altered nothing."""


def is_json_within(text: bytes, objects: int) -> bool:
    """Whether it holds at most about so many small objects or lists, told without parsing it.

    Parsed, millions of tiny values take hundreds of times their bytes, and stop every thread.
    """
    containers, commas, in_string, escape = 0, 0, False, b""
    for start in range(0, len(text), _PIECE_BYTES):
        piece = escape + text[start : start + _PIECE_BYTES]
        if b"\\" in piece:
            piece = piece.replace(b"\\\\", b"").replace(b'\\"', b"")
        escape = b"\\" if piece.endswith(b"\\") else b""
        parts = piece.split(b'"') if b'"' in piece else [piece]
        outside = b"".join(parts[in_string::2])
        in_string ^= len(parts) % 2 == 0
        containers += outside.count(b"[") + outside.count(b"{")
        commas += outside.count(b",")
        if max(containers, commas // _VALUES_AN_OBJECT) > objects + _SPARE_VALUES:
            return False
    return True
