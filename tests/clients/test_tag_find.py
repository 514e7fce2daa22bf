import csv
import json
from pathlib import Path

import pytest

from examples.draw import scene
from kenshot.cli.results import ListCsv, read_earlier_run
from tests.clients.files import contents, written
from tests.pictures import jpeg, saved

LIBRARY = {"both.jpg": saved(scene("boat", "tree")), "fish.jpg": jpeg("fish"), "torn.jpg": b"\xff"}
ROWS = [("in/both.jpg", "boat"), ("in/both.jpg", "tree"), ("in/fish.jpg", "unknown")]


@pytest.fixture
def find(run, drawings):
    written("in", LIBRARY)
    return lambda *more: run("tag", drawings.split("/")[-1], "in", "--find", *more, status=3)


def test_each_object_has_a_line_a_folder_and_a_tag(find):
    table = [line.split() for line in find("--link-to", "sorted", "--xmp").stdout.splitlines()[1:]]
    assert sorted((row[-1], row[0]) for row in table) == [*ROWS, ("in/torn.jpg", "(error)")]
    assert set(contents(Path("sorted"))) == {"boat/both.jpg", "tree/both.jpg", "unknown/fish.jpg"}
    sidecar = Path("in/both.jpg.xmp").read_text()
    assert "<rdf:li>boat</rdf:li>" in sidecar and "<rdf:li>tree</rdf:li>" in sidecar
    both, fish, torn = map(json.loads, find("--format", "jsonl").stdout.splitlines())
    assert (len(both["objects"]), fish["objects"], torn["objects"]) == (2, [], [])


def test_a_run_that_was_cut_off_between_two_objects_loses_neither(find, run, drawings):
    output = Path("found.csv")
    find("-o", output)
    header, first, second, *_ = whole = output.read_bytes().splitlines(keepends=True)
    for size in range(len(header), len(b"".join(whole))):
        output.write_bytes(b"".join(whole)[:size])
        has_both = bool(read_earlier_run(output, ListCsv("objects")).tagged)
        assert has_both == (size >= len(header + first + second))
    output.write_bytes(header + first)
    find("-o", output, "--resume")
    rows = list(csv.DictReader(output.read_text("utf-8-sig").splitlines()))
    assert sorted((row["file"], row["label"]) for row in rows) == [*ROWS, ("in/torn.jpg", "")]
    assert {row["label"]: float(row["x"]) < 0.5 for row in rows[:2]} == {
        "boat": True,
        "tree": False,
    }
    without = run("tag", drawings.split("/")[-1], "in", "-o", output, "--resume", status=1)
    assert "Cannot resume" in without.stderr
