"""Who may call the service: API keys, and the hosts and origins that it answers."""

import functools
import hashlib
import ipaddress
import re
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Receive, Scope, Send

from kenshot.api.problems import problem
from kenshot.errors import ForbiddenError, SetupError, UnauthorisedError
from kenshot.settings import Settings
from kenshot.stores.store import ID_PATTERN

# Orchestrators call these by whatever address the service has.
_PROBES = ("/healthz", "/readyz")
DEFAULT_NAMESPACE = "default"


@dataclass(frozen=True, eq=False)
class Caller:
    """There is one for each key."""

    namespace: str = DEFAULT_NAMESPACE
    is_query_only: bool = False

    def require_full_access(self) -> None:
        if self.is_query_only:
            raise ForbiddenError(
                "query_only_key",
                "This key is for queries: it can change nothing and read no stored picture.",
            )


_ANONYMOUS = Caller()


class Keys:
    def __init__(self, listed: str | None) -> None:
        """From `secret[:namespace[:query]]`, comma-separated. None lets everyone in."""
        # By digest, so that the time a lookup takes says nothing about a secret.
        self._callers: dict[bytes, Caller] = {}
        for position, entry in enumerate([] if listed is None else listed.split(","), start=1):
            match = re.fullmatch(r"([!-9;-~]+)(?::([^:]*)(:query)?)?", entry.strip())
            namespace = match and (match[2] or DEFAULT_NAMESPACE)
            if not (match and namespace and re.fullmatch(ID_PATTERN, namespace)):
                raise _invalid(
                    position, "is not secret, secret:namespace or secret:namespace:query"
                )
            if namespace == "query" and not match[3]:
                raise _invalid(position, "would have full access; for queries, write secret::query")
            if _digest(match[1]) in self._callers:
                raise _invalid(position, "has the same secret as an earlier one")
            self._callers[_digest(match[1])] = Caller(namespace, is_query_only=bool(match[3]))

    def identify(self, secret: str | None) -> Caller:
        if not self._callers:
            return _ANONYMOUS
        if secret is None:
            raise UnauthorisedError("missing_key", "Send an API key: Authorization: Bearer KEY.")
        if (caller := self._callers.get(_digest(secret))) is None:
            raise UnauthorisedError("invalid_key", "The API key is not one of this service's.")
        return caller


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def _invalid(position: int, fault: str) -> SetupError:
    return SetupError("invalid_setting", f"Key number {position} of KENSHOT_API_KEYS {fault}.")


class Guard:
    """Keeps web pages away from a service that has no keys.

    A page on any site can make its visitor's browser call localhost, directly or by pointing a
    name of its own at it. The first shows in Origin and the second in Host.
    """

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


@functools.lru_cache
def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _host_name(host: str) -> str:
    return re.sub(r":\d+\Z", "", host).strip("[]").lower()
