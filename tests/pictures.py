"""Picture files for the tests."""

import base64
import functools
import io
import struct
import zipfile
import zlib

from examples.draw import LABELS, draw


def saved(image, kind="JPEG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


@functools.cache
def jpeg(thing, seed=0, size=256):
    return saved(draw(thing, seed, size), quality=88)


def encoded(data):
    return base64.b64encode(data).decode()


def zipped(files, compression=zipfile.ZIP_DEFLATED):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", compression) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return file.getvalue()


def windows_zip(names, encoding, unicode_path=False):
    """Of boats, with its names in a code page and without the flag for UTF-8."""
    file, placeholders = io.BytesIO(), {}
    with zipfile.ZipFile(file, "w") as archive:
        for number, name in enumerate(names):
            raw = name.encode(encoding)
            member = zipfile.ZipInfo(f"#{number}".ljust(len(raw), "#"))
            member.create_system = 0
            if unicode_path:
                field = struct.pack("<BI", 1, zlib.crc32(raw)) + name.encode()
                member.extra = struct.pack("<HH", 0x7075, len(field)) + field
            archive.writestr(member, jpeg("boat", number))
            placeholders[member.filename.encode()] = raw
    return functools.reduce(
        lambda data, pair: data.replace(*pair), placeholders.items(), file.getvalue()
    )


def supports_zip(things=LABELS, shots=3):
    return zipped({f"{t}/{n}.jpg": jpeg(t, n) for t in things for n in range(1, shots + 1)})


def as_files(files):
    """For httpx, from a mapping of names to bytes."""
    return [("images", item) for item in files.items()]
