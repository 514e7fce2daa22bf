"""PUT makes an episode what is sent."""

import re
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.test_changes import TWO, undo
from tests.api.test_export import unzipped
from tests.pictures import jpeg, zipped
from tests.processes import refusal


def exported(api, path):
    return unzipped(api.get(f"{path}/export").content)


def furnished(api):
    path = api.create(zipped(TWO), threshold=0.3, keep_queries=5)
    api.write_labels(path, *({"label": x, "metadata": {"sku": x}} for x in ("boat", "tree")))
    api.post(f"{path}/samples", content=jpeg("fish", 1))
    api.post(f"{path}/validation?label=tree", content=jpeg("tree", 7))
    return path


def test_an_export_brings_back_all_that_has_changed_since_and_that_can_be_undone(either_api):
    api, path = either_api, furnished(either_api)
    export, answer = api.get(f"{path}/export").content, api.ask(path, jpeg("boat"))
    assert api.put(path, content=export).json()["change"] is None
    api.patch(f"{path}/labels?label=boat", json={"label": "tree"})
    api.patch(path, json={"threshold": 0.9, "multi_label": True})
    api.post(f"{path}/supports?label=fish", content=jpeg("fish", 1))
    api.post(f"{path}/validation?label=fish", content=jpeg("fish", 7))
    changed, replaced = exported(api, path), api.put(path, content=export)
    assert (replaced.status_code, replaced.json()["threshold"]) == (200, 0.3)
    assert exported(api, path) == unzipped(export)
    assert api.ask(path, jpeg("boat")) == answer
    assert len(api.get(f"{path}/history").json()["items"]) == 2
    undo(api, path, replaced)
    assert exported(api, path) == changed


@pytest.mark.parametrize("has_checksums", [True, False])
def test_a_picture_that_was_overwritten_in_an_export_is_used(api, has_checksums):
    path = api.create(zipped(TWO))
    files, (before,) = exported(api, path), api.supports(path, label="boat")
    if not has_checksums:  # As 0.2.0 wrote it.
        files["kenshot.json"] = re.sub(rb'"copy_sha256": "\w+",', b"", files["kenshot.json"])
    name = next(name for name in files if name.startswith("boat/"))
    assert name in refusal(api.put(path, content=zipped(files | {name: b"-"})), 422, "bad_pictures")
    for picture in jpeg("fish"), files[name]:
        api.put(path, content=zipped(files | {name: picture}))
        assert api.get(f"{path}/supports/{before['id']}/image").content == picture
        assert api.ask(path, picture)["label"] == "boat"
    assert api.supports(path, label="boat") == [before]


def test_a_zip_replaces_labels_and_supports_and_leaves_the_rest(api):
    path = furnished(api)
    files = {"boat/1.jpg": jpeg("boat", 1), "fish/1.jpg": jpeg("fish", 1), "a.txt": b"-"}
    replaced = api.put(path, content=zipped(files)).json()
    assert [each["created"] for each in replaced["supports"]] == [False, True]
    assert (replaced["threshold"], replaced["skipped"]) == (0.3, ["a.txt"])
    assert (replaced["samples"], replaced["validation"]) == (0, 1)  # The sample is now a support.
    metadata = {label: each["metadata"] for label, each in api.labels(path).items()}
    assert metadata == {"boat": {"sku": "boat"}, "fish": {}}


def test_a_bad_or_empty_request_changes_nothing(api):
    before = api.get(path := furnished(api)).json()
    refusal(api.put(path, content=zipped(TWO | {"a/1.jpg": b"torn"})), 422, "bad_pictures")
    refusal(api.put(path, json={"threshold": 0.1}), 422, "no_pictures")
    refusal(api.put(f"{path}?crop=0,0,0.5,1", content=zipped(TWO)), 409, "crop_fixed")
    assert api.get(path).json() == before


def test_it_makes_a_missing_episode_and_can_give_one_another_crop(api):
    path = f"/v1/episodes/{uuid.uuid4().hex}"
    assert api.put(path, content=zipped(TWO)).status_code == 201
    assert api.put(f"{path}?crop=0,0,0.5,1", content=zipped(TWO)).json()["crop"] == "0,0,0.5,1"
    assert [support["crop"] for support in api.supports(path)] == ["0,0,0.5,1"] * 2


def test_queries_meanwhile_get_the_labels_of_the_version_that_they_name(api):
    path, labels, answers = api.create(zipped(TWO)), {}, []

    def replace_often():
        for number in range(8):
            files = {f"{number}{name}": data for name, data in TWO.items()}
            replaced = api.put(path, content=zipped(files)).json()
            labels[replaced["version"]] = set(replaced["labels"])

    labels[api.get(path).json()["version"]] = {"boat", "tree"}
    with ThreadPoolExecutor(1) as pool:
        replacing = pool.submit(replace_often)
        while not (answers and replacing.done()):
            answers.append(api.post(f"{path}/queries", content=jpeg("boat")).json())
        replacing.result()
    for answer in answers:
        assert {x["label"] for x in answer["results"][0]["candidates"]} == labels[answer["version"]]
