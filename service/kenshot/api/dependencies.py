"""What routes ask for. No route declares a body to FastAPI, so these run before one is read."""

from typing import Annotated
from urllib.parse import unquote_to_bytes

from fastapi import Depends, Path, Query, Request
from fastapi.security import HTTPBearer

from kenshot.api.access import Caller
from kenshot.api.problems import invalid_parameter, unknown_parameter
from kenshot.episodes import service
from kenshot.runtime.fair_queue import requester
from kenshot.schema import MAX_LABEL_LENGTH
from kenshot.stores.store import ID_PATTERN, Episode, Key

# A smaller body is read about as soon as its episode could be looked up.
_LARGE_BODY_BYTES = 1 << 20

EpisodeId = Annotated[str, Path(pattern=ID_PATTERN, examples=["pets"])]
PictureId = Annotated[str, Path(pattern=ID_PATTERN)]
Limit = Annotated[int, Query(ge=1, le=1000, description="The most items to give.")]
Cursor = Annotated[
    str, Query(max_length=MAX_LABEL_LENGTH, description="The last page's `next_cursor`.")
]


async def _service(request: Request) -> service.Service:
    running: service.Service = request.app.state.service
    return running


class _Bearer(HTTPBearer):
    """Checks the key, and then the parameters' names."""

    async def __call__(self, request: Request) -> Caller:  # type: ignore[override]
        bearer = await super().__call__(request)
        caller: Caller = request.app.state.keys.identify(bearer.credentials if bearer else None)
        # Others take it from here, as FastAPI solves a dependency again for each that names it.
        request.state.caller = caller
        requester.set(caller)
        await refuse_undocumented_parameters(request)
        return caller


admit_caller = _Bearer(
    scheme_name="apiKey",
    description="Needed only if the service was started with KENSHOT_API_KEYS.",
    auto_error=False,
)

Service = Annotated[service.Service, Depends(_service)]
Anyone = Annotated[Caller, Depends(admit_caller)]
"""Any valid key."""


async def _owner(caller: Anyone) -> Caller:
    caller.require_full_access()
    return caller


Owner = Annotated[Caller, Depends(_owner)]
"""A key that is not for queries only."""


async def _queried(request: Request, episode_id: EpisodeId) -> Key:
    key, headers = Key(request.state.caller.namespace, episode_id), request.headers
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > _LARGE_BODY_BYTES:
        await (await _service(request)).catalogue.episode(key)  # Its 404 should not wait.
    return key


async def _owned(request: Request, episode_id: EpisodeId) -> Key:
    request.state.caller.require_full_access()
    return await _queried(request, episode_id)


EpisodeKey = Annotated[Key, Depends(_queried)]
OwnEpisodeKey = Annotated[Key, Depends(_owned)]


async def _addressed(request: Request, episode_id: EpisodeId, service: Service) -> Episode:
    return await service.catalogue.record(Key(request.state.caller.namespace, episode_id))


Addressed = Annotated[Episode, Depends(_addressed)]
"""The episode before the body is read. A slow upload must not land in a new one of its id."""


async def refuse_undocumented_parameters(request: Request) -> None:
    if not request.scope["query_string"]:
        return
    try:  # Starlette would put a placeholder in a label for each byte that it cannot read.
        unquote_to_bytes(request.scope["query_string"]).decode()
    except UnicodeDecodeError:
        raise invalid_parameter("The address is not encoded in UTF-8.") from None
    method = "get" if request.method == "HEAD" else request.method.lower()
    operation = request.app.openapi()["paths"][request.scope["route"].path][method]
    known = {x["name"]: x["schema"] for x in operation.get("parameters", ()) if x["in"] == "query"}
    for name in request.query_params:
        if name not in known:
            raise unknown_parameter(name)
        if len(request.query_params.getlist(name)) > 1 and known[name].get("type") != "array":
            raise invalid_parameter(f"`{name}` was given more than once.")
