"""Writing sidecars, and exiftool as the program that reads and edits them."""

import contextlib
import json
import subprocess
from pathlib import Path

from kenshot.cli.sidecars.files import Sidecars
from tests.conftest import require

FACE = (
    "{AppliedToDimensions={W=224,H=224,Unit=pixel},RegionList=[{Name=Ann,Type=Face,"
    "Area={X=0.5,Y=0.5,W=0.2,H=0.2,Unit=normalized}}]}"
)


def exiftool(*arguments):
    command = require("exiftool", "libimage-exiftool-perl")
    return subprocess.check_output([command, "-quiet", *map(str, arguments)])


def edit(path, *changes):
    exiftool("-overwrite_original", *changes, path)


def read(path, *fields):
    (found,) = json.loads(exiftool("-json", "-struct", *(fields or ["-XMP:all"]), "-Warning", path))
    assert "Warning" not in found
    return found


def put(label, episode="pets", photo="1.jpg"):
    require("exiftool", "libimage-exiftool-perl")
    with contextlib.closing(Sidecars(episode)) as sidecars:
        sidecars.put(Path(photo), label)
