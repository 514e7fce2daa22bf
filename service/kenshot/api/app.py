"""The ASGI application."""

from importlib.metadata import version
from pathlib import Path

from fastapi import Depends, FastAPI, Request, Response
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

from kenshot import metrics
from kenshot.api.access import Guard, Keys
from kenshot.api.conditions import CHANGE, ETAG
from kenshot.api.dependencies import admit_caller, refuse_undocumented_parameters
from kenshot.api.logs import Observer
from kenshot.api.openapi import complete_document, describe_bodies, errors
from kenshot.api.problems import handle_problems
from kenshot.api.routes import (
    changes,
    detections,
    episodes,
    labels,
    previews,
    queries,
    review,
    samples,
    status,
    supports,
    validation,
)
from kenshot.api.slots import Slots
from kenshot.settings import Settings

_DESCRIPTION = """\
Tag photos from a few examples. Make an **episode** from labelled pictures (its **supports**), then
send **queries**: each gets one of the labels, or `unknown`.

Pictures can be sent as JSON, as a multipart form, or one at a time as the bare body. Options can
be in the body or in the address. Responses may gain fields.
"""
_CONSOLE_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "img-src 'self' blob:; connect-src 'self'; base-uri 'none'; form-action 'none'; "
    "frame-ancestors 'none'; require-trusted-types-for 'script'",
    "Cache-Control": "no-cache",  # Or an upgrade would leave a browser with a mix of modules.
}


def create_app(settings: Settings) -> FastAPI:
    """It answers once `state.service` is set."""
    app = FastAPIOffline(
        title="Kenshot",
        version=version("kenshot"),
        description=_DESCRIPTION,
        redoc_url=None,
        static_url="/docs/assets",
        redirect_slashes=False,
        telemetry={"tracing": False, "metrics": False, "logs": False},  # We have our own.
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.keys = Keys(settings.api_keys.get_secret_value() if settings.api_keys else None)
    app.state.slots = slots = Slots(settings)
    metrics.UPLOADS.set_function(lambda: len(slots))

    keyed, strict = [Depends(admit_caller)], [Depends(refuse_undocumented_parameters)]
    of_episodes = queries, detections, episodes, supports, labels, samples, validation, review
    for resource in (*of_episodes, changes, previews):
        describe_bodies(resource.router)
        app.include_router(
            resource.router, dependencies=keyed, responses=errors(401, 403, 422, 431, 500, 503)
        )
    app.include_router(status.router, dependencies=strict, responses=errors(422, 431))
    _mount_console(app)
    handle_problems(app)
    complete_document(app)

    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["X-Request-Id", "Retry-After", "Content-Disposition", ETAG, CHANGE],
        )
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Observer)
    return app


class _ConsoleFiles(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_CONSOLE_HEADERS)
        return response


def _mount_console(app: FastAPI) -> None:
    """Its files need no key: the page asks for one, and calls the public API."""
    files = _ConsoleFiles(directory=Path(__file__).parents[1] / "console")

    @app.get("/", include_in_schema=False)
    async def console(request: Request) -> Response:
        return await files.get_response("index.html", request.scope)

    app.mount("/console", files, "console")
