from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from examples.draw import LABELS, draw
from tests.pictures import as_files, encoded, jpeg, saved, zipped
from tests.processes import refusal


def side_by_side(left, right):
    image = Image.new("RGB", (512, 256))
    image.paste(left, (0, 0))
    image.paste(right, (256, 0))
    return saved(image, "PNG")


def test_known_things_get_their_label_and_strangers_do_not(api, drawings):
    files = {f"{thing}.jpg": jpeg(thing) for thing in (*LABELS, "fish")}
    answers = api.post(f"{drawings}/queries", files=as_files(files)).json()
    assert (answers["threshold"], answers["scorer"], answers["model"]) == (
        0.5,
        "snatcher",
        "dinov2-siglip2",
    )
    *known, stranger = answers["results"]
    assert [(r["id"], r["label"]) for r in known] == [(f"{thing}.jpg", thing) for thing in LABELS]
    assert all("reason" not in result and "error" not in result for result in known)
    assert (stranger["label"], stranger["reason"]) == ("unknown", "unfamiliar")
    assert stranger["distance"] > max(result["distance"] for result in known)
    probabilities = [candidate["probability"] for candidate in stranger["candidates"]]
    assert probabilities == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1, abs=1e-4)


def test_the_threshold_of_a_request_overrides_that_of_the_episode(api):
    path = api.create(threshold=0)
    result = api.ask(path, jpeg("boat"))
    assert result["label"] == "unknown"
    assert api.ask(path, jpeg("boat"), threshold=result["unknown_score"])["label"] == "boat"
    assert (
        api.ask(path, jpeg("boat"), threshold=result["unknown_score"] * 0.99)["label"] == "unknown"
    )
    assert api.ask(path, jpeg("fish"), threshold=1)["label"] in LABELS


@pytest.mark.parametrize(("top_k", "count"), [(1, 1), (2, 2), (50, 3)])
def test_top_k_bounds_the_candidates(api, drawings, top_k, count):
    assert len(api.ask(drawings, jpeg("boat"), top_k=top_k)["candidates"]) == count


def test_a_counter_example_turns_its_kind_away(api):
    path = api.create()
    api.post(f"{path}/supports?label=Unknown", content=jpeg("fish", 1))
    result = api.ask(path, jpeg("fish", 1))
    assert (result["label"], result["reason"]) == ("unknown", "counter_example")


def test_a_crop_chooses_what_is_looked_at(api, drawings):
    pair = side_by_side(draw("boat", 0), draw("tree", 0))
    assert api.ask(drawings, pair, crop="0,0,0.5,1")["label"] == "boat"
    images = [{"image": encoded(pair)}, {"image": encoded(pair), "crop": "0,0,0.5,1"}]
    answers = api.post(f"{drawings}/queries", json={"images": images, "crop": "0.5,0,0.5,1"})
    assert [result["label"] for result in answers.json()["results"]] == ["tree", "boat"]


def test_the_crop_of_an_episode_holds_for_supports_and_queries(api):
    def scene(thing, seed):
        return side_by_side(draw("fish", seed), draw(thing, seed))

    files = {f"{thing}/{n}.png": scene(thing, n) for thing in ("boat", "tree") for n in (1, 2, 3)}
    path = api.create(zipped(files), crop="0.5,0,0.5,1")
    alone = api.ask(path, saved(draw("tree", 0), "PNG"), crop="0,0,1,1")
    assert alone["label"] == "tree"
    assert api.ask(path, scene("tree", 0)) == alone


def test_a_bad_picture_spoils_only_its_own_result(api, drawings):
    files = {"empty.jpg": b"", "boat.jpg": jpeg("boat"), "a.docx": zipped({"a.xml": b"<a/>"})}
    bad, good, document = api.post(f"{drawings}/queries", files=as_files(files)).json()["results"]
    assert (bad["id"], bad["label"], good["label"]) == ("empty.jpg", None, "boat")
    assert document["error"]["code"] == "no_pictures"
    assert bad["error"] == {"code": "not_a_picture", "detail": "The file is empty."}
    refusal(api.post(f"{drawings}/queries", content=b"<svg/>"), 422, "not_a_picture")
    refusal(api.post(f"{drawings}/queries"), 422, "no_pictures")


def test_an_answer_depends_on_neither_its_company_nor_the_order_of_supports(api, server, drawings):
    files = {f"{t}/{n}.jpg": jpeg(t, n) for t in reversed(LABELS) for n in (3, 2, 1)}
    backwards = api.create(zipped(files))
    pictures = [jpeg(thing, seed) for thing in (*LABELS, "fish") for seed in (0, 7, 8)]
    alone = [api.ask(drawings, picture)["unknown_score"] for picture in pictures]
    with ThreadPoolExecutor(6) as threads:
        together = list(threads.map(lambda picture: api.ask(backwards, picture), pictures))
    assert [result["unknown_score"] for result in together] == pytest.approx(alone, abs=1e-4)
