"""Making episodes and adding pictures and labels. A request is stored whole or not at all."""

import asyncio
import contextlib
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kenshot import metrics
from kenshot.episodes import results
from kenshot.episodes.descriptions import EMBEDDED_AT_ONCE, Descriptions
from kenshot.episodes.exports import CopiedPicture, Index
from kenshot.episodes.features import Features
from kenshot.episodes.labels import NO_LABELS, LabelUpdate, LabelWrites
from kenshot.episodes.options import EpisodeOptions, scorer_of, settings_for, stored_crop, with_crop
from kenshot.episodes.planning import Placed, Plan, Sent, derived_id
from kenshot.episodes.repository import OutdatedError, Repository, require_same
from kenshot.errors import (
    BadPictureError,
    BadPicturesError,
    ConflictError,
    InvalidError,
    KenshotError,
    TooLargeError,
)
from kenshot.images.picture import Picture
from kenshot.images.spool import Span, Spool
from kenshot.runtime.encoder import Encoder
from kenshot.stores.store import (
    COPIES_AT_ONCE,
    Change,
    Episode,
    Key,
    Member,
    Sample,
    Snapshot,
    Staged,
    Support,
    ValidationPicture,
    pieces,
    texts_by_copy,
)
from kenshot.tagging.answers import DEFAULT_THRESHOLD, clean_label
from kenshot.tagging.model import Model

T = TypeVar("T")

_COPY, _STAGE, _COMMIT = map(metrics.STAGE_SECONDS.labels, ("copy", "enrol", "commit"))


@dataclass
class _Upload:
    episode: Episode
    """As it was when the upload began."""
    sent: list[Sent]
    copies: dict[str, Span]
    labels: LabelWrites
    staged: set[str] = field(default_factory=set)
    """The copies that are in the store and belong to no episode yet."""
    embedded: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """The features of descriptions, by text, so that planning again embeds none again."""


@dataclass
class Enrolment:
    _repository: Repository
    _features: Features
    _descriptions: Descriptions
    _encoder: Encoder
    _model: Model
    _max_supports: int
    _max_samples: int

    async def create(
        self,
        namespace: str,
        episode_id: str | None,
        options: EpisodeOptions,
        pictures: Sequence[Picture],
        export: Index | None = None,
        labels: LabelWrites = NO_LABELS,
    ) -> results.CreatedEpisode:
        """An export gives the settings that are not stated, and its id if that is free."""
        if export:
            options = export.options(self._model.scorers) | options
            if not episode_id and await self._repository.is_vacant(Key(namespace, export.id)):
                episode_id = export.id
        key = Key(namespace, episode_id or secrets.token_hex(8))
        if not await self._repository.is_vacant(key):
            raise _taken(key)
        blank = Episode(key.id, "", {}, DEFAULT_THRESHOLD, None, None, None)
        snapshot = Snapshot(replace(blank, **settings_for(blank, options, self._model)), {})
        async with self._upload(key, snapshot.episode, pictures, labels) as upload:
            change, placed = await self._stage(key, snapshot, upload)
            # Applied again, so that a time to live runs from now and not from the upload's start.
            episode = replace(change.episode, **settings_for(blank, options, self._model))
            try:
                await self._commit(key, replace(change, episode=episode), upload)
            except OutdatedError:
                raise _taken(key) from None
            shown = results.EpisodeInfo.of(episode, self._model)
            return results.CreatedEpisode(**dict(shown), **dict(_supports(placed)))

    async def add(
        self,
        key: Key,
        pictures: Sequence[Picture],
        relabel: bool = False,
        episode: Episode | None = None,
        sent_by: str | None = None,
        labels: LabelWrites = NO_LABELS,
    ) -> results.AddedSupports:
        """`episode` is the one that the pictures were meant for."""
        _, placed = await self._add(key, pictures, episode, labels, Support, relabel, sent_by)
        return _supports(placed)

    async def write_labels(
        self, key: Key, labels: Sequence[LabelUpdate], episode: Episode | None = None
    ) -> results.WrittenLabels:
        after, _ = await self._add(key, [], episode, LabelWrites(labels))
        return results.WrittenLabels(labels=[results.LabelInfo.of(after, u.label) for u in labels])

    async def add_samples(
        self, key: Key, pictures: Sequence[Picture], episode: Episode | None = None
    ) -> results.AddedSamples:
        _, placed = await self._add(key, pictures, episode, kind=Sample)
        samples = [results.AddedSample.of(each) for each in _among(placed, Sample, Support)]
        return results.AddedSamples(samples=samples, skipped=[])

    async def add_validation(
        self,
        key: Key,
        pictures: Sequence[Picture],
        relabel: bool = False,
        episode: Episode | None = None,
        sent_by: str | None = None,
    ) -> results.AddedValidation:
        kind = ValidationPicture
        _, placed = await self._add(key, pictures, episode, NO_LABELS, kind, relabel, sent_by)
        validation = list(map(results.AddedValidationPicture.of, _among(placed, kind)))
        return results.AddedValidation(validation=validation, skipped=[])

    async def label_sample(self, key: Key, sample_id: str, label: str) -> results.Support:
        """The support takes over the sample's copy and features."""
        label = clean_label(label)

        async def attempt(snapshot: Snapshot) -> results.Support:
            plan = Plan(snapshot, [sample := snapshot.sample(sample_id)])
            origin = sample.file, sample.sha256, sample.crop
            support_id = derived_id(label, sample.crop, sample.sha256)
            (placed,) = plan.add([Sent(Support(support_id, label, *origin, sample.copy_id))])
            await self._repository.commit(key, self._within_limits(snapshot, plan.change()))
            return results.Support.model_validate(placed.member)

        return await self._repository.write(key, attempt)

    async def _add(
        self,
        key: Key,
        pictures: Sequence[Picture],
        episode: Episode | None,
        labels: LabelWrites = NO_LABELS,
        kind: type[Member] = Support,
        relabel: bool = False,
        sent_by: str | None = None,
    ) -> tuple[Snapshot, list[Placed]]:
        """Gives the episode as this has left it."""

        async def attempt(snapshot: Snapshot) -> tuple[Snapshot, list[Placed]]:
            change, placed = planned
            if snapshot.episode.version != change.previous:
                change, placed = await self._stage(key, snapshot, upload, relabel)
            if change.put or change.removed:
                await self._commit(key, change, upload)
            return snapshot.with_change(change), placed

        episode = episode or await self._repository.episode(key)
        async with self._upload(key, episode, pictures, labels, kind, sent_by) as upload:
            # The slow part comes first, so that the episode's other writers do not wait for it.
            planned = await self._stage(key, await self._repository.snapshot(key), upload, relabel)
            return await self._repository.write(key, attempt)

    @contextlib.asynccontextmanager
    async def _upload(
        self,
        key: Key,
        episode: Episode,
        pictures: Sequence[Picture],
        labels: LabelWrites,
        kind: type[Member] = Support,
        sent_by: str | None = None,
    ) -> AsyncIterator[_Upload]:
        """Checks and copies the pictures, and afterwards drops what was staged in vain."""

        async def copy(picture: Picture) -> Sent:
            data, sha256 = await self._encoder.copy(picture)
            member = _member(picture, _kind_of(picture, kind), sha256, sent_by)
            copies[member.copy_id] = await asyncio.to_thread(spool.append, data)
            return Sent(member, has_own_id=picture.id is not None)

        if pictures and (labels.describe_by_name or any(u.descriptions for u in labels.updates)):
            # Before the pictures are worked on, since the request may have to come again.
            await self._descriptions.check([], scorer_of(episode, self._model))
        pictures = [_cropped_once(with_crop(picture, episode)) for picture in pictures]
        for labelled in Support, ValidationPicture:
            _check_labelled([each for each in pictures if _kind_of(each, kind) is labelled])
        copies: dict[str, Span] = {}
        async with contextlib.aclosing(Spool()) as spool:
            with _COPY.time():
                sent = await all_or_none(self._encoder, copy, pictures)
            upload = _Upload(episode, sent, copies, labels)
            try:
                yield upload
            finally:
                if upload.staged:
                    with contextlib.suppress(KenshotError):  # Then the sweeper will.
                        await asyncio.shield(self._repository.unstage(key, list(upload.staged)))

    async def _stage(
        self, key: Key, snapshot: Snapshot, upload: _Upload, relabel: bool = False
    ) -> tuple[Change, list[Placed]]:
        """Plans the upload on this snapshot, and stages the copies that the plan adopts."""

        async def encode(copy_id: str) -> Staged:
            copy = upload.copies[copy_id].read()
            return Staged(copy_id, copy, await self._features.encode(copy))

        require_same(upload.episode, snapshot.episode)
        if snapshot.episode.crop != upload.episode.crop:
            raise ConflictError("crop_changed", "The crop changed meanwhile. Send it again.")
        plan = Plan(snapshot, (sent.member for sent in upload.sent))
        placed = plan.add(upload.sent, relabel)
        plan.write_labels(upload.labels)
        change = self._within_limits(snapshot, plan.change())
        await self._stage_descriptions(key, change, upload)
        for piece in pieces(list(set(change.adopted_copies) - upload.staged), COPIES_AT_ONCE):
            with _STAGE.time():
                encoded = await self._encoder.map(encode, piece)
                upload.staged.update(piece)
                await self._repository.stage(key, encoded)
        return change, placed

    async def _stage_descriptions(self, key: Key, change: Change, upload: _Upload) -> None:
        texts, scorer = texts_by_copy(change.put), scorer_of(change.episode, self._model)
        if not (adopted := [copy_id for copy_id in change.adopted_copies if copy_id in texts]):
            return
        new = sorted({texts[copy_id] for copy_id in adopted} - upload.embedded.keys())
        await self._descriptions.check(new, scorer)
        for piece in pieces(new, EMBEDDED_AT_ONCE):
            features = await self._descriptions.encode(piece, scorer)
            upload.embedded.update(zip(piece, features, strict=True))
        for piece in pieces(adopted, EMBEDDED_AT_ONCE):
            upload.staged.update(piece)
            staged = [Staged(c, texts[c].encode(), upload.embedded[texts[c]]) for c in piece]
            await self._repository.stage(key, staged)

    def _within_limits(self, snapshot: Snapshot, change: Change) -> Change:
        old, new = snapshot.episode, change.episode
        labelled = (episode.picture_count - episode.sample_count for episode in (old, new))
        both = "supports and validation pictures" if new.validation_count else "supports"
        for kind, what, (before, count), limit in (
            ("supports", both, labelled, self._max_supports),
            ("samples", "samples", (old.sample_count, new.sample_count), self._max_samples),
        ):
            if count > max(limit, before):
                raise TooLargeError(
                    f"too_many_{kind}",
                    f"The episode would have {count:,} {what}, and the limit is {limit:,} "
                    f"(KENSHOT_MAX_{kind.upper()}).",
                )
        return change

    async def _commit(self, key: Key, change: Change, upload: _Upload) -> None:
        with _COMMIT.time():
            await self._repository.commit(key, change)
        upload.staged.difference_update(change.adopted_copies)


async def all_or_none(
    encoder: Encoder, work: Callable[[Picture], Awaitable[T]], pictures: Sequence[Picture]
) -> list[T]:
    """Refuses them all if any is bad, and then names every one that is."""

    async def attempt(picture: Picture) -> T | BadPictureError:
        try:
            return await work(picture)
        except BadPictureError as error:
            return error.with_traceback(None)

    done = await encoder.map(attempt, pictures)
    named = zip(pictures, done, strict=True)
    if faults := [(p.name, error) for p, error in named if isinstance(error, BadPictureError)]:
        raise BadPicturesError(faults)
    return [result for result in done if not isinstance(result, BadPictureError)]


def label_of(picture: Picture) -> str:
    if picture.label is None:
        raise InvalidError(
            "missing_label",
            f"{picture.name} has no label. Send one `label` for all the pictures or one of "
            "`labels` for each. In a zip, put each picture in a folder named for its label, or "
            "send `label_from=file`.",
        )
    return clean_label(picture.label)


def _kind_of(picture: Picture, sent_as: type[Member]) -> type[Member]:
    """An export's validation pictures stay what they are, and so do its samples unless labelled."""
    if not isinstance(picture, CopiedPicture) or picture.kind is Support:
        return sent_as
    return sent_as if picture.kind is Sample and picture.label is not None else picture.kind


def _check_labelled(pictures: Sequence[Picture]) -> None:
    for picture in pictures:
        label_of(picture)
    for support_id, count in Counter(picture.id for picture in pictures).items():
        if support_id is not None and count > 1:
            raise InvalidError(
                "repeated_id", f"{count} pictures have the id {support_id!r}. Give each its own."
            )


def _cropped_once(picture: Picture) -> Picture:
    """A stored copy was cropped when it was made, and must not be cropped again."""
    if not (isinstance(picture, CopiedPicture) and (origin := picture.origin)):
        return picture
    wanted = stored_crop(picture.crop)
    if wanted in (None, origin.crop, picture.episode_crop):
        return replace(picture, crop=None)
    if origin.crop is None:
        return picture
    raise ConflictError(
        "crop_fixed",
        f"{picture.name} was exported with the crop {origin.crop}, and the rest of it is gone, so "
        f"it cannot take the crop {wanted}. Enrol the original pictures.",
    )


def _member(picture: Picture, kind: type[Member], sha256: str, sent_by: str | None) -> Member:
    label = None if kind is Sample else label_of(picture)
    file, crop, former = picture.file_name, stored_crop(picture.crop), []
    if isinstance(picture, CopiedPicture) and (origin := picture.origin):
        file, sha256, crop = origin.file, origin.sha256, crop or origin.crop
        former = [each for each in origin.former_labels if each != label]
        sent_by = origin.sent_by or sent_by
    member_id, copy_id = derived_id(label, crop, sha256), secrets.token_hex(12)
    if label is None:
        return Sample(member_id, file or picture.id, sha256, crop, copy_id, time.time())
    labelled = Support if kind is Support else ValidationPicture
    return labelled(picture.id or member_id, label, file, sha256, crop, copy_id, former, sent_by)


def _among(placed: Sequence[Placed], *kinds: type[Member]) -> list[Placed]:
    return [each for each in placed if isinstance(each.member, kinds)]


def _supports(placed: Sequence[Placed]) -> results.AddedSupports:
    supports = list(map(results.EnrolledSupport.of, _among(placed, Support)))
    return results.AddedSupports(supports=supports, skipped=[])


def _taken(key: Key) -> ConflictError:
    return ConflictError(
        "episode_exists",
        f"The id {key.id!r} is taken. Choose another, or add to that episode with "
        f"POST /v1/episodes/{key.id}/supports.",
    )
