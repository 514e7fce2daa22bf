"""Several services on one Redis."""

import json
import random
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from examples.draw import LABELS
from kenshot.tagging.manifest import MODEL_STORE
from tests.pictures import jpeg, supports_zip
from tests.processes import Server, kenshot, refusal, wait_for


@pytest.fixture(scope="module")
def first(redis_server):
    return redis_server.api


@pytest.fixture(scope="module")
def second(tmp_path_factory, redis):
    with Server(tmp_path_factory.mktemp("second"), redis_url=redis.url, workers=1) as server:
        yield server.api


def keys(redis, episode, part):
    return redis.client.keys(f"kenshot:{{default/{episode.rpartition('/')[2]}}}{part}")


def test_each_sees_the_others_changes_at_once(first, second):
    episode = first.create()
    assert second.ask(episode, jpeg("boat")) == first.ask(episode, jpeg("boat"))
    second.patch(f"{episode}/labels?label=boat", json={"label": "ship"})
    assert first.ask(episode, jpeg("boat"))["label"] == "ship"
    first.delete(episode)
    refusal(second.post(f"{episode}/queries", content=jpeg("boat")), 404, "episode_not_found")


def test_prototypes_are_cached_in_redis_for_the_other_to_use(first, second, redis):
    episode = first.create()
    wait_for(lambda: keys(redis, episode, ":prepared"))
    redis.client.delete(*keys(redis, episode, ":features:*"), *keys(redis, episode, ":copies"))
    assert second.ask(episode, jpeg("boat")) == first.ask(episode, jpeg("boat"))


def test_an_episode_made_again_is_never_answered_from_the_old_one(first, second):
    for thing in LABELS:
        episode = first.create(supports_zip([thing], shots=1), id="phoenix")
        assert second.ask(episode, jpeg("fish"), threshold=1)["label"] == thing
        first.delete(episode)


def test_an_expired_episode_is_swept_away(first, redis):
    episode = first.create(ttl_seconds=1)
    assert keys(redis, episode, "*")
    wait_for(lambda: not keys(redis, episode, "*"))


def test_concurrent_changes_leave_the_answers_that_the_final_supports_give(first, second):
    episode = first.create()

    def churn(seed):
        api, chance, mine = (first, second)[seed % 2], random.Random(seed), {}
        for step in range(12):
            support, label = f"{seed}-{chance.randrange(3)}", chance.choice(LABELS)
            url = f"{episode}/supports/{support}"
            if support not in mine or step % 3 == 0:
                picture = jpeg(label, chance.randrange(9))
                response = api.post(
                    f"{episode}/supports?id={support}&label={label}", content=picture
                )
            elif step % 3 == 1:
                response = api.patch(url, json={"label": label})
            else:
                response, label = api.delete(url), None
            assert response.is_success, response.text
            mine = {name: kept for name, kept in (mine | {support: label}).items() if kept}
            api.ask(episode, jpeg("boat"))
        return mine.items()

    with ThreadPoolExecutor(6) as threads:
        expected = {item for items in threads.map(churn, range(6)) for item in items}
    assert {(s["id"], s["label"]) for s in second.supports(episode) if "-" in s["id"]} == expected
    fresh = first.create(first.get(f"{episode}/export").content)
    for picture in map(jpeg, LABELS):
        assert (
            first.ask(episode, picture) == second.ask(episode, picture) == first.ask(fresh, picture)
        )


@pytest.fixture
def other_model(tmp_path, first):
    """Another model, and a store that it has nothing to catch up on."""
    for old in first.get("/v1/episodes?limit=1000").json()["items"]:
        first.delete(f"/v1/episodes/{old['id']}")
    model = shutil.copytree(MODEL_STORE / "dinov2-small", tmp_path / "next")
    manifest = json.loads((model / "manifest.json").read_text())
    manifest["encoder"]["support_views"][0]["zoom"] = 1.05
    (model / "manifest.json").write_text(json.dumps(manifest))
    return model


def test_encoding_for_a_new_model_goes_on_where_it_stopped(tmp_path, first, redis, other_model):
    episode = first.create(supports_zip(shots=20))
    old = set(keys(redis, episode, ":features:*"))
    upgraded = Server(tmp_path, redis_url=redis.url, model=other_model, workers=1).start()
    (new,) = wait_for(lambda: set(keys(redis, episode, ":features:*")) - old)
    upgraded.stop(signal.SIGKILL)
    done = redis.client.hkeys(new)
    assert 0 < len(done) < 60
    redis.client.hdel(*keys(redis, episode, ":copies"), *done)  # So they cannot be encoded again.
    with upgraded:
        assert upgraded.api.ask(episode, jpeg("boat"))["label"] == "boat"
    assert redis.client.hlen(new) == 60


def test_replicas_on_different_models_keep_their_own_features(tmp_path, first, redis, other_model):
    episode = first.create()
    for thing in "boat", "house":
        first.post(f"{episode}/validation?label=boat", content=jpeg(thing, 7))

    with Server(tmp_path, redis_url=redis.url, model=other_model, workers=1) as upgraded:
        wait_for(lambda: len(keys(redis, episode, ":features:*")) == 3)  # Unasked.
        for api in first, upgraded.api:
            report = api.get(f"{episode}/report").json()
            assert (report["source"], report["error"]["expected"]) == ("validation", 0.5)
            assert [mistake["answer"] for mistake in report["mistakes"]] == ["house"]
        upgraded.api.post(f"{episode}/supports?label=fish", content=jpeg("fish"))
        answers = [api.ask(episode, jpeg("fish")) for api in (first, upgraded.api)]
        assert [answer["label"] for answer in answers] == ["fish", "fish"]
        assert answers[0]["distance"] != answers[1]["distance"]
    assert answers[0] == first.ask(
        first.create(first.get(f"{episode}/export").content), jpeg("fish")
    )

    def stored():
        """Of this episode, and of all: other tests leave theirs in other namespaces."""
        every = redis.client.keys("kenshot:*:features:*")
        return [
            sum(map(redis.client.hlen, x)) for x in (keys(redis, episode, ":features:*"), every)
        ]

    before, told = stored(), kenshot("prune", redis_url=redis.url).stdout
    own, freed = (was - now for was, now in zip(before, stored(), strict=True))
    assert own == 12
    assert f"Freed {freed} features" in told
    assert len(keys(redis, episode, ":features:*")) == 2  # One for each of its encoders.
