import io
import zipfile
from datetime import UTC, datetime
from unittest.mock import ANY

import pytest

from tests.pictures import as_files, encoded, jpeg, zipped
from tests.processes import refusal

THINGS = ["boat", "house", "fish", "tree"]


def add(api, path, things=THINGS, seed=7):
    files = as_files({f"{thing}.jpg": jpeg(thing, seed) for thing in things})
    response = api.post(f"{path}/samples", files=files)
    assert response.status_code == 201, response.text
    return response.json()["samples"]


def listed(api, path, **options):
    """Every page."""
    page = api.get(f"{path}/samples", params=options).json()
    more = page["next_cursor"] and listed(api, path, **options | {"cursor": page["next_cursor"]})
    return page["items"] + (more or [])


def test_samples_are_added_shown_and_removed(either_api):
    api, path = either_api, either_api.create()
    added = add(api, path)
    assert [(s["file"], s["created"]) for s in added] == [(f"{t}.jpg", True) for t in THINGS]
    assert add(api, path) == [sample | {"created": False} for sample in added]
    episode = api.get(path).json()
    assert (episode["samples"], sum(episode["labels"].values())) == (4, 9)
    sample = f"{path}/samples/{added[0]['id']}"
    assert api.get(f"{sample}/image").content == jpeg("boat", 7)
    assert api.delete(sample).status_code == 204
    for gone in (
        api.get(f"{sample}/image"),
        api.delete(sample),
        api.patch(sample, json={"label": "a"}),
    ):
        refusal(gone, 404, "sample_not_found")
    assert len(listed(api, path)) == 3


def test_each_is_listed_with_its_present_answer(either_api):
    api, path = either_api, either_api.create()
    add(api, path)

    def answers():
        return {sample["file"]: sample["result"]["label"] for sample in listed(api, path)}

    assert answers() == {f"{t}.jpg": t for t in THINGS} | {"fish.jpg": "unknown"}
    api.patch(f"{path}/labels?label=boat", json={"label": "ship"})
    assert answers()["boat.jpg"] == "ship"


def test_they_are_listed_under_a_scorer_that_needs_patches(api):
    path = api.create(scorer="abm")
    add(api, path, ["boat"])
    assert listed(api, path, order="useful")[0]["result"]["label"] == "boat"


def test_every_order_pages_through_them_all(api):
    path = api.create()
    ids = [add(api, path, [thing])[0]["id"] for thing in THINGS]
    oldest, newest, useful = (
        listed(api, path, order=order, limit=3) for order in ("oldest", "newest", "useful")
    )
    assert [sample["id"] for sample in oldest] == ids == [sample["id"] for sample in newest[::-1]]
    assert sorted(sample["id"] for sample in useful) == sorted(ids)
    assert abs(datetime.fromisoformat(oldest[0]["added_at"]) - datetime.now(UTC)).days == 0
    refusal(api.get(f"{path}/samples?order=useful&cursor=x"), 422, "invalid_parameter")


def test_the_most_useful_do_not_repeat_each_other(api):
    path = api.create()
    # Other files with the same pixels: two different drawings of a fish may both be worth a label.
    for padding in range(4):
        files = {f"{thing}.jpg": jpeg(thing) + bytes(padding) for thing in ("fish", "flower")}
        api.post(f"{path}/samples", files=as_files(files))
    assert api.get(path).json()["samples"] == 8
    first = api.get(f"{path}/samples?order=useful&limit=2").json()["items"]
    assert {sample["file"] for sample in first} == {"fish.jpg", "flower.jpg"}


def test_an_episode_without_labels_takes_and_lists_them(api):
    path = api.create_empty()
    assert listed(api, path, order="useful") == []
    add(api, path)
    assert [s["result"]["label"] for s in listed(api, path, order="useful")] == ["unknown"] * 4
    assert api.get(f"{path}/report").status_code == 200
    refusal(api.patch(path, json={"crop": "0,0,1,0.5"}), 409, "crop_fixed")


def test_a_label_makes_one_a_support_for_good(either_api):
    api, path = either_api, either_api.create()
    (sample,) = add(api, path, ["fish"])
    support = api.patch(f"{path}/samples/{sample['id']}", json={"label": " fish "}).json()
    assert (support["label"], support["file"]) == ("fish", "fish.jpg")
    assert api.get(f"{path}/supports/{support['id']}/image").content == jpeg("fish", 7)
    assert api.ask(path, jpeg("fish", 7))["candidates"][0]["support_id"] == support["id"]
    (again,) = add(api, path, ["fish"])
    assert (again["id"], again["label"], again["created"]) == (support["id"], "fish", False)
    assert listed(api, path) == []


def test_a_picture_that_is_enrolled_stops_being_a_sample(api):
    path = api.create_empty()
    add(api, path, ["fish", "boat"])
    api.post(f"{path}/supports?label=fish", content=jpeg("fish", 7))
    assert [sample["file"] for sample in listed(api, path)] == ["boat.jpg"]


def test_they_come_as_json_or_a_zip_whatever_its_folders_and_all_or_none(api):
    path = api.create_empty()
    api.post(f"{path}/samples", json={"images": [{"image": encoded(jpeg("boat")), "id": "a b"}]})
    files = {"1.jpg": jpeg("fish"), "a/x/1.jpg": jpeg("tree"), "b/x/1.jpg": jpeg("house")}
    assert api.post(f"{path}/samples", content=zipped(files | {"n.txt": b""})).json()["skipped"]
    bad = zipped({"good.jpg": jpeg("boat", 3), "cut.jpg": jpeg("boat", 4)[:2000]})
    assert "cut.jpg" in refusal(api.post(f"{path}/samples", content=bad), 422, "bad_pictures")
    assert {sample["file"] for sample in listed(api, path)} == {"a b", *files}
    assert api.get(path).json()["labels"] == {}


def test_they_travel_in_an_export_that_can_be_edited(api, redis_server):
    path = api.create(crop="0,0,1,0.9", keep_queries=3)
    add(api, path)
    export, other = api.get(f"{path}/export").content, redis_server.api
    assert other.post("/v1/episodes", content=export).json()["samples"] == 4
    assert other.get(path).json() == api.get(path).json() | {"version": ANY}
    here, there = (sorted(listed(a, path), key=lambda sample: sample["id"]) for a in (api, other))
    for ours, theirs in zip(here, there, strict=True):
        scores = [sample.pop("result")["unknown_score"] for sample in (ours, theirs)]
        assert scores[0] == pytest.approx(scores[1], abs=1e-5)
        assert ours | {"added_at": 0} == theirs | {"added_at": 0}
    assert other.ask(path, jpeg("boat")) == api.ask(path, jpeg("boat"))

    archive = zipfile.ZipFile(io.BytesIO(export))
    files = {name: archive.read(name) for name in archive.namelist()}
    moved = next(name for name in files if name.startswith("@samples/"))
    files[moved.replace("@samples/", "new/")] = files.pop(moved)
    files["@samples/mine.jpg"] = jpeg("fish", 9)
    edited = api.post("/v1/episodes", content=zipped(files)).json()
    assert (edited["samples"], edited["labels"]["new"], len(edited["labels"])) == (4, 1, 4)
