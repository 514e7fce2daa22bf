"""Episodes in Redis, where any number of replicas can share them."""

import contextlib
import itertools
import json
import time
from collections.abc import AsyncIterator, Awaitable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from redis import RedisError, ResponseError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import OutOfMemoryError

from kenshot.errors import SetupError, StoreFullError, UnavailableError
from kenshot.stores.store import (
    FORMAT_VERSION,
    LOG_LENGTH,
    Change,
    Episode,
    Key,
    Staged,
    Support,
    Update,
    check_format,
)

_SCRIPT = Path(__file__).with_suffix(".lua").read_bytes()
_INDEX, _EXPIRY, _STAGED = "kenshot:episodes", "kenshot:expiry", "kenshot:staged"
_FORMAT = "kenshot:format"

_NOT_DURABLE = (
    "Redis does not save each write before it answers, so a crash of Redis would lose episodes. "
    "Set appendonly yes and appendfsync always in its configuration."
)
_EMPTIED = (
    "Redis has lost its data while this service ran. Restore a backup or enrol the episodes "
    "again, then restart the service."
)


class RedisStore:
    name = "redis"

    def __init__(self, client: Redis) -> None:
        self._client = client
        self._script = client.register_script(_SCRIPT)
        self._was_marked = self._was_emptied = False

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, url: str) -> AsyncIterator[Self]:
        try:
            # The plain pool raises when it is exhausted, and a retried write may run twice.
            pool = BlockingConnectionPool.from_url(
                url,
                max_connections=32,
                timeout=5,
                socket_connect_timeout=2,
                socket_timeout=5,
                retry=Retry(NoBackoff(), 0),
            )
        except ValueError:
            raise SetupError(
                "invalid_setting", "KENSHOT_REDIS_URL must be like redis://localhost:6379/0."
            ) from None
        async with Redis.from_pool(pool) as client:
            store = cls(client)
            await store.check()
            yield store

    async def check(self) -> list[str]:
        info = await _explained(self._client.info())
        if info.get("maxmemory") and info["maxmemory_policy"].startswith("allkeys"):
            raise UnavailableError(
                "store_evicts",
                f"Redis would delete episodes when full: its maxmemory-policy is "
                f"{info['maxmemory_policy']}. Set it to noeviction.",
            )
        if found := await _explained(self._client.get(_FORMAT)):
            check_format(int(found), "The data in Redis")
        else:
            self._was_emptied |= self._was_marked
            await _explained(self._client.set(_FORMAT, FORMAT_VERSION, nx=True))
        self._was_marked = True
        is_durable = info.get("aof_enabled") and await _explained(self._syncs_every_write())
        return [_NOT_DURABLE] * (not is_durable) + [_EMPTIED] * self._was_emptied

    async def version(self, key: Key) -> str | None:
        version = await _explained(self._client.hget(_hash(key), "version"))
        return version.decode() if version else None

    async def episode(self, key: Key) -> Episode | None:
        record = await _explained(self._client.hget(_hash(key), "record"))
        return Episode.from_json(record) if record else None

    async def update(self, key: Key, since: str | None) -> Update | None:
        if not (reply := await self._step("update", key, since or "")):
            return None
        record, supports, touched = reply
        ids = None if touched is None else [support_id.decode() for support_id in touched]
        return Update(Episode.from_json(record), list(map(Support.from_json, supports)), ids)

    async def episodes(self, namespace: str, after: str, limit: int) -> list[Episode]:
        records = await self._step("episodes", Key(namespace, after), f"{namespace}/~", limit)
        return [Episode.from_json(record) for record in records]

    async def keys(self, expired_by: float | None = None) -> list[Key]:
        index, last = (_INDEX, "+inf") if expired_by is None else (_EXPIRY, expired_by)
        keys = await _explained(self._client.zrangebyscore(index, "-inf", last))
        return [Key.parse(key.decode()) for key in keys]

    async def commit(self, key: Key, change: Change) -> bool:
        arguments = {
            "previous": change.previous or "",
            "version": change.episode.version,
            "record": change.episode.to_json(),
            "expires_at": str(change.episode.expires_at or ""),
            "put": {support.id: support.to_json() for support in change.put},
            "removed": list(change.removed),
            "adopted": list(change.adopted_copies),
            "released": list(change.released_copies),
            "log_entry": change.log_entry() or "",
            "log_length": LOG_LENGTH,
        }
        return bool(await self._step("commit", key, json.dumps(arguments)))

    async def delete(self, key: Key, version: str) -> bool:
        return bool(await self._step("delete", key, version))

    async def stage(self, key: Key, pictures: Sequence[Staged]) -> None:
        arguments: list[object] = []
        for copy_id, copy, features in pictures:
            arguments += copy_id, copy, len(features), *itertools.chain(*features.items())
        await self._step("stage", key, time.time(), *arguments)

    async def unstage(self, key: Key, copy_ids: Sequence[str]) -> None:
        await self._step("unstage", key, *copy_ids)

    async def unstage_older(self, before: float) -> None:
        for entry in await _explained(self._client.zrangebyscore(_STAGED, "-inf", before)):
            key, copy_id = entry.decode().split()
            await self.unstage(Key.parse(key), [copy_id])

    async def copies(self, key: Key, copy_ids: Sequence[str]) -> list[bytes | None]:
        return await self._fields(f"{_hash(key)}:copies", copy_ids)

    async def features(
        self, key: Key, fingerprint: str, copy_ids: Sequence[str]
    ) -> list[bytes | None]:
        return await self._fields(f"{_hash(key)}:features:{fingerprint}", copy_ids)

    async def add_features(self, key: Key, fingerprint: str, features: Mapping[str, bytes]) -> None:
        await self._step("add_features", key, fingerprint, *itertools.chain(*features.items()))

    async def prune_features(self, key: Key, keep: Sequence[str]) -> int:
        return int(await self._step("prune_features", key, *keep))

    async def prepared(self, key: Key, version: str, name: str) -> bytes | None:
        return (await self._fields(f"{_hash(key)}:prepared", [f"{version} {name}"]))[0]

    async def put_prepared(self, key: Key, version: str, name: str, data: bytes) -> None:
        await self._step("put_prepared", key, version, name, data)

    async def _step(self, name: str, key: Key, *arguments: Any) -> Any:
        return await _explained(self._script([_hash(key)], [name, str(key), *arguments]))

    async def _fields(self, name: str, fields: Sequence[str]) -> list[bytes | None]:
        return list(await _explained(self._client.hmget(name, list(fields)))) if fields else []

    async def _syncs_every_write(self) -> bool:
        with contextlib.suppress(ResponseError):  # Hosted Redis often forbids CONFIG.
            return await self._client.config_get("appendfsync") == {"appendfsync": "always"}
        return True


def _hash(key: Key) -> str:
    return f"kenshot:{{{key}}}"


async def _explained(call: Awaitable[Any]) -> Any:
    try:
        return await call
    except OutOfMemoryError as error:
        raise StoreFullError(
            "store_full",
            "Redis has reached its maxmemory, so nothing was changed. "
            "Raise that limit, or delete episodes or supports.",
        ) from error
    except (RedisError, OSError) as error:
        raise UnavailableError("store_unavailable", f"Redis cannot be used: {error}") from error
