"""`kenshot tag --xmp`, with exiftool as the other program."""

import contextlib
import io
import os
import resource
import subprocess
import sys
from pathlib import Path

import psutil
import pytest
from PIL import Image

from kenshot.cli.sidecars.files import Sidecars
from kenshot.errors import BadPictureError
from tests.clients.files import contents, two_labels, written
from tests.clients.sidecars import FACE, edit, exiftool, put, read
from tests.pictures import jpeg, zipped
from tests.processes import wait_for

PHOTO, SIDECAR, SHORT = Path("1.jpg"), Path("1.jpg.xmp"), Path("1.xmp")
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


def lists(path=SIDECAR):
    found = read(path)
    return [found.get(name) or [] for name in ("TagsList", "HierarchicalSubject", "Subject")]


def tags(path=SIDECAR):
    """Of a sidecar whose lists agree."""
    first, tree, flat = lists(path)
    assert tree == flat and first in ([], tree)
    return tree


def tags_in_immich(photo=PHOTO, sidecar=SIDECAR):
    """Each field is the sidecar's, or else the photo's. The first that is there counts."""
    names = "TagsList", "HierarchicalSubject", "MWG:Keywords"
    fields = ["-use", "MWG", *(f"-{name}" for name in names)]
    found = read(photo, *fields) | read(sidecar, *fields)
    shown = next(filter(None, (found.get(name.removeprefix("MWG:")) for name in names)), [])
    return {tag.replace("|", "/") for tag in shown}


@pytest.fixture(autouse=True)
def beside_a_photo(tmp_path, monkeypatch):
    monkeypatch.chdir(written(tmp_path, {PHOTO: jpeg("boat")}))


def test_the_command_tags_what_it_knows_and_goes_on_past_a_damaged_sidecar(run, api, name):
    episode = api.create(zipped(two_labels()), id=name)
    files = {"1.jpg": jpeg("boat", 1), "2.jpg": jpeg("fish"), "3.jpg": jpeg("tree", 1)}
    files["3.jpg.xmp"] = b"<x:xmpmeta"
    assert (
        "3.jpg.xmp is not valid" in run("tag", name, written("in", files), "--xmp", status=3).stderr
    )
    assert contents("in") == files | {"1.jpg.xmp": Path("in/1.jpg.xmp").read_bytes()}
    assert tags("in/1.jpg.xmp") == ["boat"]
    api.patch(f"{episode}/labels?label=boat", json={"label": "ship"})
    run("tag", name, "in/1.jpg", "--xmp")
    assert tags("in/1.jpg.xmp") == ["ship"]


def test_without_exiftool_it_says_so_and_tags_nothing(run, drawings, monkeypatch):
    monkeypatch.setenv("PATH", "")
    result = run("tag", Path(drawings).name, PHOTO, "--xmp", status=1)
    assert ("needs exiftool" in result.stderr, result.stdout) == (True, "")


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16"])
def test_all_else_in_a_sidecar_is_kept_and_only_our_tag_is_taken_back(encoding):
    SIDECAR.write_text(DARKTABLE.format(encoding="UTF-8"))
    before = read(SIDECAR)
    SIDECAR.write_text(DARKTABLE.format(encoding=encoding), encoding)
    SIDECAR.chmod(0o640)
    put("boat")
    assert lists() == [[], ["Places|boat", "boat"], ["Places", "boat"]]
    put("unknown")
    assert read(SIDECAR) == before | {"Written": ["pets withdrawn boat"]}
    assert "A remark." in SIDECAR.read_text()
    assert SIDECAR.stat().st_mode & 0o777 == 0o640


def test_our_tag_is_still_known_after_another_program_has_saved_the_sidecar():
    put("boat")
    edit(SIDECAR, "-TagsList=boat", "-TagsList=mine", "-Rating=5")
    put("tree")
    assert (tags_in_immich(), read(SIDECAR)["Subject"][-1]) == ({"mine", "tree"}, "tree")


def test_a_tag_stays_for_as_long_as_any_episode_gives_it():
    put("Rex", "dogs")
    put("van", "cars")
    put("Rex", "pets")
    put("unknown", "cars")
    put("unknown", "dogs")
    assert tags() == ["Rex"]
    put("unknown", "pets")
    assert tags() == []
    put("Rex", "dogs")
    assert tags() == ["Rex"]


def test_a_label_that_the_photo_had_as_a_tag_is_not_taken_back():
    edit(PHOTO, "-XMP:Subject=boat")
    put("boat")
    put("unknown")
    assert tags() == ["boat"]


@pytest.mark.parametrize(
    "removal",
    [["-HierarchicalSubject-=boat", "-Subject-=boat"], ["-TagsList=mine"]],
    ids=["in darktable", "in Immich"],
)
def test_a_tag_of_ours_that_the_user_removed_stays_off(removal):
    edit(PHOTO, "-XMP:Subject=mine")
    put("boat")
    edit(SIDECAR, *removal)
    for label, episode in ("boat", "pets"), ("tree", "pets"), ("boat", "pets"), ("boat", "boats"):
        put(label, episode)
    assert tags() == ["mine"]


@pytest.mark.parametrize("field", ["-TagsList", "-XMP:Subject", "-IPTC:Keywords"])
def test_a_keyword_that_the_user_removed_does_not_come_back_from_the_photo(field):
    edit(PHOTO, f"{field}=old")
    put("boat")
    edit(SIDECAR, "-TagsList-=old", "-HierarchicalSubject-=old", "-Subject-=old")
    put("unknown")
    assert tags_in_immich() == set()
    edit(SIDECAR, "-TagsList=", "-HierarchicalSubject=", "-Subject=")  # As darktable saves none.
    put("tree")
    assert (tags(), tags_in_immich()) == (["tree"], {"tree"})


@pytest.mark.parametrize(
    "field", ["-TagsList", "-LastKeywordXMP", "-XMP:Subject", "-IPTC:Keywords", "-XPKeywords"]
)
def test_a_new_sidecar_does_not_hide_the_tags_within_the_photo(field):
    edit(PHOTO, f"{field}=été")
    put("boat")
    assert (tags(), tags_in_immich()) == (["été", "boat"], {"été", "boat"})
    assert read(SIDECAR).get("LastKeywordXMP", tags()) == tags()


@pytest.mark.parametrize("suffix", ["gif", "png", "tif", "webp", "avif"])
def test_nor_in_any_other_format(suffix):
    Image.open(io.BytesIO(jpeg("boat"))).save(photo := Path(f"2.{suffix}"))
    edit(photo, "-XMP:Subject=mine")
    if suffix == "png":  # Its XMP may also follow the pixels.
        start = (data := photo.read_bytes()).index(b"iTXt") - 4
        end = start + 12 + int.from_bytes(data[start : start + 4])
        photo.write_bytes(data[:start] + data[end:-12] + data[start:end] + data[-12:])
    put("boat", photo=photo)
    assert tags(f"{photo}.xmp") == ["mine", "boat"]


def test_nor_those_that_one_segment_of_a_jpeg_cannot_hold():
    many = [f"{number} {'x' * 1000}" for number in range(70)]
    edit(PHOTO, *(f"-XMP:Subject={text}" for text in many))
    put("boat")
    assert tags() == [*many, "boat"]


@pytest.mark.parametrize("tree", ["-TagsList=Places/Paris", "-HierarchicalSubject=Places|Paris"])
def test_immich_keeps_a_tree_in_the_photo_that_outranks_the_sidecars_list(tree):
    edit(PHOTO, tree)
    exiftool("-Subject=mine", SIDECAR)
    assert tags_in_immich() == {"Places/Paris"}
    put("boat")
    assert tags_in_immich() == {"Places/Paris", "mine", "boat"}


def test_a_tag_that_is_added_later_in_darktable_reaches_immich():
    put("boat")
    edit(SIDECAR, "-HierarchicalSubject+=later", "-Subject+=later")
    assert tags_in_immich() == {"boat", "later"}


def test_a_new_sidecar_repeats_the_photos_rating_captions_credits_and_faces():
    older = "-EXIF:ImageDescription=On the lake", "-EXIF:Artist=Ann", "-EXIF:Copyright=© Ann"
    older += "-IPTC:ObjectName=1.10", "-IPTC:City=Zürich", "-EXIF:UserComment=Windy"
    edit(PHOTO, "-XMP:Rating=4", "-XMP:Label=Red", f"-RegionInfo={FACE}", *older)
    put("boat")
    expected = {"Description": "On the lake", "Creator": ["Ann"], "Rights": "© Ann", "Rating": 4}
    expected |= {"City": "Zürich", "UserComment": "Windy", "Label": "Red"}
    assert read(SIDECAR).items() >= (expected | {"RegionInfo": read(PHOTO)["RegionInfo"]}).items()
    assert exiftool("-s3", "-Title", SIDECAR) == b"1.10\n"


def test_but_not_what_would_turn_it_date_it_or_develop_it_again():
    Image.open(io.BytesIO(jpeg("boat"))).save(PHOTO, xmp=DARKTABLE.split("\n", 1)[1].encode())
    stale = "-XMP:Orientation#=6", "-XMP:DateTimeOriginal=2001:01:01 00:00", "-XMP:ImageWidth=9"
    exif = "-EXIF:Orientation#=1", "-EXIF:DateTimeOriginal=2020:02:02 10:00:00"
    edit(PHOTO, *stale, *exif, "-XMP-crs:Exposure2012=2", "-XMP:GPSLatitude=47")
    put("boat")
    left = read(PHOTO).keys() - read(SIDECAR).keys() - {"XMPToolkit"}
    assert left == {"Orientation", "DateTimeOriginal", "ImageWidth", "Exposure2012", "History"}


@pytest.mark.parametrize(
    ("photo", "neighbours", "marks"),
    [
        ("1.jpg", {}, ["-SidecarForExtension=NEF"]),
        ("1.jpg", {"1.CR3": b""}, []),
        ("1.jpg", {"1.heic": b""}, []),
        ("1.nef.jpg", {"1.nef": b"", "1.nef.jpg": jpeg("boat")}, []),
    ],
)
def test_another_files_sidecar_is_neither_copied_nor_changed(photo, neighbours, marks):
    written(".", neighbours)
    exiftool("-Rating=-1", "-Orientation#=6", *marks, theirs := Path(photo).with_suffix(".xmp"))
    before = theirs.read_bytes()
    put("boat", photo=photo)
    assert theirs.read_bytes() == before
    assert read(f"{photo}.xmp").keys().isdisjoint({"Rating", "Orientation"})


@pytest.mark.parametrize(
    ("neighbour", "marks"), [("1.MOV", []), ("1.NEF", ["-SidecarForExtension=JPEG"])]
)
def test_the_photos_own_sidecar_is_written_to_under_either_name(neighbour, marks):
    written(".", {neighbour: b""})
    exiftool("-Rating=3", "-Subject=mine", *marks, SHORT)
    put("boat")
    assert (read(SHORT)["Rating"], tags(SHORT), SIDECAR.exists()) == (3, ["mine", "boat"], False)
    exiftool("-Rating=2", SIDECAR)
    put("tree")
    assert (tags(SHORT), tags(SIDECAR)) == (["mine", "tree"], ["tree"])


def test_a_sidecar_of_release_0_2_gains_what_it_hid_and_its_tags_are_still_ours():
    edit(PHOTO, "-XMP:Rating=4", "-XMP:Subject=mine")
    SIDECAR.write_bytes((Path(__file__).parent / "samples" / "0.2.0.jpg.xmp").read_bytes())
    put("AC/DC")
    assert lists() == [[], ["mine", "AC/DC"], ["mine", "AC/DC"]]
    assert read(SIDECAR)["Rating"] == 4
    put("boat")
    assert tags() == ["mine", "boat"]


def test_a_tag_that_is_not_written_as_a_list_is_kept():
    text = DARKTABLE.format(encoding="UTF-8")
    lists = text[text.index("<dc:subject>") : text.index("</rdf:Description>")]
    SIDECAR.write_text(text.replace(lists, "<dc:subject>mine</dc:subject>"))
    put("boat")
    assert tags() == ["mine", "boat"]


def test_a_tag_with_qualifiers_is_kept():
    item = '<rdf:li rdf:parseType="Resource"><rdf:value>mine</rdf:value></rdf:li>'
    SIDECAR.write_text(DARKTABLE.format(encoding="UTF-8").replace("<rdf:li>Places</rdf:li>", item))
    put("tree")
    assert item in SIDECAR.read_text()


def test_a_label_stays_one_tag_of_plain_text():
    put("<a> & AC/DC|a,b\x01नाव")
    assert tags() == ["<a> & AC∕DC¦a‚b नाव"]
    put("unknown")
    assert tags() == []


def test_a_photos_name_is_no_option_to_exiftool():
    edit(PHOTO, "-XMP:Subject=mine")
    photo = PHOTO.rename(os.fsdecode(b"-all=\n#$@\xe9.jpg"))
    put("boat", photo=photo)
    assert tags(Path(f"{photo}.xmp").rename(SIDECAR)) == ["mine", "boat"]


def test_a_crash_of_exiftool_costs_one_photo():
    before = set(psutil.Process().children())
    with contextlib.closing(Sidecars("pets")) as sidecars:
        started = set(psutil.Process().children()) - before
        (process,) = (each for each in started if "-common_args" in each.cmdline())
        process.kill()
        with pytest.raises(BadPictureError, match="exiftool could not read"):
            sidecars.put(PHOTO, "boat")
        sidecars.put(PHOTO, "boat")
    assert tags() == ["boat"]


def test_exiftool_does_not_outlive_a_run_that_is_killed():
    program = "from kenshot.cli.sidecars.files import *\nkept = Sidecars('a'); input('ready')"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", program], **pipes) as process:
        assert process.stdout.read(5) == b"ready"
        children = psutil.Process(process.pid).children()
        process.kill()
    assert len(children) == 2
    wait_for(lambda: all(not x.is_running() or x.status() == "zombie" for x in children), 20)


def test_a_sidecar_is_not_written_again_when_nothing_changes():
    put("boat")
    before = SIDECAR.stat()
    put("boat")
    assert (SIDECAR.stat().st_ino, SIDECAR.stat().st_mtime_ns) == (
        before.st_ino,
        before.st_mtime_ns,
    )


def test_a_write_that_fails_leaves_the_sidecar_whole_and_no_litter():
    put("boat")
    before, limits = contents("."), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
    try:
        with pytest.raises(BadPictureError, match="cannot be written"):
            put("tree")
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert contents(".") == before
