"""A zip among the files of an upload."""

import io
from dataclasses import dataclass, replace

from kenshot.api.multipart import too_many_files
from kenshot.episodes.exports import Index
from kenshot.errors import BadPictureError, TooLargeError
from kenshot.images.labelled import is_index, open_zip, read_zip
from kenshot.images.picture import Picture
from kenshot.images.spool import Span
from kenshot.settings import Settings

# Generous: macOS lists each file twice, and paths can be long.
_LISTING_BYTES_A_FILE = 1000


@dataclass(frozen=True)
class Unzipped:
    pictures: list[Picture]
    skipped: list[str]
    export: Index | None


def unzip(sent: Picture, content: Span, settings: Settings) -> Unzipped:
    """A label or a crop that was sent with the zip holds for each of its pictures."""
    file = _ListingGuard(content, settings.max_files)
    archive = open_zip(file, sent.name)
    file.is_listed = True
    if (
        size := sum(member.file_size for member in archive.infolist())
    ) > settings.max_unpacked_bytes:
        raise TooLargeError(
            "zip_too_large",
            f"{sent.name} unpacks to {size:,} bytes, and the limit is "
            f"{settings.max_unpacked_bytes:,} (KENSHOT_MAX_UNPACKED_BYTES). Split it.",
        )
    collection, export = read_zip(archive), Index.find(archive)
    if not collection.pictures and not export:
        raise BadPictureError(
            "no_pictures", f"{sent.name} is a zip or a document without pictures."
        )

    def completed(found: Picture) -> Picture:
        label = found.label if sent.label is None else sent.label
        picture = replace(found, label=label, crop=sent.crop)
        return export.restore(picture) if export else picture

    skipped = [name for name in collection.skipped if not is_index(name)]
    return Unzipped([completed(found) for found in collection.pictures], skipped, export)


class _ListingGuard(io.BufferedReader):
    """`zipfile` takes a zip's whole listing in one read, and then makes an object of each entry."""

    def __init__(self, content: Span, max_files: int) -> None:
        super().__init__(content.open())
        self.is_listed = False
        self._max_files = max_files

    def read(self, size: int | None = -1, /) -> bytes:
        if not self.is_listed and (size or 0) > _LISTING_BYTES_A_FILE * max(self._max_files, 100):
            raise too_many_files(self._max_files)
        return super().read(size)
