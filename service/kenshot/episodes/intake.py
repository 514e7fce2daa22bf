"""From the pictures of a request to members, and their copies and features staged in the store."""

import asyncio
import contextlib
import hashlib
import secrets
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import TypeVar

from kenshot import metrics
from kenshot.episodes.descriptions import EMBEDDED_AT_ONCE, Descriptions
from kenshot.episodes.exports import CopiedPicture, Origin
from kenshot.episodes.features import Features
from kenshot.episodes.labels import LabelWrites
from kenshot.episodes.options import scorer_of, stored_crop, with_crop
from kenshot.episodes.planning import Sent, derived_id
from kenshot.episodes.repository import Repository
from kenshot.errors import (
    BadPictureError,
    BadPicturesError,
    ConflictError,
    InvalidError,
    KenshotError,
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
    Staged,
    Support,
    ValidationPicture,
    pieces,
    texts_by_copy,
)
from kenshot.tagging.answers import clean_label
from kenshot.tagging.model import Model

T = TypeVar("T")

_COPY, _STAGE = map(metrics.STAGE_SECONDS.labels, ("copy", "enrol"))


@dataclass
class Received:
    key: Key
    episode: Episode
    """The one that the pictures were meant for, with the crop that they were cut to."""
    labels: LabelWrites
    sent: list[Sent] = field(default_factory=list)
    copies: dict[str, Span | Picture] = field(default_factory=dict)
    """By id. A picture that the episode has already is copied only if that proves necessary."""
    staged: set[str] = field(default_factory=set)
    """The copies that are in the store and belong to no episode yet."""
    embedded: dict[str, dict[str, bytes]] = field(default_factory=dict)
    """The features of descriptions, by text, so that planning again embeds none again."""

    @property
    def content(self) -> object:
        """The same for a repeat, however it is packed."""
        members = (sent.member for sent in self.sent)
        said = "slot", "label", "sha256", "crop", "sent_by"
        pictures = [[getattr(member, name, None) for name in said] for member in members]
        return pictures, self.labels


@dataclass
class Intake:
    _repository: Repository
    _features: Features
    _descriptions: Descriptions
    _encoder: Encoder
    _model: Model
    _max_picture_bytes: int

    @contextlib.asynccontextmanager
    async def receive(
        self,
        key: Key,
        episode: Episode,
        pictures: Sequence[Picture],
        labels: LabelWrites,
        kind: type[Member] = Support,
        sent_by: str | None = None,
        present: Collection[Member] = (),
    ) -> AsyncIterator[Received]:
        """Checks and copies the pictures, and afterwards drops what was staged in vain.

        present: members whose pictures need not be decoded again
        """

        async def copy(picture: Picture) -> Sent:
            own_kind, origin = _kind_of(picture, kind), _origin_of(picture)
            has_own_id, is_hash_sure = (
                picture.id is not None,
                not origin or bool(origin.copy_sha256),
            )
            if known and is_hash_sure and picture.size <= self._max_picture_bytes:
                sha256 = await asyncio.to_thread(lambda: hashlib.sha256(picture.read()).hexdigest())
                member = _member(picture, own_kind, sha256, sent_by)
                if (member.crop, member.sha256) in known:
                    received.copies[member.copy_id] = picture
                    return Sent(member, has_own_id)
            data, sha256 = await self._encoder.copy(picture)
            member = _member(picture, own_kind, sha256, sent_by)
            received.copies[member.copy_id] = await asyncio.to_thread(spool.append, data)
            return Sent(member, has_own_id, is_hash_sure)

        if pictures and (labels.describe_by_name or any(u.descriptions for u in labels.updates)):
            # Before the pictures are worked on, since the request may have to come again.
            await self._descriptions.check([], scorer_of(episode, self._model))
        pictures = [_cropped_once(with_crop(picture, episode)) for picture in pictures]
        for labelled in Support, ValidationPicture:
            _check_labelled([each for each in pictures if _kind_of(each, kind) is labelled])
        received, known = Received(key, episode, labels), {(m.crop, m.sha256) for m in present}
        async with contextlib.aclosing(Spool()) as spool:
            with _COPY.time():
                received.sent = await all_or_none(self._encoder, copy, pictures)
            try:
                yield received
            finally:
                if received.staged:
                    with contextlib.suppress(KenshotError):  # Then the sweeper will.
                        await asyncio.shield(self._repository.unstage(key, list(received.staged)))

    async def stage(self, received: Received, change: Change) -> None:
        """The copies that the change adopts."""

        async def encode(copy_id: str) -> Staged:
            source = received.copies[copy_id]
            if isinstance(source, Picture):
                copy, _ = await self._encoder.copy(source)
            else:
                copy = source.read()
            return Staged(copy_id, copy, await self._features.encode(copy))

        await self._stage_descriptions(received, change)
        for piece in pieces(list(set(change.adopted_copies) - received.staged), COPIES_AT_ONCE):
            with _STAGE.time():
                encoded = await self._encoder.map(encode, piece)
                received.staged.update(piece)
                await self._repository.stage(received.key, encoded)

    async def _stage_descriptions(self, received: Received, change: Change) -> None:
        texts, scorer = texts_by_copy(change.put), scorer_of(change.episode, self._model)
        if not (adopted := [copy_id for copy_id in change.adopted_copies if copy_id in texts]):
            return
        new = sorted({texts[copy_id] for copy_id in adopted} - received.embedded.keys())
        await self._descriptions.check(new, scorer)
        for piece in pieces(new, EMBEDDED_AT_ONCE):
            features = await self._descriptions.encode(piece, scorer)
            received.embedded.update(zip(piece, features, strict=True))
        for piece in pieces(adopted, EMBEDDED_AT_ONCE):
            received.staged.update(piece)
            staged = [Staged(c, texts[c].encode(), received.embedded[texts[c]]) for c in piece]
            await self._repository.stage(received.key, staged)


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
    if picture.label is None and picture.fault:  # It may be a zip, which would have had labels.
        raise BadPicturesError([(picture.name, picture.fault)])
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


def _origin_of(picture: Picture) -> Origin | None:
    return picture.origin if isinstance(picture, CopiedPicture) else None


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
    if origin := _origin_of(picture):
        is_overwritten = origin.copy_sha256 not in (None, sha256)
        sha256 = sha256 if is_overwritten else origin.sha256
        file, crop = origin.file, crop or origin.crop
        former = [each for each in origin.former_labels if each != label]
        sent_by = origin.sent_by or sent_by
    member_id, copy_id = derived_id(label, crop, sha256), secrets.token_hex(12)
    if label is None:
        return Sample(member_id, file or picture.id, sha256, crop, copy_id, time.time())
    labelled = Support if kind is Support else ValidationPicture
    return labelled(picture.id or member_id, label, file, sha256, crop, copy_id, former, sent_by)
