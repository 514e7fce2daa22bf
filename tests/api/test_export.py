import io
import re
import zipfile
from unittest.mock import ANY

import pytest

from examples.draw import draw
from kenshot.settings import Settings
from tests.pictures import encoded, jpeg, saved, zipped
from tests.processes import refusal

AWKWARD_LABELS = ["a/b", "a_b", "A_B", "..", ".hidden", "CON", "猫 🐈", "x" * 200, "unknown"]


def unzipped(data):
    archive = zipfile.ZipFile(io.BytesIO(data))
    return {name: archive.read(name) for name in archive.namelist()}


def test_an_episode_moves_between_stores_with_its_ids_and_answers(api, redis_server):
    pictures = [jpeg("boat", 1, size=900), jpeg("house", 1), saved(draw("tree", 1), "WEBP")] * 3
    supports = [
        {"label": label, "image": encoded(picture), "file": f"{number}, été.jpg"}
        for number, (label, picture) in enumerate(zip(AWKWARD_LABELS, pictures, strict=True))
    ]
    path = api.create_empty(id="traveller", threshold=0.3, crop="0.1,0,0.8,1", supports=supports)
    export = api.get(f"{path}/export")
    assert export.headers["content-disposition"] == 'attachment; filename="traveller.zip"'

    other = redis_server.api
    made = other.post("/v1/episodes", content=export.content)
    assert (made.json()["id"], made.json()["skipped"]) == ("traveller", [])
    assert other.get(path).json() == api.get(path).json() | {"version": ANY}
    assert other.supports(path) == api.supports(path)
    assert other.ask(path, jpeg("boat"), top_k=9) == api.ask(path, jpeg("boat"), top_k=9)

    folders = [name.split("/")[0] for name in unzipped(export.content) if name != "kenshot.json"]
    assert len({folder.lower() for folder in folders}) == len(AWKWARD_LABELS)
    assert all(re.fullmatch(r"\w[\w ()]{0,60}", folder) and folder != "CON" for folder in folders)


def test_an_export_can_be_edited_before_it_is_sent_back(api, drawings):
    files = unzipped(api.get(f"{drawings}/export").content)
    moved = next(name for name in files if name.startswith("boat/"))
    files[moved.replace("boat/", "ship/")] = files.pop(moved)
    files["fish/new.jpg"] = jpeg("fish")
    wrapped = zipped({f"My export/{name}": data for name, data in files.items()})
    made = api.post("/v1/episodes?threshold=0.9", content=wrapped).json()
    assert made["labels"] == {"boat": 2, "fish": 1, "house": 3, "ship": 1, "tree": 3}
    assert made["threshold"] == 0.9
    assert not drawings.endswith(made["id"])


def test_an_export_of_a_newer_format_is_refused(api):
    files = unzipped(api.get(f"{api.create_empty()}/export").content)
    assert api.post("/v1/episodes", content=zipped(files)).status_code == 201
    files["kenshot.json"] = files["kenshot.json"].replace(b'"format": 1', b'"format": 99')
    assert "newer" in refusal(
        api.post("/v1/episodes", content=zipped(files)), 422, "invalid_export"
    )


def test_an_export_takes_a_new_crop_only_if_it_holds_whole_pictures(api, drawings):
    crop = "0,0,0.5,0.5"
    imported = api.create(api.get(f"{drawings}/export").content, crop=crop)
    direct, cropped = api.ask(api.create(crop=crop), jpeg("boat")), api.ask(imported, jpeg("boat"))
    assert cropped["unknown_score"] == pytest.approx(direct["unknown_score"], abs=1e-3)
    again = api.post("/v1/episodes?crop=0.5,0,0.5,1", content=api.get(f"{imported}/export").content)
    refusal(again, 409, "crop_fixed")


def test_the_default_limits_let_the_largest_episode_back_in():
    assert Settings().max_files > Settings().max_supports
