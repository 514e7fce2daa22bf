"""Who is calling, and what they may do."""

import hashlib
import re
from dataclasses import dataclass

from kenshot.errors import ForbiddenError, SetupError, UnauthorisedError
from kenshot.stores.store import ID_PATTERN

DEFAULT_NAMESPACE = "default"


@dataclass(frozen=True)
class Caller:
    namespace: str = DEFAULT_NAMESPACE
    is_query_only: bool = False

    def require_full_access(self) -> None:
        if self.is_query_only:
            raise ForbiddenError(
                "query_only_key",
                "This key is for queries: it can change nothing and read no stored picture.",
            )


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
            return Caller()
        if secret is None:
            raise UnauthorisedError("missing_key", "Send an API key: Authorization: Bearer KEY.")
        if (caller := self._callers.get(_digest(secret))) is None:
            raise UnauthorisedError("invalid_key", "The API key is not one of this service's.")
        return caller


def _digest(secret: str) -> bytes:
    return hashlib.sha256(secret.encode()).digest()


def _invalid(position: int, fault: str) -> SetupError:
    return SetupError("invalid_setting", f"Key number {position} of KENSHOT_API_KEYS {fault}.")
