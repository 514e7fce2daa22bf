"""What a program may hand over as pictures."""

import io
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TypeAlias

from PIL import Image, ImageOps

from kenshot.episodes.exports import Index
from kenshot.images.labelled import open_zip, read_collection
from kenshot.images.picture import Picture

Source: TypeAlias = "str | os.PathLike[str] | bytes | Image.Image | Picture | Iterable[Source]"
"""A picture file, a folder, a zip, a file's bytes, a Pillow image, or a list of those."""


def pictures_in(source: Source) -> Iterator[Picture]:
    if isinstance(source, str | os.PathLike):
        yield from _at(Path(source).expanduser())
    elif isinstance(source, Picture):
        yield source
    elif isinstance(source, bytes | Image.Image):
        data = source if isinstance(source, bytes) else _as_file(source)
        yield Picture("A picture", len(data), lambda: data, is_named=False)
    elif isinstance(source, Iterable) and not hasattr(source, "shape"):
        for part in source:
            yield from pictures_in(part)
    else:
        raise TypeError(
            f"A picture is a path, bytes or a Pillow image, not {type(source).__name__}. "
            "PIL.Image.fromarray takes an array."
        )


def export_at(source: Source) -> Index | None:
    if not (isinstance(source, str | os.PathLike) and _is_zip(path := Path(source).expanduser())):
        return None
    with open_zip(path, str(path)) as archive:
        return Index.find(archive)


def _at(path: Path) -> list[Picture]:
    if not (path.is_dir() or _is_zip(path)):
        return [Picture.of_file(path)]
    export, pictures = export_at(path), read_collection(path).pictures
    return [export.restore(picture) if export else picture for picture in pictures]


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip" and path.is_file()


def _as_file(image: Image.Image) -> bytes:
    """TIFF holds every mode without loss, and the colour profile."""
    file = io.BytesIO()
    ImageOps.exif_transpose(image).save(file, "TIFF", compression="raw")
    return file.getvalue()
