"""What the real darktable and digiKam show of a photo, before and after it gets our tag.

They are large, so this runs only when it is named, and digiKam needs a screen:
`xvfb-run .venv/bin/pytest tests/clients/photo_programs.py`.
"""

import contextlib
import os
import shutil
import signal
import sqlite3
import subprocess

import pytest

from tests.clients.files import written
from tests.clients.sidecars import FACE, edit, exiftool, put, read
from tests.conftest import require
from tests.pictures import jpeg
from tests.processes import wait_for

PHOTOS = {
    "plain.jpg": ["-EXIF:Make=Pinhole"],
    "xmp.jpg": [
        *("-HierarchicalSubject=Places|Paris", "-Subject=Paris", "-Rating=4", "-Label=Red"),
        *("-XMP:Description=On the lake", "-XMP:Title=Lake", "-XMP:Rights=© Ann"),
        *(f"-RegionInfo={FACE}", "-XMP-digiKam:PickLabel=3"),
    ],
    "exif.jpg": [
        *("-EXIF:ImageDescription=On the lake", "-EXIF:Artist=Ann", "-EXIF:Copyright=© Ann"),
        *("-EXIF:Rating=2", "-EXIF:Orientation#=6", "-EXIF:DateTimeOriginal=2020:02:02 10:00:00"),
    ],
    "iptc.jpg": [
        *("-IPTC:CodedCharacterSet=UTF8", "-IPTC:Keywords=été", "-IPTC:Caption-Abstract=Windy"),
        *("-IPTC:ObjectName=Lake", "-IPTC:By-line=Ann", "-IPTC:CopyrightNotice=© Ann"),
        "-IPTC:City=Zürich",
    ],
    "windows.jpg": ["-LastKeywordXMP=People/Ann", "-Subject=Ann", "-RatingPercent=75"],
    "digikam.jpg": ["-TagsList=People/Ann", "-HierarchicalSubject=People|Ann", "-Subject=Ann"],
    "comment.jpg": ["-UserComment=Calm"],
    "raw.jpg": ["-Rating=5"],
}
IN_DARKTABLE = """
SELECT filename, 'tag', name FROM images i
    JOIN tagged_images ON imgid = i.id JOIN data.tags t ON t.id = tagid
UNION SELECT filename, 'text', value FROM images JOIN meta_data USING (id)
UNION SELECT filename, 'colour', color FROM images JOIN color_labels ON imgid = id
UNION SELECT filename, 'rating', flags & 15 FROM images
UNION SELECT filename, 'orientation', orientation FROM images
UNION SELECT filename, 'date', datetime_taken FROM images
"""
IN_DIGIKAM = """
SELECT i.name, 'tag', t.name FROM Images i
    JOIN ImageTags ON imageid = i.id JOIN Tags t ON t.id = tagid
UNION SELECT name, 'text ' || type, comment FROM Images i JOIN ImageComments ON imageid = i.id
UNION SELECT name, property, value FROM Images i JOIN ImageCopyright ON imageid = i.id
UNION SELECT name, property, value FROM Images i JOIN ImageProperties ON imageid = i.id
UNION SELECT name, property, value FROM Images i JOIN ImageTagProperties ON imageid = i.id
UNION SELECT name, 'rating', rating FROM Images JOIN ImageInformation ON imageid = id
UNION SELECT name, 'orientation', orientation FROM Images JOIN ImageInformation ON imageid = id
UNION SELECT name, 'date', creationDate FROM Images JOIN ImageInformation ON imageid = id
"""


def shown_by_darktable(library, home):
    photos = shutil.copytree(library, home / "photos")  # It writes sidecars of its own.
    command = [require("darktable-cli", "darktable"), photos, home / "out", "--out-ext", "jpg"]
    command += ["--core", "--configdir", home, "--cachedir", home, "--library", home / "library.db"]
    subprocess.run([*command, "--conf", "write_sidecar_files=on import"], check=True)
    with contextlib.closing(sqlite3.connect(home / "library.db")) as database:
        database.execute("ATTACH ? AS data", [str(home / "data.db")])
        return set(database.execute(IN_DARKTABLE))


def shown_by_digikam(library, home):
    (home / "digikamrc").write_text(
        "[General Settings]\nVersion=7.9.0\n[Metadata Settings]\nUse XMP Sidecar For Reading=true\n"
        f"[Album Settings]\nAlbum Path={library}\n"  # Or it would ask, as at a first start.
    )
    command = require("digikam", "digikam"), "--database-directory", home
    environment = {"HOME": home, "XDG_CONFIG_HOME": home}
    if os.geteuid() == 0:  # Its built-in browser would not start.
        environment["QTWEBENGINE_DISABLE_SANDBOX"] = "1"

    def rows(query, *values):
        with contextlib.closing(sqlite3.connect(home / "digikam4.db")) as database, database:
            return set(database.execute(query, values))

    def has_noted(keyword):
        with contextlib.suppress(sqlite3.OperationalError):
            return rows("SELECT 1 FROM Settings WHERE keyword = ?", keyword)

    def run_until(keyword):
        with subprocess.Popen(command, env=os.environ | environment, process_group=0) as digikam:
            try:
                wait_for(lambda: has_noted(keyword))
            finally:
                os.killpg(digikam.pid, signal.SIGKILL)  # It starts an exiftool of its own.

    run_until("Locale")  # Its database is made.
    collection = (
        "INSERT INTO AlbumRoots (status, type, identifier, specificPath) VALUES (0, 1, ?, ?)"
    )
    rows(collection, f"volumeid:?path={library}", "/")
    run_until("Scanned")
    return rows(IN_DIGIKAM)


@pytest.mark.parametrize("shown_by", [shown_by_darktable, shown_by_digikam])
def test_a_program_shows_all_that_it_did_and_our_tag(shown_by, tmp_path_factory):
    library = written(tmp_path_factory.mktemp("library"), dict.fromkeys(PHOTOS, jpeg("boat")))
    for name, metadata in PHOTOS.items():
        edit(library / name, *metadata)
    exiftool("-Rating=-1", "-Orientation#=6", "-SidecarForExtension=NEF", library / "raw.xmp")
    before = shown_by(library, tmp_path_factory.mktemp("before"))
    assert ("xmp.jpg", "rating", 4) in before
    for name in PHOTOS:
        put("AC/DC, live", photo=library / name)
    after = shown_by(library, tmp_path_factory.mktemp("after"))
    assert before - after == set()
    # digiKam 7 turns to the RAW's sidecar, both before and after.
    tagged = PHOTOS.keys() - ({"raw.jpg"} if shown_by is shown_by_digikam else set())
    assert after >= {(name, "tag", "AC∕DC‚ live") for name in tagged}


def test_our_tags_are_still_ours_once_darktable_has_saved_the_sidecar(tmp_path):
    photo = written(tmp_path / "library", {"1.jpg": jpeg("boat")}) / "1.jpg"
    put("AC/DC, live", "bands", photo)
    put("boat", "things", photo)
    shown_by_darktable(photo.parent, tmp_path)
    put("ship", "things", photo := tmp_path / "photos" / "1.jpg")
    saved = read(f"{photo}.xmp")
    assert "Xmp_version" in saved
    assert saved["HierarchicalSubject"] == saved["Subject"] == ["AC∕DC‚ live", "ship"]
