"""Looking at episodes and their supports, and every change that needs no new picture."""

import bisect
import time
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from kenshot.episodes.ledger import Ledger
from kenshot.episodes.options import EpisodeOptions, settings_for
from kenshot.episodes.roster import Roster
from kenshot.stores.records import Change, Episode, Key, Support
from kenshot.tagging.labels import clean_label
from kenshot.tagging.model import Model

T = TypeVar("T", Episode, Support)


@dataclass(frozen=True)
class Page(Generic[T]):
    items: list[T]
    next_cursor: str | None


class Catalogue:
    def __init__(self, ledger: Ledger, model: Model) -> None:
        self._ledger = ledger
        self._model = model

    async def episode(self, key: Key) -> Episode:
        return await self._ledger.episode(key)

    async def episodes(self, namespace: str, cursor: str, limit: int) -> Page[Episode]:
        live: list[Episode] = []
        while len(live) <= limit:
            found = await self._ledger.store.episodes(namespace, cursor, limit + 1)
            live += (episode for episode in found if not episode.has_expired(time.time()))
            if len(found) <= limit:
                break
            cursor = found[-1].id
        return _page(live, limit)

    async def update(self, key: Key, options: EpisodeOptions) -> Episode:
        def plan(roster: Roster) -> Change:
            return roster.change(**settings_for(roster.episode, options, self._model))

        return (await self._ledger.edit(key, plan)).episode

    async def delete(self, key: Key) -> None:
        await self._ledger.delete(key)

    async def supports(self, key: Key, label: str | None, cursor: str, limit: int) -> Page[Support]:
        supports = (await self._ledger.roster(key)).in_order()
        if label is not None:
            label = clean_label(label)
            supports = [support for support in supports if support.label == label]
        start = bisect.bisect(supports, cursor, key=lambda support: support.id)
        return _page(supports[start : start + limit + 1], limit)

    async def copy(self, key: Key, support_id: str) -> bytes:
        async def read(roster: Roster) -> bytes:
            return (await self._ledger.copies(key, [roster.support(support_id)]))[0]

        return await self._ledger.with_roster(key, read)

    async def relabel(self, key: Key, support_id: str, label: str) -> Support:
        def plan(roster: Roster) -> Change:
            return roster.change([replace(roster.support(support_id), label=clean_label(label))])

        return (await self._ledger.edit(key, plan)).put[0]

    async def remove_support(self, key: Key, support_id: str) -> None:
        await self._ledger.edit(
            key, lambda roster: roster.change(removed=[roster.support(support_id).id])
        )

    async def rename_label(self, key: Key, label: str, new_label: str) -> Episode:
        """Merges the two if the episode has `new_label` already."""
        label, new_label = clean_label(label), clean_label(new_label)

        def plan(roster: Roster) -> Change:
            return roster.change(
                [replace(old, label=new_label) for old in roster.with_label(label)]
            )

        return (await self._ledger.edit(key, plan)).episode

    async def remove_label(self, key: Key, label: str) -> None:
        def plan(roster: Roster) -> Change:
            return roster.change(removed=[old.id for old in roster.with_label(clean_label(label))])

        await self._ledger.edit(key, plan)


def _page(items: list[T], limit: int) -> Page[T]:
    return Page(items[:limit], items[limit - 1].id if len(items) > limit else None)
