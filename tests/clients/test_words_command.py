"""Words and several tags, on the command line and in Python."""

import csv
import json
import time
from pathlib import Path

import pytest

from kenshot import Tagger
from kenshot.runtime.pool import WorkerPool
from tests.api.test_words import side_by_side
from tests.clients.files import contents, two_labels, written
from tests.clients.sidecars import read
from tests.pictures import jpeg

pytestmark = pytest.mark.usefixtures("text_half")

BOAT, TREE = "a sailing boat", "a drawing of a tree"


def tags(photo):
    return sorted(read(f"{photo}.xmp", "-Subject").get("Subject", []))


def test_words_tag_a_library_and_other_words_read_no_photo_again(run, monkeypatch):
    monkeypatch.setenv("KENSHOT_WORKERS", "1")
    written("in", {"boat.jpg": jpeg("boat"), "fish.jpg": jpeg("fish"), "tree.jpg": jpeg("tree")})
    time.sleep(0.2)  # A file that has only just been written is not taken on trust.
    run("tag", "--words", f"{TREE}, tree", "--words", BOAT, "in", "--xmp")
    assert (tags("in/tree.jpg"), tags("in/boat.jpg")) == ([TREE, "tree"], [BOAT])
    assert not Path("in/fish.jpg.xmp").exists()
    monkeypatch.setattr(WorkerPool, "run", lambda *_: pytest.fail("a photo was read"))
    run("tag", "--words", "fish", "in", "--xmp")
    assert (tags("in/tree.jpg"), tags("in/fish.jpg")) == ([TREE, "tree"], ["fish"])
    run("tag", "--words", "tree", "in", "--xmp", "--threshold", 0)
    assert tags("in/tree.jpg") == [TREE]


def test_every_tag_is_in_each_format_and_folder(run, name):
    written(".", {"a.csv": f"label,description\nboat,{BOAT}\nvessel,{BOAT}\n".encode()})
    run("enrol", name, "--labels", "a.csv", "--multi-label")
    written("in", {"1.jpg": jpeg("boat"), "2.jpg": jpeg("tree"), "3.jpg": b"torn"})
    expected = [("in/1.jpg", "boat"), ("in/1.jpg", "vessel"), ("in/2.jpg", "unknown")]
    table = [line.split() for line in run("tag", name, "in", status=3).stdout.splitlines()[1:]]
    assert sorted((row[-1], row[0]) for row in table) == [*expected, ("in/3.jpg", "(error)")]
    arguments = "tag", name, "in", "-o", "out.csv", "--resume", "--link-to", "sorted", "--xmp"
    for _ in range(2):
        run(*arguments, status=3)
        rows = csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines())
        assert sorted((row["file"], row["label"]) for row in rows) == [*expected, ("in/3.jpg", "")]
    assert set(contents(Path("sorted"))) == {"boat/1.jpg", "vessel/1.jpg", "unknown/2.jpg"}
    assert tags("in/1.jpg") == ["boat", "vessel"]
    first = run("tag", name, "in/1.jpg", "--format", "jsonl").stdout
    assert len(json.loads(first)["tags"]) == 2
    written(".", {"a.csv": b"label,description\nvessel,a vase"})
    run("enrol", name, "--labels", "a.csv")
    assert "have changed: descriptions" in run(*arguments, status=1).stderr


def test_enrol_describes_by_name_what_its_sheet_does_not(run, api, name):
    written(".", {"a.csv": b'label;Description;description 2\nboat;"a ship\na yacht";a dinghy\n'})
    run("enrol", name, written("set", two_labels()), "--labels", "a.csv", "--describe-by-name")
    shown = run("episodes", "show", name).stdout.splitlines()[-2:]
    assert [line.split(maxsplit=2) for line in shown] == [
        ["boat", "2", "a ship; a yacht; a dinghy"],
        ["tree", "2", "tree"],
    ]


def test_a_tagger_takes_words_beside_examples():
    with Tagger(words="boat", multi_label=True, workers=1) as tagger:
        tagger.enrol(jpeg("tree", 1), label="tree", describe_by_name=True)
        tagger.write_label("boat", descriptions=[BOAT], metadata={"sku": 1})
        assert [each.descriptions for each in tagger.labels] == [[BOAT], ["tree"]]
        (result,) = tagger.tag(side_by_side("boat", "tree"), threshold=1)
        assert {tag.label: tag.metadata for tag in result.tags} == {
            "boat": {"sku": 1},
            "tree": None,
        }
        tagger.add_samples(jpeg("boat"), jpeg("tree"))
        assert [sample.result.label for sample in tagger.samples(label="boat")] == ["boat"]
