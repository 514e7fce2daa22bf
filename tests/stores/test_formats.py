"""What a released Kenshot stored must open for ever. Add samples; never change one."""

import asyncio
import hashlib
import shutil
import sys
from pathlib import Path

import pytest

from kenshot.stores.backup import back_up
from kenshot.stores.sqlite import SqliteStore
from kenshot.stores.store import FORMAT_VERSION
from tests.pictures import jpeg
from tests.processes import Redis, Server
from tests.stores.records import read

SAMPLES = Path(__file__).parent / "samples"
EPISODE = "/v1/episodes/sample"

every_format = pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))


def check_sample(api, number, expiry):
    episode = api.get(EPISODE).json()
    assert episode["labels"] == {"boat": 1, "maison 🏠": 1, "tree": 1, "unknown": 1}
    assert (episode["threshold"], (episode["expires_at"] or "")[:4]) == (0.75, expiry)
    supports = {support["label"]: support for support in api.supports(EPISODE)}
    assert (supports["tree"]["id"], supports["tree"]["crop"]) == ("sku-1", "0.1,0,0.8,1")
    assert supports["boat"]["file"] == "boat.jpg"
    if number >= 2:
        (sample,) = api.get(f"{EPISODE}/samples").json()["items"]
        copy = api.get(f"{EPISODE}/samples/{sample['id']}/image").content
        assert (sample["file"], hashlib.sha256(copy).hexdigest()) == ("loose.jpg", sample["sha256"])
        boat = api.get(f"{EPISODE}/supports/{supports['boat']['id']}/image").content
        assert api.post(f"{EPISODE}/supports?label=ship", content=boat).json()["supports"][0][
            "corrected"
        ]
    if number >= 2 and expiry:
        (query,) = api.get(f"{EPISODE}/history").json()["items"]
        assert (query["result"]["label"], episode["keep_queries"]) == ("boat", 5)
        assert api.get(f"{EPISODE}/history/{query['id']}/image").status_code == 200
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
        check_sample(server.api, number, "2125")


@every_format
@pytest.mark.usefixtures("new_redis")
def test_a_redis_dump_opens(tmp_path, number):
    shutil.copy(SAMPLES / f"{number}.rdb", tmp_path / "dump.rdb")
    with (
        Redis(tmp_path, ()) as redis,
        Server(tmp_path, redis_url=redis.url, accept_data_loss=True, workers=1) as server,
    ):
        check_sample(server.api, number, "2125")


@every_format
def test_an_export_opens(api, number):
    api.post("/v1/episodes", content=(SAMPLES / f"{number}.export.zip").read_bytes())
    check_sample(api, number, "")
    api.delete(EPISODE)


KILLED_AT_A_STATEMENT = """
import asyncio, itertools, os, pathlib, shutil, signal, sqlite3, sys
from kenshot.stores.sqlite import SqliteStore

def connect_and_die(*arguments, connect=sqlite3.connect, **options):
    db = connect(*arguments, **options)
    db.set_trace_callback(lambda _: next(count) == last and os.kill(os.getpid(), signal.SIGKILL))
    return db

async def migrate(path):
    async with SqliteStore.open(path):
        pass

sqlite3.connect, count = connect_and_die, itertools.count()
for last in itertools.count():
    path = shutil.copy(sys.argv[1], pathlib.Path(sys.argv[2], f"{last}.sqlite3"))
    if not os.fork():
        sys.exit(asyncio.run(migrate(path)))
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


async def contents(path, read_only):
    async with SqliteStore.open(path, read_only) as store:
        (key,) = await store.keys()
        snapshot = await read(store, key)
        copies = await store.copies(key, [each.copy_id for each in snapshot.supports.values()])
        assert read_only or await store.history(key) == []
        return snapshot, copies


@pytest.mark.anyio
async def test_a_migration_that_is_killed_at_any_statement_loses_nothing(tmp_path):
    original = shutil.copy(SAMPLES / "1.sqlite3", tmp_path / "original")
    command = [sys.executable, "-c", KILLED_AT_A_STATEMENT, original, tmp_path]
    assert await (await asyncio.create_subprocess_exec(*command)).wait() == 0
    expected, killed = await contents(original, read_only=True), list(tmp_path.glob("*.sqlite3"))
    assert len(killed) > 10
    for path in killed:
        assert await contents(path, read_only=False) == expected


@pytest.mark.anyio
async def test_backing_up_format_1_leaves_it_as_it_was_for_the_old_service(tmp_path):
    original = shutil.copy(SAMPLES / "1.sqlite3", tmp_path / "original")
    async with SqliteStore.open(original, read_only=True) as store:
        assert (await back_up(store, tmp_path / "backup")).supports == 4
    assert original.read_bytes() == (SAMPLES / "1.sqlite3").read_bytes()
