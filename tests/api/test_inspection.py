import io

import numpy as np
import pytest
from PIL import Image, ImageDraw

from benchmarks.photos import by_label
from kenshot.evaluation.metrics import Predictions, rates
from kenshot.evaluation.synthetic import of_values
from tests.pictures import jpeg, saved, zipped


def weave(seed, hole=None, colour=(150, 130, 100)):
    """A piece of cloth, shifted and lit a little differently each time. hole: x, y in fractions"""
    random = np.random.default_rng(seed)
    y, x = np.mgrid[:336, :336] + random.uniform(0, 20, (2, 1, 1))
    threads = 1 + 0.25 * np.sin(x / 2) * np.sin(y / 2) + random.normal(0, 0.03, x.shape)
    image = Image.fromarray((threads[..., None] * colour * random.uniform(0.8, 1.1)).astype("u1"))
    if hole:
        ImageDraw.Draw(image).circle((336 * hole[0], 336 * hole[1]), 7, "#201810")
    return image


def cloth(seed, hole=None):
    return saved(weave(seed, hole), quality=90)


def good_cloths(seeds=range(4)):
    return {f"good/{seed}.jpg": cloth(seed) for seed in seeds}


@pytest.fixture(scope="module")
def cloths(api):
    return api.create(zipped(good_cloths()), scorer="inspect")


def test_a_small_hole_and_another_thing_are_unknown_but_a_good_part_is_not(api, cloths):
    pictures = cloth(10), cloth(10, (0.7, 0.3)), jpeg("boat"), saved(Image.new("RGB", (99, 99)))
    results = [api.ask(cloths, picture) for picture in pictures]
    assert [result["label"] for result in results] == ["good", "unknown", "unknown", "unknown"]
    assert results[1]["reason"] == "unfamiliar"


def panel(seed, screws=4, lamp="#f0c020", turn=0, quality=90):
    """A plate with screws and lamps, laid down a little differently each time."""
    random, image = np.random.default_rng(seed), Image.new("RGB", (480, 400), "#30343a")
    pen = ImageDraw.Draw(image)
    pen.rounded_rectangle((90, 80, 390, 320), 20, "#9fb4c8")
    for x, y in [(120, 110), (360, 110), (120, 290), (360, 290)][:screws]:
        pen.circle((x, y), 12, "#50555a", "black")
    for x, colour in (180, "#f0c020"), (240, "#208040"), (300, lamp):
        pen.circle((x, 200), 18, colour, "white", 2)
    shift, light = random.uniform(-8, 8, 2).tolist(), random.uniform(0.85, 1.1)
    turn += random.uniform(-2, 2)
    image = image.rotate(turn, Image.Resampling.BICUBIC, translate=shift, fillcolor="#30343a")
    values = np.asarray(image) * light + random.normal(0, 2, (400, 480, 1))
    return saved(of_values(values), quality=quality)


def test_what_is_missing_or_wrong_is_unknown_but_a_turned_or_compressed_part_is_not(api):
    files = {f"good/{n}.jpg": panel(n) for n in range(5)} | {"unknown/0.jpg": panel(9, screws=3)}
    episode = api.create(zipped(files), scorer="inspect")
    for picture in panel(10), panel(11, turn=15), panel(12, quality=25):
        assert api.ask(episode, picture)["label"] == "good"
    assert api.ask(episode, panel(13, lamp="#208040"))["reason"] == "unfamiliar"
    assert api.ask(episode, panel(14, screws=3))["reason"] == "counter_example"


def test_the_heat_map_shows_the_defect_in_the_whole_picture(api, cloths):
    wide = Image.new("RGB", (672, 336))
    wide.paste(weave(11, (0.7, 0.3)), (336, 0))
    url, options = f"{cloths}/explanations", {"crop": "0.5,0,0.5,1"}
    explanation = api.post(url, params=options, content=saved(wide, "PNG")).json()
    heat, values = explanation["heat_map"], np.array(explanation["heat_map"]["values"])
    assert heat["area"] == {"x": 0.5, "y": 0, "width": 0.5, "height": 1}
    assert heat["peak"] == pytest.approx({"x": 0.85, "y": 0.3}, abs=0.05)
    assert values.max() == pytest.approx(explanation["result"]["unknown_score"], abs=1e-3)
    assert values[7, 16] > 0.5 > values[16:].max()

    drawing = api.post(f"{url}/image", params=options, content=saved(wide, "PNG"))
    lit = np.asarray(Image.open(io.BytesIO(drawing.content)).convert("L"))[:, 908:1804]
    row, column = np.argwhere(lit > 180).mean(0) / lit.shape
    assert (column, row) == pytest.approx((0.85, 0.3), abs=0.06)


def test_another_scorer_has_no_heat_map(api, cloths):
    explanation = api.post(f"{cloths}/explanations?scorer=cosine", content=cloth(10)).json()
    assert explanation["heat_map"] is None


def test_a_counter_example_does_not_make_its_defect_familiar(api):
    files = good_cloths() | {"unknown/1.jpg": cloth(20, (0.5, 0.5))}
    episode = api.create(zipped(files), scorer="inspect")
    assert api.ask(episode, cloth(20, (0.5, 0.5)))["reason"] == "counter_example"
    assert api.ask(episode, cloth(21, (0.3, 0.6)))["label"] == "unknown"
    assert api.ask(episode, cloth(23))["label"] == "good"
    expectation = api.get(f"{episode}/report").json()["expectation"]
    assert expectation["unknown_accepted"]["expected"] < expectation["known_kept"]["expected"]


def test_a_defect_that_has_a_label_gets_it(api):
    holed = {f"holed/{n}.jpg": cloth(30 + n, (0.2 + n / 8, 0.8 - n / 8)) for n in range(5)}
    episode = api.create(zipped(good_cloths() | holed), scorer="inspect")
    labels = [api.ask(episode, cloth(40, hole))["label"] for hole in (None, (0.6, 0.6))]
    assert labels == ["good", "holed"]


def test_tuning_on_validation_pictures_separates_them(api):
    episode = api.create(zipped(good_cloths(range(3))), scorer="inspect")
    good, bad = cloth(50), cloth(51, (0.4, 0.4))
    files = {"good/1.jpg": good, "unknown/1.jpg": bad}
    tuning = api.post(f"{episode}/tuning?min_known_kept=1&apply=true", content=zipped(files)).json()
    assert (tuning["scorer"], tuning["source"]) == ("inspect", "validation")
    assert [api.ask(episode, picture)["label"] for picture in (good, bad)] == ["good", "unknown"]


def test_the_report_and_tuning_work_with_abm(api, drawings):
    report = api.get(f"{drawings}/report?scorer=abm").json()
    assert (report["scorer"], report["tested"], report["accuracy"]) == ("abm", 9, 1)
    tuning = api.post(f"{drawings}/tuning?scorer=abm&min_known_kept=0.8").json()
    assert tuning["expectation"]["known_kept"]["expected"] > 0.7


def test_real_defects_score_above_good_tiles(api, shared_data):
    tiles = by_label(shared_data / "tiles.zip")
    good, bad = tiles.pop("good")[::7], [photo for each in tiles.values() for photo in each[::8]]
    episode = api.create(
        zipped({f"good/{n}": x for n, x in enumerate(good[::2])}), scorer="inspect"
    )
    scores = np.array([api.ask(episode, photo)["unknown_score"] for photo in good[1::2] + bad])
    is_good = np.arange(len(scores)) < 10
    assert rates(Predictions(is_good, is_good, scores), 0.5)["auroc"] > 0.8
