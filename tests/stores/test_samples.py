"""What a released Kenshot stored must open for ever. Add samples; never change one."""

import hashlib
import shutil
from pathlib import Path

import pytest

from kenshot.stores.store import FORMAT_VERSION
from tests.pictures import jpeg
from tests.processes import Redis, Server

SAMPLES = Path(__file__).parent / "samples"
EPISODE = "/v1/episodes/sample"

every_format = pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))


def check_sample(api, expiry):
    episode = api.get(EPISODE).json()
    assert episode["labels"] == {"boat": 1, "maison 🏠": 1, "tree": 1, "unknown": 1}
    assert (episode["threshold"], (episode["expires_at"] or "")[:4]) == (0.75, expiry)
    supports = {support["label"]: support for support in api.supports(EPISODE)}
    assert (supports["tree"]["id"], supports["tree"]["crop"]) == ("sku-1", "0.1,0,0.8,1")
    assert supports["boat"]["file"] == "boat.jpg"
    for label, support in supports.items():
        copy = api.get(f"{EPISODE}/supports/{support['id']}/image").content
        assert support["crop"] or hashlib.sha256(copy).hexdigest() == support["sha256"]
        assert api.ask(EPISODE, copy)["label"] == label
    assert api.post(f"{EPISODE}/supports?label=flower", content=jpeg("flower")).status_code == 201
    assert api.ask(EPISODE, jpeg("flower"))["label"] == "flower"


@every_format
def test_a_sqlite_file_opens(tmp_path, number):
    shutil.copy(SAMPLES / f"{number}.sqlite3", tmp_path / "episodes.sqlite3")
    with Server(tmp_path, data_dir=tmp_path, workers=1) as server:
        check_sample(server.api, "2125")


@every_format
@pytest.mark.usefixtures("new_redis")
def test_a_redis_dump_opens(tmp_path, number):
    shutil.copy(SAMPLES / f"{number}.rdb", tmp_path / "dump.rdb")
    with Redis(tmp_path, ()) as redis, Server(tmp_path, redis_url=redis.url, workers=1) as server:
        check_sample(server.api, "2125")


def test_an_export_opens(api):
    api.post("/v1/episodes", content=(SAMPLES / "1.export.zip").read_bytes())
    check_sample(api, "")
