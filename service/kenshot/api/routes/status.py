"""The service itself."""

from fastapi import APIRouter, Response
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from pydantic import Field

from kenshot.api.dependencies import Anyone, Service
from kenshot.api.openapi import errors
from kenshot.schema import Output
from kenshot.tagging.manifest import Manifest, shipped_models

router = APIRouter(tags=["service"])


class ScorerInfo(Output):
    """A way to compare queries with an episode."""

    name: str = Field(examples=["snatcher"])
    description: str


class ModelInfo(Output):
    """An encoder with its scorers."""

    name: str = Field(examples=["dinov2-siglip2"])
    description: str
    scorers: list[ScorerInfo]
    """The first is the default."""


class Models(Output):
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


class Access(Output):
    """What the caller may do."""

    namespace: str = Field(examples=["default"])
    """The key sees only the episodes in it."""
    query_only: bool
    """True if the key can change nothing and read no stored picture."""


class Health(Output):
    """That all is well."""

    status: str = Field(examples=["ok"])


class Readiness(Health):
    """That the service can answer."""

    warnings: list[str]
    """The ways in which the store, as it is set up, could lose episodes."""


@router.get("/v1/models", responses=errors(401, 403))
async def list_models(_: Anyone, service: Service) -> Models:
    """Show the model, scorers and device in use, and the other models that there are."""
    serving = service.manifest
    others = [Manifest.find(name) for name in shipped_models() if name != serving.name]
    models = [_described(manifest) for manifest in (serving, *others)]
    return Models(**service.describe(), scorers=models[0].scorers, models=models)


@router.get("/v1/access", responses=errors(401, 403))
async def get_access(caller: Anyone) -> Access:
    """Say what the key that was sent may do."""
    return Access(namespace=caller.namespace, query_only=caller.is_query_only)


@router.get("/healthz")
async def health() -> Health:
    """Say that the process is alive. Needs no key."""
    return Health(status="ok")


@router.get("/readyz", responses=errors(500, 503, 507))
async def readiness(service: Service) -> Readiness:
    """Say whether the workers and the store can answer. Needs no key."""
    return Readiness(status="ok", warnings=await service.check())


_TEXT = {"description": "The metrics.", "content": {"text/plain": {"schema": {"type": "string"}}}}


@router.get("/metrics", response_class=Response, responses=errors(401, 403) | {200: _TEXT})
async def metrics(_: Anyone) -> Response:
    """Give the metrics in Prometheus's text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


def _described(manifest: Manifest) -> ModelInfo:
    scorers = [ScorerInfo(name=n, description=s.description) for n, s in manifest.scorers.items()]
    return ModelInfo(name=manifest.name, description=manifest.description, scorers=scorers)
