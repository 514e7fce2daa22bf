"""The main job, on public photos."""

import numpy as np
from PIL import Image

from kenshot.evaluation.datasets import classes_of
from kenshot.images.labelled import read_collection
from tests.pictures import as_files, saved, zipped


def answer(api, episode, pictures):
    files = as_files({picture.name: picture.read() for picture in pictures})
    return [r["label"] for r in api.post(f"{episode}/queries", files=files).json()["results"]]


def test_five_flowers_are_recognised_and_cars_are_not(either_api, shared_data):
    pictures = read_collection(shared_data / "flowers.zip").pictures
    kinds = classes_of(pictures)[:5]
    episode = either_api.create(zipped({p.name: p.read() for kind in kinds for p in kind[:5]}))
    flowers = [picture for kind in kinds for picture in kind[5:]]
    cars = read_collection(shared_data / "cars.zip").pictures[::8]
    labels = answer(either_api, episode, flowers)
    right = sum(label == flower.label for label, flower in zip(labels, flowers, strict=True))
    assert right >= 0.9 * len(flowers)
    assert answer(either_api, episode, cars).count("unknown") >= 0.98 * len(cars)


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
