"""Looking at episodes, their labels and supports, and every change that needs no new picture."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import IO

from kenshot.episodes.exports import write_export
from kenshot.episodes.options import EpisodeOptions, settings_for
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
    WrittenEpisode,
    WrittenSupports,
    page,
)
from kenshot.episodes.writing import Planned, Write, Writer
from kenshot.schema import Written
from kenshot.stores.store import (
    Episode,
    Key,
    Labelled,
    Member,
    Snapshot,
    label_slot,
)
from kenshot.tagging.answers import clean_label
from kenshot.tagging.model import Model


@dataclass
class Catalogue:
    _repository: Repository
    _writer: Writer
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

    async def update(self, key: Key, options: EpisodeOptions) -> WrittenEpisode:
        async def plan(now: Snapshot) -> Planned:
            return Planned(now.change(**settings_for(now.episode, options, self._model)))

        return await self._writer.write(Write(key, "update", WrittenEpisode, options), plan)

    async def delete(self, key: Key) -> None:
        await self._writer.delete(key)

    async def export(self, key: Key, target: IO[bytes]) -> None:
        await write_export(self._repository, key, target)

    async def supports(self, key: Key, label: str | None, cursor: str, limit: int) -> SupportPage:
        supports = (await self._repository.snapshot(key)).supports.values()
        found, after = _page_of(supports, label, cursor, limit)
        return SupportPage(items=list(map(Support.model_validate, found)), next_cursor=after)

    async def copy(self, key: Key, support_id: str) -> bytes:
        return await self._repository.copy(key, lambda snapshot: snapshot.support(support_id))

    async def relabel(self, key: Key, support_ids: Sequence[str], label: str) -> WrittenSupports:
        async def plan(snapshot: Snapshot) -> Planned:
            plan = Plan(snapshot, supports := list(map(snapshot.support, support_ids)))
            left = map(Support.model_validate, plan.relabel_all(supports, clean_label(label)))
            return Planned(plan.change(), {"supports": list(left)})

        write = Write(key, "relabel_supports", WrittenSupports, (support_ids, label))
        return await self._writer.write(write, plan)

    async def remove_pictures(
        self,
        key: Key,
        supports: Sequence[str] = (),
        samples: Sequence[str] = (),
        validation: Sequence[str] = (),
    ) -> Written:
        """By their ids."""

        async def plan(now: Snapshot) -> Planned:
            members: list[Member] = [*map(now.support, supports), *map(now.sample, samples)]
            members += map(now.validation_picture, validation)
            return Planned(now.change(removed=list({member.slot for member in members})))

        write = Write(key, "remove_pictures", Written, (supports, samples, validation))
        return await self._writer.write(write, plan)

    async def validation(
        self, key: Key, label: str | None, cursor: str, limit: int
    ) -> ValidationPage:
        pictures = (await self._repository.snapshot(key)).validation.values()
        found, after = _page_of(pictures, label, cursor, limit)
        items = list(map(ValidationPicture.model_validate, found))
        return ValidationPage(items=items, next_cursor=after)

    async def validation_copy(self, key: Key, picture_id: str) -> bytes:
        return await self._repository.copy(key, lambda now: now.validation_picture(picture_id))

    async def labels(self, key: Key, cursor: str, limit: int) -> LabelPage:
        snapshot = await self._repository.snapshot(key)
        found, after = page(snapshot.episode.labels, str, False, cursor, limit)
        return LabelPage(items=[LabelInfo.of(snapshot, each) for each in found], next_cursor=after)

    async def rename_label(self, key: Key, label: str, new_label: str) -> WrittenEpisode:
        """Merges the two if the episode has `new_label` already."""
        labels = clean_label(label), clean_label(new_label)

        async def plan(snapshot: Snapshot) -> Planned:
            return Planned(renaming(snapshot, *labels), whole_labels=labels)

        return await self._writer.write(Write(key, "rename_label", WrittenEpisode, labels), plan)

    async def remove_label(self, key: Key, label: str) -> Written:
        """Its validation pictures stay, since what they show is a stranger from now on."""
        label = clean_label(label)

        async def plan(snapshot: Snapshot) -> Planned:
            slots = [*(support.slot for support in snapshot.with_label(label)), label_slot(label)]
            return Planned(snapshot.change(removed=slots), whole_labels=[label])

        return await self._writer.write(Write(key, "remove_label", Written, label), plan)


def _page_of(
    members: Iterable[Labelled], label: str | None, cursor: str, limit: int
) -> tuple[list[Labelled], str | None]:
    label = None if label is None else clean_label(label)
    matching = (member for member in members if label in (None, member.label))
    return page(matching, lambda member: member.id, False, cursor, limit)
