"""An episode as a zip with a folder per label, and back."""

import asyncio
import unicodedata
import zipfile
from collections.abc import Container
from dataclasses import dataclass, replace
from pathlib import PurePosixPath
from typing import IO, Annotated, Self

from pydantic import BaseModel, Field, ValidationError

from kenshot.episodes.features import COPIES_AT_ONCE, pieces
from kenshot.episodes.options import EpisodeOptions
from kenshot.episodes.repository import Repository
from kenshot.errors import InvalidError
from kenshot.images.copies import copy_format
from kenshot.images.labelled import INDEX_NAME, folder_names, is_index, unpack
from kenshot.images.picture import Picture
from kenshot.images.spool import temporary_space
from kenshot.stores.store import ID_PATTERN, Key, Snapshot

EXPORT_FORMAT = 1

_MAX_INDEX_BYTES = 64 << 20

Id = Annotated[str, Field(pattern=ID_PATTERN)]


class ExportedSupport(BaseModel):
    id: Id
    file: str | None
    sha256: Annotated[str, Field(pattern="^[0-9a-f]{64}$")]
    crop: str | None


@dataclass(frozen=True, kw_only=True)
class ExportedPicture(Picture):
    """A stored copy, with what its export says of the file that it was made from."""

    origin: ExportedSupport
    episode_crop: str | None


class Index(BaseModel):
    """What folder names cannot say. A picture that is moved to another folder changes label."""

    format: Annotated[int, Field(le=EXPORT_FORMAT)]
    id: Id
    threshold: Annotated[float, Field(ge=0, le=1)]
    scorer: str | None
    crop: str | None
    labels: dict[str, str]
    """By folder."""
    supports: dict[str, ExportedSupport]
    """By file name."""

    @classmethod
    def find(cls, archive: zipfile.ZipFile) -> Self | None:
        members = [m for m in archive.infolist() if is_index(m.filename)]
        if not members:
            return None
        if len(members) > 1:
            raise InvalidError("invalid_export", "The zip holds several exports. Send each alone.")
        try:
            return cls.model_validate_json(unpack(archive, members[0], _MAX_INDEX_BYTES))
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
        return {"threshold": self.threshold, "scorer": scorer, "crop": self.crop}

    def restore(self, picture: Picture) -> Picture:
        # macOS may have zipped it again.
        folder = unicodedata.normalize("NFC", picture.label or "")
        picture = replace(picture, label=self.labels.get(folder, picture.label))
        if not (support := self.supports.get(PurePosixPath(picture.name).name)):
            return picture
        fields = vars(replace(picture, id=support.id))
        return ExportedPicture(**fields, origin=support, episode_crop=self.crop)


async def write_export(repository: Repository, key: Key, target: IO[bytes]) -> None:
    async def write(snapshot: Snapshot) -> None:
        episode, folders = snapshot.episode, folder_names(list(snapshot.episode.labels))
        labels = {folder: label for label, folder in folders.items()}
        index = Index.model_validate(
            vars(episode) | {"format": EXPORT_FORMAT, "labels": labels, "supports": {}}
        )
        target.seek(0)
        target.truncate()
        with zipfile.ZipFile(target, "w") as archive:
            for piece in pieces(snapshot.in_order(), COPIES_AT_ONCE):
                for support, copy in zip(piece, await repository.copies(key, piece), strict=True):
                    # The number keeps apart ids that differ only in case.
                    name = f"{len(index.supports):05}-{support.id}.{copy_format(copy)}"
                    archive.writestr(f"{folders[support.label]}/{name}", copy)
                    index.supports[name] = ExportedSupport.model_validate(vars(support))
            await asyncio.to_thread(archive.writestr, INDEX_NAME, index.model_dump_json(indent=1))

    with temporary_space():
        await repository.with_snapshot(key, write)
