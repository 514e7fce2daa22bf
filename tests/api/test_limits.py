import contextlib
import json
import re
import resource
import socket
import time
from pathlib import Path

import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from kenshot.schema import is_json_within
from tests.pictures import as_files, encoded, jpeg, saved, zipped
from tests.processes import Server, refusal, wait_for

LIMITS = {
    "max_picture_bytes": 100_000,
    "max_pixels": 1_000_000,
    "max_request_bytes": 1_000_000,
    "max_json_bytes": 200_000,
    "max_files": 12,
    "max_unpacked_bytes": 2_000_000,
    "max_supports": 10,
    "max_samples": 2,
    "max_uploads": 2,
    "upload_seconds": 2,
    "memory_cache_bytes": 1,
    "workers": 1,
    "model": "dinov2-small",
}


@pytest.fixture(scope="module")
def tight(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("tight"), **LIMITS) as server:
        yield server


@pytest.fixture(scope="module")
def episode(tight):
    return tight.api.create()


@contextlib.contextmanager
def uploading(server, path, length, body=b""):
    with socket.create_connection(("127.0.0.1", server.port), timeout=30) as connection:
        head = f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Length: {length}\r\n\r\n"
        connection.sendall(head.encode() + body)
        yield connection


@pytest.mark.parametrize(
    ("body", "status", "code", "setting"),
    [
        ({"content": jpeg("boat") + bytes(100_000)}, 422, "picture_too_large", "MAX_PICTURE_BYTES"),
        (
            {"content": saved(Image.new("1", (1001, 1000)), "PNG")},
            422,
            "too_many_pixels",
            "MAX_PIXELS",
        ),
        ({"content": [bytes(600_000)] * 2}, 413, "request_too_large", "MAX_REQUEST_BYTES"),
        (
            {"json": {"images": [{"image": encoded(bytes(200_000))}]}},
            413,
            "request_too_large",
            "MAX_JSON_BYTES",
        ),
        ({"json": {"images": [{"image": ""}] * 13}}, 413, "too_many_files", "MAX_FILES"),
        ({"files": [("images", b"")] * 13}, 413, "too_many_files", "MAX_FILES"),
        (
            {"content": zipped({f"{n}.jpg": b"" for n in range(13)})},
            413,
            "too_many_files",
            "MAX_FILES",
        ),
        (
            {"content": zipped({f".{n}": b"" for n in range(5000)})},
            413,
            "too_many_files",
            "MAX_FILES",
        ),
        (
            {"content": zipped({"a.jpg": bytes(2_000_001)})},
            413,
            "zip_too_large",
            "MAX_UNPACKED_BYTES",
        ),
    ],
)
def test_a_request_past_a_limit_is_told_which(tight, episode, body, status, code, setting):
    assert f"KENSHOT_{setting}" in refusal(
        tight.api.post(f"{episode}/queries", **body), status, code
    )


def test_hidden_files_count_as_files_but_the_twins_that_macos_adds_do_not(tight, episode):
    pictures = {f"{n}.jpg": jpeg("boat", size=32) for n in range(12)}
    twins = {f"__MACOSX/._{name}": b"" for name in pictures}
    url = f"{episode}/queries"
    assert len(tight.api.post(url, content=zipped(pictures | twins)).json()["results"]) == 12
    refusal(tight.api.post(url, content=zipped(pictures | {".a": b""})), 413, "too_many_files")
    halves = {f"{n}.zip": zipped({"a.jpg": b""} | {f".{m}": b"" for m in range(6)}) for n in "ab"}
    refusal(tight.api.post(url, files=as_files(halves)), 413, "too_many_files")


def test_json_of_countless_tiny_values_is_refused_unparsed(server, drawings):
    def peak_megabytes():
        status = Path(f"/proc/{server.process.pid}/status").read_text()
        return int(re.search(r"VmHWM:\s*(\d+)", status)[1]) / 1000

    Path(f"/proc/{server.process.pid}/clear_refs").write_text("5")  # Starts the peak afresh.
    url, before = f"{drawings}/queries", peak_megabytes()
    index = zipped({"kenshot.json": b"[" + b"[[[[0]]]]," * 400_000 + b"0]"})
    refusal(server.api.post(url, content=index), 422, "invalid_export")
    nested = b'{"images": [' + (b"[" * 150 + b"]" * 150 + b",") * 28_000 + b"0]}"
    response = server.api.post(url, content=nested, headers={"Content-Type": "application/json"})
    refusal(response, 413, "too_many_files")
    assert peak_megabytes() - before < 100


@given(st.text('[{,"\\a', max_size=12))
def test_brackets_in_strings_are_not_counted_as_values(text):
    """Long enough to be looked at in several pieces."""
    strings = [text * 30_000, "[" * 2000]
    assert is_json_within(json.dumps(strings).encode(), objects=1)
    assert not is_json_within(json.dumps([*strings, *[[]] * 2000]).encode(), objects=1)


def test_a_request_that_says_it_is_too_large_is_not_waited_for(tight, episode):
    with uploading(tight, f"{episode}/queries", 10**12) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"


def test_an_episode_holds_only_so_many_supports(tight, episode):
    files = as_files({"a": jpeg("fish", 1), "b": jpeg("fish", 2)})
    response = tight.api.post(f"{episode}/supports?label=fish", files=files)
    assert "KENSHOT_MAX_SUPPORTS" in refusal(response, 413, "too_many_supports")
    assert len(tight.api.supports(episode)) == 9


def test_samples_have_a_limit_of_their_own(tight, episode):
    files = {str(seed): jpeg("fish", seed) for seed in range(3)}
    response = tight.api.post(f"{episode}/samples", files=as_files(files))
    assert "KENSHOT_MAX_SAMPLES" in refusal(response, 413, "too_many_samples")
    assert tight.api.get(episode).json()["samples"] == 0


def test_a_full_queue_says_to_retry_and_slow_uploads_lose_their_place(tight, episode):
    path = f"{episode}/queries"
    with uploading(tight, path, 99) as first, uploading(tight, path, 99) as second:
        wait_for(lambda: tight.api.metric("kenshot_uploads_in_flight") == 2)
        busy = tight.api.post(path, content=jpeg("boat"))
        refusal(busy, 503, "queue_full")
        assert busy.headers["retry-after"] == "1"
        assert first.recv(12) == second.recv(12) == b"HTTP/1.1 408"
    assert tight.api.ask(episode, jpeg("boat"))["label"] == "boat"


def test_episodes_that_do_not_fit_in_memory_are_still_answered(tight, episode):
    other = tight.api.create(zipped({"fish/1.jpg": jpeg("fish")}))
    for _ in range(2):
        assert tight.api.ask(other, jpeg("fish"))["label"] == "fish"
        assert tight.api.ask(episode, jpeg("boat"))["label"] == "boat"


def test_work_for_a_client_that_has_gone_is_dropped(server, drawings):
    def encoded_so_far():
        return server.api.metric('kenshot_stage_seconds_count{stage="encode"}')

    body, before = zipped({f"{n}.jpg": jpeg("boat") for n in range(500)}), encoded_so_far()
    with uploading(server, f"{drawings}/queries", len(body), body):
        wait_for(lambda: encoded_so_far() > before)
    wait_for(lambda: server.api.metric("kenshot_uploads_in_flight") == 0)
    time.sleep(0.2)
    assert encoded_so_far() - before < 100
    assert server.api.ask(drawings, jpeg("boat"))["label"] == "boat"


def test_five_thousand_files_need_few_descriptors(server):
    process = psutil.Process(server.process.pid)
    process.rlimit(resource.RLIMIT_NOFILE, (256, process.rlimit(resource.RLIMIT_NOFILE)[1]))
    files = [("images", (f"{n}.jpg", jpeg("boat", n % 2, size=32))) for n in range(5000)]
    made = server.api.post("/v1/episodes", data={"labels": ["boat"] * 5000}, files=files).json()
    assert [support["id"] for support in made["supports"]] == [
        s["id"] for s in made["supports"][:2]
    ] * 2500
    assert made["labels"] == {"boat": 2}
