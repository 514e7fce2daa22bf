"""A correction outlasts the upload that it corrected."""

import pytest

from tests.pictures import as_files, encoded, jpeg, supports_zip, zipped


def send(api, path, content, **options):
    response = api.post(f"{path}/supports", content=content, params=options)
    assert response.status_code == 201, response.text
    return response.json()["supports"]


def test_sending_a_folder_again_leaves_corrections_alone_and_says_so(either_api):
    api, folder = either_api, supports_zip()
    path = api.create(folder)
    moved = api.supports(path, label="boat")[0]["id"]
    api.patch(f"{path}/supports/{moved}", json={"label": "raft"})
    for old, new in ("house", "hut"), ("hut", "home"), ("tree", "boat"):
        api.patch(f"{path}/labels?label={old}", json={"label": new})
    corrected = api.supports(path)
    for episode in path, api.create(api.get(f"{path}/export").content):
        again = send(api, episode, folder)
        assert api.supports(episode) == corrected
        assert not any(support["created"] for support in again)
        told = sorted(support["label"] for support in again if support["corrected"])
        assert told == ["boat"] * 3 + ["home"] * 3 + ["raft"]


def test_a_repeat_under_its_own_id_leaves_a_correction_alone(either_api):
    api, path = either_api, either_api.create_empty()

    def label_after_sending(label):
        return send(api, path, jpeg("boat"), id="sku-1", label=label)[0]["label"]

    assert [label_after_sending(label) for label in "aba"] == ["a", "b", "a"]
    api.patch(f"{path}/supports/sku-1", json={"label": "c"})
    assert label_after_sending("a") == "c"
    assert send(api, path, jpeg("tree"), id="sku-1", label="a")[0]["created"]


@pytest.mark.parametrize("whole_label", [True, False])
def test_a_merge_keeps_one_of_a_picture_that_both_labels_had(either_api, whole_label):
    api, folder = either_api, zipped({"ship/1.jpg": jpeg("boat"), "boat/1.jpg": jpeg("boat")})
    path = api.create(folder)
    ship = api.supports(path, label="ship")[0]["id"]
    moved = "labels?label=ship" if whole_label else f"supports/{ship}"
    assert api.patch(f"{path}/{moved}", json={"label": "boat"}).status_code == 200
    send(api, path, folder)
    assert [(s["id"], s["label"]) for s in api.supports(path)] == [(ship, "boat")]


def test_a_merge_loses_no_id_that_a_user_chose(api):
    picture = encoded(jpeg("boat"))
    supports = [{"id": name, "label": name, "image": picture} for name in "ab"]
    path = api.create_empty(supports=[*supports, {"label": "c", "image": picture}])
    for label in "ca":
        api.patch(f"{path}/labels?label={label}", json={"label": "b"})
    assert [(s["id"], s["label"]) for s in api.supports(path)] == [("a", "b"), ("b", "b")]


def test_an_upload_with_relabel_moves_a_picture_even_back(either_api):
    api, path = either_api, either_api.create_empty()
    api.post(f"{path}/supports", data={"label": "ship"}, files=as_files({"a": jpeg("boat")}))
    for old, new in ("ship", "boat"), ("boat", "ship"):
        (support,) = send(api, path, jpeg("boat"), label=new, relabel=True)
        assert (support["moved_from"], support["corrected"]) == ([old], False)
        assert api.get(path).json()["labels"] == {new: 1}
