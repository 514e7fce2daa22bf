"""Fetching a part of a weights file, from a hub of our own on loopback."""

import contextlib
import hashlib
import logging
import re
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file, save

from kenshot.errors import SetupError
from kenshot.runtime.text import TextEncoder, TextSpec
from kenshot.runtime.weights import Excerpt, HubWeights

TENSORS = {
    name: np.random.default_rng(size).random(size, np.float32)
    for name, size in {"text.a": 2_000_000, "vision.a": 600_000, "vision.b": 400_000}.items()
}
WANTED = {name: TENSORS[name] for name in ("vision.a", "vision.b")}
FILE, RUN = save(TENSORS), b"".join(tensor.tobytes() for tensor in WANTED.values())
HEADER_READ = 1 << 20
PLACE = {"repository": "some/model", "revision": "abcd" * 10, "file": "model.safetensors"}


class Hub(ThreadingHTTPServer):
    """As the real one, it sends a client on to where the file is kept."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.sent = 0
        self.serves_ranges = True
        self.refusals = []  # The status that each next request gets, or None for an answer.
        self.breaks_after = []  # The bytes that each next request for tensors gets.


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server
        if self.path == "/{repository}/resolve/{revision}/{file}".format(**PLACE):
            return self.answer(302, b"", Location="/stored")
        if self.path != "/stored":
            return self.answer(404, b"")
        if hub.refusals and (status := hub.refusals.pop(0)):
            return self.answer(status, b"")
        # As a CDN does, it gives up ranges for a client that accepts compression.
        is_ranged = "Range" in self.headers and "gzip" not in self.headers["Accept-Encoding"]
        if not (hub.serves_ranges and is_ranged):
            with contextlib.suppress(ConnectionError):  # The client may not want it all.
                return self.answer(200, FILE)
            return None
        first, last = map(int, re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers["Range"]).groups())
        cut = hub.breaks_after.pop(0) if first and hub.breaks_after else None
        return self.answer(206, FILE[first : last + 1], cut)

    def do_HEAD(self):
        self.send_response(200)
        self.send_header("X-Repo-Commit", PLACE["revision"])
        self.send_header("ETag", hashlib.sha256(FILE).hexdigest())
        self.send_header("Content-Length", len(FILE))
        self.end_headers()

    def answer(self, status, body, cut=None, **headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        self.server.sent += len(body[:cut])
        self.wfile.write(body[:cut])

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path))
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
        yield server
        server.shutdown()


def fetch(run=RUN):
    only = Excerpt(prefix="vision.", sha256=hashlib.sha256(run).hexdigest())
    return HubWeights(**PLACE, only=only).fetch()


def test_only_the_wanted_tensors_are_fetched_and_only_once(hub):
    np.testing.assert_equal(load_file(fetch()), WANTED)
    assert hub.sent == HEADER_READ + len(RUN) < len(FILE) / 2
    assert fetch().exists()
    assert hub.sent == HEADER_READ + len(RUN)


def test_a_line_that_breaks_is_picked_up_at_once(hub):
    hub.breaks_after = [1_000_001, 500_000]
    np.testing.assert_equal(load_file(fetch()), WANTED)
    assert hub.sent == HEADER_READ + len(RUN)


def test_a_download_that_failed_goes_on_at_the_next_start(hub):
    hub.breaks_after = [1_000_001, 0]
    with pytest.raises(SetupError, match="some/model could not be fetched"):
        fetch()
    np.testing.assert_equal(load_file(fetch()), WANTED)
    assert hub.sent == 2 * HEADER_READ + len(RUN)


def test_what_has_another_checksum_is_refused_and_not_kept(hub, tmp_path):
    with pytest.raises(SetupError, match="checksum"):
        fetch(run=b"other")
    assert [path for path in tmp_path.rglob("*.*") if path.stat().st_size] == []


@pytest.mark.parametrize(
    "damage",
    [lambda x: x[:-1], lambda x: x[:-4] + bytes(4), lambda x: bytes(20) + x[20:], lambda x: b""],
    ids=["cut short", "tensor", "header", "empty"],
)
def test_a_damaged_file_is_fetched_again(hub, damage):
    path = fetch()
    path.write_bytes(damage(path.read_bytes()))
    np.testing.assert_equal(load_file(fetch()), WANTED)


def test_a_hub_that_is_busy_for_a_moment_is_asked_again(hub):
    hub.refusals = [429, None, 503]
    np.testing.assert_equal(load_file(fetch()), WANTED)
    assert (hub.refusals, hub.sent) == ([], HEADER_READ + len(RUN))


def test_a_mirror_without_ranges_is_asked_for_the_whole_file(hub):
    hub.serves_ranges = False
    np.testing.assert_equal(load_file(fetch()), WANTED)


def test_a_whole_file_in_the_hubs_cache_needs_no_network(hub, monkeypatch):
    HubWeights(**PLACE).fetch()
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    np.testing.assert_equal(load_file(fetch()), WANTED)
    assert hub.sent == len(FILE)


def test_a_text_half_is_fetched_once_by_many_and_all_of_it_lies_in_one_folder(hub, tmp_path):
    only = Excerpt(prefix="vision.", sha256=hashlib.sha256(RUN).hexdigest())
    spec = TextSpec(weights=HubWeights(**PLACE, only=only), tokenizer=PLACE["file"])
    TextEncoder(spec).check(["a short text"])
    assert (TextEncoder(spec).is_fetched, hub.sent) == (False, 0)
    with ThreadPoolExecutor() as pool:
        list(pool.map(TextEncoder.fetch, [TextEncoder(spec) for _ in range(3)]))
    assert (TextEncoder(spec).is_fetched, hub.sent) == (True, len(FILE) + HEADER_READ + len(RUN))
    assert list(tmp_path.glob("*/*")) == [tmp_path / "kenshot" / "words"]


def test_a_log_gets_ten_lines_of_progress_and_no_bar(hub, caplog, capsys):
    with caplog.at_level(logging.INFO, "kenshot"):
        fetch()
    lines = [record.message for record in caplog.records if record.name.startswith("kenshot")]
    assert len(lines) == 10
    assert lines[-1] == "Fetched 100% of some/model (4 MB)."
    assert capsys.readouterr().err == ""
