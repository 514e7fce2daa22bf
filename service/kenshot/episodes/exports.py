"""An episode as a zip with a folder per label, and back."""

import asyncio
import hashlib
import itertools
import json
import unicodedata
import zipfile
from collections.abc import Container, Mapping
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, Annotated, Self

from pydantic import BaseModel, FailFast, Field, ValidationError

from kenshot.episodes.labels import MAX_WRITTEN_LABELS, LabelSettings, LabelUpdate, checked
from kenshot.episodes.options import EpisodeOptions, KeepQueries
from kenshot.episodes.repository import Repository
from kenshot.errors import InvalidError
from kenshot.images.copies import copy_format
from kenshot.images.labelled import INDEX_NAME, is_index
from kenshot.images.labels import folder_names
from kenshot.images.picture import Picture
from kenshot.images.spool import temporary_space
from kenshot.images.zips import unpack
from kenshot.schema import MAX_METADATA_BYTES, is_json_within
from kenshot.stores.store import (
    COPIES_AT_ONCE,
    ID_PATTERN,
    Episode,
    Key,
    Member,
    Sample,
    Snapshot,
    Support,
    ValidationPicture,
    pieces,
)

EXPORT_FORMAT = 3
# No label's folder has an @.
SAMPLES_FOLDER, VALIDATION_FOLDER = "@samples", "@validation"

_MAX_INDEX_BYTES = 64 << 20
# An index still lists the pictures that have been taken out of its zip.
_MAX_REMOVED_PICTURES = 50_000

Id = Annotated[str, Field(pattern=ID_PATTERN)]
Sha256 = Annotated[str, Field(pattern="^[0-9a-f]{64}$")]


class Origin(BaseModel):
    """What is known of the file that a stored copy was made from."""

    file: str | None
    sha256: Sha256
    crop: str | None
    former_labels: Annotated[list[str], FailFast()] = []
    sent_by: Id | None = None
    copy_sha256: Sha256 | None = None
    """Of the copy itself, to tell whether a user has overwritten it. 0.2.0 wrote none."""


class ExportedPicture(Origin):
    id: Id


class ExportedLabel(BaseModel):
    descriptions: Annotated[list[str], FailFast()] = []
    metadata: Annotated[str, Field(max_length=MAX_METADATA_BYTES)] | None = None
    """A JSON object as text, so that its size is known before it is parsed."""


@dataclass(frozen=True, kw_only=True)
class CopiedPicture(Picture):
    """A picture out of an export or the history."""

    origin: Origin | None
    """None for one that a user has put into an export."""
    episode_crop: str | None = None
    kind: type[Member] = Support


class Index(BaseModel):
    """What folder names cannot say. A picture that is moved to another folder changes label."""

    format: Annotated[int, Field(le=EXPORT_FORMAT)]
    id: Id
    threshold: Annotated[float, Field(ge=0, le=1)]
    scorer: str | None
    crop: str | None
    keep_queries: KeepQueries = 0
    multi_label: bool = False
    labels: Annotated[dict[str, str], FailFast()]
    """By folder."""
    written_labels: Annotated[dict[str, ExportedLabel], FailFast()] = {}
    """By label."""
    supports: Annotated[dict[str, ExportedPicture], FailFast()]
    """By file name, with the samples and the validation pictures."""

    @classmethod
    def find(cls, archive: zipfile.ZipFile) -> Self | None:
        members = [m for m in archive.infolist() if is_index(m.filename)]
        if not members:
            return None
        if len(members) > 1:
            raise InvalidError("invalid_export", "The zip holds several exports. Send each alone.")
        text = unpack(archive, members[0], _MAX_INDEX_BYTES)
        # Each picture or label is an object that holds a list.
        entries = len(archive.infolist()) + _MAX_REMOVED_PICTURES + MAX_WRITTEN_LABELS
        if not is_json_within(text, 2 * entries):
            raise InvalidError(
                "invalid_export", f"{INDEX_NAME} holds far more than its zip has pictures."
            )
        try:
            return cls.model_validate_json(text)
        except ValidationError as error:
            fault = error.errors()[0]
            raise InvalidError(
                "invalid_export",
                f"{INDEX_NAME} is damaged or from a newer Kenshot: "
                f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}.",
            ) from None

    def options(self, scorers: Container[str]) -> EpisodeOptions:
        """With the default in place of a scorer that is not among `scorers`."""
        scorer = self.scorer if self.scorer in scorers else None
        return EpisodeOptions(
            threshold=self.threshold,
            scorer=scorer,
            crop=self.crop,
            keep_queries=self.keep_queries,
            multi_label=self.multi_label,
        )

    def label_updates(self) -> list[LabelUpdate]:
        """They clear nothing that a label has already."""

        def settings(label: str, written: ExportedLabel) -> LabelSettings:
            try:
                metadata, texts = json.loads(written.metadata or "null"), written.descriptions
                return LabelSettings(label=label, descriptions=texts or None, metadata=metadata)
            except (ValueError, RecursionError):
                raise InvalidError(
                    "invalid_export", f"In {INDEX_NAME}, the label {label[:40]!r} is damaged."
                ) from None

        return checked(itertools.starmap(settings, self.written_labels.items()))

    def restore(self, picture: Picture) -> Picture:
        path = PurePosixPath(picture.name)
        is_validation = VALIDATION_FOLDER in path.parts
        given = picture.label or (path.parent.name if is_validation else None)
        folder = unicodedata.normalize("NFC", given or "")  # macOS may have zipped it again.
        kind: type[Member] = Sample if folder == SAMPLES_FOLDER else Support
        if is_validation:
            kind = ValidationPicture
        has_no_label = folder in (SAMPLES_FOLDER, VALIDATION_FOLDER)
        label = None if has_no_label else self.labels.get(folder, given)
        picture = replace(picture, label=label)
        if known := self.supports.get(path.name):
            picture = replace(picture, id=None if kind is Sample else known.id)
        return CopiedPicture(**vars(picture), origin=known, episode_crop=self.crop, kind=kind)


async def write_export(repository: Repository, key: Key, target: IO[bytes]) -> None:
    async def write(snapshot: Snapshot) -> None:
        episode, validation = snapshot.episode, snapshot.validation.values()
        others = sorted({picture.label for picture in validation} - episode.labels.keys())
        folders = await asyncio.to_thread(folder_names, [*episode.labels, *others])
        labels = {folder: label for label, folder in folders.items()}
        written = {
            record.label: {"descriptions": list(record.descriptions), "metadata": record.metadata}
            for _, record in sorted(snapshot.label_records.items())
        }
        own = {"format": _least_format(episode), "labels": labels, "written_labels": written}
        index = Index.model_validate(vars(episode) | own | {"supports": {}})
        samples = sorted(snapshot.samples.values(), key=lambda sample: sample.added_at)
        members: list[Member] = [*snapshot.supports.values(), *samples, *validation]
        target.seek(0)
        target.truncate()
        with zipfile.ZipFile(target, "w") as archive:
            for piece in pieces(members, COPIES_AT_ONCE):
                for member, copy in zip(piece, await repository.copies(key, piece), strict=True):
                    # The number keeps apart ids that differ only in case.
                    name = f"{len(index.supports):05}-{member.id}.{copy_format(copy)}"
                    archive.writestr(f"{_folder_of(member, folders)}/{name}", copy)
                    known = vars(member) | {"copy_sha256": hashlib.sha256(copy).hexdigest()}
                    index.supports[name] = ExportedPicture.model_validate(known)
            await asyncio.to_thread(_finish, archive, index)

    with temporary_space():
        await repository.with_snapshot(key, write)


def _folder_of(member: Member, folders: Mapping[str, str]) -> str:
    if isinstance(member, Sample):
        return SAMPLES_FOLDER
    folder = folders[member.label]
    return folder if isinstance(member, Support) else f"{VALIDATION_FOLDER}/{folder}"


def _least_format(episode: Episode) -> int:
    """So that an older Kenshot takes the export if it would lose nothing, and refuses it if not."""
    if episode.label_record_count or episode.multi_label or episode.validation_count:
        return 3
    return 2 if episode.sample_count else 1


def _finish(archive: zipfile.ZipFile, index: Index) -> None:
    archive.writestr(INDEX_NAME, index.model_dump_json(indent=1))
    archive.close()
