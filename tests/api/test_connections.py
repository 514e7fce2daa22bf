import contextlib
import http.client
import json
import resource
import socket

import psutil
import pytest

from tests.pictures import jpeg
from tests.processes import Server, refusal, wait_for


def connect(server):
    return socket.create_connection(("127.0.0.1", server.port), timeout=30)


def answer(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response.status, json.loads(response.read())


def start_upload(connection, path, length, key="any"):
    head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {key}\r\n"
    connection.sendall(f"{head}Content-Length: {length}\r\n\r\n".encode())


def test_headers_are_limited(api):
    assert api.get("/healthz", headers={"Cookie": "a" * 32_000}).status_code == 200
    too_long = api.get("/healthz", headers={"Cookie": "a" * 33_000})
    assert "32,768" in refusal(too_long, 431, "headers_too_large")


def test_what_is_not_http_is_told_so(server):
    with connect(server) as connection:
        connection.sendall(b"hello there\r\n\r\n")
        status, problem = answer(connection)
    assert (status, problem["code"]) == (400, "invalid_http")


@pytest.mark.parametrize(
    ("path", "code"),
    [
        ("/v1/episodes/nowhere/queries", "episode_not_found"),
        ("/v1/previews?top=1", "unknown_parameter"),
        ("/v1/episodes?threshold=7", "invalid_parameter"),
    ],
)
def test_a_request_that_is_bound_to_fail_is_refused_before_its_body(server, path, code):
    with connect(server) as connection:
        start_upload(connection, path, 6 * 10**9)
        assert answer(connection)[1]["code"] == code


def test_a_client_that_reads_only_after_sending_still_gets_its_refusal(api):
    response = api.post("/v1/episodes/nowhere/queries", content=bytes(20 << 20))
    refusal(response, 404, "episode_not_found")
    assert api.get("/healthz").status_code == 200


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    settings = {"api_keys": "ann:ann, bob:bob", "max_uploads": 4, "max_files": 100}
    settings |= {"shutdown_seconds": 1, "workers": 1, "model": "dinov2-small"}
    with Server(tmp_path_factory.mktemp("small"), **settings) as server:
        yield server


@contextlib.contextmanager
def stalled_uploads(server, count, key):
    with contextlib.ExitStack() as stack:
        connections = [stack.enter_context(connect(server)) for _ in range(count)]
        for number, connection in enumerate(connections, start=1):
            start_upload(connection, "/v1/previews", 10**6, key)
            wait_for(lambda: uploads_in_flight(server) == number)  # noqa: B023
        yield connections
    wait_for(lambda: server.process.poll() is not None or not uploads_in_flight(server))


def uploads_in_flight(server):
    with server.client("bob") as client:
        return client.metric("kenshot_uploads_in_flight")


def test_a_key_that_holds_every_slot_gives_its_newest_to_another_key(small):
    with stalled_uploads(small, 4, "ann") as connections:
        own = small.client("ann").post("/v1/previews", content=jpeg("boat"))
        refusal(own, 503, "queue_full")
        refusal(small.client("ann").get("/v1/episodes/any/report"), 503, "queue_full")
        assert small.client("bob").post("/v1/previews", content=jpeg("boat")).status_code == 200
        status, problem = answer(connections[-1])
        assert (status, problem["code"], uploads_in_flight(small)) == (503, "queue_full", 3)


def test_an_upload_that_trickles_gives_way_even_to_its_own_key(small):
    def is_let_in():
        for connection in connections:
            connection.sendall(b".")
        return ann.post("/v1/previews", content=jpeg("boat")).status_code == 200

    ann = small.client("ann")
    with stalled_uploads(small, 4, "ann") as connections:
        wait_for(is_let_in)
        status, problem = answer(connections[0])
        assert (status, problem["code"]) == (408, "upload_too_slow")


def test_a_key_holds_only_so_many_files_at_once(small):
    part = b'--x\r\nContent-Disposition: form-data; name="images"\r\n\r\n.\r\n'
    head = b"POST /v1/previews HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer ann\r\n"
    head += b"Content-Type: multipart/form-data; boundary=x\r\nContent-Length: 99999\r\n\r\n"

    def status(key):
        return small.client(key).post("/v1/previews", files=[("images", b".")] * 90).status_code

    with connect(small) as first, connect(small) as second:
        for connection in first, second:
            connection.sendall(head + part * 90)
        wait_for(lambda: status("ann") == 503)
        assert status("bob") == 422


def test_silent_connections_make_room_for_others_and_are_closed(small):
    psutil.Process(small.process.pid).rlimit(resource.RLIMIT_NOFILE, (128, 128))
    with contextlib.ExitStack() as stack:
        silent = [stack.enter_context(connect(small)) for _ in range(300)]
        assert small.client("bob").post("/v1/previews", content=jpeg("boat")).status_code == 200
        silent[-1].sendall(b"GET /healthz HTTP/1.1\r\nHo")
        assert silent[0].recv(1) == silent[-1].recv(1) == b""


def test_sigterm_does_not_wait_for_ever_for_a_slow_client(small):
    with stalled_uploads(small, 1, "ann") as (connection,):
        assert small.stop() == 0
        status, problem = answer(connection)
    assert (status, problem["code"]) == (503, "shutting_down")
    assert "Traceback" not in small.log
