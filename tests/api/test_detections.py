import pytest
from PIL import Image

from benchmarks.photos import by_label
from examples.draw import LABELS, SCENE_PLACES, draw, scene
from kenshot.images.picture import Crop
from tests.api.test_inspection import cloth, good_cloths
from tests.pictures import as_files, jpeg, saved, zipped
from tests.processes import refusal

SCENE = saved(scene("boat", "tree", "fish"))


def find(api, episode, picture, **options):
    response = api.post(f"{episode}/detections", content=picture, params=options)
    assert response.status_code == 200, response.text
    return response.json()["results"][0]["objects"]


def labels(objects):
    return sorted(each["label"] for each in objects)


def places(objects):
    """For each label, which of the scene's places holds the middle of its box."""

    def place(x, y, width, height):
        x, y = (x + width / 2) * 960, (y + height / 2) * 640
        assert 0.03 < width * height < 0.2
        return next(n for n, (a, b) in enumerate(SCENE_PLACES) if 0 < x - a < 256 > y - b > 0)

    return {each["label"]: place(**each["box"]) for each in objects}


def test_small_things_are_found_where_they_are_and_a_stranger_is_not(api, drawings):
    objects = find(api, drawings, SCENE)
    assert (len(objects), places(objects)) == (2, {"boat": 0, "tree": 1})


def test_things_that_touch_are_counted_all_along_a_wide_picture(api, drawings):
    row = Image.new("RGB", (2400, 300), "#d5e3ee")
    for left, thing in (
        (40, "house"),
        (190, "house"),
        (340, "house"),
        (1150, "tree"),
        (2200, "boat"),
    ):
        row.paste(draw(thing, 0, 190).crop((20, 10, 170, 190)), (left, 80))
    (result,) = api.post(f"{drawings}/detections", content=saved(row)).json()["results"]
    assert (result["counts"], result["truncated"]) == ({"house": 3, "tree": 1, "boat": 1}, False)


def test_a_crowd_hides_nothing_and_a_taught_box_loses_nothing(api, shared_data):
    def counts():
        found = api.post(f"{episode}/detections", content=crowded, timeout=None).json()
        return sorted(found["results"][0]["counts"].values())

    packshots = by_label(shared_data / "packshots.zip")
    wanted = [
        x for x in packshots if x.endswith(("red-bell-pepper", "pineapple", "arla-standard-milk"))
    ]
    episode = api.create(zipped({f"{label}/0.jpg": packshots[label][0] for label in wanted}))
    crowded = (shared_data / "faults" / "crowded.jpg").read_bytes()
    assert counts() == [1, 1, 33]
    taught = {"label": wanted[-1], "crop": "0.16,0.01,0.11,0.18"}
    api.post(f"{episode}/supports", params=taught, content=crowded).raise_for_status()
    assert counts() == [1, 1, 33]


def test_an_inspected_part_gets_a_box_on_its_defect_alone(api):
    episode = api.create(zipped(good_cloths()), scorer="inspect")
    assert find(api, episode, cloth(10)) == []
    (hole,) = find(api, episode, cloth(10, (0.7, 0.3)))
    assert hole["label"] == "unknown"
    assert Crop(0.69, 0.29, 0.02, 0.02).share_in(box := Crop(**hole["box"])) > 0.5 > 5 * box.area


@pytest.mark.parametrize("thing", LABELS)
def test_a_subject_that_fills_the_picture_is_one_object(api, drawings, thing):
    assert labels(find(api, drawings, jpeg(thing))) == [thing]


@pytest.mark.parametrize("size", [(1, 1), (4000, 3), (640, 480)])
def test_a_blank_of_any_shape_has_no_objects(api, drawings, size):
    assert find(api, drawings, saved(Image.new("RGB", size, "grey"))) == []


def test_a_box_is_in_fractions_of_the_whole_upright_picture(api, drawings):
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = saved(scene("boat", "tree").transpose(Image.Transpose.ROTATE_90), exif=exif)
    assert places(find(api, drawings, sideways, crop="0.5,0.25,0.5,0.75")) == {"tree": 1}


def test_the_threshold_and_max_objects_only_shorten_the_list(api, drawings):
    everything = find(api, drawings, SCENE, threshold=1)
    scores = [each["unknown_score"] for each in everything]
    assert scores == sorted(scores) and len(scores) > 2
    boxes = [each["box"] for each in everything]
    for count, options in (2, {"threshold": sum(scores[1:3]) / 2}), (1, {"max_objects": 1}):
        assert [each["box"] for each in find(api, drawings, SCENE, **options)] == boxes[:count]
    too_few = api.post(f"{drawings}/detections?max_objects=0", content=SCENE)
    assert "max_objects" in too_few.json()["detail"]


def test_what_max_objects_cuts_off_is_still_counted(api, drawings):
    for most, is_cut in (1, True), (2, False):
        found = api.post(f"{drawings}/detections?max_objects={most}", content=SCENE).json()
        (result,) = found["results"]
        assert (result["counts"], result["truncated"]) == ({"boat": 1, "tree": 1}, is_cut)
        assert all(len(each["candidates"]) == 3 for each in result["objects"])


def test_a_bad_picture_spoils_only_its_own_result(api, drawings):
    files = {"all.zip": zipped({"a.jpg": SCENE, "b.jpg": SCENE[:200], "notes.txt": b"hello"})}
    found = api.post(f"{drawings}/detections", files=as_files(files)).json()
    good, bad = found["results"]
    assert ("error" in good, good["counts"]) == (False, {"boat": 1, "tree": 1})
    assert (bad["id"], bad["objects"], bad["error"]["code"]) == ("b.jpg", [], "damaged_picture")
    assert found["skipped"] == ["notes.txt"]
    refusal(api.post(f"{drawings}/detections", content=SCENE[:200]), 422, "damaged_picture")


def test_what_is_found_follows_each_change_of_the_supports(either_api):
    def enrol(thing, label):
        files = as_files({f"{n}.jpg": jpeg(thing, n) for n in (1, 2, 3)})
        added = either_api.post(f"{path}/supports", files=files, params={"label": label})
        return [each["id"] for each in added.raise_for_status().json()["supports"]]

    path = either_api.create_empty()
    assert find(either_api, path, SCENE, threshold=1) == []
    enrol("boat", "boat")
    enrol("house", "house")
    assert places(find(either_api, path, SCENE)) == {"boat": 0}
    trees = enrol("tree", "tree")
    assert places(find(either_api, path, SCENE)) == {"boat": 0, "tree": 1}
    for support in trees:
        either_api.patch(f"{path}/supports/{support}", json={"label": "unknown"}).raise_for_status()
    assert places(find(either_api, path, SCENE)) == {"boat": 0}
