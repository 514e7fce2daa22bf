"""Making episodes and adding supports. A request is stored whole or not at all."""

import asyncio
import contextlib
import hashlib
import json
import secrets
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kenshot import metrics
from kenshot.episodes import results
from kenshot.episodes.exports import ExportedPicture, Index
from kenshot.episodes.features import COPIES_AT_ONCE, Features, pieces
from kenshot.episodes.options import EpisodeOptions, settings_for, stored_crop, with_crop
from kenshot.episodes.repository import OutdatedError, Repository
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
from kenshot.stores.store import Change, Episode, Key, Snapshot, Staged, Support
from kenshot.tagging.answers import DEFAULT_THRESHOLD, clean_label
from kenshot.tagging.model import Model

T = TypeVar("T")

_COPY, _STAGE, _COMMIT = map(metrics.STAGE_SECONDS.labels, ("copy", "enrol", "commit"))


@dataclass
class _Upload:
    supports: list[tuple[Support, bool]]
    """In the order sent, each with whether the sender chose its id."""
    copies: dict[str, Span]
    staged: set[str] = field(default_factory=set)
    """The copies that are in the store and belong to no episode yet."""


@dataclass
class Enrolment:
    _repository: Repository
    _features: Features
    _encoder: Encoder
    _model: Model
    _max_supports: int

    async def create(
        self,
        namespace: str,
        episode_id: str | None,
        options: EpisodeOptions,
        pictures: Sequence[Picture],
        export: Index | None = None,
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
        async with self._upload(key, snapshot.episode, pictures) as upload:
            change, supports = await self._stage(key, snapshot, upload)
            # Applied again, so that a time to live runs from now and not from the upload's start.
            episode = replace(change.episode, **settings_for(blank, options, self._model))
            try:
                await self._commit(key, replace(change, episode=episode), upload)
            except OutdatedError:
                raise _taken(key) from None
            shown = results.Episode.of(episode, self._model)
            return results.CreatedEpisode(**dict(shown), **dict(_added(supports)))

    async def add(self, key: Key, pictures: Sequence[Picture]) -> results.AddedSupports:
        episode = await self._repository.episode(key)

        async def attempt(snapshot: Snapshot) -> results.AddedSupports:
            if snapshot.episode.crop != episode.crop:
                raise ConflictError("crop_changed", "The crop changed meanwhile. Send it again.")
            holds = snapshot.episode.version == planned[0].previous
            change, supports = planned if holds else await self._stage(key, snapshot, upload)
            if change.put:
                await self._commit(key, change, upload)
            return _added(supports)

        async with self._upload(key, episode, pictures) as upload:
            # The slow part comes first, so that the episode's other writers do not wait for it.
            planned = await self._stage(key, await self._repository.snapshot(key), upload)
            return await self._repository.write(key, attempt)

    @contextlib.asynccontextmanager
    async def _upload(
        self, key: Key, episode: Episode, pictures: Sequence[Picture]
    ) -> AsyncIterator[_Upload]:
        """Checks and copies the pictures, and afterwards drops what was staged in vain."""

        async def copy(picture: Picture) -> tuple[Support, bool]:
            data, sha256 = await self._encoder.copy(picture)
            support = _support(picture, sha256)
            copies[support.copy_id] = spool.append(data)
            return support, picture.id is not None

        pictures = [_cropped_once(with_crop(picture, episode)) for picture in pictures]
        _check_names(pictures)
        copies: dict[str, Span] = {}
        with contextlib.closing(Spool()) as spool:
            with _COPY.time():
                upload = _Upload(await all_or_none(self._encoder, copy, pictures), copies)
            try:
                yield upload
            finally:
                if upload.staged:
                    with contextlib.suppress(KenshotError):  # Then the sweeper will.
                        await asyncio.shield(self._repository.unstage(key, list(upload.staged)))

    async def _stage(
        self, key: Key, snapshot: Snapshot, upload: _Upload
    ) -> tuple[Change, list[tuple[Support, bool]]]:
        """Plans the upload on this snapshot, and stages the copies that the plan adopts."""

        async def encode(copy_id: str) -> Staged:
            copy = upload.copies[copy_id].read()
            return Staged(copy_id, copy, await self._features.encode(copy))

        supports = _resolve(upload, snapshot)
        change = snapshot.change(list({s.id: s for s, is_new in supports if is_new}.values()))
        if (count := sum(change.episode.labels.values())) > self._max_supports:
            raise TooLargeError(
                "too_many_supports",
                f"The episode would have {count:,} supports, and the limit is "
                f"{self._max_supports:,} (KENSHOT_MAX_SUPPORTS).",
            )
        for piece in pieces(list(set(change.adopted_copies) - upload.staged), COPIES_AT_ONCE):
            with _STAGE.time():
                encoded = await self._encoder.map(encode, piece)
                upload.staged.update(piece)
                await self._repository.stage(key, encoded)
        return change, supports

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
            "`labels` for each; in a zip, put each picture in a folder named for its label.",
        )
    return clean_label(picture.label)


def _check_names(pictures: Sequence[Picture]) -> None:
    for picture in pictures:
        label_of(picture)
    for support_id, count in Counter(picture.id for picture in pictures).items():
        if support_id is not None and count > 1:
            raise InvalidError(
                "repeated_id", f"{count} supports have the id {support_id!r}. Give each its own."
            )


def _cropped_once(picture: Picture) -> Picture:
    """An exported copy was cropped when it was made, and must not be cropped again."""
    if not isinstance(picture, ExportedPicture):
        return picture
    wanted, origin = stored_crop(picture.crop), picture.origin
    if wanted in (None, origin.crop, picture.episode_crop):
        return replace(picture, crop=None)
    if origin.crop is None:
        return picture
    raise ConflictError(
        "crop_fixed",
        f"{picture.name} was exported with the crop {origin.crop}, and the rest of it is gone, so "
        f"it cannot take the crop {wanted}. Enrol the original pictures.",
    )


def _support(picture: Picture, sha256: str) -> Support:
    label, file, crop = label_of(picture), picture.file_name, stored_crop(picture.crop)
    if isinstance(picture, ExportedPicture):
        file, sha256, crop = picture.origin.file, picture.origin.sha256, crop or picture.origin.crop
    derived_id = hashlib.sha256(json.dumps([label, crop, sha256]).encode()).hexdigest()[:20]
    return Support(picture.id or derived_id, label, file, sha256, crop, secrets.token_hex(12))


def _resolve(upload: _Upload, snapshot: Snapshot) -> list[tuple[Support, bool]]:
    """The support that each picture stands for, and whether it is new or repeats one."""
    by_id = dict(snapshot.supports)
    by_content = {_content(support): support for support in by_id.values()}
    supports, answered = [], set()
    for sent, has_own_id in upload.supports:
        support, twin = sent, by_id.get(sent.id) if has_own_id else by_content.get(_content(sent))
        if twin and by_id[twin.id] is twin and _content(twin) == _content(sent):
            support = twin
        elif sent.id in answered and not has_own_id:  # Its id went with a relabelled support.
            support = replace(sent, id=sent.copy_id)
        answered.add(support.id)
        by_id[support.id] = by_content[_content(support)] = support
        supports.append((support, support is not twin))
    return supports


def _content(support: Support) -> tuple[str, str | None, str]:
    return support.label, support.crop, support.sha256


def _added(supports: list[tuple[Support, bool]]) -> results.AddedSupports:
    shown = [results.EnrolledSupport.of(support, is_new) for support, is_new in supports]
    return results.AddedSupports(supports=shown, skipped=[])


def _taken(key: Key) -> ConflictError:
    return ConflictError(
        "episode_exists",
        f"The id {key.id!r} is taken. Choose another, or add to that episode with "
        f"POST /v1/episodes/{key.id}/supports.",
    )
