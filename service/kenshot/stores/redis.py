"""Episodes in Redis, where any number of replicas can share them."""

import asyncio
import contextlib
import itertools
import json
import time
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Self

from redis import RedisError, ResponseError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff
from redis.exceptions import OutOfMemoryError, ReadOnlyError

from kenshot.errors import SetupError, StoreFullError, UnavailableError
from kenshot.stores.store import (
    CHANGE_WEIGHT,
    FORMAT_VERSION,
    LOG_LENGTH,
    Change,
    Episode,
    KeptChange,
    Key,
    PastChange,
    PastQuery,
    Staged,
    Update,
    check_format,
    parse_changes,
    parse_entries,
    parse_episode,
    parse_history,
)

_SCRIPT = Path(__file__).with_suffix(".lua").read_bytes()
_INDEX, _EXPIRY, _STAGED = "kenshot:episodes", "kenshot:expiry", "kenshot:staged"
_FORMAT, _CHANGE_TIMES = "kenshot:format", "kenshot:changes"
# The count of deletions since the last rewrite, and a key that lives until the next may start.
_DELETIONS, _SCRUBBED = "kenshot:deletions", "kenshot:scrubbed"
_SCRUB_SECONDS = 600  # A rewrite writes all that Redis holds.
_RECONNECTIONS = 2

_NOT_DURABLE = (
    "Redis does not save each write before it answers, so a crash of Redis would lose episodes. "
    "Set appendonly yes and appendfsync always in its configuration. Where a host does not offer "
    "those, as ElastiCache does not, add a replica with automatic failover and run "
    "`kenshot backup` regularly: a failover can then still lose the latest writes."
)
_FSYNC_UNCHECKED = (
    "Redis does not tell its appendfsync, so Kenshot cannot check that it saves each write before "
    "it answers. Allow CONFIG GET, or check yourself that appendfsync is always."
)
_UNCHECKED = (
    "This Redis user may run neither INFO nor CONFIG GET, so Kenshot cannot check that Redis saves "
    "each write and evicts nothing. Allow them, or check its configuration yourself."
)
_FULL = (
    "Redis has reached its maxmemory. Raise that limit, or delete episodes, or remove pictures and "
    "then have the episode forget its changes, which hold them for an hour."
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
        self._was_emptied = False

    @classmethod
    @contextlib.asynccontextmanager
    async def open(
        cls, url: str, read_only: bool = False, accept_data_loss: bool = False
    ) -> AsyncIterator[Self]:
        """Unless `read_only`, makes the store if there is none. An older format stays as it is."""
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
            if read_only:
                await store._format()
            else:
                if _NOT_DURABLE in await store._configured_risks() and not accept_data_loss:
                    raise SetupError(
                        "store_not_durable",
                        f"{_NOT_DURABLE} To run with that risk, set KENSHOT_ACCEPT_DATA_LOSS=true.",
                    )
                if await store._format() is None:
                    await store.upgrade()
            yield store

    async def upgrade(self) -> None:
        """Older formats' records read as they are, so this is one write: of the number."""
        if await self._format() != FORMAT_VERSION:
            await self._call(self._client.set, _FORMAT, FORMAT_VERSION)

    async def check(self) -> list[str]:
        risks = await self._configured_risks()
        self._was_emptied |= await self._format() is None
        try:
            await self.upgrade()  # Redis may have come back from an older dump.
            # Redis refuses this as it would any write, though it has nothing to do.
            await self._call(self._client.set, _FORMAT, FORMAT_VERSION, nx=True)
        except StoreFullError:  # Still ready, since the deleting that makes room comes through us.
            risks.append(_FULL)
        return risks + [_EMPTIED] * self._was_emptied

    async def version(self, key: Key) -> str | None:
        version = await self._call(self._client.hget, _hash(key), "version")
        return version.decode() if version else None

    async def episode(self, key: Key) -> Episode | None:
        record = await self._call(self._client.hget, _hash(key), "record")
        return None if record is None else parse_episode(key, record)

    async def update(self, key: Key, since: str | None) -> Update | None:
        if not (reply := await self._step("update", key, since or "")):
            return None
        record, entries, touched = reply
        slots = None if touched is None else [slot.decode() for slot in touched]
        return Update(parse_episode(key, record), parse_entries(key, entries), slots)

    async def episodes(self, namespace: str, after: str, limit: int) -> list[Episode]:
        rows = await self._step("episodes", Key(namespace, after), f"{namespace}/~", limit)
        return [parse_episode(Key.parse(key.decode()), record) for key, record in rows]

    async def keys(self, expired_by: float | None = None) -> list[Key]:
        index, last = (_INDEX, "+inf") if expired_by is None else (_EXPIRY, expired_by)
        keys = await self._call(self._client.zrangebyscore, index, "-inf", last)
        return [Key.parse(key.decode()) for key in keys]

    async def commit(self, key: Key, change: Change) -> bool:
        arguments = {
            "previous": change.previous or "",
            "version": change.episode.version,
            "record": change.episode.to_json(),
            "expires_at": str(change.episode.expires_at or ""),
            "put": {entry.slot: entry.to_json() for entry in change.put},
            "removed": list(change.removed),
            "adopted": list(change.adopted_copies),
            "released": list(change.released_copies),
            "clears": change.clears,
            "alters_content": change.alters_content,
            "history_from": _hash(change.history_from) if change.history_from else "",
            "log_entry": change.log_entry() or "",
            "log_length": LOG_LENGTH,
            "keep_queries": change.episode.keep_queries,
            "removed_queries": list(change.removed_queries),
            "restored_queries": list(change.restored_queries),
            "kept": _for_script(change.kept) if change.kept else False,
            "weight_limit": CHANGE_WEIGHT,
        }
        return bool(await self._step("commit", key, json.dumps(arguments)))

    async def delete(self, key: Key, version: str) -> bool:
        return bool(await self._step("delete", key, version))

    async def scrub(self) -> None:
        """The append-only file holds all that was written until Redis rewrites it."""
        deletions = int(await self._call(self._client.get, _DELETIONS) or 0)
        # Where the file is turned off, asking for a rewrite would make one.
        if deletions <= 0 or (await self._configuration()).get("appendonly") != "yes":
            return
        is_due = await self._call(self._client.set, _SCRUBBED, 1, nx=True, ex=_SCRUB_SECONDS)
        if is_due and await self._if_allowed(self._client.bgrewriteaof):
            await self._call(self._client.decrby, _DELETIONS, deletions)

    async def stage(self, key: Key, pictures: Sequence[Staged]) -> None:
        arguments: list[object] = []
        for copy_id, copy, features in pictures:
            arguments += copy_id, copy, len(features), *itertools.chain(*features.items())
        await self._step("stage", key, time.time(), *arguments)

    async def unstage(self, key: Key, copy_ids: Sequence[str]) -> None:
        await self._step("unstage", key, *copy_ids)

    async def unstage_older(self, before: float) -> None:
        for entry in await self._call(self._client.zrangebyscore, _STAGED, "-inf", before):
            key, copy_id = entry.decode().split()
            await self.unstage(Key.parse(key), [copy_id])

    async def copies(self, key: Key, copy_ids: Sequence[str]) -> list[bytes | None]:
        return await self._fields(f"{_hash(key)}:copies", copy_ids)

    async def features(
        self, key: Key, fingerprint: str, copy_ids: Sequence[str]
    ) -> list[bytes | None]:
        return await self._fields(f"{_hash(key)}:features:{fingerprint}", copy_ids)

    async def add_features(
        self, key: Key, fingerprint: str, features: Mapping[str, bytes], overwrite: bool = False
    ) -> None:
        command, pairs = "HSET" if overwrite else "HSETNX", itertools.chain(*features.items())
        await self._step("add_features", key, fingerprint, command, *pairs)

    async def fingerprints(self, key: Key) -> list[str]:
        found = await self._call(self._client.smembers, f"{_hash(key)}:fingerprints")
        return [fingerprint.decode() for fingerprint in found]

    async def prune_features(self, key: Key, keep: Sequence[str]) -> int:
        return int(await self._step("prune_features", key, *keep))

    async def prepared(self, key: Key, name: str) -> bytes | None:
        return (await self._fields(f"{_hash(key)}:prepared", [name]))[0]

    async def put_prepared(self, key: Key, version: str, name: str, data: bytes) -> None:
        await self._step("put_prepared", key, version, name, data)

    async def history(self, key: Key, ids: Sequence[str] | None = None) -> list[PastQuery]:
        name = f"{_hash(key)}:history:records"
        records = await (
            self._call(self._client.hvals, name) if ids is None else self._fields(name, ids)
        )
        return await asyncio.to_thread(parse_history, key, filter(None, records))

    async def history_copies(self, key: Key, ids: Sequence[str]) -> list[bytes | None]:
        return await self._fields(f"{_hash(key)}:history:copies", ids)

    async def add_history(
        self, key: Key, episode: Episode, queries: Sequence[tuple[PastQuery, bytes]]
    ) -> bool:
        triples = itertools.chain(*((query.id, query.to_json(), copy) for query, copy in queries))
        arguments = episode.version, episode.keep_queries, *triples
        return bool(await self._step("add_history", key, *arguments))

    async def changes(self, key: Key) -> list[PastChange]:
        return await asyncio.to_thread(parse_changes, key, await self._step("changes", key))

    async def reversals(self, key: Key, change_ids: Sequence[str]) -> list[str | None]:
        found = await self._fields(f"{_hash(key)}:changes:reversals", change_ids)
        return [each.decode() if each else None for each in found]

    async def answer(self, key: Key, idempotency_key: str) -> str | None:
        (found,) = await self._fields(f"{_hash(key)}:changes:answers", [idempotency_key])
        return found.decode() if found else None

    async def forget_changes(self, key: Key) -> None:
        await self._step("forget_changes", key)

    async def forget_changes_older(self, before: float) -> None:
        due = await self._call(self._client.zrangebyscore, _CHANGE_TIMES, "-inf", before)
        for key, newest in dict(entry.decode().split() for entry in due).items():
            await self._step("forget_changes_up_to", Key.parse(key), newest)

    async def _format(self) -> int | None:
        if not (found := await self._call(self._client.get, _FORMAT)):
            return None
        check_format(int(found), "The data in Redis")
        return int(found)

    async def _configuration(self) -> dict[str, Any]:
        """Those of the settings that Redis tells. Hosts often forbid CONFIG, or part of it."""
        names = "appendonly", "appendfsync", "maxmemory", "maxmemory-policy"
        config = await self._if_allowed(self._client.config_get, *names) or {}
        if len(config) < len(names) and (info := await self._if_allowed(self._client.info)):
            config.setdefault("appendonly", "yes" if info.get("aof_enabled") else "no")
            config.setdefault("maxmemory", info.get("maxmemory", 0))
            config.setdefault("maxmemory-policy", info.get("maxmemory_policy", ""))
        return config

    async def _configured_risks(self) -> list[str]:
        config = await self._configuration()
        policy = config.get("maxmemory-policy", "")
        if int(config.get("maxmemory", 0)) and policy.startswith("allkeys"):
            raise UnavailableError(
                "store_evicts",
                f"Redis would delete episodes when full: its maxmemory-policy is {policy}. "
                "Set it to noeviction.",
            )
        match config.get("appendonly"), config.get("appendfsync"):
            case "yes", "always":
                return []
            case "yes", None:
                return [_FSYNC_UNCHECKED]
            case None, _:
                return [_UNCHECKED]
        return [_NOT_DURABLE]

    async def _if_allowed(self, command: Callable[..., Any], *arguments: str) -> Any:
        """None if Redis refuses the command."""

        async def attempt() -> Any:
            with contextlib.suppress(ResponseError):
                return await command(*arguments)

        return await self._call(attempt)

    async def _step(self, name: str, key: Key, *arguments: Any) -> Any:
        return await self._call(self._script, [_hash(key)], [name, str(key), *arguments])

    async def _fields(self, name: str, fields: Sequence[str]) -> list[bytes | None]:
        return list(await self._call(self._client.hmget, name, list(fields))) if fields else []

    async def _call(self, command: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        task = asyncio.current_task()
        assert task
        cancellations = task.cancelling()
        try:
            for _ in range(_RECONNECTIONS):
                try:
                    return await command(*arguments, **options)
                except ReadOnlyError:
                    # Nothing was written. After a failover the address leads to the new primary,
                    # but the connections that are open still lead to the old one.
                    await self._client.connection_pool.disconnect(inuse_connections=False)
            return await command(*arguments, **options)
        except OutOfMemoryError as error:
            raise StoreFullError("store_full", f"The write was refused. {_FULL}") from error
        except (RedisError, OSError) as error:
            raise UnavailableError("store_unavailable", f"Redis cannot be used: {error}") from error
        finally:
            # Redis's client sends with `wait_for`, which in Python 3.11 can swallow a cancellation.
            if task.cancelling() > cancellations:
                raise asyncio.CancelledError


def _hash(key: Key) -> str:
    return f"kenshot:{{{key}}}"


def _for_script(kept: KeptChange) -> dict[str, object]:
    return {
        "id": kept.record.id,
        "made_at": str(kept.record.made_at),
        "record": kept.record.to_json(),
        "reversal": kept.reversal,
        "weight": kept.weight,
        "idempotency_key": kept.idempotency_key or "",
        "answer": kept.answer or "",
    }
