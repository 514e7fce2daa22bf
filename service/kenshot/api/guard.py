"""Keeps web pages away from a service that has no keys.

A page on any site can make its visitor's browser call localhost, directly or by pointing a name
of its own at it. The first shows in Origin and the second in Host.
"""

import ipaddress
import re

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from kenshot.api.problems import problem
from kenshot.errors import ForbiddenError
from kenshot.settings import Settings

# Orchestrators call these by whatever address the service has.
_PROBES = ("/healthz", "/readyz")


class Guard:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._hosts = {_host_name(host) for host in settings.allowed_hosts}
        self._origins = settings.cors_origins
        has_keys = settings.api_keys is not None
        self._takes_any_host = "*" in self._hosts or (has_keys and not self._hosts)
        self._takes_any_origin = "*" in self._origins or has_keys

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_probe = scope["path"].removeprefix(scope["root_path"]) in _PROBES
        refusal = None if is_probe else self._refusal(Headers(scope=scope))
        await (problem(refusal) if refusal else self._app)(scope, receive, send)

    def _refusal(self, headers: Headers) -> ForbiddenError | None:
        host, origin = headers.get("host", ""), headers.get("origin")
        name = _host_name(host)
        if not (self._takes_any_host or name in self._hosts or is_loopback(name)):
            return ForbiddenError(
                "host_not_allowed",
                f"This service does not answer to the name {name!r}. "
                "Add it to KENSHOT_ALLOWED_HOSTS.",
            )
        own_origins = f"http://{host}", f"https://{host}"
        if not (self._takes_any_origin or origin in (None, *own_origins, *self._origins)):
            return ForbiddenError(
                "origin_not_allowed",
                f"Pages from {origin!r} may not call this service. "
                "Add that origin to KENSHOT_CORS_ORIGINS.",
            )
        return None


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _host_name(host: str) -> str:
    return re.sub(r":\d+\Z", "", host).strip("[]").lower()
