"""What openapi.yaml needs beyond what FastAPI sees: the bodies that we read, and the errors."""

import json
from collections.abc import Iterable
from typing import Any

import yaml
from fastapi import APIRouter, FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic.json_schema import models_json_schema

from kenshot.api.conditions import CHANGE, ETAG, IDEMPOTENCY_KEY, IF_MATCH
from kenshot.api.problems import MEDIA_TYPE, Problem

Schema = dict[str, Any]

# Generators and Swagger UI know a file by this format, and not by `contentMediaType`.
BINARY = {"type": "string", "format": "binary"}

_REFERENCE = "#/components/schemas/{model}"
_MEANINGS = {
    401: "The API key is missing or wrong.",
    403: "The key, the Host or the Origin may not do this.",
    404: "There is no such episode, or it has no such thing.",
    408: "The upload took too long.",
    409: "The id is taken, or the change conflicts with what is stored.",
    412: "The episode is not at the version that `If-Match` names.",
    413: "The request is past a limit, which `detail` names.",
    415: "The body is compressed.",
    422: "A parameter or a picture is not valid.",
    431: "The address and the headers take more than 32 KiB.",
    500: "The stored episode is damaged, or Kenshot has a fault.",
    503: "The store is down, the queue is full, or the text half is being fetched. "
    "Try again after `Retry-After` seconds.",
    507: "The store or the disk is full. Nothing was changed.",
}
_WRITE_HEADERS = {
    name: {"description": meaning, "schema": {"type": "string"}}
    for name, meaning in (
        (ETAG, "The version that the write has led to."),
        (CHANGE, "The id by which the write can be undone, if it altered anything."),
    )
}
_referenced: dict[type[BaseModel], None] = {}


def reference(schema: type[BaseModel]) -> Schema:
    """Also has the schema listed among the document's components."""
    _referenced[schema] = None
    return {"$ref": _REFERENCE.format(model=schema.__name__)}


def least_example(body: type[BaseModel]) -> Schema:
    """Only what is required. Without an example, Swagger UI offers to set every option."""
    schema = body.model_json_schema()
    return {name: schema["properties"][name]["examples"][0] for name in schema.get("required", ())}


def start_blank(form: Schema) -> None:
    """Swagger UI fills in each field of a form with its example, or else makes a value up."""
    for field in form["properties"].values():
        field["examples"] = [[] if field.get("type") == "array" else ""]


def errors(*statuses: int) -> dict[int | str, Schema]:
    content = {MEDIA_TYPE: {"schema": reference(Problem)}}
    return {status: {"description": _MEANINGS[status], "content": content} for status in statuses}


def body_errors() -> Schema:
    return {str(status): response for status, response in errors(408, 413, 415).items()}


def file_response(description: str, *media_types: str) -> dict[int | str, Schema]:
    # Some generators know a file only by the last of these.
    content = {kind: {"schema": BINARY} for kind in (*media_types, "application/octet-stream")}
    return {200: {"description": description, "content": content}}


def picture_response() -> dict[int | str, Schema]:
    return file_response("The stored copy.", "image/jpeg", "image/png")


def query_parameters(body: type[BaseModel], names: Iterable[str]) -> list[Schema]:
    """For the fields of a body that can also be given in the address."""
    parameters, fields = [], body.model_json_schema()["properties"]
    for name in names:
        field = _without_default(fields[name])
        schema = field.get("anyOf", [{}])[0] | field  # An address cannot say null.
        schema = {k: v for k, v in schema.items() if k not in ("anyOf", "title")}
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
            for body in ours["$defs"].values():
                body["properties"] = {k: _without_default(v) for k, v in body["properties"].items()}
            for path, operations in document["paths"].items():
                for operation in operations.values():
                    _order_parameters(path, operation.get("parameters", []))
                    _describe_conditions(operation)
            schemas = ours["$defs"] | document["components"]["schemas"]
            document["components"]["schemas"] = dict(sorted(schemas.items()))
        return document

    app.openapi = openapi  # type: ignore[method-assign]  # As FastAPI's manual has it.


def _without_default(field: Schema) -> Schema:
    """A generated client would send it, and so contradict an option given in the address."""
    field = dict(field)
    if (default := field.pop("default", None)) not in (None, []):
        field["description"] = (
            f"{field.get('description', '')} By default {json.dumps(default)}.".strip()
        )
    return field


def _describe_conditions(operation: Schema) -> None:
    """The answers that go with a write's headers."""
    headers = {one["name"]: one for one in operation.get("parameters", ()) if one["in"] == "header"}
    for header in headers.values():
        header["schema"] = header["schema"]["anyOf"][0]  # A header cannot say null.
    responses = operation["responses"]
    if IF_MATCH in headers:
        responses["412"] = errors(412)[412]
    if IDEMPOTENCY_KEY in headers:
        for status in responses.keys() & {"200", "201", "204"}:
            responses[status]["headers"] = _WRITE_HEADERS


def _order_parameters(path: str, parameters: list[Schema]) -> None:
    """A generated function takes them in this order, which must be the path's."""
    parameters.sort(
        key=lambda one: path.find(f"{{{one['name']}}}") if one["in"] == "path" else len(path)
    )


def as_yaml(app: FastAPI) -> str:
    class Dumper(yaml.SafeDumper):
        def ignore_aliases(self, data: object) -> bool:
            return True

    return yaml.dump(app.openapi(), Dumper=Dumper, sort_keys=False, allow_unicode=True, width=100)
