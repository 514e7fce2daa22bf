"""A running service. Whatever goes wrong with it becomes a `KenshotError`."""

import contextlib
import re
import time
from collections.abc import Iterator
from typing import Any, Self

import httpx

from kenshot.errors import InvalidError, KenshotError, UnavailableError
from kenshot.stores.store import ID_PATTERN

Json = dict[str, Any]

_TIMEOUT = httpx.Timeout(3600, connect=10)  # An export's pictures are all encoded in one request.
_PAUSES_SECONDS = (0.5, 1, 2, 4, 8, 15)
_PASSING_STATUSES = (502, 503, 504)
_KEY_ADVICE = "The service needs a valid key. Set KENSHOT_API_KEY, or pass --api-key."


class RefusedError(KenshotError):
    """The service's problem document, or a proxy's refusal."""

    def __init__(self, status: int, problem: Json) -> None:
        super().__init__(problem["code"], _KEY_ADVICE if status == 401 else problem["detail"])
        self.status = status
        self.files: list[Json] = problem.get("files", [])


class Remote:
    def __init__(self, url: str, api_key: str | None) -> None:
        headers = {"Authorization": f"Bearer {api_key}"} if api_key else {}
        try:
            base = httpx.URL(url if "://" in url else f"http://{url}")
        except httpx.InvalidURL as error:
            raise InvalidError("invalid_url", f"--url is not an address: {error}.") from error
        self._shown_url = base.copy_with(userinfo=b"")
        self._client = httpx.Client(base_url=base, headers=headers, timeout=_TIMEOUT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._client.close()

    def call(self, method: str, path: str, **request: Any) -> Json:
        """Takes httpx's arguments, and leaves out the `params` that are None."""
        with self.stream(method, path, **request) as response:
            response.read()
        if response.status_code == 204:
            return {}
        if response.headers.get("content-type") != "application/json":
            raise self._foreign(response)
        answer: Json = response.json()
        return answer

    def insist(self, method: str, path: str, **request: Any) -> Json:
        """For what is harmless to repeat: it outlasts a busy moment or a restart."""
        for pause in _PAUSES_SECONDS:
            try:
                return self.call(method, path, **request)
            except KenshotError as error:
                if error.status not in _PASSING_STATUSES:
                    raise
            time.sleep(pause)
        return self.call(method, path, **request)

    def list_all(self, path: str, **params: str | None) -> Iterator[Json]:
        cursor = ""
        while cursor is not None:
            page = self.call("GET", path, params=params | {"limit": 1000, "cursor": cursor})
            yield from page["items"]
            cursor = page["next_cursor"]

    @contextlib.contextmanager
    def stream(
        self, method: str, path: str, params: Json | None = None, **request: Any
    ) -> Iterator[httpx.Response]:
        try:
            with self._client.stream(method, path, params=given(params), **request) as response:
                if not response.is_success:
                    response.read()
                    if response.headers.get("content-type") == "application/problem+json":
                        raise RefusedError(response.status_code, response.json())
                    raise self._foreign(response)
                yield response
        except httpx.RequestError as error:
            raise UnavailableError(
                "unreachable",
                f"No answer from {self._shown_url} ({error}). Start `kenshot serve`, or give its "
                "address with --url or KENSHOT_URL.",
            ) from error

    def _foreign(self, response: httpx.Response) -> RefusedError:
        detail = (
            f"Something other than Kenshot answered at {self._shown_url}, with "
            f"{response.status_code} {response.reason_phrase}. Check the address and any proxy."
        )
        return RefusedError(response.status_code, {"code": "not_kenshot", "detail": detail})


def episode_path(episode_id: str) -> str:
    if not re.fullmatch(ID_PATTERN, episode_id):
        raise InvalidError(
            "invalid_parameter",
            f"{episode_id!r} is not an episode's id: up to 128 letters, digits, '.', '_' and '-'.",
        )
    return f"v1/episodes/{episode_id}"


def given(values: Json | None) -> Json:
    return {name: value for name, value in (values or {}).items() if value is not None}
