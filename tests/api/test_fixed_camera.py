import numpy as np
import pytest
from PIL import Image

from benchmarks.fixed_camera import box, broken, episode, opened, pasted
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


def test_a_broken_frame_is_unknown_whatever_it_hides(api, porch):
    for seed, place in (0, None), (1, (0.66, 0.8)), (2, None):
        picture = broken(np.random.default_rng(seed), opened(frame(60 + seed, place)))
        assert api.ask(porch, saved(picture))["label"] == "unknown"


def test_an_explanation_shows_the_parcel_or_the_stranger(api, porch):
    pictures = frame(32, (0.66, 0.8)), frame(33, visitor=draw("fish", 1)), frame(34)
    parcel, stranger, empty = (
        api.post(f"{porch}/explanations", content=each).json()["heat_map"] for each in pictures
    )
    assert parcel["peak"] == pytest.approx({"x": 0.66, "y": 0.8}, abs=0.1)
    assert stranger["peak"] == pytest.approx({"x": 0.2, "y": 0.3}, abs=0.2)
    assert np.max(parcel["values"]) > 0.5 > np.max(empty["values"])


def test_one_label_notices_something_new(api):
    porch = api.create(zipped({f"empty/{n}.jpg": frame(n) for n in range(3)}))
    labels = [api.ask(porch, frame(20, place))["label"] for place in (None, (0.66, 0.8))]
    assert labels == ["empty", "unknown"]


def visits(label):
    return {f"{label}/{n}.jpg": frame(70 + n, visitor=draw("fish", n)) for n in range(3)}


def test_a_counter_example_turns_away_its_visitor_and_not_its_scene(api):
    porch = api.create(zipped(frames() | visits("unknown")))
    assert api.ask(porch, frame(70))["label"] == "empty"
    assert api.ask(porch, frame(71, (0.66, 0.8)))["label"] == "parcel"
    assert api.ask(porch, frame(75, visitor=draw("fish", 1)))["reason"] == "counter_example"


def test_with_multi_label_a_parcel_and_a_visitor_are_both_reported(api):
    porch = api.create(zipped(frames() | visits("visitor")), multi_label=True)
    results = (api.ask(porch, x) for x in (frame(80), frame(81, (0.66, 0.8), draw("fish", 1))))
    tags = [{tag["label"] for tag in result["tags"]} for result in results]
    assert tags == [{"empty"}, {"parcel", "visitor"}]


def test_an_answer_depends_on_neither_the_order_of_supports_nor_other_queries(api, porch):
    reversed_porch = api.create(zipped(dict(reversed(frames().items()))))
    pictures = {"a": frame(40, (0.66, 0.8)), "b": frame(41)}
    together = api.post(f"{reversed_porch}/queries", files=as_files(pictures)).json()["results"]
    alone = [api.ask(porch, picture)["unknown_score"] for picture in pictures.values()]
    assert [result["unknown_score"] for result in together] == pytest.approx(alone, abs=1e-3)


def test_the_report_and_a_sample_get_the_answers_that_queries_do(api):
    porch, picture = api.create(zipped(frames())), frame(51, (0.66, 0.8))
    report = api.get(f"{porch}/report").json()
    assert (report["fixed_view"], report["accuracy"]) == (True, 1)
    api.post(f"{porch}/samples", content=picture)
    (sample,) = api.get(f"{porch}/samples").json()["items"]
    assert sample["result"]["label"] == api.ask(porch, picture)["label"] == "parcel"


def test_a_carton_is_seen_on_a_real_webcam_by_day_and_by_night(api, shared_data):
    random, cameras = np.random.default_rng(0), by_label(shared_data / "webcams.zip")

    def parcel(image):
        return pasted(random, image, box(random), (0.6, 0.75))

    def stranger(image):
        return pasted(random, image, draw("fish", 1), (0.15, 0.3), 0.1)

    found = episode(api, random, [cameras["c-day"], cameras["c-night"]], 3, parcel, stranger, 2)
    assert all(found["known"] + found["strangers"] + found["broken"])
