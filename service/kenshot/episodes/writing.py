"""The one way in which an episode is written to: on conditions, once, and so as to be undone."""

import asyncio
import hashlib
import json
import time
from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from typing import Any, Generic, TypeVar

from kenshot import metrics
from kenshot.episodes.repository import Repository
from kenshot.episodes.results import EpisodeInfo
from kenshot.episodes.reversals import Difference, Reversal
from kenshot.episodes.rules import Rules
from kenshot.errors import InvalidError, PreconditionError
from kenshot.schema import Written
from kenshot.stores.store import Change, Episode, KeptChange, Key, Member, PastChange, Snapshot
from kenshot.tagging.model import Model

W = TypeVar("W", bound=Written)

ANY_VERSION = "*"

_PICTURE_BYTES = 1 << 16  # About what a copy and its features take.
_COMMIT = metrics.STAGE_SECONDS.labels("commit")


@dataclass(frozen=True)
class Conditions:
    """What a caller asks of whichever write it makes."""

    versions: Collection[str] | None = None
    """The episode must be at one of them."""
    idempotency_key: str | None = None
    on_answer: Callable[[Written], None] = lambda _: None

    def check_version(self, version: str) -> None:
        """version: empty if there is no such episode"""
        wanted = self.versions
        if wanted is None or (version and (version in wanted or ANY_VERSION in wanted)):
            return
        state = f"is at version {version}" if version else "does not exist"
        raise PreconditionError(
            "version_mismatch",
            f"The episode {state}, which is not what If-Match asks for. Nothing was changed. "
            "Read it again, and decide anew.",
        )


_NO_CONDITIONS = Conditions()
conditions: ContextVar[Conditions] = ContextVar("conditions", default=_NO_CONDITIONS)


@dataclass(frozen=True)
class Write(Generic[W]):
    """What is asked for."""

    key: Key
    action: str
    answer_type: type[W]
    arguments: object = None
    """Anything that JSON can hold, by which a repeat is told from another request."""

    @property
    def digest(self) -> str:
        return _digest(json.dumps([self.action, self.arguments], sort_keys=True))


@dataclass(frozen=True)
class Planned:
    """What a write comes to on one snapshot."""

    change: Change
    answer: Mapping[str, Any] = field(default_factory=dict)
    """Its fields, but for those of `Written` and `EpisodeInfo`."""
    whole_labels: Sequence[str] = ()
    """Those that it renames, merges or removes."""
    undoes: str | None = None


@dataclass
class Writer:
    _repository: Repository
    _rules: Rules
    _model: Model

    async def write(self, write: Write[W], plan: Callable[[Snapshot], Awaitable[Planned]]) -> W:
        """Commits what `plan` makes of the present snapshot, and plans again if it loses a race."""

        async def attempt(snapshot: Snapshot) -> W:
            first = await self.admit(write, snapshot.episode)
            return first or await self.commit(write, snapshot, await plan(snapshot))

        return await self._repository.write(write.key, attempt)

    async def admit(self, write: Write[W], episode: Episode) -> W | None:
        """The first answer, if this is a repeat. Otherwise the episode must be as is asked."""
        if first := await self.first_answer(write):
            return first
        conditions.get().check_version(episode.version)
        return None

    async def has_answered(self, key: Key) -> bool:
        """Whether the episode knows the caller's idempotency key."""
        return await self._stored_answer(key) is not None

    async def first_answer(self, write: Write[W]) -> W | None:
        if not (stored := await self._stored_answer(write.key)):
            return None
        digest, _, text = stored.partition(" ")
        if digest != write.digest:
            raise InvalidError(
                "idempotency_key_reused",
                "This Idempotency-Key was sent with another request to the episode within the last "
                "hour. Nothing was changed. Give each write a key of its own.",
            )
        return _told(await asyncio.to_thread(write.answer_type.model_validate_json, text))

    async def commit(self, write: Write[W], snapshot: Snapshot, planned: Planned) -> W:
        """Raises `OutdatedError` if the episode has moved on from the snapshot."""
        change = await self._with_cut_history(write.key, snapshot.episode, planned.change)
        difference = Difference.of(snapshot, change)
        if change.previous and not difference:
            return _told(self._answer(write, planned, snapshot.episode, None))
        await self._rules.check(write.key, snapshot, change)
        answer = self._answer(write, planned, change.episode, change.episode.version)
        kept = await asyncio.to_thread(_kept, write, planned, difference, answer)
        with _COMMIT.time():
            await self._repository.commit(write.key, replace(change, kept=kept))
        return _told(answer)

    async def delete(self, key: Key) -> None:
        """For good: its changes go with it."""
        await self._repository.delete(key, conditions.get().check_version)

    async def _stored_answer(self, key: Key) -> str | None:
        if (idempotency_key := conditions.get().idempotency_key) is None:
            return None
        return await self._repository.answer(key, _digest(idempotency_key))

    async def _with_cut_history(self, key: Key, old: Episode, change: Change) -> Change:
        """The store would cut it anyway, but holds only the queries that are named."""
        if (length := change.episode.keep_queries) >= old.keep_queries:
            return change
        ids = {query.id for query in await self._repository.history(key, None)}
        cut = sorted(ids.difference(change.removed_queries), reverse=True)[length:]
        return replace(change, removed_queries=[*change.removed_queries, *cut])

    def _answer(self, write: Write[W], planned: Planned, episode: Episode, change: str | None) -> W:
        shows_episode = issubclass(write.answer_type, EpisodeInfo)
        fields = dict(EpisodeInfo.of(episode, self._model)) if shows_episode else {}
        fields |= {**planned.answer, "version": episode.version, "change": change}
        return write.answer_type(**fields)


def _kept(write: Write[W], planned: Planned, difference: Difference, answer: W) -> KeptChange:
    told = write.action, difference.summary(), difference.first_labels(), planned.undoes
    record = PastChange(answer.version, time.time(), *told)
    reversal = Reversal.of(difference, planned.whole_labels).to_json()
    idempotency_key, stored_answer = conditions.get().idempotency_key, None
    if idempotency_key is not None:
        idempotency_key = _digest(idempotency_key)
        stored_answer = f"{write.digest} {answer.model_dump_json()}"
    old_pictures = {e.copy_id for e in difference.before.values() if isinstance(e, Member)}
    held = len(old_pictures.intersection(planned.change.released_copies))
    texts = (len(reversal) + len(stored_answer or "")) // _PICTURE_BYTES
    weight = 1 + held + len(difference.removed_queries) + texts
    return KeptChange(record, reversal, weight, idempotency_key, stored_answer)


def _told(answer: W) -> W:
    conditions.get().on_answer(answer)
    return answer


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
