import csv
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from PIL import Image

from examples.draw import LABELS, draw, scene
from tests.api.test_inspection import cloth, good_cloths
from tests.clients.files import contents, two_labels, written
from tests.conftest import require
from tests.pictures import jpeg, saved
from tests.processes import environment
from tests.project.test_deployment import code_blocks

PAGE = "docs/recipes.md"


@pytest.fixture
def follow(server, tmp_path):
    """Runs a block of the page against our server, and gives the lines that it prints."""
    require("curl", "curl")

    def follow(code, runner="bash"):
        for host in "127.0.0.1", "kenshot.local":
            code = code.replace(f"http://{host}:8000", server.url)
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        settings = environment(url=server.url) | {"PATH": path}
        output = subprocess.check_output(
            [runner, "-c", code], cwd=tmp_path, env=settings, text=True
        )
        return output.splitlines()

    return follow


def test_a_catalogue_labels_photos_and_boxes_and_outlasts_bad_nights(follow, server, tmp_path):
    shelf = Image.new("RGB", (1024, 512))
    for left, thing in (0, "tree"), (512, "boat"):
        shelf.paste(draw(thing, 1, 512), (left, 0))
    written(tmp_path / "catalogue", two_labels())
    checks = {f"{thing}/a.jpg": jpeg(thing, 1, 280) for thing in ("boat", "tree")}
    written(tmp_path / "checks", checks | {"unknown/a.jpg": jpeg("fish")})
    written(tmp_path, {"customer.jpg": jpeg("boat", 1, 300), "shelf.jpg": saved(shelf)})
    answers = json.loads(follow(code_blocks(PAGE, "sh")[0])[-1])
    assert answers["results"][0]["label"] == "boat"
    lines = follow(code_blocks(PAGE, "python")[0], sys.executable)
    assert [line.split()[-1] for line in lines] == ["tree", "boat"]

    def after_a_night(*moves, options=""):
        for old, new in moves:
            (tmp_path / "catalogue" / old).rename(tmp_path / "catalogue" / new)
        job = code_blocks(PAGE, "sh")[1].replace("--replace", f"--replace {options}")
        return follow(f"({job}\n); echo $?")[-1], server.api.supports("/v1/episodes/shop")

    require("jq", "jq")
    written(tmp_path / "catalogue", {"house/1.jpg": jpeg("house", 1)})
    status, good = after_a_night()
    assert (status, len(good)) == ("0", 5)
    assert after_a_night(("boat", ".hidden")) == ("1", good)
    assert after_a_night(("tree", "boat"), (".hidden", "tree")) == ("1", good)
    # The service refuses this sheet only after the photos are in place.
    written(tmp_path, {"products.csv": b"label,sku\nunknown,7"})
    assert after_a_night(options="--labels products.csv") == ("1", good)


def test_home_assistants_command_gets_the_state_only_from_a_new_snapshot(follow, tmp_path):
    states = {"open/1.jpg": jpeg("boat", 1), "closed/1.jpg": jpeg("house", 1)}
    written(tmp_path / "garage", states)
    key = b"Authorization: Bearer KEY\n"
    written(tmp_path, {"media/garage.jpg": jpeg("house", 1, 300), "config/kenshot-key.txt": key})
    follow(code_blocks(PAGE, "sh")[2])
    command = yaml.safe_load(code_blocks(PAGE, "yaml")[0])["shell_command"]["garage_door"]
    command = re.sub("(?<=[ @])/", "", command)
    assert json.loads(follow(command)[-1])["results"][0]["label"] == "closed"
    with pytest.raises(subprocess.CalledProcessError):
        follow(command)
    written(tmp_path, {"media/garage.jpg": jpeg("boat", 1, 300)})
    assert json.loads(follow(command)[-1])["results"][0]["label"] == "open"


@pytest.mark.usefixtures("text_half")
def test_words_tag_a_library_and_five_photos_add_a_name(follow, tmp_path):
    written(tmp_path / "examples/Rex", {f"{n}.jpg": jpeg("tree", n) for n in range(1, 6)})
    written(tmp_path / "photos", {"a.jpg": jpeg("tree"), "b.jpg": jpeg("boat")})
    for code in code_blocks(PAGE, "sh")[3:5]:
        follow(f"KENSHOT_WORKERS=1 {code.replace('dog', 'tree')}")
    assert set(contents(tmp_path / "trial")) == {"tree/a.jpg", "unknown/b.jpg"}
    assert set(contents(tmp_path / "photos")) == {"a.jpg", "a.jpg.xmp", "b.jpg"}
    sidecar = (tmp_path / "photos/a.jpg.xmp").read_text()
    assert all(f"<rdf:li>{tag}</rdf:li>" in sidecar for tag in ("tree", "Rex"))


def test_a_shelf_is_listed_and_a_small_subject_is_found_in_an_album(follow, tmp_path):
    photo = saved(scene("boat", "tree"))
    written(tmp_path / "packshots", {f"{thing}.jpg": jpeg(thing, 1) for thing in LABELS})
    written(tmp_path / "wanted/boat", {f"{n}.jpg": jpeg("boat", n) for n in range(1, 6)})
    written(tmp_path, {"shelves/a.jpg": photo, "album/a.jpg": photo, "album/b.jpg": saved(scene())})
    for code in code_blocks(PAGE, "sh"):
        if "--find" in code:
            follow(f"set -e; export KENSHOT_MODEL=dinov2-small KENSHOT_WORKERS=1; {code}")
    assert json.loads((tmp_path / "stock.jsonl").read_text())["counts"] == {"boat": 1, "tree": 1}
    assert set(contents(tmp_path / "found")) == {"boat/a.jpg", "unknown/b.jpg"}


def test_inspection_needs_only_good_parts_and_is_tuned_on_checked_ones(follow, tmp_path):
    good, bad = cloth(10), cloth(11, (0.5, 0.5))
    written(tmp_path / "parts", good_cloths(range(3)))
    written(tmp_path, {"today/a.jpg": good, "today/b.jpg": bad, "part.jpg": bad})
    written(tmp_path / "checked", {"good/a.jpg": good, "unknown/b.jpg": bad})
    for code in code_blocks(PAGE, "sh"):
        if " line " in code:
            follow(f"set -e; {code}")
    verdicts = csv.DictReader((tmp_path / "verdicts.csv").read_text("utf-8-sig").splitlines())
    assert [row["label"] for row in verdicts] == ["good", "unknown"]
    assert Image.open(tmp_path / "where.png").format == "PNG"


def test_defects_get_the_names_of_their_folders(follow, tmp_path):
    marked = {f"mark/{n}.jpg": cloth(20 + n, (0.3 + n / 10, 0.5)) for n in range(5)}
    written(tmp_path / "defects", good_cloths(range(5)) | marked)
    written(tmp_path / "today", {"a.jpg": cloth(10), "b.jpg": cloth(11, (0.5, 0.5))})
    follow(f"set -e; {code_blocks(PAGE, 'sh')[-1]}")
    grades = csv.DictReader((tmp_path / "grades.csv").read_text("utf-8-sig").splitlines())
    assert [row["label"] for row in grades] == ["good", "mark"]
