"""The bases of what users send and get back. Names and docstrings of these become openapi.yaml."""

from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator
from pydantic_core import PydanticCustomError

MAX_LABEL_LENGTH = 200

Label = Annotated[
    str,
    Field(
        description=f"Up to {MAX_LABEL_LENGTH} characters of any text. "
        "`unknown` is a counter-example.",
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
Skipped = Annotated[list[str], Field(description="The files in a zip that are not pictures.")]


class Input(BaseModel):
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


class Output(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True, from_attributes=True)
