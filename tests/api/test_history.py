import hashlib
import io
from datetime import UTC, datetime, timedelta

import pytest
from PIL import Image

from tests.pictures import as_files, jpeg
from tests.processes import refusal

THINGS = ["boat", "fish", "house", "tree"]


def history(api, path, **options):
    """Every page."""
    page = api.get(f"{path}/history", params=options).json()
    more = page["next_cursor"] and history(api, path, **options | {"cursor": page["next_cursor"]})
    return page["items"] + (more or [])


def ids(queries):
    return [query["result"]["id"] for query in queries]


@pytest.fixture
def asked(either_api):
    """An episode that has been asked about each thing in turn."""
    path = either_api.create(keep_queries=10)
    for thing in THINGS:
        either_api.ask(path, jpeg(thing, 7), id=thing)
    return path


def test_by_default_no_query_is_stored(api, drawings):
    api.ask(drawings, jpeg("boat"))
    assert (api.get(drawings).json()["keep_queries"], history(api, drawings)) == (0, [])


def test_a_query_is_kept_with_its_answer_and_a_small_copy(either_api):
    api, picture = either_api, jpeg("boat", 7, size=1500)
    path = api.create()
    unkept = api.ask(path, picture, crop="0,0,1,0.5")
    api.patch(path, json={"keep_queries": 5})
    files = as_files({"door.jpg": picture, "cut.jpg": picture[:2000]})
    result = api.post(f"{path}/queries?crop=0,0,1,0.5", files=files).json()["results"][0]
    assert result == unkept | {"id": "door.jpg"}
    (kept,) = history(api, path)
    assert (kept["result"], kept["file"], kept["threshold"]) == (result, "door.jpg", 0.5)
    assert (kept["sha256"], kept["crop"]) == (hashlib.sha256(picture).hexdigest(), "0,0,1,0.5")
    copy = Image.open(io.BytesIO(api.get(f"{path}/history/{kept['id']}/image").content))
    assert 224 <= copy.height <= 448
    assert copy.width == pytest.approx(2 * copy.height, abs=2)


def test_only_queries_that_do_not_decline_are_kept(api):
    path = api.create(keep_queries=5)
    api.ask(path, jpeg("boat"), keep=False)
    assert api.post(f"{path}/explanations", content=jpeg("boat")).status_code == 200
    assert history(api, path) == []


def test_it_is_listed_by_time_label_and_doubt(either_api, asked):
    api = either_api
    assert ids(history(api, asked, limit=3)) == THINGS[::-1]
    times = [query["asked_at"] for query in history(api, asked, order="oldest", limit=1)]
    assert ids(history(api, asked, since=times[1], until=times[3])) == ["house", "fish"]
    assert ids(history(api, asked, label="Unknown")) == ["fish"]
    doubtful = history(api, asked, order="doubtful", limit=3)
    margins = [abs(query["result"]["unknown_score"] - 0.5) for query in doubtful]
    assert (len(margins), margins) == (4, pytest.approx(sorted(margins), abs=1e-6))


@pytest.mark.parametrize(
    "form", ["%Y-%m-%dT%H:%M:%S+01:00", "%Y-%m-%dT%H:%M:%S.%f+0100", "%Y-%m-%d%%20%H:%M+01:00"]
)
def test_the_plus_of_a_time_zone_needs_no_escape(api, form):
    path = api.create_empty(keep_queries=1)
    api.ask(path, jpeg("boat"))
    # Read as UTC, this would be a time to come.
    earlier = (datetime.now(UTC) + timedelta(minutes=30)).strftime(form)
    for written, counts in (earlier, [1, 0]), (earlier.partition("+")[0], [0, 1]):
        pages = (api.get(f"{path}/history?{name}={written}") for name in ("since", "until"))
        assert [len(page.json()["items"]) for page in pages] == counts


def test_only_the_last_are_kept_and_lowering_the_number_drops_the_rest(either_api, asked):
    api = either_api
    api.patch(asked, json={"keep_queries": 2})
    assert ids(history(api, asked)) == ["tree", "house"]
    api.ask(asked, jpeg("boat"), id="later")
    assert ids(history(api, asked)) == ["later", "tree"]
    for number in 0, 5:
        api.patch(asked, json={"keep_queries": number})
        assert history(api, asked) == []


def test_it_goes_with_its_episode(either_api, asked):
    either_api.delete(asked)
    refusal(either_api.get(f"{asked}/history"), 404, "episode_not_found")
    either_api.create_empty(id=asked.rpartition("/")[2], keep_queries=10)
    assert history(either_api, asked) == []


@pytest.mark.parametrize("label", ["fish", "unknown"])
def test_one_call_makes_a_query_a_support_or_a_counter_example(either_api, asked, label):
    api = either_api
    (fish,) = history(api, asked, label="unknown")
    entry = f"{asked}/history/{fish['id']}"
    support = api.patch(entry, json={"label": label}).json()
    (listed,) = api.supports(asked, label=label)
    assert listed.items() < support.items()
    assert support["sha256"] == fish["sha256"]
    assert api.ask(asked, jpeg("fish", 7), keep=False)["label"] == label
    for gone in api.patch(entry, json={"label": "a"}), api.delete(entry), api.get(f"{entry}/image"):
        refusal(gone, 404, "query_not_found")


def test_a_query_that_was_cropped_is_not_cropped_again(api):
    path = api.create_empty(crop="0,0,1,0.5", keep_queries=1)
    api.ask(path, jpeg("boat", size=600))
    entry = f"{path}/history/{history(api, path)[0]['id']}"
    copy = api.get(f"{entry}/image").content
    support = api.patch(entry, json={"label": "boat"}).json()
    assert support["crop"] == "0,0,1,0.5"
    assert api.get(f"{path}/supports/{support['id']}/image").content == copy


def promoted(api, path, kind):
    """The only entry as a support or a sample: its crop, and the size of its copy."""
    if kind == "supports":
        api.patch(f"{path}/history/{history(api, path)[0]['id']}", json={"label": "boat"})
    else:
        api.post(f"{path}/samples", json={"from_history": True})
    (stored,) = api.get(f"{path}/{kind}").json()["items"]
    copy = api.get(f"{path}/{kind}/{stored['id']}/image").content
    return stored["crop"], Image.open(io.BytesIO(copy)).size


@pytest.mark.parametrize("kind", ["supports", "samples"])
@pytest.mark.parametrize(
    ("own", "expected"),
    [
        ({}, ("0,0,1,0.5", (256, 128))),
        ({"crop": "0,0,0.5,1"}, ("0,0,0.5,1", (128, 256))),
        ({"crop": "0,0,1,1"}, (None, (256, 256))),
    ],
)
def test_a_query_without_a_crop_takes_one_that_is_set_later(api, kind, own, expected):
    path = api.create_empty(keep_queries=1)
    api.ask(path, jpeg("boat"), **own)
    api.patch(path, json={"crop": "0,0,1,0.5"})
    assert promoted(api, path, kind) == expected


@pytest.mark.parametrize("other", ["0,0,0.5,1", None])
def test_a_crop_does_not_change_under_queries_that_were_cut_to_it(api, other):
    path = api.create_empty(crop="0,0,1,0.5", keep_queries=1)
    api.ask(path, jpeg("boat"))
    kept = history(api, path)
    assert "keep_queries" in refusal(api.patch(path, json={"crop": other}), 409, "crop_fixed")
    assert api.patch(path, json={"crop": "0,0,1,0.5"}).status_code == 200
    assert history(api, path) == kept
    assert api.patch(path, json={"crop": other, "keep_queries": 0}).json()["crop"] == other


def test_the_whole_of_it_becomes_samples(either_api, asked):
    api = either_api
    assert api.delete(f"{asked}/history/{history(api, asked)[0]['id']}").status_code == 204
    api.ask(asked, jpeg("boat", 7))
    added = api.post(f"{asked}/samples", json={"from_history": True}).json()["samples"]
    assert [sample["created"] for sample in added] == [True, True, True, False]
    assert api.get(asked).json()["samples"] == 3
    both = api.post(f"{asked}/samples?from_history=true", content=jpeg("boat"))
    refusal(both, 422, "invalid_parameter")
