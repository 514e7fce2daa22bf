import re
import socket

import pytest

from tests.pictures import jpeg
from tests.processes import Server, kenshot, refusal

KEYS = "s3cret-ann:ann, s3cret-kiosk:ann:query, s3cret-bob:bob, s3cret-plain"


@pytest.fixture(scope="module")
def locked(tmp_path_factory):
    settings = {"api_keys": KEYS, "cors_origins": "https://shop.example", "workers": 1}
    settings |= {"model": "dinov2-small"}
    with Server(tmp_path_factory.mktemp("locked"), **settings) as server:
        yield server


@pytest.fixture(scope="module")
def episode(locked):
    return locked.client("s3cret-ann").create(id="shared-name")


def operations(server, episode):
    """Every documented operation, with a path that exists."""
    support = server.client("s3cret-ann").supports(episode)[0]["id"]
    for path, methods in server.api.get("/openapi.json").json()["paths"].items():
        for method, operation in methods.items():
            url = path.replace("{episode_id}", "shared-name").replace("{support_id}", support)
            url = re.sub(r"{\w+}", "a", url)
            names_a_label = path.endswith("/labels") and method in ("patch", "delete")
            yield operation["operationId"], method, url + "?label=boat" * names_a_label


def test_only_the_probes_answer_without_a_key(locked, episode):
    for client in locked.api, locked.client("wrong"):
        statuses = {
            name: client.request(*call).status_code for name, *call in operations(locked, episode)
        }
        assert {name for name, status in statuses.items() if status != 401} == {
            "health",
            "readiness",
        }
    assert locked.api.get(episode).headers["www-authenticate"] == "Bearer"


def test_a_query_only_key_changes_nothing_and_sees_no_picture(locked, episode):
    kiosk = locked.client("s3cret-kiosk")
    allowed = {
        name
        for name, *call in operations(locked, episode)
        if kiosk.request(*call).status_code != 403
    }
    assert allowed == {
        *("health", "readiness", "metrics", "list_models", "get_access"),
        *("list_episodes", "get_episode", "list_labels", "list_supports", "list_samples"),
        "list_validation",
        *("classify", "detect", "explain", "preview", "preview_labels", "get_report", "tune"),
    }
    applying = kiosk.post(f"{episode}/tuning", json={"min_known_kept": 0.9, "apply": True})
    refusal(applying, 403, "query_only_key")
    assert kiosk.ask(episode, jpeg("boat"))["label"] == "boat"


def test_a_key_is_told_what_it_may_do(locked):
    for key, query_only in ("s3cret-ann", False), ("s3cret-kiosk", True):
        access = locked.client(key).get("/v1/access").json()
        assert access == {"namespace": "ann", "query_only": query_only}


def test_a_query_only_key_adds_to_the_history_that_it_cannot_read(locked):
    owner, kiosk = locked.client("s3cret-ann"), locked.client("s3cret-kiosk")
    path = owner.create_empty(keep_queries=1)
    kiosk.ask(path, jpeg("boat"), id="till")
    refusal(kiosk.get(f"{path}/history"), 403, "query_only_key")
    assert owner.get(f"{path}/history").json()["items"][0]["result"]["id"] == "till"


@pytest.mark.parametrize("key", ["s3cret-bob", "s3cret-plain"])
def test_a_namespace_is_invisible_from_another(locked, episode, key):
    stranger = locked.client(key)
    assert stranger.get("/v1/episodes").json()["items"] == []
    refusal(stranger.get(f"{episode}/export"), 404, "episode_not_found")
    assert stranger.ask(stranger.create_empty(id="shared-name"), jpeg("boat"))["label"] == "unknown"
    assert stranger.delete(episode).status_code == 204
    assert len(locked.client("s3cret-ann").supports(episode)) == 9


def test_the_key_is_checked_before_the_body_is_read_and_never_logged(locked, episode):
    with socket.create_connection(("127.0.0.1", locked.port), timeout=10) as connection:
        connection.sendall(
            b"POST /v1/episodes?key=s3cret-ann HTTP/1.1\r\nHost: localhost\r\n"
            b"Authorization: Bearer s3cret-typo\r\nContent-Length: 999999\r\n\r\n"
        )
        assert connection.recv(12) == b"HTTP/1.1 401"
    locked.api.get("/healthz")
    assert "s3cret" not in locked.log


def test_only_a_configured_origin_may_read_answers(locked):
    def preflight(origin):
        asking = {
            "Access-Control-Request-Method": "POST",
            "Access-Control-Request-Headers": "authorization",
        }
        response = locked.api.options("/v1/episodes", headers={"Origin": origin} | asking)
        return response.headers.get("access-control-allow-origin")

    assert preflight("https://shop.example") == "https://shop.example"
    assert preflight("https://other.example") is None


def test_without_keys_a_foreign_host_or_origin_is_refused(server, api):
    for host in "photos.example", "localhost.photos.example", "127.0.0.1.photos.example:80":
        refusal(api.get("/v1/episodes", headers={"Host": host}), 403, "host_not_allowed")
    for origin in "https://photos.example", "null", "http://127.0.0.1:1":
        refusal(api.post("/v1/episodes", headers={"Origin": origin}), 403, "origin_not_allowed")
    for headers in {"Host": "LOCALHOST:8000"}, {"Host": "[::1]:8000"}, {"Origin": server.url}:
        assert api.get("/v1/episodes", headers=headers).status_code == 200
    assert api.get("/readyz", headers={"Host": "pod.example"}).status_code == 200


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"host": "0.0.0.0"}, "Set KENSHOT_API_KEYS"),
        ({"api_keys": "s3cret:shop:querry"}, "Key number 1 of KENSHOT_API_KEYS"),
        ({"api_keys": "s3cret:query"}, "secret::query"),
        ({"port": "eighty"}, "KENSHOT_PORT"),
    ],
)
def test_an_unsafe_or_mistyped_start_is_refused(tmp_path, settings, advice):
    start = kenshot("serve", **{"data_dir": tmp_path, "port": 0} | settings)
    assert start.returncode == 1
    assert advice in start.stderr
    assert "Traceback" not in start.stderr
    assert "s3cret" not in start.stderr
