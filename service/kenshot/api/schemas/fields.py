"""The values that several schemas share."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

from kenshot.stores.store import ID_PATTERN
from kenshot.tagging.answers import MAX_LENGTH

ID_RULE = "Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit."

Id = Annotated[
    str,
    Field(
        pattern=ID_PATTERN,
        description=ID_RULE,
        examples=["pets"],
    ),
]
Label = Annotated[
    str,
    Field(
        description=f"Up to {MAX_LENGTH} characters of any text. `unknown` is a counter-example.",
        examples=["cat"],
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
FileName = Annotated[str, Field(max_length=4096)]


class Request(BaseModel):
    model_config = ConfigDict(extra="forbid", use_attribute_docstrings=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_true_for_one(cls, value: object, info: ValidationInfo) -> object:
        """Pydantic would read `"ttl_seconds": true` as one second."""
        if (
            isinstance(value, bool)
            and cls.model_fields[info.field_name or ""].annotation is not bool
        ):
            raise PydanticCustomError("boolean", "Input should not be true or false")
        return value


class Response(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)
