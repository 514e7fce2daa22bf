"""Each way in gets the same labels from the same files."""

from pathlib import Path

import pytest

from kenshot import Tagger
from kenshot.errors import InvalidError
from tests.clients.files import written
from tests.pictures import as_files, jpeg, windows_zip, zipped
from tests.processes import refusal

NESTED = {"boat/images/1.jpg": jpeg("boat"), "tree/images/1.jpg": jpeg("tree")}
NESTED |= {"stray.jpg": jpeg("fish")}
WRAPPED = {f"set/{path}": data for path, data in NESTED.items()}
FLAT = {"SKU-1.jpg": jpeg("boat"), "SKU-2.jpg": jpeg("tree")}
CHINESE = windows_zip(["小船/1.jpg", "大树/1.jpg"], "gbk")


def test_the_api_asks_and_takes_the_answer(api):
    refusal(api.post("/v1/episodes", content=zipped(WRAPPED)), 422, "ambiguous_labels")
    made = api.post("/v1/episodes?label_from=top_folder", content=zipped(WRAPPED)).json()
    assert (made["labels"], made["skipped"]) == ({"boat": 1, "tree": 1}, ["set/stray.jpg"])
    supports = f"/v1/episodes/{made['id']}/supports"
    refusal(api.post(supports, content=CHINESE), 422, "unknown_zip_encoding")
    added = api.post(supports, data={"zip_encoding": "gbk"}, files=as_files({"a.zip": CHINESE}))
    assert [each["label"] for each in added.json()["supports"]] == ["小船", "大树"]


@pytest.mark.parametrize("files", [FLAT, {"a.zip": zipped(FLAT)}], ids=["loose", "zipped"])
def test_a_files_name_can_be_its_label(api, files):
    made = api.post("/v1/episodes?label_from=file", files=as_files(files))
    assert made.json()["labels"] == {"SKU-1": 1, "SKU-2": 1}


@pytest.mark.parametrize("archive", [zipped(NESTED), CHINESE], ids=["nested", "code page"])
def test_names_that_give_no_label_are_not_asked_about(api, drawings, archive):
    results = api.post(f"{drawings}/queries", content=archive).json()["results"]
    made = api.post("/v1/episodes?label=thing", content=archive).json()
    assert made["labels"] == {"thing": len(results)}


def test_a_preview_gives_the_labels_from_names_and_first_bytes(api):
    def preview(files, **options):
        return api.post("/v1/previews/labels", content=zipped(files), params=options)

    others = {"set/notes.txt": b"", "set/.DS_Store": b"", "set/tree/IMG_1": jpeg("tree")[:512]}
    outline = dict.fromkeys(WRAPPED, b"") | others
    refusal(preview(outline), 422, "ambiguous_labels")
    assert {file["label"] for file in preview(outline, labelled=False).json()["files"]} == {None}
    files = preview(outline, label_from="top_folder").json()["files"]
    assert [file["path"] for file in files] == list(outline)
    assert [file["label"] or file["kind"] for file in files] == [
        *("boat", "tree", "stray", "skipped", "hidden", "tree")
    ]
    refusal(api.post("/v1/previews/labels", content=CHINESE), 422, "unknown_zip_encoding")
    refusal(api.post("/v1/previews/labels", content=jpeg("boat")), 422, "damaged_zip")
    refusal(preview(dict.fromkeys(map(str, range(60_001)), b"")), 413, "too_many_files")


def test_a_preview_gives_an_exports_settings(api, name):
    episode = api.create(id=name, threshold="0.3", crop="0,0,1,0.5")
    found = api.post("/v1/previews/labels", content=api.get(f"{episode}/export").content).json()
    settings = {"id": name, "threshold": 0.3, "scorer": None, "crop": "0,0,1,0.5"}
    assert found["export"] == settings | {"keep_queries": 0, "multi_label": False}
    assert [file["kind"] for file in found["files"]] == ["picture"] * 9 + ["index"]


def test_the_command_line_asks_and_takes_the_answer(run, api, name):
    written(".", WRAPPED | {"chinese.zip": CHINESE})
    assert "--label-from" in run("enrol", name, "set", status=1).stderr
    assert "--label-from" in run("tag", "--examples", "set", "set", status=1).stderr
    assert "--zip-encoding" in run("enrol", name, "chinese.zip", status=1).stderr
    assert api.get(f"/v1/episodes/{name}").status_code == 404
    assert "stray.jpg" in run("enrol", name, "set", "--label-from", "top_folder", status=3).stderr
    run("enrol", name, "chinese.zip", "--zip-encoding", "gbk")
    run("enrol", name, written("flat", FLAT), "--label-from", "file")
    labels = api.get(f"/v1/episodes/{name}").json()["labels"]
    assert labels.keys() == {"boat", "tree", "小船", "大树", "SKU-1", "SKU-2"}
    more = written("more", {path: jpeg(path.split("/")[0], 1) for path in NESTED if "/" in path})
    tune = "episodes", "tune", name, "--min-known-kept", 0.5, "--validation", more
    assert "--label-from" in run(*tune, status=1).stderr
    run(*tune, "--label-from", "top_folder")


@pytest.mark.parametrize("command", [["train", "--out", "model"], ["evaluate"]], ids=lambda c: c[0])
def test_training_and_evaluation_ask_and_take_the_answer(run, command):
    written(".", WRAPPED | {"chinese.zip": windows_zip(["小船/1.jpg"], "gbk")})
    assert "--label-from" in run(*command, "set", status=1).stderr
    assert "of 1 labels" in run(*command, "set", "--label-from", "folder", status=1).stderr
    assert "--zip-encoding" in run(*command, "chinese.zip", status=1).stderr
    assert "of 1 labels" in run(*command, "chinese.zip", "--zip-encoding", "gbk", status=1).stderr


def test_a_tagger_asks_and_takes_the_answer(tmp_path, caplog):
    folder = written(tmp_path, WRAPPED | {"chinese.zip": CHINESE})
    with pytest.raises(InvalidError, match="label_from"):
        Tagger(folder / "set")
    options = {"label_from": "top_folder", "zip_encoding": "gbk", "model": "dinov2-small"}
    with Tagger(folder / "set", workers=1, **options) as tagger:
        tagger.enrol(folder / "chinese.zip")
        assert tagger.episode.labels.keys() == {"boat", "tree", "小船", "大树"}
        assert len(tagger.tag(folder / "set")) == 3
    assert "stray.jpg is in no label's folder" in caplog.text


@pytest.mark.parametrize(
    ("file", "options", "labels"),
    [
        ("cp866-unicode-path.zip", {}, {"лодка", "дерево"}),
        ("gbk.zip", {"zip_encoding": "gbk"}, {"小船", "大树"}),
        ("sjis-merge.zip", {"zip_encoding": "cp932"}, {"醤油ソース", "トマトソース"}),
        ("same-leaf.zip", {"label_from": "top_folder"}, {"boat", "tree"}),
    ],
)
def test_each_awkward_zip_gets_its_labels(api, shared_data, file, options, labels):
    archive = Path(shared_data, "faults", file).read_bytes()
    assert api.post("/v1/episodes", content=archive).status_code == (422 if options else 201)
    assert (
        api.post("/v1/episodes", params=options, content=archive).json()["labels"].keys() == labels
    )
