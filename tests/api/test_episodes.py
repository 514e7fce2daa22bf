import time
from datetime import UTC, datetime
from unittest.mock import ANY

import pytest

from tests.pictures import as_files, jpeg
from tests.processes import refusal


def test_an_episode_is_made_shown_changed_and_deleted(either_api):
    api = either_api
    made = api.post(
        "/v1/episodes",
        data={"id": "Life-cycle_1.0", "labels": ["boat", "tree", "tree"]},
        files=as_files({"a.jpg": jpeg("boat"), "b.jpg": jpeg("tree"), "c.jpg": jpeg("tree", 1)}),
    )
    assert made.status_code == 201
    assert [support["file"] for support in made.json()["supports"]] == ["a.jpg", "b.jpg", "c.jpg"]
    path = "/v1/episodes/Life-cycle_1.0"
    shown = {
        "id": "Life-cycle_1.0",
        "labels": {"boat": 1, "tree": 2},
        "threshold": 0.5,
        "scorer": "snatcher",
        "crop": None,
        "expires_at": None,
        "version": made.json()["version"],
        "samples": 0,
        "validation": 0,
        "keep_queries": 0,
        "multi_label": False,
    }
    assert api.get(path).json() == shown
    changed = shown | {"threshold": 0.2, "version": ANY, "change": ANY}
    assert api.patch(path, json={"threshold": 0.2}).json() == changed
    assert api.patch(path, json={}).json() == changed
    assert api.delete(path).status_code == 204
    for gone in api.get(path), api.delete(path), api.post(f"{path}/queries", content=jpeg("boat")):
        assert "Life-cycle_1.0" in refusal(gone, 404, "episode_not_found")


def test_a_taken_id_is_refused_and_its_episode_kept(either_api):
    path = either_api.create(id="taken")
    refusal(either_api.post("/v1/episodes", json={"id": "taken"}), 409, "episode_exists")
    assert len(either_api.supports(path)) == 9


def test_an_episode_without_labels_answers_unknown(either_api):
    path = f"/v1/episodes/{either_api.post('/v1/episodes').json()['id']}"
    result = either_api.ask(path, jpeg("boat"), threshold=1)
    assert (result["label"], result["reason"], result["candidates"]) == (
        "unknown",
        "unfamiliar",
        [],
    )
    either_api.post(f"{path}/supports?label=UNKNOWN", content=jpeg("fish"))
    assert either_api.get(path).json()["labels"] == {"unknown": 1}
    assert either_api.ask(path, jpeg("boat"))["label"] == "unknown"


def test_pages_hold_every_live_episode_once(either_api):
    for number in range(7):
        either_api.create_empty(id=f"zz-page-{number}", ttl_seconds=1 if 1 < number < 5 else 0)
    time.sleep(1.1)
    first = either_api.get("/v1/episodes", params={"cursor": "zz-page", "limit": 3}).json()
    last = either_api.get(
        "/v1/episodes", params={"cursor": first["next_cursor"], "limit": 3}
    ).json()
    assert [episode["id"][-1] for episode in first["items"] + last["items"]] == list("0156")
    assert last["next_cursor"] is None


def test_an_episode_expires_unless_its_time_to_live_is_cleared(either_api):
    api = either_api
    doomed, spared = api.create(id="doomed"), api.create_empty(ttl_seconds=60)
    expiry = datetime.fromisoformat(api.get(spared).json()["expires_at"])
    assert 50 < (expiry - datetime.now(UTC)).total_seconds() <= 60
    assert api.patch(spared, json={"ttl_seconds": 0}).json()["expires_at"] is None
    api.ask(doomed, jpeg("boat"))
    api.patch(doomed, json={"ttl_seconds": 1})
    time.sleep(1.1)
    refusal(api.post(f"{doomed}/queries", content=jpeg("boat")), 404, "episode_not_found")
    refusal(api.patch(doomed, json={"ttl_seconds": 0}), 404, "episode_not_found")
    assert api.supports(api.create_empty(id="doomed")) == []


def test_the_crop_is_fixed_once_there_are_supports(api):
    path = api.create_empty(crop="0,0,0.5,1")
    assert api.patch(path, json={"crop": "0.5, 0, 0.5, 1.0"}).json()["crop"] == "0.5,0,0.5,1"
    api.post(f"{path}/supports?label=boat", content=jpeg("boat"))
    assert api.patch(path, json={"crop": "0.5,0,0.5,1"}).status_code == 200
    refusal(api.patch(path, json={"crop": None}), 409, "crop_fixed")


@pytest.mark.parametrize(
    ("body", "code", "named"),
    [
        ({"id": "-dash"}, "invalid_parameter", "id"),
        ({"id": "a/b"}, "invalid_parameter", "letters, digits"),
        ({"id": "line\n"}, "invalid_parameter", "id"),
        ({"id": "x" * 129}, "invalid_parameter", "id"),
        ({"threshold": 1.5}, "invalid_parameter", "threshold"),
        ({"ttl_seconds": -1}, "invalid_parameter", "ttl_seconds"),
        ({"ttl_seconds": True}, "invalid_parameter", "ttl_seconds"),
        ({"treshold": 0.3}, "unknown_parameter", "treshold"),
        ({"scorer": "magic"}, "unknown_scorer", "snatcher"),
        ({"crop": "10,10,200,200"}, "invalid_crop", "fractions"),
        ({"crop": "0,0,nan,1"}, "invalid_crop", "fractions"),
    ],
)
def test_a_bad_setting_is_named(api, body, code, named):
    assert named in refusal(api.post("/v1/episodes", json=body), 422, code)


def test_every_failure_is_a_problem_document(api, drawings):
    refusal(api.get("/v2/episodes"), 404, "not_found")
    refusal(api.post(drawings), 405, "method_not_allowed")
    refusal(api.get("/v1/episodes?limit=0"), 422, "invalid_parameter")
    refusal(api.get("/v1/episodes?limit=1&limit=2"), 422, "invalid_parameter")
    refusal(api.get(f"{drawings}?verbose=1"), 422, "unknown_parameter")
    refusal(api.patch(drawings, content=b"{not json"), 422, "invalid_json")
    refusal(api.patch(drawings, content=b" " * 100_000), 413, "request_too_large")
