"""The main job, on public photos.

Of these, the shipped weights have seen the flowers, and the everyday photos as scenes to tag.
"""

import numpy as np
from PIL import Image

from kenshot.evaluation.datasets import classes_of
from kenshot.images.labelled import read_collection
from tests.pictures import as_files, saved, zipped


def results(api, episode, pictures):
    files = as_files({picture.name: picture.read() for picture in pictures})
    return api.post(f"{episode}/queries", files=files).json()["results"]


def answer(api, episode, pictures):
    return [result["label"] for result in results(api, episode, pictures)]


def enrol(api, kinds, shots):
    return api.create(zipped({p.name: p.read() for kind in kinds for p in kind[:shots]}))


def test_the_open_set_error_on_new_classes_has_a_ceiling(api, shared_data):
    kinds, errors = classes_of(read_collection(shared_data / "miniimagenet-test.zip").pictures), []
    for start in range(4):
        labels, others = kinds[start::4], kinds[(start + 2) % 4 :: 4]
        episode = enrol(api, labels, 5)
        known, strangers = ([p for kind in x for p in kind[5:13]] for x in (labels, others))
        errors += np.not_equal(answer(api, episode, known), [p.label for p in known]).tolist()
        errors += [label != "unknown" for label in answer(api, episode, strangers)]
    assert np.mean(errors) < 0.135  # These 320 queries have a standard error of 0.018.


def test_unrelated_photos_are_unknown_and_mostly_need_only_a_glance(either_api, shared_data):
    frames = classes_of(read_collection(shared_data / "webcams.zip").pictures)
    episode = enrol(either_api, frames[::2], 5)
    photos = read_collection(shared_data / "everyday.zip").pictures[:60]
    counted = 'kenshot_queries_encoded_total{encoder="siglip2"}'
    glanced = either_api.metric("kenshot_queries_glanced_total")
    before, found = either_api.metric(counted), results(either_api, episode, photos)
    assert [result["label"] for result in found].count("unknown") >= 58
    assert {result["encoders"][0] for result in found} == {"dinov2-small"}
    passed_on = sum("siglip2" in result["encoders"] for result in found)
    assert either_api.metric(counted) - before == passed_on <= 6
    assert either_api.metric("kenshot_queries_glanced_total") - glanced >= 42


def test_cameras_that_were_enrolled_by_day_are_told_apart_by_night(api, shared_data):
    frames = classes_of(read_collection(shared_data / "webcams.zip").pictures)
    nights = [frame for kind in frames[1::2] for frame in kind[:6]]
    found = results(api, enrol(api, frames[::2], 5), nights)
    firsts = [result["candidates"][0]["label"] for result in found]
    assert firsts == [frame.label.replace("night", "day") for frame in nights]
    assert any("siglip2" in result["encoders"] for result in found)


def test_photos_that_are_only_alike_are_not_called_copies(api, shared_data):
    kinds = classes_of(read_collection(shared_data / "flowers.zip").pictures)
    chosen = [*(kind for kind in kinds if kind[0].label == "12"), *kinds[-4:]]
    report = api.get(f"{enrol(api, chosen, 5)}/report").json()
    assert [label["distinct_supports"] for label in report["labels"]] == [5] * 5


def test_the_papers_scorers_find_known_pictures_nearer_than_strangers(api, shared_data):
    pictures = read_collection(shared_data / "miniimagenet-test.zip").pictures
    kinds = classes_of(pictures)[::2]
    episode = api.create(zipped({p.name: p.read() for kind in kinds[:5] for p in kind[:5]}))
    files = as_files({p.name: p.read() for kind in kinds for p in kind[5:11]})
    for scorer in "snatcher-f", "snatcher-t", "snatcher-l":
        results = api.post(f"{episode}/queries?scorer={scorer}", files=files).json()["results"]
        known, strangers = np.reshape([result["distance"] for result in results], (2, -1))
        assert (known[:, None] < strangers).mean() > 0.9, scorer


def test_each_cameras_file_is_enrolled_and_recognised(api, shared_data):
    pictures = read_collection(shared_data / "cameras").pictures
    episode = api.create(
        zipped({f"{n}/photo": picture.read() for n, picture in enumerate(pictures)})
    )
    assert answer(api, episode, pictures) == [str(number) for number in range(7)]


def test_tiny_and_thin_pictures_are_answered(api, drawings):
    for size in (1, 1), (1, 20_000), (20_000, 2):
        assert api.ask(drawings, saved(Image.new("RGB", size, "red"), "PNG"))["label"] == "unknown"
