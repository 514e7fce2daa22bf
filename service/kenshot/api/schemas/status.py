"""What the service says of itself."""

from pydantic import Field

from kenshot.api.schemas.fields import Response


class ScorerInfo(Response):
    """A way to compare queries with an episode."""

    name: str = Field(examples=["snatcher"])
    description: str


class ModelInfo(Response):
    """An encoder with its scorers."""

    name: str = Field(examples=["dinov2-small"])
    description: str
    scorers: list[ScorerInfo]
    """The first is the default."""


class Models(Response):
    """What is serving, and what could be."""

    model: str
    """The one in use, which is chosen when the service starts."""
    device: str = Field(examples=["cpu", "cuda"])
    runtime: str = Field(examples=["onnxruntime", "torch"])
    precision: str = Field(examples=["int8", "fp16"])
    store: str = Field(examples=["sqlite", "redis"])
    scorers: list[ScorerInfo]
    """Of the model in use. The first is the default."""
    models: list[ModelInfo]
    """The one in use, then the others that ship with Kenshot."""


class Health(Response):
    """That all is well."""

    status: str = Field(examples=["ok"])


class Readiness(Health):
    """That the service can answer."""

    warnings: list[str]
    """The ways in which the store, as it is set up, could lose episodes."""
