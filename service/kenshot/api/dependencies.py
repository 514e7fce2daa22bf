"""What routes ask for. No route declares a body to FastAPI, so these run before one is read."""

from typing import Annotated
from urllib.parse import unquote_to_bytes

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from kenshot.api.access import Caller
from kenshot.api.problems import invalid_parameter, unknown_parameter
from kenshot.episodes import service
from kenshot.stores.store import ID_PATTERN, Key

_BEARER = HTTPBearer(
    scheme_name="apiKey",
    description="Needed only if the service was started with KENSHOT_API_KEYS.",
    auto_error=False,
)

EpisodeId = Annotated[str, Path(pattern=ID_PATTERN, examples=["pets"])]
SupportId = Annotated[str, Path(pattern=ID_PATTERN)]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items to give.")]
Cursor = Annotated[str, Query(max_length=128, description="The last page's `next_cursor`.")]


async def _service(request: Request) -> service.Service:
    running: service.Service = request.app.state.service
    return running


async def identify_caller(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_BEARER)]
) -> Caller:
    caller: Caller = request.app.state.keys.identify(bearer.credentials if bearer else None)
    return caller


Service = Annotated[service.Service, Depends(_service)]
Anyone = Annotated[Caller, Depends(identify_caller)]
"""Any valid key."""


async def _owner(caller: Anyone) -> Caller:
    caller.require_full_access()
    return caller


Owner = Annotated[Caller, Depends(_owner)]
"""A key that is not for queries only."""


async def _queried(caller: Anyone, episode_id: EpisodeId) -> Key:
    return Key(caller.namespace, episode_id)


async def _owned(caller: Owner, episode_id: EpisodeId) -> Key:
    return Key(caller.namespace, episode_id)


EpisodeKey = Annotated[Key, Depends(_queried)]
OwnEpisodeKey = Annotated[Key, Depends(_owned)]


async def refuse_undocumented_parameters(request: Request) -> None:
    if not request.scope["query_string"]:
        return
    try:  # Starlette would put a placeholder in a label for each byte that it cannot read.
        unquote_to_bytes(request.scope["query_string"]).decode()
    except UnicodeDecodeError:
        raise invalid_parameter("The address is not encoded in UTF-8.") from None
    route = request.scope["route"]
    operation = request.app.openapi()["paths"][route.path][request.method.lower()]
    known = {entry["name"] for entry in operation.get("parameters", ()) if entry["in"] == "query"}
    for name in request.query_params:
        if name not in known:
            raise unknown_parameter(name)
        if len(request.query_params.getlist(name)) > 1:
            raise invalid_parameter(f"`{name}` was given more than once.")
