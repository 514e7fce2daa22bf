"""Processes that die, and stores that fill up."""

import contextlib
import itertools
import resource
import signal
from concurrent.futures import ThreadPoolExecutor

import httpx
import psutil
import pytest

from tests.pictures import as_files, jpeg, supports_zip, zipped
from tests.processes import Server, refusal, wait_for

SHOTS = 3


def enrol_until_it_fails(api, episode, acknowledged):
    """Each request brings one new label."""
    with contextlib.suppress(httpx.TransportError):
        for label in map(str, itertools.count()):
            files = as_files({str(n): jpeg("boat", n) for n in range(SHOTS)})
            if api.post(f"{episode}/supports", data={"label": label}, files=files).is_error:
                return
            acknowledged.append(label)


def interrupt_enrolment(api, episode, interrupt):
    acknowledged = []
    with ThreadPoolExecutor(1) as thread:
        thread.submit(enrol_until_it_fails, api, episode, acknowledged)
        wait_for(lambda: len(acknowledged) >= 3)
        interrupt()
    return acknowledged


def check_nothing_lost_or_half_done(api, episode, acknowledged):
    labels = api.get(episode).json()["labels"]
    assert labels.keys() >= set(acknowledged)
    assert set(labels.values()) == {SHOTS}
    assert api.get(f"{episode}/export").status_code == 200  # It reads every copy.
    assert api.ask(episode, jpeg("boat"), threshold=1)["label"] in labels


def is_gone(process):
    with contextlib.suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def own_redis(new_redis):
    with new_redis() as running:
        yield running


@pytest.fixture(scope="module")
def on_sqlite(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("mortal")) as server:
        yield server


@pytest.fixture(scope="module")
def on_redis(tmp_path_factory, own_redis):
    with Server(tmp_path_factory.mktemp("mortal"), redis_url=own_redis.url) as server:
        yield server


@pytest.mark.parametrize("store", ["on_sqlite", "on_redis"])
def test_killing_the_service_loses_nothing_and_leaves_no_worker(request, store):
    server = request.getfixturevalue(store)
    episode, workers = server.api.create_empty(), server.workers
    acknowledged = interrupt_enrolment(server.api, episode, lambda: server.stop(signal.SIGKILL))
    assert len(workers) == 2
    wait_for(lambda: all(map(is_gone, workers)))
    check_nothing_lost_or_half_done(server.start().api, episode, acknowledged)


def test_killing_redis_loses_nothing_and_needs_no_restart(on_redis, own_redis):
    api = on_redis.api
    episode = api.create_empty()
    acknowledged = interrupt_enrolment(api, episode, own_redis.kill)
    down = api.post(f"{episode}/queries", content=jpeg("boat"))
    refusal(down, 503, "store_unavailable")
    assert down.headers["retry-after"] == "1"
    assert (api.get("/readyz").status_code, api.get("/healthz").status_code) == (503, 200)
    own_redis.start()
    assert api.get("/readyz").json()["warnings"] == []
    check_nothing_lost_or_half_done(api, episode, acknowledged)


def test_sigterm_finishes_the_requests_in_flight(on_sqlite):
    episode, workers = on_sqlite.api.create(), on_sqlite.workers
    body = zipped({f"{n}.jpg": jpeg("boat") for n in range(60)})
    with ThreadPoolExecutor(1) as thread:
        response = thread.submit(on_sqlite.client().post, f"{episode}/queries", content=body)
        wait_for(lambda: on_sqlite.api.metric("kenshot_queue_depth"))
        for worker in workers:  # As systemd does.
            worker.terminate()
        assert on_sqlite.stop() == 0
    assert [result["label"] for result in response.result().json()["results"]] == ["boat"] * 60
    assert all(map(is_gone, workers))
    on_sqlite.start()


def test_a_worker_that_dies_costs_at_most_one_picture(on_sqlite):
    episode = on_sqlite.api.create()
    body = zipped({f"{n}.jpg": jpeg("boat") for n in range(60)})
    with ThreadPoolExecutor(1) as thread:
        response = thread.submit(on_sqlite.client().post, f"{episode}/queries", content=body)
        wait_for(lambda: on_sqlite.api.metric("kenshot_queue_depth"))
        on_sqlite.workers[0].send_signal(signal.SIGSEGV)
    assert [result["label"] for result in response.result().json()["results"]].count("boat") >= 59
    assert on_sqlite.api.metric("kenshot_workers_replaced") == 1


def test_a_full_disk_harms_nothing(on_sqlite):
    api, process = on_sqlite.api, psutil.Process(on_sqlite.process.pid)
    episode, unlimited = api.create(keep_queries=5), resource.RLIM_INFINITY
    process.rlimit(resource.RLIMIT_FSIZE, (1000, unlimited))
    try:
        refusal(api.post(f"{episode}/supports?label=fish", content=jpeg("fish")), 507, "store_full")
        refusal(api.post(f"{episode}/queries", content=bytes(13 << 20)), 507, "disk_full")
        refusal(api.get(f"{episode}/export"), 507, "disk_full")
        assert api.ask(episode, jpeg("boat"))["label"] == "boat"
        assert api.get(f"{episode}/history").json()["items"] == []
        refusal(api.get("/readyz"), 503, "store_full")
    finally:
        process.rlimit(resource.RLIMIT_FSIZE, (unlimited, unlimited))
    assert api.get("/readyz").status_code == 200
    assert len(api.supports(episode)) == 9
    assert api.post(f"{episode}/supports?label=fish", content=jpeg("fish")).status_code == 201


def test_a_full_redis_harms_nothing_and_lets_room_be_made(on_redis, own_redis):
    api = on_redis.api
    episode, spare = api.create(keep_queries=5), api.create(supports_zip(["fish"]))
    own_redis.client.config_set("maxmemory", 1)
    try:
        refusal(api.post(f"{episode}/supports?label=fish", content=jpeg("fish")), 507, "store_full")
        assert api.ask(episode, jpeg("boat"))["label"] == "boat"
        refusal(api.post("/v1/episodes", json={}), 507, "store_full")
        assert "maxmemory" in api.get("/readyz").json()["warnings"][0]
        assert api.delete(f"{episode}/labels?label=tree").status_code == 204
        assert api.delete(spare).status_code == 204
    finally:
        own_redis.client.config_set("maxmemory", 0)
    assert api.get(episode).json()["labels"] == {"boat": 3, "house": 3}
    assert own_redis.client.keys(f"*{spare.rpartition('/')[2]}*") == []


def test_a_redis_that_could_lose_episodes_is_noticed(on_redis, own_redis):
    api, redis = on_redis.api, own_redis.client
    episode = api.create(id="fragile")

    redis.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
    assert "noeviction" in refusal(api.get("/readyz"), 503, "store_evicts")
    redis.config_set("maxmemory", 0, "appendfsync", "everysec")
    assert "appendfsync always" in api.get("/readyz").json()["warnings"][0]

    redis.delete("kenshot:{default/fragile}:copies")
    refusal(api.get(f"{episode}/export"), 500, "episode_damaged")
    redis.flushall()
    assert "has lost its data" in api.get("/readyz").json()["warnings"][1]
    wait_for(lambda: "has lost its data" in on_redis.log)
