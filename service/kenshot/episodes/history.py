"""The last queries of an episode that keeps them. Adding one leaves its version as it is."""

import asyncio
import contextlib
import logging
import secrets
import time
from collections.abc import AsyncIterator, Callable, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from typing import Literal

from kenshot.episodes import results
from kenshot.episodes.enrolment import Enrolment
from kenshot.episodes.exports import CopiedPicture, Origin
from kenshot.episodes.labels import with_metadata
from kenshot.episodes.options import parse_crop, stored_crop
from kenshot.episodes.repository import Repository
from kenshot.episodes.writing import Planned, Write, Writer
from kenshot.errors import KenshotError
from kenshot.images.picture import Picture
from kenshot.images.spool import Span, Spool
from kenshot.runtime.encoding import Copy
from kenshot.schema import Written
from kenshot.stores.store import (
    COPIES_AT_ONCE,
    Episode,
    Key,
    PastQuery,
    Snapshot,
    not_found,
    pieces,
)
from kenshot.tagging.answers import DEFAULT_TOP_K, Result, clean_label

log = logging.getLogger(__name__)

HistoryOrder = Literal["newest", "oldest", "doubtful"]

_MAX_UNWRITTEN = 512
_SORT_KEYS: dict[HistoryOrder, Callable[[PastQuery], str]] = {
    "newest": lambda query: query.id,
    "oldest": lambda query: query.id,
    "doubtful": lambda q: f"{abs(q.result['unknown_score'] - q.threshold):.6f}-{q.id}",
}


@dataclass
class _Unwritten:
    key: Key
    episode: Episode
    query: PastQuery
    copy: bytes
    handled: asyncio.Event = field(default_factory=asyncio.Event)


@dataclass
class Recorder:
    """Writes queries to the history behind their answers, which neither wait for it nor fail."""

    _repository: Repository

    def __post_init__(self) -> None:
        self._queue: asyncio.Queue[_Unwritten] = asyncio.Queue(_MAX_UNWRITTEN)
        self._last_handled: asyncio.Event | None = None
        self._is_failing = False

    async def record(
        self, key: Key, episode: Episode, picture: Picture, copy: Copy, result: Result, eta: float
    ) -> None:
        now, shown = time.time_ns() // 1000, result.model_dump(exclude_unset=True)
        shown["candidates"] = shown["candidates"][:DEFAULT_TOP_K]
        # A crop to the whole picture is noted too, since it overrides the episode's.
        crop = str(picture.crop) if picture.crop else None
        origin = picture.file_name, copy.original_sha256, crop
        query = PastQuery(f"{now:014x}{secrets.token_hex(3)}", now / 1e6, *origin, eta, shown)
        await self._queue.put(unwritten := _Unwritten(key, episode, query, copy.data))
        self._last_handled = unwritten.handled

    async def flush(self) -> None:
        """Waits for the queries that have been answered so far."""
        if self._last_handled:
            await self._last_handled.wait()

    async def keep_writing(self) -> None:
        while True:
            batch = [await self._queue.get()]
            while len(batch) < COPIES_AT_ONCE and not self._queue.empty():
                batch.append(self._queue.get_nowait())
            by_episode: dict[tuple[Key, str], list[_Unwritten]] = {}
            for each in batch:
                by_episode.setdefault((each.key, each.episode.first_version), []).append(each)
            for group in by_episode.values():
                await self._write(group)
            for each in batch:
                each.handled.set()

    async def _write(self, group: Sequence[_Unwritten]) -> None:
        queries = [(each.query, each.copy) for each in group]
        try:
            await self._repository.add_history(group[-1].key, group[-1].episode, queries)
        except Exception as error:
            if not self._is_failing:
                is_bug = not isinstance(error, KenshotError)
                log.warning("Queries are not reaching the history: %s", error, exc_info=is_bug)
            self._is_failing = True
        else:
            self._is_failing = False


@dataclass
class History:
    _repository: Repository
    _writer: Writer
    _recorder: Recorder
    _enrolment: Enrolment

    async def queries(
        self,
        key: Key,
        order: HistoryOrder,
        cursor: str,
        limit: int,
        label: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> results.HistoryPage:
        label = None if label is None else clean_label(label)
        start, end = _timestamp(since, 0), _timestamp(until, float("inf"))
        matching = [
            query
            for query in await self._read(key)
            if (label is None or label in _labels_of(query)) and start <= query.asked_at < end
        ]
        page, after = results.page(matching, _SORT_KEYS[order], order == "newest", cursor, limit)
        items = [results.PastQuery.model_validate(query) for query in page]
        _, metadata_of = await self._repository.episode_with_metadata(key)
        for item in items:
            with_metadata(item.result, metadata_of)
        return results.HistoryPage(items=items, next_cursor=after)

    async def copy(self, key: Key, query_id: str) -> bytes:
        await self._read(key, [query_id])
        (copy,) = await self._repository.history_copies(key, [query_id])
        if copy is None:
            raise not_found(key.id, "query", query_id)
        return copy

    async def remove(self, key: Key, query_id: str) -> Written:
        async def plan(snapshot: Snapshot) -> Planned:
            if not await self._read(key, [query_id]):
                raise not_found(key.id, "query", query_id)
            return Planned(replace(snapshot.change(), removed_queries=[query_id]))

        return await self._writer.write(Write(key, "remove_query", Written, query_id), plan)

    async def label(self, key: Key, query_id: str, label: str) -> results.WrittenSupport:
        """Makes it a support, and takes it out of the history."""
        write = Write(key, "label_query", results.WrittenSupport, (query_id, label))
        episode = await self._repository.episode(key)
        async with self._pictures(key, await self._read(key, [query_id]), label) as pictures:
            if pictures:
                return await self._enrolment.add_query_as_support(
                    write, episode, query_id, *pictures
                )
        if first := await self._writer.first_answer(write):
            return first
        raise not_found(key.id, "query", query_id)

    async def add_to_samples(self, key: Key) -> results.AddedSamples:
        """The history stays as it is."""
        episode = await self._repository.episode(key)
        queries = sorted(await self._read(key), key=_SORT_KEYS["oldest"])
        async with self._pictures(key, queries, None) as pictures:
            return await self._enrolment.add_history_as_samples(key, pictures, episode)

    async def _read(self, key: Key, ids: Sequence[str] | None = None) -> list[PastQuery]:
        await self._repository.episode(key)
        await self._recorder.flush()
        return await self._repository.history(key, ids)

    @contextlib.asynccontextmanager
    async def _pictures(
        self, key: Key, queries: Sequence[PastQuery], label: str | None
    ) -> AsyncIterator[list[Picture]]:
        pictures: list[Picture] = []
        async with contextlib.aclosing(Spool()) as spool:
            for piece in pieces(queries, COPIES_AT_ONCE):
                copies = await self._repository.history_copies(key, [query.id for query in piece])
                for query, copy in zip(piece, copies, strict=True):
                    if copy:  # Unless newer queries have just pushed it out.
                        span = await asyncio.to_thread(spool.append, copy)
                        pictures.append(_as_picture(query, span, label))
            yield pictures


def _as_picture(query: PastQuery, copy: Span, label: str | None) -> Picture:
    """One that had no crop takes the episode's, which may have been set since."""
    crop = parse_crop(query.crop)
    origin = Origin(file=query.file, sha256=query.sha256, crop=stored_crop(crop))
    return CopiedPicture(query.id, copy.size, copy.read, label, crop=crop, origin=origin)


def _labels_of(query: PastQuery) -> list[str]:
    return [each["label"] for each in query.result.get("tags") or [query.result]]


def _timestamp(moment: datetime | None, default: float) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() if moment else default
