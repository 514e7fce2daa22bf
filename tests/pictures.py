"""Picture files for the tests."""

import base64
import functools
import io
import zipfile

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


def supports_zip(things=LABELS, shots=3):
    return zipped({f"{t}/{n}.jpg": jpeg(t, n) for t in things for n in range(1, shots + 1)})


def as_files(files):
    """For httpx, from a mapping of names to bytes."""
    return [("images", item) for item in files.items()]
