"""The ASGI application."""

from importlib.metadata import version

from fastapi import Depends, FastAPI
from fastapi_offline import FastAPIOffline
from starlette.middleware.cors import CORSMiddleware

from kenshot import metrics
from kenshot.api.dependencies import identify_caller, refuse_undocumented_parameters
from kenshot.api.guard import Guard
from kenshot.api.keys import Keys
from kenshot.api.observer import Observer
from kenshot.api.openapi import complete_document, errors
from kenshot.api.problems import handle_problems
from kenshot.api.routes import episodes, explanations, previews, queries, review, status, supports
from kenshot.api.routes.console import mount_console
from kenshot.settings import Settings

_DESCRIPTION = """\
Tag photos from a few examples. Make an **episode** from labelled pictures (its **supports**), then
send **queries**: each gets one of the labels, or `unknown`.

Pictures can be sent as JSON, as a multipart form, or one at a time as the bare body. Options can
be in the body or in the address. Responses may gain fields.
"""


def create_app(settings: Settings) -> FastAPI:
    """It answers once `state.service` is set."""
    app = FastAPIOffline(
        title="Kenshot",
        version=version("kenshot"),
        description=_DESCRIPTION,
        redoc_url=None,
        static_url="/docs/assets",
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.settings = settings
    app.state.keys = Keys(settings.api_keys.get_secret_value() if settings.api_keys else None)
    app.state.uploads = 0
    metrics.UPLOADS.set_function(lambda: app.state.uploads)

    strict = [Depends(refuse_undocumented_parameters)]
    keyed = [Depends(identify_caller), *strict]
    for resource in (queries, episodes, supports, explanations, review, previews):
        app.include_router(
            resource.router, dependencies=keyed, responses=errors(401, 403, 422, 500, 503)
        )
    app.include_router(status.router, dependencies=strict, responses=errors(422))
    mount_console(app)
    handle_problems(app)
    complete_document(app)

    if settings.cors_origins:
        app.add_middleware(
            CORSMiddleware,
            allow_origins=settings.cors_origins,
            allow_methods=["*"],
            allow_headers=["*"],
            expose_headers=["X-Request-Id", "Retry-After", "Content-Disposition"],
        )
    app.add_middleware(Guard, settings=settings)
    app.add_middleware(Observer)
    return app
