"""Looking at episodes and their supports, and every change that needs no new picture."""

import bisect
from dataclasses import dataclass, replace
from typing import IO

from kenshot.episodes.exports import write_export
from kenshot.episodes.options import EpisodeOptions, settings_for
from kenshot.episodes.repository import Repository
from kenshot.episodes.results import Episode, EpisodePage, Support, SupportPage
from kenshot.stores.store import Change, Key, Snapshot
from kenshot.tagging.answers import clean_label
from kenshot.tagging.model import Model


@dataclass
class Catalogue:
    _repository: Repository
    _model: Model

    async def episode(self, key: Key) -> Episode:
        return Episode.of(await self._repository.episode(key), self._model)

    async def episodes(self, namespace: str, cursor: str, limit: int) -> EpisodePage:
        found = await self._repository.episodes(namespace, cursor, limit + 1)
        items = [Episode.of(episode, self._model) for episode in found]
        return EpisodePage(items=items[:limit], next_cursor=_next_cursor(items, limit))

    async def update(self, key: Key, options: EpisodeOptions) -> Episode:
        def plan(snapshot: Snapshot) -> Change:
            return snapshot.change(**settings_for(snapshot.episode, options, self._model))

        return Episode.of((await self._repository.edit(key, plan)).episode, self._model)

    async def delete(self, key: Key) -> None:
        await self._repository.delete(key)

    async def export(self, key: Key, target: IO[bytes]) -> None:
        await write_export(self._repository, key, target)

    async def supports(self, key: Key, label: str | None, cursor: str, limit: int) -> SupportPage:
        supports = (await self._repository.snapshot(key)).in_order()
        if label is not None:
            label = clean_label(label)
            supports = [support for support in supports if support.label == label]
        start = bisect.bisect(supports, cursor, key=lambda support: support.id)
        items = [Support.model_validate(each) for each in supports[start : start + limit + 1]]
        return SupportPage(items=items[:limit], next_cursor=_next_cursor(items, limit))

    async def copy(self, key: Key, support_id: str) -> bytes:
        async def read(snapshot: Snapshot) -> bytes:
            return (await self._repository.copies(key, [snapshot.support(support_id)]))[0]

        return await self._repository.with_snapshot(key, read)

    async def relabel(self, key: Key, support_id: str, label: str) -> Support:
        def plan(snapshot: Snapshot) -> Change:
            return snapshot.change([replace(snapshot.support(support_id), label=label)])

        label = clean_label(label)
        return Support.model_validate((await self._repository.edit(key, plan)).put[0])

    async def remove_support(self, key: Key, support_id: str) -> None:
        await self._repository.edit(
            key, lambda now: now.change(removed=[now.support(support_id).id])
        )

    async def rename_label(self, key: Key, label: str, new_label: str) -> Episode:
        """Merges the two if the episode has `new_label` already."""
        label, new_label = clean_label(label), clean_label(new_label)

        def plan(snapshot: Snapshot) -> Change:
            return snapshot.change(
                [replace(s, label=new_label) for s in snapshot.with_label(label)]
            )

        return Episode.of((await self._repository.edit(key, plan)).episode, self._model)

    async def remove_label(self, key: Key, label: str) -> None:
        def plan(snapshot: Snapshot) -> Change:
            return snapshot.change(removed=[s.id for s in snapshot.with_label(clean_label(label))])

        await self._repository.edit(key, plan)


def _next_cursor(items: list[Episode] | list[Support], limit: int) -> str | None:
    return items[limit - 1].id if len(items) > limit else None
