"""Making and replacing episodes, and adding to them. A request is stored whole or not at all."""

import asyncio
import hashlib
import secrets
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kenshot.episodes import results
from kenshot.episodes.exports import Index
from kenshot.episodes.intake import Intake, Received
from kenshot.episodes.labels import NO_LABELS, LabelUpdate, LabelWrites
from kenshot.episodes.options import EpisodeOptions, expiry_for, settings_for
from kenshot.episodes.planning import Placed, Plan
from kenshot.episodes.replacing import emptied, replacing
from kenshot.episodes.repository import OutdatedError, Repository, require_same
from kenshot.episodes.rules import Rules
from kenshot.episodes.writing import Planned, W, Write, Writer, conditions
from kenshot.errors import ConflictError, InvalidError
from kenshot.images.picture import Picture
from kenshot.stores.store import (
    Change,
    Episode,
    Key,
    Member,
    Sample,
    Snapshot,
    Support,
    ValidationPicture,
)
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.model import Model


@dataclass
class Enrolment:
    """Where a method takes an `episode`, that is the one which the pictures were meant for."""

    _repository: Repository
    _writer: Writer
    _rules: Rules
    _intake: Intake
    _model: Model

    async def create(
        self,
        namespace: str,
        episode_id: str | None,
        options: EpisodeOptions,
        pictures: Sequence[Picture],
        export: Index | None = None,
        labels: LabelWrites = NO_LABELS,
        sent_by: str | None = None,
    ) -> results.CreatedEpisode:
        """An export gives the settings that are not stated, and its id if that is free."""
        key = await self._new_key(namespace, episode_id, export)
        options = export.options(self._model.scorers) | options if export else options
        snapshot = self._blank(key, options)
        async with self._intake.receive(
            key, snapshot.episode, pictures, labels, sent_by=sent_by
        ) as received:
            write = Write(key, "create", results.CreatedEpisode, (options, received.content))
            change, placed = _adding(snapshot, received)
            planned = Planned(change, _supports(placed))
            return await self._make(write, received, snapshot, planned, options)

    async def replace(
        self,
        key: Key,
        options: EpisodeOptions,
        pictures: Sequence[Picture],
        export: Index | None = None,
        labels: LabelWrites = NO_LABELS,
        sent_by: str | None = None,
    ) -> results.ReplacedEpisode:
        """An export stands for the whole episode, and anything else for its labels and supports."""

        def plan(snapshot: Snapshot) -> Planned:
            base = emptied(snapshot, wholly=export is not None)
            settings = settings_for(base.episode, options, self._model)
            change, placed = replacing(snapshot, base, received.sent, labels, settings)
            gone = sorted(snapshot.episode.labels.keys() - change.episode.labels.keys())
            return Planned(change, _supports(placed) | {"created": is_new}, gone)

        if not (pictures or export or labels.updates):
            raise InvalidError(
                "no_pictures",
                "The request holds no picture, word or export, and would only empty the episode.",
            )
        options = export.options(self._model.scorers) | options if export else options
        is_new = await self._repository.is_vacant(key)
        before = self._blank(key, options) if is_new else await self._repository.snapshot(key)
        base = emptied(before, wholly=export is not None).episode
        episode = replace(before.episode, **settings_for(base, options, self._model))
        present = before.members.values()
        async with self._intake.receive(
            key, episode, pictures, labels, sent_by=sent_by, present=present
        ) as received:
            write = Write(key, "replace", results.ReplacedEpisode, (options, received.content))
            if is_new:
                return await self._make(write, received, before, plan(before), options)
            return await self._write(write, received, plan, options)

    async def add(
        self,
        key: Key,
        pictures: Sequence[Picture],
        relabel: bool = False,
        episode: Episode | None = None,
        sent_by: str | None = None,
        labels: LabelWrites = NO_LABELS,
    ) -> results.AddedSupports:
        write = Write(key, "add_supports", results.AddedSupports)
        return await self._add(
            write, _supports, pictures, Support, episode, relabel, sent_by, labels
        )

    async def add_samples(
        self, key: Key, pictures: Sequence[Picture], episode: Episode | None = None
    ) -> results.AddedSamples:
        write = Write(key, "add_samples", results.AddedSamples)
        return await self._add(write, _samples, pictures, Sample, episode)

    async def add_validation(
        self,
        key: Key,
        pictures: Sequence[Picture],
        relabel: bool = False,
        episode: Episode | None = None,
        sent_by: str | None = None,
    ) -> results.AddedValidation:
        write, kind = Write(key, "add_validation", results.AddedValidation), ValidationPicture
        return await self._add(write, _validation, pictures, kind, episode, relabel, sent_by)

    async def write_labels(
        self, key: Key, labels: Sequence[LabelUpdate], episode: Episode | None = None
    ) -> results.WrittenLabels:
        def plan(snapshot: Snapshot) -> Planned:
            change, _ = _adding(snapshot, received)
            after = snapshot.with_change(change)
            written = [results.LabelInfo.of(after, update.label) for update in labels]
            return Planned(change, {"labels": written})

        episode = episode or await self._repository.episode(key)
        async with self._intake.receive(key, episode, [], LabelWrites(labels)) as received:
            write = Write(key, "write_labels", results.WrittenLabels, labels)
            return await self._write(write, received, plan)

    async def add_history_as_samples(
        self, key: Key, pictures: Sequence[Picture], episode: Episode
    ) -> results.AddedSamples:
        """A repeat is the same request, though the history has moved on."""
        write = Write(key, "add_samples", results.AddedSamples, "from_history")
        return await self._add(write, _samples, pictures, Sample, episode)

    async def add_query_as_support(
        self,
        write: Write[results.WrittenSupport],
        episode: Episode,
        query_id: str,
        picture: Picture,
    ) -> results.WrittenSupport:
        """It leaves the history, and any other label unless a picture may have several."""

        def plan(snapshot: Snapshot) -> Planned:
            change, (placed,) = _adding(snapshot, received, not snapshot.episode.multi_label)
            support = results.Support.model_validate(placed.member)
            return Planned(replace(change, removed_queries=[query_id]), dict(support))

        async with self._intake.receive(write.key, episode, [picture], NO_LABELS) as received:
            return await self._write(write, received, plan)

    async def _add(
        self,
        write: Write[W],
        answer: Callable[[Sequence[Placed]], Mapping[str, Any]],
        pictures: Sequence[Picture],
        kind: type[Member],
        episode: Episode | None,
        relabel: bool = False,
        sent_by: str | None = None,
        labels: LabelWrites = NO_LABELS,
    ) -> W:
        def plan(snapshot: Snapshot) -> Planned:
            change, placed = _adding(snapshot, received, relabel)
            return Planned(change, answer(placed))

        key = write.key
        episode = episode or await self._repository.episode(key)
        async with self._intake.receive(key, episode, pictures, labels, kind, sent_by) as received:
            arguments = write.arguments or (relabel, received.content)
            return await self._write(replace(write, arguments=arguments), received, plan)

    async def _write(
        self,
        write: Write[W],
        received: Received,
        plan: Callable[[Snapshot], Planned],
        options: EpisodeOptions | None = None,
    ) -> W:
        async def staged(snapshot: Snapshot) -> Planned:
            require_same(received.episode, snapshot.episode)
            return await self._stage(received, snapshot, await asyncio.to_thread(plan, snapshot))

        snapshot = await self._repository.snapshot(write.key)
        if first := await self._writer.admit(write, snapshot.episode):
            return first
        # The slow part comes first, so that the episode's other writers do not wait for it.
        planned = await staged(snapshot)

        async def up_to_date(now: Snapshot) -> Planned:
            nonlocal planned
            if now.episode.version != planned.change.previous:
                planned = await staged(now)
            return _with_expiry(planned, options or {})

        answer = await self._writer.write(write, up_to_date)
        if answer.change == planned.change.episode.version:
            received.staged.difference_update(planned.change.adopted_copies)
        return answer

    async def _make(
        self,
        write: Write[W],
        received: Received,
        blank: Snapshot,
        planned: Planned,
        options: EpisodeOptions,
    ) -> W:
        if first := await self._writer.admit(write, blank.episode):
            return first
        await self._stage(received, blank, planned)
        try:
            answer = await self._writer.commit(write, blank, _with_expiry(planned, options))
        except OutdatedError:
            if first := await self._writer.first_answer(write):
                return first
            raise _taken(write.key) from None
        received.staged.difference_update(planned.change.adopted_copies)
        return answer

    async def _stage(self, received: Received, snapshot: Snapshot, planned: Planned) -> Planned:
        if planned.change.episode.crop != received.episode.crop:
            raise ConflictError("crop_changed", "The crop changed meanwhile. Send it again.")
        await self._rules.check(received.key, snapshot, planned.change)  # Before the encoding.
        await self._intake.stage(received, planned.change)
        return planned

    async def _new_key(self, namespace: str, episode_id: str | None, export: Index | None) -> Key:
        """One that is free, or that of the episode which an earlier attempt has made."""
        idempotency_key = conditions.get().idempotency_key
        made_up = hashlib.sha256((idempotency_key or secrets.token_hex()).encode()).hexdigest()[:16]
        ids = [episode_id] if episode_id else [*([export.id] if export else []), made_up]
        keys = [Key(namespace, each) for each in ids]
        # In this order, an attempt that commits meanwhile is never taken for another's episode.
        vacant = [key for key in keys if await self._repository.is_vacant(key)]
        answered = [key for key in keys if await self._writer.has_answered(key)]
        if usable := answered or vacant:
            return usable[0]
        if episode_id:
            raise _taken(keys[0])
        return Key(namespace, secrets.token_hex(8))

    def _blank(self, key: Key, options: EpisodeOptions) -> Snapshot:
        blank = Episode(key.id, "", {}, DEFAULT_THRESHOLD, None, None, None)
        return Snapshot(replace(blank, **settings_for(blank, options, self._model)), {})


def _adding(
    snapshot: Snapshot, received: Received, relabel: bool = False
) -> tuple[Change, list[Placed]]:
    plan = Plan(snapshot, (sent.member for sent in received.sent))
    placed = plan.add(received.sent, relabel)
    plan.write_labels(received.labels)
    return plan.change(), placed


def _with_expiry(planned: Planned, options: EpisodeOptions) -> Planned:
    """So that a time to live runs from the commit, and not from the upload's start."""
    episode = replace(planned.change.episode, **expiry_for(options))
    return replace(planned, change=replace(planned.change, episode=episode))


def _among(placed: Sequence[Placed], *kinds: type[Member]) -> list[Placed]:
    return [each for each in placed if isinstance(each.member, kinds)]


def _supports(placed: Sequence[Placed]) -> dict[str, Any]:
    supports = map(results.EnrolledSupport.of, _among(placed, Support))
    return {"supports": list(supports), "skipped": []}


def _samples(placed: Sequence[Placed]) -> dict[str, Any]:
    samples = map(results.AddedSample.of, _among(placed, Sample, Support))
    return {"samples": list(samples), "skipped": []}


def _validation(placed: Sequence[Placed]) -> dict[str, Any]:
    validation = map(results.AddedValidationPicture.of, _among(placed, ValidationPicture))
    return {"validation": list(validation), "skipped": []}


def _taken(key: Key) -> ConflictError:
    return ConflictError(
        "episode_exists",
        f"The id {key.id!r} is taken. Choose another, add to that episode with "
        f"POST /v1/episodes/{key.id}/supports, or replace it with PUT /v1/episodes/{key.id}.",
    )
