"""Looking at episodes, their labels and supports, and every change that needs no new picture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO

from kenshot.episodes.exports import write_export
from kenshot.episodes.options import EpisodeOptions, require_words, scorer_of, settings_for
from kenshot.episodes.planning import Plan, renaming
from kenshot.episodes.repository import Repository
from kenshot.episodes.results import (
    EpisodeInfo,
    EpisodePage,
    LabelInfo,
    LabelPage,
    Support,
    SupportPage,
    ValidationPage,
    ValidationPicture,
    page,
)
from kenshot.errors import ConflictError
from kenshot.stores.store import (
    Change,
    Episode,
    Key,
    Labelled,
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
        supports = (await self._repository.snapshot(key)).supports.values()
        found, after = _page_of(supports, label, cursor, limit)
        return SupportPage(items=list(map(Support.model_validate, found)), next_cursor=after)

    async def copy(self, key: Key, support_id: str) -> bytes:
        return await self._repository.copy(key, lambda snapshot: snapshot.support(support_id))

    async def relabel(self, key: Key, support_id: str, label: str) -> Support:
        async def attempt(snapshot: Snapshot) -> Support:
            plan = Plan(snapshot, [support := snapshot.support(support_id)])
            kept = plan.relabel(support, clean_label(label))
            await self._repository.commit(key, plan.change())
            return Support.model_validate(kept)

        return await self._repository.write(key, attempt)

    async def remove_support(self, key: Key, support_id: str) -> None:
        await self._repository.edit(
            key, lambda now: now.change(removed=[now.support(support_id).id])
        )

    async def validation(
        self, key: Key, label: str | None, cursor: str, limit: int
    ) -> ValidationPage:
        pictures = (await self._repository.snapshot(key)).validation.values()
        found, after = _page_of(pictures, label, cursor, limit)
        items = list(map(ValidationPicture.model_validate, found))
        return ValidationPage(items=items, next_cursor=after)

    async def validation_copy(self, key: Key, picture_id: str) -> bytes:
        return await self._repository.copy(key, lambda now: now.validation_picture(picture_id))

    async def remove_validation(self, key: Key, picture_id: str) -> None:
        await self._repository.edit(
            key, lambda now: now.change(removed=[now.validation_picture(picture_id).slot])
        )

    async def labels(self, key: Key, cursor: str, limit: int) -> LabelPage:
        snapshot = await self._repository.snapshot(key)
        found, after = page(snapshot.episode.labels, str, False, cursor, limit)
        return LabelPage(items=[LabelInfo.of(snapshot, each) for each in found], next_cursor=after)

    async def rename_label(self, key: Key, label: str, new_label: str) -> EpisodeInfo:
        """Merges the two if the episode has `new_label` already."""
        label, new_label = clean_label(label), clean_label(new_label)
        change = await self._repository.edit(key, lambda now: renaming(now, label, new_label))
        return EpisodeInfo.of(change.episode, self._model)

    async def remove_label(self, key: Key, label: str) -> None:
        """Its validation pictures stay, since what they show is a stranger from now on."""
        label = clean_label(label)

        def plan(snapshot: Snapshot) -> Change:
            supports = [support.slot for support in snapshot.with_label(label)]
            return snapshot.change(removed=[*supports, label_slot(label)])

        await self._repository.edit(key, plan)


def _page_of(
    members: Iterable[Labelled], label: str | None, cursor: str, limit: int
) -> tuple[list[Labelled], str | None]:
    label = None if label is None else clean_label(label)
    matching = (member for member in members if label in (None, member.label))
    return page(matching, lambda member: member.id, False, cursor, limit)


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
