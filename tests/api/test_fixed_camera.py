import numpy as np
import pytest
from PIL import Image

from benchmarks.fixed_camera import box, episode, pasted
from benchmarks.photos import by_label
from examples.draw import draw
from kenshot.evaluation.synthetic import of_values
from tests.api.test_inspection import weave
from tests.pictures import as_files, saved, zipped

STREET = Image.new("RGB", (576, 384))
for number, thing in enumerate(["house", "tree", "boat", "tree", "flower", "house"]):
    STREET.paste(draw(thing, number, 192), (number % 3 * 192, number // 3 * 192))


def frame(seed, parcel_at=None, visitor=None):
    """The one view, in a light that differs from frame to frame."""
    random, image = np.random.default_rng(seed), STREET
    if parcel_at:
        image = pasted(random, image, box(random), parcel_at)
    if visitor:
        image = pasted(random, image, visitor, (0.2, 0.3), 0.1)
    light = random.uniform(0.5, 1.1) * random.uniform(0.85, 1.1, 3)
    return saved(of_values(np.asarray(image) * light + random.normal(0, 3, (384, 576, 1))))


def frames():
    empty = {f"empty/{n}.jpg": frame(n) for n in range(3)}
    return empty | {f"parcel/{n}.jpg": frame(10 + n, (0.64 + n / 50, 0.8)) for n in range(3)}


@pytest.fixture(scope="module")
def porch(api):
    return api.create(zipped(frames()))


def test_a_small_parcel_is_seen_in_any_light_and_any_place(api, porch):
    places = None, None, (0.66, 0.8), (0.35, 0.4)
    results = [api.ask(porch, frame(20 + n, place), top_k=1) for n, place in enumerate(places)]
    assert [result["label"] for result in results] == ["empty", "empty", "parcel", "parcel"]
    assert all(result["candidates"][0]["probability"] > 0.95 for result in results)
    assert {len(result["candidates"]) for result in results} == {1}


def test_a_stranger_elsewhere_in_the_frame_and_another_view_are_unknown(api, porch):
    for picture in frame(30, visitor=draw("fish", 1)), saved(weave(0)):
        assert api.ask(porch, picture)["label"] == "unknown"


def test_an_answer_depends_on_neither_the_order_of_supports_nor_other_queries(api, porch):
    reversed_porch = api.create(zipped(dict(reversed(frames().items()))))
    pictures = {"a": frame(40, (0.66, 0.8)), "b": frame(41)}
    together = api.post(f"{reversed_porch}/queries", files=as_files(pictures)).json()["results"]
    alone = [api.ask(porch, picture)["unknown_score"] for picture in pictures.values()]
    assert [result["unknown_score"] for result in together] == pytest.approx(alone, abs=1e-3)


def test_the_report_and_a_sample_get_the_answers_that_queries_do(api):
    porch, picture = api.create(zipped(frames())), frame(51, (0.35, 0.4))
    assert api.get(f"{porch}/report").json()["accuracy"] == 1
    api.post(f"{porch}/samples", content=picture)
    (sample,) = api.get(f"{porch}/samples").json()["items"]
    assert sample["result"]["label"] == api.ask(porch, picture)["label"] == "parcel"


def test_a_carton_is_seen_on_a_real_webcam_by_day_and_by_night(api, shared_data):
    random, cameras = np.random.default_rng(0), by_label(shared_data / "webcams.zip")

    def parcel(image):
        return pasted(random, image, box(random), (0.6, 0.75))

    def stranger(image):
        return pasted(random, image, draw("fish", 1), (0.15, 0.3), 0.1)

    counts = episode(api, random, [cameras["c-day"], cameras["c-night"]], 3, parcel, stranger, 3)
    assert counts["wrong"] == 0
    assert counts["right"] >= 11
    assert counts["strangers unknown"] >= 5
