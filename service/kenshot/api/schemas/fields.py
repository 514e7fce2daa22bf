"""The values that several schemas share."""

from typing import Annotated

from pydantic import Field

from kenshot.schema import CropText as CropText
from kenshot.schema import (
    Input,
    Output,
)
from kenshot.schema import Label as Label
from kenshot.schema import ScorerName as ScorerName
from kenshot.schema import Threshold as Threshold
from kenshot.stores.store import ID_PATTERN

Request, Response = Input, Output
ID_RULE = "Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit."

Id = Annotated[
    str,
    Field(
        pattern=ID_PATTERN,
        description=ID_RULE,
        examples=["pets"],
    ),
]
FileName = Annotated[str, Field(max_length=4096)]
