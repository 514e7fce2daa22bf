"""Folders for the tests."""

from pathlib import Path

from tests.pictures import jpeg


def written(folder, files):
    """Makes the folder from a mapping of paths to bytes."""
    for name, data in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
    return Path(folder)


def contents(folder):
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def two_labels():
    return {f"{thing}/{n}.jpg": jpeg(thing, n) for thing in ("boat", "tree") for n in (1, 2)}
