"""What openapi.yaml needs beyond what FastAPI sees: the bodies that we read, and the errors."""

from collections.abc import Iterable
from typing import Any

import yaml
from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from kenshot.api.problems import MEDIA_TYPE, Problem

Schema = dict[str, Any]

# Generators and Swagger UI know a file by this format, and not by `contentMediaType`.
BINARY = {"type": "string", "format": "binary"}

_REFERENCE = "#/components/schemas/{model}"
_MEANINGS = {
    401: "The API key is missing or wrong.",
    403: "The key, the Host or the Origin may not do this.",
    404: "There is no such episode, support or label.",
    408: "The upload took too long.",
    409: "The id is taken, or the change conflicts with what is stored.",
    413: "The request is past a limit, which `detail` names.",
    422: "A parameter or a picture is not valid.",
    500: "The stored episode is damaged, or Kenshot has a fault.",
    503: "The store is down or the queue is full. Try again after `Retry-After` seconds.",
    507: "The store or the disk is full. Nothing was changed.",
}
_referenced: dict[type[BaseModel], None] = {}


def reference(schema: type[BaseModel]) -> Schema:
    """Also has the schema listed among the document's components."""
    _referenced[schema] = None
    return {"$ref": _REFERENCE.format(model=schema.__name__)}


def errors(*statuses: int) -> dict[int | str, Schema]:
    content = {MEDIA_TYPE: {"schema": reference(Problem)}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def file_response(description: str, *media_types: str) -> dict[int | str, Schema]:
    # Some generators know a file only by the last of these.
    content = {kind: {"schema": BINARY} for kind in (*media_types, "application/octet-stream")}
    return {200: {"description": description, "content": content}}


def query_parameters(body: type[BaseModel], names: Iterable[str]) -> list[Schema]:
    """For the fields of a body that can also be given in the address."""
    parameters, fields = [], body.model_json_schema()["properties"]
    for name in names:
        # An address cannot say null, and a default here would contradict the body's value.
        schema = fields[name].get("anyOf", [{}])[0] | fields[name]
        schema = {k: v for k, v in schema.items() if k not in ("anyOf", "default", "title")}
        description = schema.pop("description", "")
        parameters.append(
            {"name": name, "in": "query", "description": description, "schema": schema}
        )
    return parameters


def describe_bodies(router: APIRouter) -> None:
    """A dependency that reads a body says in its `openapi` what it takes."""
    for route in router.routes:
        assert isinstance(route, APIRoute)
        for dependency in route.dependant.dependencies:
            route.openapi_extra = getattr(dependency.call, "openapi", route.openapi_extra)


def complete_document(app: FastAPI) -> None:
    generate = app.openapi

    def openapi() -> Schema:
        is_new = app.openapi_schema is None
        document = generate()
        if is_new:
            _, ours = models_json_schema(
                [(schema, "validation") for schema in _referenced], ref_template=_REFERENCE
            )
            schemas = ours["$defs"] | document["components"]["schemas"]
            document["components"]["schemas"] = dict(sorted(schemas.items()))
        return document

    app.openapi = openapi  # type: ignore[method-assign]  # As FastAPI's manual has it.


def as_yaml(app: FastAPI) -> str:
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True

    return yaml.dump(app.openapi(), Dumper=Dumper, sort_keys=False, allow_unicode=True, width=100)
