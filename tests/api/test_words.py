"""Labels that are described in words, and episodes in which a picture has several."""

import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest
from filelock import FileLock
from PIL import Image

from examples.draw import LABELS, draw, scene
from kenshot.runtime.text import TextEncoder, words_folder
from kenshot.runtime.weights import own_cache
from kenshot.tagging.manifest import Manifest
from tests.api.test_detections import find
from tests.api.test_labels import rename
from tests.pictures import as_files, encoded, jpeg, saved
from tests.processes import Server, kenshot, refusal, wait_for

pytestmark = pytest.mark.usefixtures("text_half")

TEXT = Manifest.find("dinov2-siglip2").text
DESCRIPTIONS = {thing: [thing, f"a drawing of a {thing}"] for thing in LABELS}


def side_by_side(*things):
    image = Image.new("RGB", (256 * len(things), 256))
    for place, thing in enumerate(things):
        image.paste(draw(thing, 0), (256 * place, 0))
    return saved(image)


def describe(api, episode, **descriptions):
    labels = ({"label": label, "descriptions": texts} for label, texts in descriptions.items())
    return api.write_labels(episode, *labels)


def descriptions(api, episode):
    return {label: shown["descriptions"] for label, shown in api.labels(episode).items()}


def best(api, episode, thing):
    return api.ask(episode, jpeg(thing))["candidates"][0]["label"]


@pytest.fixture(scope="module")
def worded(api):
    """An episode without a picture, which no test may change."""
    describe(api, episode := api.create_empty(), **DESCRIPTIONS).raise_for_status()
    return episode


def test_labels_need_no_photo(api, worded):
    assert api.get(worded).json()["labels"] == dict.fromkeys(LABELS, 0)
    for thing in LABELS:
        result = api.ask(worded, jpeg(thing))
        assert (result["label"], result["candidates"][0]["support_id"]) == (thing, None)
        assert "tags" not in result
    assert api.ask(worded, jpeg("fish"))["label"] == "unknown"
    assert api.get(f"{worded}/report").status_code == 200
    detail = refusal(api.post(f"{worded}/explanations", content=jpeg("boat")), 409, "no_support")
    assert "'boat'" in detail


def test_words_come_in_the_address_a_form_or_json(api):
    words, expected = ["a, b", " 猫", "猫"], {"a, b": ["a, b"], "猫": ["猫"]}
    form = [("words", (None, word)) for word in [*words, ""]]
    for request in {"params": {"words": words}}, {"files": form}, {"json": {"words": words}}:
        made = api.post("/v1/episodes", **request).json()
        assert descriptions(api, f"/v1/episodes/{made['id']}") == expected
    refusal(api.post("/v1/episodes?words=Unknown"), 422, "invalid_label")
    refusal(api.post("/v1/episodes?id=a&id=b"), 422, "invalid_parameter")


def test_words_and_photos_share_an_episode_and_clearing_them_restores_its_answers(either_api):
    api, episode = either_api, either_api.create()
    before = api.ask(episode, jpeg("fish"))
    describe(api, episode, fish=["a drawing of a fish"], unknown=["a flower"])
    assert [best(api, episode, thing) for thing in ("fish", "boat")] == ["fish", "boat"]
    describe(api, episode, fish=[], unknown=[])
    assert api.ask(episode, jpeg("fish")) == before


def test_describing_by_name_leaves_descriptions_and_unknown_alone(api):
    episode = api.create()
    describe(api, episode, boat=["a ship"])
    api.post(f"{episode}/supports?label=unknown&describe_by_name=true", content=jpeg("fish"))
    expected = {"boat": ["a ship"], "house": ["house"], "tree": ["tree"], "unknown": []}
    assert descriptions(api, episode) == expected


def test_descriptions_follow_a_rename_and_are_joined_in_a_merge(api):
    episode = api.create_empty()
    describe(api, episode, a=["boat", "ship"], b=["ship", "yacht"], c=list("abcdefghijklmnopqr"))
    rename(api, episode, "a", "b")
    rename(api, episode, "b", "vessel")
    assert descriptions(api, episode)["vessel"] == ["ship", "yacht", "boat"]
    assert best(api, episode, "boat") == "vessel"
    merging = api.patch(f"{episode}/labels?label=vessel", json={"label": "c"})
    assert "21 descriptions" in refusal(merging, 413, "too_many_descriptions")


@pytest.mark.parametrize(
    ("texts", "status", "code"),
    [
        ([" "], 422, "invalid_description"),
        (["x" * 201], 422, "description_too_long"),
        (["7 " * 99], 422, "description_too_long"),
        (list(map(str, range(21))), 413, "too_many_descriptions"),
        ("a cat", 422, "invalid_parameter"),
    ],
    ids=["blank", "characters", "tokens", "count", "no-list"],
)
def test_one_bad_description_refuses_them_all(api, texts, status, code):
    refusal(describe(api, episode := api.create_empty(), a=["fine"], b=texts), status, code)
    assert api.labels(episode) == {}


def test_an_episode_takes_ten_thousand_descriptions_and_says_so_before_it_embeds_any(api):
    labels = {f"label {n}": list(map(str, range(20))) for n in range(501)}
    assert "10,020" in refusal(
        describe(api, api.create_empty(), **labels), 413, "too_many_descriptions"
    )


def test_a_scorer_that_cannot_read_them_refuses_by_name(api, worded):
    for response in (
        api.post(f"{worded}/queries?scorer=abm", content=jpeg("boat")),
        api.get(f"{worded}/report?scorer=abm"),
        api.patch(worded, json={"scorer": "abm"}),
        api.post("/v1/episodes?scorer=abm&words=boat"),
    ):
        assert "'abm'" in refusal(response, 422, "no_words")


def test_an_export_carries_them_and_the_setting(api, redis_server):
    episode, other = api.create_empty(multi_label=True), redis_server.api
    describe(api, episode, **DESCRIPTIONS)
    export = api.get(f"{episode}/export").content
    copy = other.create(export)
    assert other.ask(copy, jpeg("boat")) == api.ask(episode, jpeg("boat"))
    other.post(f"{(existing := other.create_empty())}/supports", content=export)
    assert descriptions(other, existing) == descriptions(other, copy) == DESCRIPTIONS


def test_a_result_lists_every_tag_with_its_metadata(api):
    episode, both = api.create_empty(multi_label=True, keep_queries=3), side_by_side("boat", "tree")
    describe(api, episode, **DESCRIPTIONS)
    api.write_labels(episode, {"label": "tree", "metadata": {"sku": 1}})
    result = api.ask(episode, both, threshold=0.9)
    assert {tag["label"]: tag.get("metadata") for tag in result["tags"][:2]} == {
        "boat": None,
        "tree": {"sku": 1},
    }
    assert result["label"] == result["tags"][0]["label"]
    for label in "boat", "tree":
        (past,) = api.get(f"{episode}/history", params={"label": label}).json()["items"]
        assert past["result"]["tags"] == result["tags"]
    assert api.ask(episode, jpeg("flower"), threshold=0.3)["tags"] == []
    api.patch(episode, json={"multi_label": False})
    assert "tags" not in api.ask(episode, both)


def test_a_picture_is_a_support_of_several_labels_and_a_correction_names_them_all(api):
    episode, picture = api.create_empty(multi_label=True, keep_queries=1), jpeg("boat")

    def labels_after(*labels, **options):
        supports = [{"label": label, "image": encoded(picture)} for label in labels]
        api.post(f"{episode}/supports", json={"supports": supports} | options)
        return sorted(support["label"] for support in api.supports(episode))

    assert labels_after("a", "b") == ["a", "b"]
    assert labels_after("b", "c", relabel=True) == ["b", "c"]
    assert labels_after("a") == ["b", "c"]  # The correction lasts.
    assert labels_after("a", "b", relabel=True) == ["a", "b"]
    assert {tag["label"] for tag in api.ask(episode, picture)["tags"]} == {"a", "b"}
    (past,) = api.get(f"{episode}/history").json()["items"]
    api.patch(f"{episode}/history/{past['id']}", json={"label": "d"})
    assert api.get(episode).json()["labels"] == {"a": 1, "b": 1, "d": 1}


@pytest.mark.parametrize("multi_label", [False, True])
def test_samples_are_listed_by_label_with_the_likeliest_first(api, multi_label):
    episode = api.create_empty(multi_label=multi_label, words=["tree"])
    things = {f"{thing}-{n}": jpeg(thing, n) for thing in ("tree", "boat") for n in range(6, 10)}
    api.post(f"{episode}/samples", files=as_files(things))

    def listed(**options):
        items, cursor = [], ""
        while cursor is not None:
            page = api.get(
                f"{episode}/samples", params=options | {"limit": 3, "cursor": cursor}
            ).json()
            items, cursor = items + page["items"], page["next_cursor"]
        return {item["file"]: item["result"] for item in items}

    results = listed()
    everything = sorted(results, key=lambda file: results[file]["unknown_score"])
    trees, strangers = (
        [x for x in everything if results[x]["label"] == y] for y in ("tree", "unknown")
    )
    assert min(len(trees), len(strangers)) > 1
    assert list(listed(order="likeliest")) == everything
    assert list(listed(order="likeliest", label="tree")) == trees
    assert list(listed(label="tree")) == [file for file in results if file in trees]
    assert list(listed(order="likeliest", label="unknown")) == strangers[::-1]
    refusal(api.get(f"{episode}/samples?order=useful&label=tree"), 422, "invalid_parameter")


def test_a_label_without_a_photo_is_found_beside_one_that_has_some(api, worded):
    picture = saved(scene("fish"))
    (found,) = find(api, worded, saved(scene("boat")), threshold=1, max_objects=1)
    assert (found["label"], found["box"]["x"]) == ("boat", 0)
    describe(api, episode := api.create(), fish=["a drawing of a fish"])
    assert find(api, episode, picture, threshold=1)[0]["label"] == "fish"
    assert find(api, episode, saved(scene("tree")))[0]["label"] == "tree"
    (torn,) = api.post(f"{worded}/detections", files=as_files({"a": b"torn"})).json()["results"]
    assert torn["error"]["code"] == "not_a_picture"


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """Where the text half would be kept by a server that lacks it, and cannot reach the hub."""
    (folder := tmp_path / "assets" / "kenshot").mkdir(parents=True)
    for weights in own_cache().glob("*.safetensors"):
        (folder / weights.name).symlink_to(weights)
    monkeypatch.setenv("HF_ASSETS_CACHE", str(folder.parent))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    return folder / "words"


def test_it_is_fetched_at_first_use_while_clients_wait_and_no_query_needs_it(tmp_path, empty_cache):
    weights, ours = TextEncoder(TEXT).weights_file(), empty_cache / TEXT.weights.only.file
    (sheet := tmp_path / "a.csv").write_text("label,description\nboat,a drawing of a boat")
    with Server(tmp_path, workers=1) as server, ThreadPoolExecutor() as pool:
        api = server.api
        assert api.ask(photos := api.create(), jpeg("boat"))["label"] == "boat"
        assert not empty_cache.exists()
        # The download waits for this lock, as it would for another process that is fetching.
        shutil.copytree(words_folder(), empty_cache, ignore=lambda *_: [weights.name])
        with FileLock(ours.with_suffix(".lock")):
            refusal(busy := api.post("/v1/episodes?id=shop&words=boat"), 503, "fetching_words")
            assert (busy.headers["retry-after"], api.get("/v1/episodes/shop").status_code) == (
                "5",
                404,
            )
            command = pool.submit(kenshot, "enrol", "shop", "--labels", sheet, url=server.url)
            wait_for(
                lambda: api.metric('kenshot_requests_total{operation="write_labels",status="503"}')
            )
            assert api.ask(photos, jpeg("boat"))["label"] == "boat"
            ours.symlink_to(weights)
        assert (command.result().returncode, "Waiting while" in command.result().stderr) == (
            0,
            True,
        )
        answer = api.ask("/v1/episodes/shop", jpeg("boat"))
    shutil.rmtree(empty_cache)
    store = {"data_dir": tmp_path / "restored"}
    assert kenshot("backup", tmp_path / "b", data_dir=server.settings["data_dir"]).returncode == 0
    assert kenshot("restore", tmp_path / "b", **store).returncode == 0
    assert "Freed 0 " in kenshot("prune", **store).stdout
    with Server(tmp_path, workers=1, **store) as server:
        assert server.api.ask("/v1/episodes/shop", jpeg("boat")) == answer
        assert not empty_cache.exists()
        wait_for(lambda: "download_failed" in server.api.post("/v1/episodes?words=a").text)


def test_they_outlast_a_model_that_refuses_them_and_are_embedded_again(tmp_path, api, worded):
    episode, export = "/v1/episodes/shop", api.get(f"{worded}/export").content
    with Server(tmp_path, workers=1) as server:
        answer = server.api.ask(server.api.create(export, id="shop"), jpeg("boat"))
    assert "Freed 6 " in kenshot("prune", "--model", "dinov2-small", **server.settings).stdout
    with Server(tmp_path, workers=1, model="dinov2-small") as server:
        for refused in (
            server.api.post(f"{episode}/queries", content=jpeg("boat")),
            server.api.post("/v1/episodes?words=boat"),
        ):
            assert "'dinov2-small'" in refusal(refused, 422, "no_words")
        assert server.api.write_labels(episode, {"label": "boat", "metadata": {}}).is_success
    with Server(tmp_path, workers=1) as server:
        again = server.api.ask(episode, jpeg("boat"))
    assert again["unknown_score"] == pytest.approx(answer["unknown_score"], abs=1e-4)
