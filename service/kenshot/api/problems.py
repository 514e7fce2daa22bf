"""Every failure as an RFC 9457 problem document."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping
from http import HTTPStatus
from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from pydantic import Field, ValidationError
from starlette.exceptions import HTTPException
from starlette.responses import Response

from kenshot.errors import (
    BadPicturesError,
    InvalidError,
    KenshotError,
    TooLargeError,
    UnavailableError,
    UndoConflictError,
)
from kenshot.schema import Output
from kenshot.stores.store import ID_PATTERN
from kenshot.tagging.answers import PictureFault

MEDIA_TYPE = "application/problem+json"
ID_RULE = "Up to 128 letters, digits, `.`, `_` and `-`; the first a letter or digit."

_HEADERS = {
    401: {"WWW-Authenticate": "Bearer"},
    415: {"Accept-Encoding": "identity"},
}
_FAULTS_NAMED = 5
# Pydantic lists all of its faults or none, and a long list would hold up every request.
_FAULTS_READ = 1000


class BadFile(PictureFault):
    """A picture for which a request was refused."""

    file: str


class Problem(Output):
    """Why a request failed."""

    type: str
    title: str
    status: int
    code: str = Field(examples=["episode_not_found"])
    """Stable, for programs."""
    detail: str
    """For people: the cause, the limit if there is one, and what to do."""
    files: list[BadFile] | None = None
    """With the code `bad_pictures`: every one of them."""
    changes: list[str] | None = None
    """With the code `undo_conflict`: the ids of those in the way, the newest first."""


def problem(
    error: KenshotError, status: int | None = None, headers: Mapping[str, str] | None = None
) -> Response:
    status = status or error.status
    title = HTTPStatus(status).phrase
    body = Problem(
        type="about:blank", title=title, status=status, code=error.code, detail=error.detail
    )
    if isinstance(error, BadPicturesError):
        body.files = [BadFile(file=name, code=e.code, detail=e.detail) for name, e in error.faults]
    if isinstance(error, UndoConflictError):
        body.changes = list(error.change_ids)
    if isinstance(error, UnavailableError):
        headers = {"Retry-After": str(error.retry_seconds)}
    headers = headers or _HEADERS.get(status)
    return Response(body.model_dump_json(exclude_none=True), status, headers, MEDIA_TYPE)


def _invalid(faults: Iterable[Mapping[str, Any]]) -> InvalidError:
    """From pydantic's account of what is wrong with a request."""
    faults = list(faults)[:_FAULTS_NAMED]
    if unknown := [_place(fault) for fault in faults if fault["type"] == "extra_forbidden"]:
        return unknown_parameter(unknown[0])
    if faults[0]["type"] == "json_invalid":
        return InvalidError("invalid_json", f"{faults[0]['msg']}.")
    lines = (f"`{_place(fault) or 'body'}`: {_complaint(fault)}" for fault in faults)
    return invalid_parameter(" ".join(lines))


@contextlib.contextmanager
def validating() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        if error.error_count() > _FAULTS_READ:
            raise invalid_parameter("The body is not of the form that /docs shows.") from None
        raise _invalid(error.errors(include_input=False)) from None


def invalid_parameter(detail: str) -> InvalidError:
    return InvalidError("invalid_parameter", detail)


def too_many_files(limit: int) -> TooLargeError:
    return TooLargeError(
        "too_many_files",
        f"The request holds over {limit:,} files (KENSHOT_MAX_FILES), counting a "
        "zip's folders and hidden files. Send fewer at a time.",
    )


def unknown_parameter(name: str) -> InvalidError:
    return InvalidError(
        "unknown_parameter", f"This route has no parameter {name[:80]!r}. /docs lists those it has."
    )


def handle_problems(app: FastAPI) -> None:
    @app.exception_handler(KenshotError)
    async def refused(request: Request, error: KenshotError) -> Response:
        return problem(error)

    @app.exception_handler(RequestValidationError)
    async def malformed(request: Request, error: RequestValidationError) -> Response:
        return problem(_invalid({**fault, "loc": fault["loc"][1:]} for fault in error.errors()))

    @app.exception_handler(HTTPException)
    async def unrouted(request: Request, error: HTTPException) -> Response:
        detail = f"There is no route {request.method} {request.scope['path']!r}. /docs lists them."
        code = HTTPStatus(error.status_code).name.lower()
        return problem(KenshotError(code, detail), error.status_code, error.headers)


def _complaint(fault: Mapping[str, Any]) -> str:
    is_about_id = fault.get("ctx", {}).get("pattern") == ID_PATTERN
    return f"Not a valid id. {ID_RULE}" if is_about_id else f"{fault['msg']}."


def _place(fault: Mapping[str, Any]) -> str:
    return ".".join(map(str, fault["loc"]))
