"""An episode's recent changes: listing them, taking one back, and forgetting them."""

import asyncio
import time
from collections.abc import Sequence
from dataclasses import dataclass

from kenshot.episodes.repository import Repository
from kenshot.episodes.results import ChangeInfo, ChangePage, WrittenEpisode
from kenshot.episodes.reversals import Reversal
from kenshot.episodes.writing import Planned, Write, Writer, conditions
from kenshot.errors import ConflictError, NotFoundError, UndoConflictError
from kenshot.stores.store import Key, PastChange, Snapshot

_OBSTACLES_NAMED = 3


@dataclass
class Changes:
    _repository: Repository
    _writer: Writer

    async def page(self, key: Key, cursor: str, limit: int) -> ChangePage:
        """The cursor is a change's id. Once that is forgotten, so are all that would follow it."""
        await self._repository.episode(key)
        changes = await self._repository.changes(key)
        undone, ids = _undone(changes), [change.id for change in changes]
        if cursor:
            changes = changes[ids.index(cursor) + 1 :] if cursor in ids else []
        items = [ChangeInfo(**vars(each), undone=each.id in undone) for each in changes[:limit]]
        return ChangePage(items=items, next_cursor=items[-1].id if changes[limit:] else None)

    async def undo(self, key: Key, change_id: str) -> WrittenEpisode:
        """It is a change itself, which can be undone in turn."""

        async def plan(snapshot: Snapshot) -> Planned:
            later = _in_effect_after(key, change_id, await self._repository.changes(key))
            reversals = await self._reversals(key, [change_id, *later])
            reversal = reversals.pop(change_id)
            if obstacles := reversal.obstacles(reversals):
                raise _conflict([later[each] for each in obstacles])
            change = await asyncio.to_thread(reversal.change, key, snapshot)
            if change.episode.has_expired(time.time()):
                raise ConflictError(
                    "would_expire",
                    "Without that change the episode would have expired by now, so it stays. "
                    "Delete the episode if you want it gone.",
                )
            return Planned(change, whole_labels=reversal.whole_labels, undoes=change_id)

        return await self._writer.write(Write(key, "undo", WrittenEpisode, change_id), plan)

    async def forget(self, key: Key) -> None:
        conditions.get().check_version((await self._repository.episode(key)).version)
        await self._repository.forget_changes(key)

    async def _reversals(self, key: Key, ids: Sequence[str]) -> dict[str, Reversal]:
        texts = dict(zip(ids, await self._repository.reversals(key, ids), strict=True))
        if None in texts.values():  # The oldest are forgotten first.
            raise _not_kept(key, ids[0])
        return await asyncio.to_thread(
            lambda: {each: Reversal.parse(key, text) for each, text in texts.items() if text}
        )


def _undone(changes: Sequence[PastChange]) -> set[str]:
    """changes: the newest first"""
    undone: set[str] = set()
    for change in changes:
        if change.undoes and change.id not in undone:
            undone.add(change.undoes)
    return undone


def _in_effect_after(
    key: Key, change_id: str, changes: Sequence[PastChange]
) -> dict[str, PastChange]:
    """By id. A later change and its undo cancel each other."""
    ids, undone = [change.id for change in changes], _undone(changes)
    if change_id not in ids:
        raise _not_kept(key, change_id)
    if change_id in undone:
        raise ConflictError("already_undone", f"The change {change_id} has been undone already.")
    later = {change.id: change for change in changes[: ids.index(change_id)]}
    return {c.id: c for c in later.values() if c.id not in undone and c.undoes not in later}


def _conflict(obstacles: Sequence[PastChange]) -> UndoConflictError:
    named = [f"{each.id}: {each.summary}" for each in obstacles[:_OBSTACLES_NAMED]]
    if more := len(obstacles) - len(named):
        named.append(f"And {more:,} more.")
    start = (
        "Nothing was undone, because later changes have touched the same things. Undo them first."
    )
    return UndoConflictError(" ".join([start, *named]), [each.id for each in obstacles])


def _not_kept(key: Key, change_id: str) -> NotFoundError:
    return NotFoundError(
        "change_not_found",
        f"The episode {key.id!r} has no change {change_id!r}. One is kept for an hour, or until "
        "thousands have followed it.",
    )
