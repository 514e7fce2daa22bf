"""Labels as things of their own, and their metadata."""

import json

import pytest

from examples.draw import scene
from tests.api.test_export import unzipped
from tests.pictures import jpeg, saved, zipped
from tests.processes import refusal

BOAT = {"sku": "007", "price": 9.5, "sizes": [1, {"é": None}], "serial": 2**70}


def write(api, episode, **metadata):
    response = api.write_labels(
        episode, *({"label": k, "metadata": v} for k, v in metadata.items())
    )
    assert response.status_code == 200, response.text
    return response.json()["labels"]


def metadata(api, episode):
    return {label: shown["metadata"] for label, shown in api.labels(episode).items()}


def rename(api, episode, label, new_label):
    response = api.patch(f"{episode}/labels", params={"label": label}, json={"label": new_label})
    assert response.status_code == 200, response.text


def test_metadata_comes_back_with_every_answer_that_names_its_label(either_api):
    api, episode = either_api, either_api.create(keep_queries=5)
    before = api.ask(episode, jpeg("boat"))
    (written,) = write(api, episode, boat=BOAT)
    assert (written["label"], written["supports"], written["metadata"]) == ("boat", 3, BOAT)
    found = api.post(f"{episode}/detections", content=saved(scene("boat", "tree"))).json()
    objects = {each["label"]: each.get("metadata") for each in found["results"][0]["objects"]}
    assert objects == {"boat": BOAT, "tree": None}
    api.post(f"{episode}/samples", content=jpeg("boat", 9))
    for result in (
        api.ask(episode, jpeg("boat")),
        api.post(f"{episode}/explanations", content=jpeg("boat")).json()["result"],
        api.get(f"{episode}/samples").json()["items"][0]["result"],
        api.get(f"{episode}/history?order=oldest").json()["items"][0]["result"],
    ):
        assert result["metadata"] == BOAT
        assert [each.get("metadata") for each in result["candidates"]] == [BOAT, None, None]
    assert "metadata" not in before
    assert "metadata" not in api.ask(episode, jpeg("fish"))


def test_metadata_is_replaced_whole_stays_if_left_out_and_changes_no_score(api):
    episode = api.create()
    before = api.ask(episode, jpeg("boat"))
    write(api, episode, boat=BOAT, tree={"sku": 2}, house={"sku": 3})
    write(api, episode, boat={"sku": 1}, tree=None, house={})
    assert metadata(api, episode) == {"boat": {"sku": 1}, "house": {}, "tree": {"sku": 2}}
    assert api.ask(episode, jpeg("boat"))["metadata"] == {"sku": 1}
    write(api, episode, boat={}, tree={})
    assert api.ask(episode, jpeg("boat")) == before


def test_a_written_label_may_come_before_its_supports_and_lasts_until_it_is_removed(api):
    episode = api.create_empty()
    write(api, episode, boat=BOAT)
    assert api.get(episode).json()["labels"] == {"boat": 0}
    assert api.ask(episode, jpeg("boat"))["candidates"] == []
    assert api.patch(episode, json={"crop": "0,0,1,0.9"}).status_code == 200
    added = api.post(f"{episode}/supports?label=boat", content=jpeg("boat")).json()
    assert api.ask(episode, jpeg("boat"))["metadata"] == BOAT
    api.delete(f"{episode}/supports/{added['supports'][0]['id']}")
    assert metadata(api, episode) == {"boat": BOAT}
    assert api.delete(f"{episode}/labels?label=boat").status_code == 204
    assert api.labels(episode) == {}


def test_metadata_follows_a_rename_and_a_merge_but_is_never_mixed(either_api):
    api, episode = either_api, either_api.create()
    write(api, episode, boat=BOAT, tree={"colour": "green"})
    rename(api, episode, "boat", "boat")
    rename(api, episode, "boat", "a ship")
    assert api.ask(episode, jpeg("boat"))["metadata"] == BOAT
    rename(api, episode, "a ship", "house")
    assert metadata(api, episode) == {"house": BOAT, "tree": {"colour": "green"}}
    rename(api, episode, "tree", "house")
    assert metadata(api, episode) == {"house": BOAT}
    rename(api, episode, "house", "unknown")
    assert metadata(api, episode) == {"unknown": {}}


def test_labels_are_listed_in_pages(api):
    episode, names = api.create_empty(), [f"{number}&猫".ljust(200, "x") for number in range(5)]
    api.write_labels(episode, *({"label": name} for name in reversed(names)))
    listed, cursor = [], ""
    while cursor is not None:
        page = api.get(f"{episode}/labels", params={"limit": 2, "cursor": cursor}).json()
        listed, cursor = listed + [each["label"] for each in page["items"]], page["next_cursor"]
    assert listed == names


def test_labels_travel_in_an_export_to_a_new_episode_or_one_that_exists(api, redis_server):
    episode, other = api.create(), redis_server.api
    write(api, episode, boat=BOAT, CON={"stock": 0})
    export = api.get(f"{episode}/export").content
    assert json.loads(unzipped(export)["kenshot.json"])["format"] == 3
    assert other.labels(other.create(export)) == api.labels(episode)
    other.post(f"{(existing := other.create_empty())}/supports", content=export)
    assert other.labels(existing) == api.labels(episode)
    assert metadata(other, other.create(export, label="thing")) == {"thing": {}}


@pytest.mark.parametrize(
    "text", ["[1]", "{", '{"a": NaN}', "[" * 4000, json.dumps({"a": "x" * 5000})]
)
def test_an_export_with_bad_metadata_is_refused(api, text):
    files = unzipped(api.get(f"{api.create_empty()}/export").content)
    index = json.loads(files["kenshot.json"]) | {"written_labels": {"boat": {"metadata": text}}}
    response = api.post("/v1/episodes", content=zipped({"kenshot.json": json.dumps(index)}))
    assert response.json()["code"] in ("invalid_export", "invalid_metadata")


@pytest.mark.parametrize(
    ("label", "code", "cause"),
    [
        (
            '{"label": "b", "metadata": {"a": "%s"}}' % ("é" * 2045),
            "invalid_metadata",
            "4,098 bytes",
        ),
        ('{"label": "b", "metadata": {"a": 1e999}}', "invalid_metadata", "not JSON"),
        ('{"label": "b", "metadata": [1]}', "invalid_parameter", "labels.1.metadata"),
        ('{"label": "Unknown", "metadata": {"a": 1}}', "invalid_metadata", "cannot be kept"),
        ('{"label": " a"}', "repeated_label", "2 times"),
        ('{"label": ""}', "invalid_label", "1 to 200"),
    ],
    ids=range(6),
)
def test_one_bad_label_refuses_them_all(api, label, code, cause):
    episode = api.create_empty()
    response = api.post(f"{episode}/labels", content=f'{{"labels": [{{"label": "a"}}, {label}]}}')
    assert cause in refusal(response, 422, code)
    assert api.labels(episode) == {}


def test_the_deepest_metadata_that_is_taken_can_be_sent_back(api):
    episode = api.create()
    for depth in range(205, 0, -1):
        deep = json.loads('{"a":' * depth + "1" + "}" * depth)
        if api.write_labels(episode, {"label": "boat", "metadata": deep}).status_code != 422:
            break
    assert api.ask(episode, jpeg("boat"))["metadata"] == deep != {"a": 1}


def test_an_episode_at_the_limit_of_its_metadata_takes_no_more_and_comes_back_from_an_export(api):
    episode, most = api.create_empty(), {"a": '"' * 1996}  # 4,000 characters, all escaped again.
    for part in range(4):
        write(api, episode, **{f"{part}-{number}": most for number in range(1000)})
    refusal(
        api.write_labels(episode, {"label": "a", "metadata": {"a": 1}}), 413, "too_much_metadata"
    )
    copy = api.create(api.get(f"{episode}/export").content)
    assert api.get(copy).json()["labels"] == api.get(episode).json()["labels"]
    for each in episode, copy:
        api.delete(each)
