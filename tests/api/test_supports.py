import hashlib
import io
import unicodedata

import pytest
from PIL import Image

from examples.draw import draw
from tests.pictures import as_files, encoded, jpeg, saved
from tests.processes import refusal


def test_each_change_shows_in_the_next_answer(either_api):
    api, fish = either_api, jpeg("fish")
    path = api.create()
    assert api.ask(path, fish)["label"] == "unknown"
    (added,) = api.post(f"{path}/supports?label=fish", content=fish).json()["supports"]
    assert api.ask(path, fish)["candidates"][0]["support_id"] == added["id"]
    relabelled = api.patch(f"{path}/supports/{added['id']}", json={"label": "cod"}).json()
    assert (relabelled["id"], api.ask(path, fish)["label"]) == (added["id"], "cod")
    api.patch(f"{path}/labels?label=cod", json={"label": "hake"})
    assert api.ask(path, fish)["label"] == "hake"
    assert api.delete(f"{path}/supports/{added['id']}").status_code == 204
    assert api.ask(path, fish)["label"] == "unknown"
    refusal(api.get(f"{path}/supports/{added['id']}/image"), 404, "support_not_found")


def test_labels_merge_and_go(either_api):
    path = either_api.create()
    merged = either_api.patch(f"{path}/labels?label=boat", json={"label": "house"}).json()
    assert merged["labels"] == {"house": 6, "tree": 3}
    assert either_api.delete(f"{path}/labels?label=house").status_code == 204
    assert {support["label"] for support in either_api.supports(path)} == {"tree"}
    refusal(either_api.delete(f"{path}/labels?label=house"), 404, "label_not_found")


def test_repeating_an_upload_is_harmless(either_api):
    path = either_api.create_empty()
    files = as_files(
        {"a.jpg": jpeg("boat"), "copy of a.jpg": jpeg("boat"), "b.jpg": jpeg("boat", 1)}
    )
    first, second = (
        either_api.post(f"{path}/supports", data={"label": "boat"}, files=files).json()["supports"]
        for _ in range(2)
    )
    assert [support["created"] for support in first + second] == [True, False, True] + [False] * 3
    assert [support["id"] for support in first] == [support["id"] for support in second]
    assert first[0]["sha256"] == hashlib.sha256(jpeg("boat")).hexdigest()
    assert either_api.get(path).json()["labels"] == {"boat": 2}


def test_a_picture_that_was_relabelled_is_not_enrolled_twice(api):
    path = api.create_empty()
    api.post(f"{path}/supports?label=ship", content=jpeg("boat"))
    api.patch(f"{path}/labels?label=ship", json={"label": "boat"})
    api.post(f"{path}/supports?label=boat", content=jpeg("boat"))
    assert api.get(path).json()["labels"] == {"boat": 1}
    both = {"labels": ["boat", "raft"]}, as_files({"a": jpeg("boat"), "b": jpeg("boat")})
    api.post(f"{path}/supports", data=both[0], files=both[1])
    assert api.get(path).json()["labels"] == {"boat": 1, "raft": 1}


def test_a_support_replaces_the_one_of_its_id(either_api):
    path = either_api.create_empty()
    for thing in "boat", "tree":
        support = {"id": "sku-1", "label": thing, "image": encoded(jpeg(thing))}
        either_api.post(f"{path}/supports", json={"supports": [support]})
    assert [(s["id"], s["label"]) for s in either_api.supports(path)] == [("sku-1", "tree")]
    assert either_api.get(f"{path}/supports/sku-1/image").content == jpeg("tree")
    refusal(
        either_api.post(f"{path}/supports", json={"supports": [support] * 2}), 422, "repeated_id"
    )


def test_supports_are_listed_by_label_in_pages(api, drawings):
    first = api.get(f"{drawings}/supports?label=tree&limit=2").json()
    last = api.get(f"{drawings}/supports?label=tree&limit=2&cursor={first['next_cursor']}").json()
    assert sorted(s["file"] for s in first["items"] + last["items"]) == [
        f"tree/{number}.jpg" for number in (1, 2, 3)
    ]
    assert last["next_cursor"] is None


def test_bad_supports_are_all_named_and_nothing_is_stored(either_api):
    files = {"good.jpg": jpeg("boat"), "cut.jpg": jpeg("boat", 1)[:2000], "paper.pdf": b"%PDF-1.7"}
    response = either_api.post(
        "/v1/episodes", data={"id": "refused", "label": "boat"}, files=as_files(files)
    )
    detail = refusal(response, 422, "bad_pictures")
    assert "cut.jpg: The JPEG file is truncated" in detail
    assert "paper.pdf: The file is a PDF" in detail
    assert [(bad["file"], bad["code"]) for bad in response.json()["files"]] == [
        ("cut.jpg", "damaged_picture"),
        ("paper.pdf", "not_a_picture"),
    ]
    refusal(either_api.get("/v1/episodes/refused"), 404, "episode_not_found")


def test_the_stored_copy_is_small_and_cropped(api):
    path = api.create_empty(crop="0,0,1,0.5")
    (support,) = api.post(f"{path}/supports?label=a", content=jpeg("boat", size=1400)).json()[
        "supports"
    ]
    response = api.get(f"{path}/supports/{support['id']}/image")
    assert response.headers["content-type"] == "image/jpeg"
    assert Image.open(io.BytesIO(response.content)).size == (672, 336)


@pytest.mark.parametrize(
    "label",
    ["a/b, \"c\" 'd'", "🐈‍⬛", "猫", "=1+1", "{x}:*", "%2F&y=1", "../..", "a\nb\0c", "x" * 200],
)
def test_a_label_stays_as_it_was_written(either_api, label):
    path = either_api.create_empty()
    either_api.post(f"{path}/supports", data={"label": label}, files=as_files({"a": jpeg("boat")}))
    assert either_api.ask(path, jpeg("boat"))["label"] == label
    assert len(either_api.supports(path, label=label)) == 1
    assert either_api.delete(f"{path}/labels", params={"label": label}).status_code == 204


def test_labels_are_compared_after_normalising_and_trimming(api):
    path = api.create_empty()
    for seed, label in enumerate(["café", unicodedata.normalize("NFD", " café\n")]):
        api.post(f"{path}/supports", params={"label": label}, content=jpeg("boat", seed))
    assert api.get(path).json()["labels"] == {"café": 2}
    for label in " ", "x" * 201:
        response = api.post(f"{path}/supports", params={"label": label}, content=jpeg("boat"))
        refusal(response, 422, "invalid_label")


def test_a_preview_is_the_copy_that_would_be_stored(api):
    tiff = saved(draw("boat", 1, size=900), "TIFF")
    path = api.create_empty()
    api.post(f"{path}/supports?label=boat&id=a&crop=0,0,1,0.5", content=tiff)
    preview = api.post("/v1/previews?crop=0,0,1,0.5", content=tiff)
    assert preview.content == api.get(f"{path}/supports/a/image").content


def test_a_support_keeps_the_first_sender_that_names_itself(either_api):
    path = either_api.create_empty()
    for sender, expected in (None, None), ("sync", "sync"), ("other", "sync"), (None, "sync"):
        options = {"label": "boat"} | ({"sent_by": sender} if sender else {})
        either_api.post(f"{path}/supports", params=options, content=jpeg("boat"))
        assert [support["sent_by"] for support in either_api.supports(path)] == [expected]
