"""Labelled pictures that are kept to measure on."""

from tests.api.test_export import unzipped
from tests.pictures import jpeg, zipped
from tests.processes import refusal

CHECKS = {"boat/a.jpg": jpeg("boat", 7), "tree/b.jpg": jpeg("tree", 7), "fish/c.jpg": jpeg("fish")}


def with_validation(api):
    path = api.create(zipped({"boat/1.jpg": jpeg("boat", 1), "tree/1.jpg": jpeg("tree", 1)}))
    assert api.post(f"{path}/validation", content=zipped(CHECKS)).status_code == 201
    return path


def listed(api, path, **options):
    return api.get(f"{path}/validation", params=options).json()["items"]


def labels(api, path):
    return sorted(each["label"] for each in listed(api, path))


def test_they_are_kept_listed_shown_and_removed_but_never_learned_from(either_api):
    api = either_api
    path = api.create(zipped({"boat/1.jpg": jpeg("boat", 1), "tree/1.jpg": jpeg("tree", 1)}))
    before = api.ask(path, jpeg("fish"))
    for is_new in True, False:
        added = api.post(f"{path}/validation", content=zipped(CHECKS)).json()["validation"]
        assert [(each["file"], each["created"]) for each in added] == [(x, is_new) for x in CHECKS]
    episode = api.get(path).json()
    assert (episode["labels"], episode["validation"]) == ({"boat": 1, "tree": 1}, 3)
    assert api.ask(path, jpeg("fish")) == before
    (fish,) = listed(api, path, label="fish")
    assert api.get(f"{path}/validation/{fish['id']}/image").content == jpeg("fish")
    refusal(api.get(f"{path}/supports/{fish['id']}/image"), 404, "support_not_found")
    assert api.delete(f"{path}/validation/{fish['id']}").status_code == 204
    refusal(api.delete(f"{path}/validation/{fish['id']}"), 404, "validation_picture_not_found")
    refusal(api.post(f"{path}/validation", content=jpeg("fish")), 422, "missing_label")


def test_they_follow_a_rename_and_a_merge_and_outlast_their_label(api):
    path = with_validation(api)
    api.patch(f"{path}/labels?label=boat", json={"label": "ship"})
    api.post(f"{path}/validation", content=zipped(CHECKS))  # As a nightly job would.
    assert labels(api, path) == ["fish", "ship", "tree"]
    api.patch(f"{path}/labels?label=tree", json={"label": "ship"})
    assert labels(api, path) == ["fish", "ship", "ship"]
    api.delete(f"{path}/labels?label=ship")
    assert (api.labels(path), labels(api, path)) == ({}, ["fish", "ship", "ship"])
    refusal(api.patch(path, json={"crop": "0,0,0.5,1"}), 409, "crop_fixed")


def test_a_correction_among_them_leaves_supports_and_samples_alone(api):
    path = with_validation(api)
    api.post(f"{path}/samples", content=jpeg("flower"))
    supports = api.supports(path)
    for picture in jpeg("boat", 1), jpeg("boat", 7), jpeg("flower"):
        api.post(f"{path}/validation?label=tree&relabel=true", content=picture)
    assert labels(api, path) == ["fish", "tree", "tree", "tree", "tree"]
    assert (api.supports(path), api.get(path).json()["samples"]) == (supports, 1)


def test_an_export_carries_them_and_they_become_nothing_else(api):
    path = with_validation(api)
    api.post(f"{path}/validation?label=a/b&id=own", content=jpeg("house"))
    api.post(f"{path}/supports?label=tree&id=own", content=jpeg("tree", 2))
    export = api.get(f"{path}/export").content
    assert sum(name.startswith("@validation/") for name in unzipped(export)) == 4
    assert b'"format": 3' in unzipped(export)["kenshot.json"]
    imported = api.create(export)
    assert listed(api, imported) == listed(api, path)
    assert api.supports(imported) == api.supports(path)
    pile = api.create_empty()
    assert len(api.post(f"{pile}/samples", content=export).json()["samples"]) == 3
    assert listed(api, pile) == listed(api, path)
