"""Looking at episodes, their labels and supports, and every change that needs no new picture."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import IO

from kenshot.episodes.exports import write_export
from kenshot.episodes.options import EpisodeOptions, require_words, scorer_of, settings_for
from kenshot.episodes.planning import Plan
from kenshot.episodes.repository import Repository
from kenshot.episodes.results import (
    EpisodeInfo,
    EpisodePage,
    LabelInfo,
    LabelPage,
    Support,
    SupportPage,
    page,
)
from kenshot.errors import ConflictError
from kenshot.stores.store import (
    Change,
    Episode,
    Key,
    PastQuery,
    Snapshot,
    label_slot,
    texts_by_copy,
)
from kenshot.tagging.answers import clean_label
from kenshot.tagging.model import Model


@dataclass
class Catalogue:
    _repository: Repository
    _model: Model

    async def episode(self, key: Key) -> EpisodeInfo:
        return EpisodeInfo.of(await self._repository.episode(key), self._model)

    async def record(self, key: Key) -> Episode:
        """For a caller to name this very episode by, in a later write."""
        return await self._repository.episode(key)

    async def episodes(self, namespace: str, cursor: str, limit: int) -> EpisodePage:
        found = await self._repository.episodes(namespace, cursor, limit + 1)
        found, after = page(found, lambda episode: episode.id, False, cursor, limit)
        items = [EpisodeInfo.of(episode, self._model) for episode in found]
        return EpisodePage(items=items, next_cursor=after)

    async def update(self, key: Key, options: EpisodeOptions) -> EpisodeInfo:
        past = await self._repository.history(key, None) if "crop" in options else []

        def plan(snapshot: Snapshot) -> Change:
            change = snapshot.change(**settings_for(snapshot.episode, options, self._model))
            _require_usable(past, snapshot.episode, change.episode)
            if "scorer" in options and texts_by_copy(snapshot.label_records.values()):
                require_words(self._model, scorer_of(change.episode, self._model))
            return change

        return EpisodeInfo.of((await self._repository.edit(key, plan)).episode, self._model)

    async def delete(self, key: Key) -> None:
        await self._repository.delete(key)

    async def export(self, key: Key, target: IO[bytes]) -> None:
        await write_export(self._repository, key, target)

    async def supports(self, key: Key, label: str | None, cursor: str, limit: int) -> SupportPage:
        label = None if label is None else clean_label(label)
        supports = (await self._repository.snapshot(key)).supports.values()
        matching = (support for support in supports if label in (None, support.label))
        found, after = page(matching, lambda support: support.id, False, cursor, limit)
        return SupportPage(items=list(map(Support.model_validate, found)), next_cursor=after)

    async def copy(self, key: Key, support_id: str) -> bytes:
        return await self._repository.copy(key, lambda snapshot: snapshot.support(support_id))

    async def relabel(self, key: Key, support_id: str, label: str) -> Support:
        async def attempt(snapshot: Snapshot) -> Support:
            plan = Plan(snapshot, [support := snapshot.support(support_id)])
            support = plan.relabel(support, clean_label(label))
            await self._repository.commit(key, plan.change())
            return Support.model_validate(support)

        return await self._repository.write(key, attempt)

    async def remove_support(self, key: Key, support_id: str) -> None:
        await self._repository.edit(
            key, lambda now: now.change(removed=[now.support(support_id).id])
        )

    async def labels(self, key: Key, cursor: str, limit: int) -> LabelPage:
        snapshot = await self._repository.snapshot(key)
        found, after = page(snapshot.episode.labels, str, False, cursor, limit)
        return LabelPage(items=[LabelInfo.of(snapshot, each) for each in found], next_cursor=after)

    async def rename_label(self, key: Key, label: str, new_label: str) -> EpisodeInfo:
        """Merges the two if the episode has `new_label` already."""
        label, new_label = clean_label(label), clean_label(new_label)

        def rename(snapshot: Snapshot) -> Change:
            plan = Plan(snapshot, snapshot.with_label(label))
            plan.rename(label, new_label)
            return plan.change()

        return EpisodeInfo.of((await self._repository.edit(key, rename)).episode, self._model)

    async def remove_label(self, key: Key, label: str) -> None:
        label = clean_label(label)

        def plan(snapshot: Snapshot) -> Change:
            supports = [support.slot for support in snapshot.with_label(label)]
            return snapshot.change(removed=[*supports, label_slot(label)])

        await self._repository.edit(key, plan)


def _require_usable(history: Sequence[PastQuery], old: Episode, new: Episode) -> None:
    """Queries that were cut to a former crop would become supports unlike any later query."""
    is_left_behind = old.crop not in (None, new.crop) and new.keep_queries
    if is_left_behind and any(query.crop == old.crop for query in history):
        raise ConflictError(
            "crop_fixed",
            f"The history holds queries of which only the crop {old.crop} is stored, so they "
            "cannot take another. To drop them and change the crop, also set `keep_queries` to 0. "
            "Then turn the history on again.",
        )
