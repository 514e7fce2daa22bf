"""Versions, undo and repeated writes."""

import time
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.api.test_validation import CHECKS
from tests.pictures import as_files, jpeg, zipped
from tests.processes import refusal

TWO = {"boat/1.jpg": jpeg("boat", 1), "tree/1.jpg": jpeg("tree", 1)}


@pytest.fixture
def path(api):
    return api.create(zipped(TWO), keep_queries=5)


def undo(api, path, write, **request):
    return api.post(f"{path}/changes/{write.headers['kenshot-change']}/undo", **request)


def changes(api, path, **options):
    return api.get(f"{path}/changes", params=options).json()["items"]


def once():
    return {"Idempotency-Key": uuid.uuid4().hex}


def test_an_answer_names_its_version_and_only_an_alteration_makes_another(api, path):
    episode = api.get(path)
    version = episode.json()["version"]
    assert episode.headers["etag"] == f'"{version}"'
    for route in "queries", "detections", "explanations":
        assert api.post(f"{path}/{route}", content=jpeg("boat")).json()["version"] == version
    for idle in api.patch(path, json={}), api.post(f"{path}/supports", content=zipped(TWO)):
        assert (idle.json()["version"], idle.json()["change"]) == (version, None)
        assert "kenshot-change" not in idle.headers
    written = api.patch(path, json={"threshold": 0.2}).json()
    assert api.post(f"{path}/queries", content=jpeg("boat")).json()["version"] == written["version"]
    assert written["version"] != version


def test_every_write_heeds_if_match_and_names_its_change(api, path):
    api.post(f"{path}/samples", content=zipped({f"{n}.jpg": jpeg("fish", n) for n in range(3)}))
    for thing in "house", "flower":
        api.ask(path, jpeg(thing))
    samples, queries = (
        [each["id"] for each in api.get(f"{path}/{name}").json()["items"]]
        for name in ("samples", "history")
    )
    boat, tree = (api.supports(path, label=label)[0]["id"] for label in ("boat", "tree"))
    fish = {"json": {"label": "fish"}}
    for method, route, request in (
        ("PATCH", "", {"json": {"threshold": 0.2}}),
        ("POST", "/supports?label=fish", {"content": jpeg("fish", 9)}),
        ("POST", "/validation?label=fish&id=own", {"content": jpeg("fish", 8)}),
        ("POST", "/labels", {"json": {"labels": [{"label": "fish", "metadata": {"a": 1}}]}}),
        ("POST", "/tuning?min_known_kept=0.9&apply=true", {"content": zipped(CHECKS)}),
        ("PATCH", f"/supports/{boat}", fish),
        ("PATCH", "/supports", {"json": {"ids": [boat, tree], "label": "ship"}}),
        ("PATCH", f"/samples/{samples[0]}", fish),
        ("PATCH", "/samples", {"json": {"ids": samples[1:2], "label": "fish"}}),
        ("DELETE", f"/samples/{samples[2]}", {}),
        ("PATCH", f"/history/{queries[0]}", fish),
        ("POST", "/samples?from_history=true", {}),
        ("DELETE", f"/history/{queries[1]}", {}),
        ("DELETE", "/validation/own", {}),
        ("DELETE", f"/supports/{boat}", {}),
        ("PATCH", "/labels?label=ship", fish),
        ("POST", "/removals", {"json": {"supports": [tree]}}),
        ("DELETE", "/labels?label=fish", {}),
        ("PUT", "", {"content": zipped(TWO)}),
    ):
        stale, etag = {"If-Match": '"other", W/"another"'}, api.get(path).headers["etag"]
        refusal(
            api.request(method, path + route, headers=stale, **request), 412, "version_mismatch"
        )
        headers = {"If-Match": etag} | once()
        first, again = (api.request(method, path + route, headers=headers, **request) for _ in "12")
        assert first.is_success, first.text
        assert (again.status_code, again.content) == (first.status_code, first.content)
        change = changes(api, path)[0]["id"]
        assert first.headers["kenshot-change"] == again.headers["kenshot-change"] == change
        assert first.status_code == 204 or first.json()["change"] == change
        assert etag != first.headers["etag"] == api.get(path).headers["etag"]
    for route in "/changes", "":
        refusal(api.delete(path + route, headers={"If-Match": "other"}), 412, "version_mismatch")
        assert changes(api, path)
    assert api.delete(path, headers={"If-Match": "*"}).status_code == 204
    refusal(api.put(path, content=zipped(TWO), headers={"If-Match": "*"}), 412, "version_mismatch")


def test_of_writers_that_have_read_one_version_only_one_wins(either_api):
    api, path = either_api, either_api.create_empty()
    headers = {"If-Match": api.get(path).json()["version"]}
    with ThreadPoolExecutor(8) as pool:
        done = pool.map(
            lambda n: api.patch(path, json={"threshold": n / 99}, headers=headers), range(8)
        )
    assert sorted(each.status_code for each in done) == [200] + [412] * 7


def test_a_repeat_is_known_however_it_is_packed_and_a_reused_key_is_refused(either_api):
    api, key = either_api, once()
    files = as_files({"a.zip": zipped(TWO | {"notes.txt": b"-"})})
    with ThreadPoolExecutor(3) as pool:
        made = list(pool.map(lambda _: api.post("/v1/episodes", files=files, headers=key), "123"))
    assert [(each.status_code, each.json()) for each in made] == [(201, made[0].json())] * 3
    path, key = f"/v1/episodes/{made[0].json()['id']}", once()
    added = api.post(f"{path}/supports?label=fish", content=jpeg("fish"), headers=key)
    undo(api, path, added)
    assert api.post(added.url, content=jpeg("fish"), headers=key).json() == added.json()
    assert "fish" not in api.labels(path)
    other = api.post(added.url, content=jpeg("fish", 1), headers=key)
    refusal(other, 422, "idempotency_key_reused")
    tuning, key = f"{path}/tuning?min_known_kept=0.9&apply=true", once()
    assert api.post(tuning, content=zipped(CHECKS), headers=key).json()["change"]
    other = api.post(tuning, content=zipped(CHECKS | {"boat/a.jpg": jpeg("house")}), headers=key)
    refusal(other, 422, "idempotency_key_reused")


def test_undoing_a_merge_brings_back_the_labels_and_the_answers(api, path):
    api.write_labels(path, {"label": "boat", "metadata": {"sku": 1}})
    api.post(f"{path}/supports?label=tree", content=jpeg("boat", 1))
    before = api.labels(path), api.supports(path), api.ask(path, jpeg("tree"))
    merge = api.patch(f"{path}/labels?label=boat", json={"label": "tree"})
    api.patch(path, json={"keep_queries": 9})
    undone = undo(api, path, merge)
    assert undone.json()["labels"] == {"boat": 1, "tree": 2}
    assert (api.labels(path), api.supports(path), api.ask(path, jpeg("tree"))) == before
    last, _, merged, *_ = changes(api, path)
    assert (last["undoes"], merged["undone"], merged["labels"]) == (
        merged["id"],
        True,
        ["boat", "tree"],
    )
    assert merged["summary"] == (
        "Added 1 written label. Altered 1 support. Removed 1 support, 1 written label."
    )
    assert changes(api, path, limit=1, cursor=last["id"])[0]["summary"] == (
        "Changed keep_queries from 5 to 9."
    )
    refusal(undo(api, path, merge), 409, "already_undone")
    assert undo(api, path, undone).json()["labels"] == {"tree": 2}


@pytest.mark.usefixtures("text_half")
def test_a_removed_label_comes_back_with_its_words(api, path):
    api.write_labels(path, {"label": "fish", "descriptions": ["a drawing of a fish"]})
    before = api.ask(path, jpeg("fish"))
    undo(api, path, api.delete(f"{path}/labels?label=fish"))
    assert api.ask(path, jpeg("fish")) == before


def test_a_refusal_names_the_changes_in_the_way_until_they_are_undone(api, path):
    api.post(f"{path}/supports?label=boat", content=jpeg("boat", 2))
    removal = api.delete(f"{path}/supports/{api.supports(path, label='boat')[0]['id']}")
    api.post(f"{path}/supports?label=tree", content=jpeg("tree", 2))
    rename = api.patch(f"{path}/labels?label=boat", json={"label": "ship"})
    refused = undo(api, path, removal)
    assert rename.json()["change"] in refusal(refused, 409, "undo_conflict")
    assert refused.json()["changes"] == [rename.json()["change"]]
    undo(api, path, rename)
    assert undo(api, path, removal).json()["labels"] == {"boat": 2, "tree": 2}


def test_no_undo_breaks_a_rule_or_deletes_the_episode(api):
    path = api.create_empty()
    crop = api.patch(path, json={"crop": "0,0,0.5,1"})
    api.post(f"{path}/samples", content=jpeg("boat"))
    refusal(undo(api, path, crop), 409, "undo_conflict")
    api.patch(path, json={"ttl_seconds": 2})
    for_ever = api.patch(path, json={"ttl_seconds": 0})
    time.sleep(2)
    refusal(undo(api, path, for_ever), 409, "would_expire")


def test_a_history_comes_back_as_it_was_until_the_changes_are_forgotten(api, path):
    for thing in "fish", "house":
        api.ask(path, jpeg(thing))
    before = api.get(f"{path}/history").json()
    labelled = api.patch(f"{path}/history/{before['items'][0]['id']}", json={"label": "house"})
    undo(api, path, api.patch(path, json={"keep_queries": 0}))
    assert undo(api, path, labelled).json()["labels"] == {"boat": 1, "tree": 1}
    assert api.get(f"{path}/history").json() == before
    turned_off = api.patch(path, json={"keep_queries": 0})
    assert api.delete(f"{path}/changes").status_code == 204
    refusal(undo(api, path, turned_off), 404, "change_not_found")


def test_many_pictures_are_changed_all_or_not_at_all(api, path):
    api.post(f"{path}/supports?label=ship", content=jpeg("boat", 1))
    ids = [support["id"] for support in api.supports(path)]
    refusal(api.post(f"{path}/removals", json={"supports": [*ids, "x"]}), 404, "support_not_found")
    left = api.patch(f"{path}/supports", json={"ids": ids * 2, "label": "all"}).json()["supports"]
    assert len(left) == 6
    assert {each["id"] for each in left} == {each["id"] for each in api.supports(path, label="all")}
    assert api.get(path).json()["labels"] == {"all": 2}
