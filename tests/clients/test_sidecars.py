"""`kenshot tag --xmp`, with exiftool as the other program."""

import json
import resource
import subprocess
from pathlib import Path

import pytest

from kenshot.cli.sidecars import Sidecars
from kenshot.errors import BadPictureError
from tests.clients.files import contents, two_labels, written
from tests.conftest import require
from tests.pictures import jpeg, zipped

PHOTO, SIDECAR = Path("1.jpg"), Path("1.jpg.xmp")
LISTS = "TagsList", "HierarchicalSubject", "Subject"
DARKTABLE = """<?xml version="1.0" encoding="{encoding}"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="XMP Core 4.4.0-Exiv2">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <!-- A remark. -->
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/"
    xmlns:darktable="http://darktable.sf.net/" xmlns:other="http://ns.adobe.com/lightroom/1.0/"
    xmlns:dc="http://purl.org/dc/elements/1.1/" xmp:Rating="4" xmp:Nickname="Two&#xA;lines, é">
   <darktable:history><rdf:Seq><rdf:li darktable:operation="flip"/></rdf:Seq></darktable:history>
   <dc:subject><rdf:Bag><rdf:li>Places</rdf:li><rdf:li>boat</rdf:li></rdf:Bag></dc:subject>
   <other:hierarchicalSubject>
    <rdf:Bag><rdf:li>Places|boat</rdf:li></rdf:Bag>
   </other:hierarchicalSubject>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>
"""


def exiftool(*arguments):
    command = require("exiftool", "libimage-exiftool-perl")
    return subprocess.check_output([command, *map(str, arguments)])


def read(path=SIDECAR):
    (found,) = json.loads(exiftool("-json", "-struct", "-XMP:all", "-Warning", path))
    assert "Warning" not in found
    return found


def tags(path=SIDECAR):
    found = read(path)
    return [found.get(name, []) for name in LISTS]


@pytest.fixture
def put(tmp_path, monkeypatch):
    monkeypatch.chdir(written(tmp_path, {PHOTO: jpeg("boat")}))
    return lambda label, episode="pets": Sidecars(episode, [label]).put(PHOTO, label)


def test_the_command_tags_what_it_knows_and_goes_on_past_a_damaged_sidecar(run, api, name):
    episode = api.create(zipped(two_labels()), id=name)
    files = {"1.jpg": jpeg("boat", 1), "2.jpg": jpeg("fish"), "3.jpg": jpeg("tree", 1)}
    files["3.jpg.xmp"] = b"<x:xmpmeta"
    assert (
        "3.jpg.xmp is not valid" in run("tag", name, written("in", files), "--xmp", status=3).stderr
    )
    assert contents("in") == files | {"1.jpg.xmp": Path("in/1.jpg.xmp").read_bytes()}
    assert tags("in/1.jpg.xmp") == [["boat"]] * 3
    api.patch(f"{episode}/labels?label=boat", json={"label": "ship"})
    run("tag", name, "in/1.jpg", "--xmp")
    assert tags("in/1.jpg.xmp") == [["ship"]] * 3


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_all_else_in_a_sidecar_is_kept_and_only_our_tag_is_taken_back(put, encoding):
    SIDECAR.write_text(DARKTABLE.format(encoding="UTF-8"))
    before = read()
    SIDECAR.write_text(DARKTABLE.format(encoding=encoding), encoding)
    SIDECAR.chmod(0o640)
    put("boat")
    assert tags() == [["Places/boat", "boat"], ["Places|boat", "boat"], ["Places", "boat"]]
    put("unknown")
    assert read() == before | {"TagsList": ["Places/boat"]}
    assert "A remark." in SIDECAR.read_text()
    assert SIDECAR.stat().st_mode & 0o777 == 0o640


def test_our_tag_is_still_known_after_another_program_has_saved_the_sidecar(put):
    put("boat")
    exiftool("-overwrite_original", "-TagsList+=mine", "-Rating=5", SIDECAR)
    put("tree")
    assert tags() == [["mine", "tree"], ["mine", "tree"], ["mine", "tree"]]


def test_episodes_leave_each_others_tags_alone(put):
    put("Rex", "dogs")
    put("van", "cars")
    assert tags() == [["Rex", "van"]] * 3
    put("unknown", "cars")
    assert tags() == [["Rex"]] * 3


@pytest.mark.parametrize("field", ["-TagsList", "-XMP:Subject", "-IPTC:Keywords"])
def test_a_new_sidecar_does_not_hide_the_tags_within_the_photo(put, field):
    exiftool("-overwrite_original", f"{field}=été", PHOTO)
    put("boat")
    assert tags() == [["été", "boat"]] * 3


def test_a_new_sidecar_does_not_hide_one_without_the_photos_suffix(put):
    exiftool("-Rating=3", "-Subject=mine", "1.xmp")
    theirs = Path("1.xmp").read_bytes()
    put("boat")
    assert (read()["Rating"], tags()) == (3, [["mine", "boat"]] * 3)
    assert Path("1.xmp").read_bytes() == theirs


def test_a_tag_that_is_not_written_as_a_list_is_kept(put):
    text = DARKTABLE.format(encoding="UTF-8")
    lists = text[text.index("<dc:subject>") : text.index("</rdf:Description>")]
    SIDECAR.write_text(text.replace(lists, "<dc:subject>mine</dc:subject>"))
    put("boat")
    assert tags() == [["mine", "boat"]] * 3


def test_a_label_stays_one_tag_of_plain_text(put):
    put("<a> & AC/DC|\x01नाव")
    assert tags() == [["<a> & AC∕DC| नाव"], ["<a> & AC/DC¦ नाव"], ["<a> & AC/DC| नाव"]]
    put("unknown")
    assert tags() == [[]] * 3


def test_a_sidecar_is_not_written_again_when_nothing_changes(put):
    put("boat")
    before = SIDECAR.stat()
    put("boat")
    assert (SIDECAR.stat().st_ino, SIDECAR.stat().st_mtime_ns) == (
        before.st_ino,
        before.st_mtime_ns,
    )


def test_a_write_that_fails_leaves_the_sidecar_whole_and_no_litter(put):
    put("boat")
    before, limits = contents("."), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(BadPictureError, match="cannot be written"):
            put("tree")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(".") == before
