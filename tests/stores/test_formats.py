"""What a released Kenshot stored must open for ever. Add samples; never change one."""

import asyncio
import contextlib
import hashlib
import shutil
import sqlite3
import sys
from pathlib import Path

import pytest

from kenshot.errors import SetupError
from kenshot.stores.backup import back_up
from kenshot.stores.sqlite import FILE_NAME, SqliteStore
from kenshot.stores.store import FORMAT_VERSION
from tests.pictures import jpeg
from tests.processes import Redis, Server, kenshot
from tests.stores.records import read

SAMPLES = Path(__file__).parent / "samples"
EPISODE = "/v1/episodes/sample"

every_format = pytest.mark.parametrize("number", range(1, FORMAT_VERSION + 1))
every_older_format = pytest.mark.parametrize("number", range(1, FORMAT_VERSION))


def check_sample(api, number, expiry):
    episode = api.get(EPISODE).json()
    counts = {"boat": 1, "maison 🏠": 1, "tree": 1, "unknown": 1}
    assert episode["labels"] == counts | ({"sold out": 0} if number >= 3 else {})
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
    if number >= 3:
        labels = {label["label"]: label for label in api.get(f"{EPISODE}/labels").json()["items"]}
        assert labels["maison 🏠"]["metadata"] == {"sku": "007", "prix": [9.5, "€"]}
        assert labels["maison 🏠"]["descriptions"] == ["a house", "une maison"]
        assert episode["multi_label"]
        assert labels["sold out"]["metadata"] == {"stock": 0}
        assert supports["boat"]["sent_by"] == "nightly-sync"
        (check,) = api.get(f"{EPISODE}/validation").json()["items"]
        assert (check["id"], check["label"]) == ("check-1", "phare ⚓")
        assert api.get(f"{EPISODE}/validation/check-1/image").status_code == 200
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
@pytest.mark.usefixtures("text_half")
def test_a_sqlite_file_opens(tmp_path, number):
    shutil.copy(SAMPLES / f"{number}.sqlite3", tmp_path / "episodes.sqlite3")
    with Server(tmp_path, data_dir=tmp_path, workers=1) as server:
        check_sample(server.api, number, "2125")
        assert (f"episodes.format-{number}.sqlite3" in server.log) == (number < FORMAT_VERSION)


@every_format
@pytest.mark.usefixtures("new_redis", "text_half")
def test_a_redis_dump_opens(tmp_path, number):
    shutil.copy(SAMPLES / f"{number}.rdb", tmp_path / "dump.rdb")
    with (
        Redis(tmp_path, ()) as redis,
        Server(tmp_path, redis_url=redis.url, accept_data_loss=True, workers=1) as server,
    ):
        check_sample(server.api, number, "2125")


@every_format
@pytest.mark.usefixtures("text_half")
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
    async with SqliteStore.open(path) as store:
        await store.upgrade()

sqlite3.connect, count = connect_and_die, itertools.count()
for last in itertools.count():
    path = shutil.copy(sys.argv[1], pathlib.Path(sys.argv[2], f"at-{last}-killed.sqlite3"))
    if not os.fork():
        sys.exit(asyncio.run(migrate(path)))
    if not os.WIFSIGNALED(os.wait()[1]):
        break
"""


async def contents(path, upgrade=False):
    async with SqliteStore.open(path, read_only=not upgrade) as store:
        if upgrade:
            await store.upgrade()
        (key,) = await store.keys()
        snapshot = await read(store, key)
        copies = await store.copies(key, [each.copy_id for each in snapshot.supports.values()])
        assert not upgrade or len(await store.history(key)) <= snapshot.episode.keep_queries
        return snapshot, copies


def dump(path):
    """Its format, and all that its tables hold."""
    with contextlib.closing(sqlite3.connect(path)) as db:
        return db.execute("PRAGMA user_version").fetchone()[0], sorted(db.iterdump())


def sample_in(folder, number):
    return shutil.copy(SAMPLES / f"{number}.sqlite3", folder / FILE_NAME)


@pytest.mark.anyio
@every_older_format
async def test_a_migration_that_is_killed_at_any_statement_loses_nothing(tmp_path, number):
    original = shutil.copy(SAMPLES / f"{number}.sqlite3", tmp_path / "original")
    command = [sys.executable, "-c", KILLED_AT_A_STATEMENT, original, tmp_path]
    assert await (await asyncio.create_subprocess_exec(*command)).wait() == 0
    expected, killed = await contents(original), list(tmp_path.glob("at-*-killed.sqlite3"))
    assert len(killed) > 10
    for path in killed:
        assert await contents(path, upgrade=True) == expected
        assert dump(path.with_stem(f"{path.stem}.format-{number}")) == dump(original)
    assert list(tmp_path.glob("*.partial")) == []


@pytest.mark.anyio
@every_older_format
async def test_an_upgrade_keeps_a_private_copy_with_the_older_services_last_write(tmp_path, number):
    path, copy = sample_in(tmp_path, number), tmp_path / f"episodes.format-{number}.sqlite3"
    with contextlib.closing(sqlite3.connect(path, isolation_level=None)) as older_service:
        older_service.execute("UPDATE episodes SET expires_at = 4e9")  # Still in the -wal file.
        before = dump(path)
        await contents(path, upgrade=True)
    assert (dump(path)[0], dump(copy)) == (FORMAT_VERSION, before)
    assert copy.stat().st_mode & 0o777 == 0o600


@pytest.mark.anyio
@every_older_format
async def test_a_store_that_cannot_be_copied_is_not_upgraded(tmp_path, number):
    before = dump(path := sample_in(tmp_path, number))
    (tmp_path / f"episodes.format-{number}.sqlite3").mkdir()
    with pytest.raises(SetupError, match="could not be upgraded"):
        await contents(path, upgrade=True)
    assert (dump(path), list(tmp_path.glob("*.partial"))) == (before, [])


@pytest.mark.anyio
@every_older_format
async def test_backing_up_leaves_an_older_format_as_it_was(tmp_path, number):
    async with SqliteStore.open(original := sample_in(tmp_path, number), read_only=True) as store:
        assert (await back_up(store, tmp_path / "backup")).supports == 4
    assert original.read_bytes() == (SAMPLES / f"{number}.sqlite3").read_bytes()


@every_older_format
@pytest.mark.parametrize("kind", ["sqlite", "redis"])
@pytest.mark.usefixtures("new_redis")
def test_only_a_command_that_goes_ahead_upgrades_the_store(tmp_path, number, kind):
    path, backup = sample_in(tmp_path, number), shutil.copy(tmp_path / FILE_NAME, tmp_path / "b")
    shutil.copy(SAMPLES / f"{number}.rdb", tmp_path / "dump.rdb")
    with Redis(tmp_path, ()) as redis:
        settings = {"data_dir": tmp_path, "port": 0, "accept_data_loss": True}
        settings["redis_url"] = redis.url if kind == "redis" else ""

        def formats():
            return {"sqlite": dump(path)[0], "redis": int(redis.client.get("kenshot:format"))}

        for *arguments, cause in (
            ("restore", backup, "Nothing was changed. --replace"),
            ("restore", __file__, "is not a backup"),
            ("serve", "--model", "misspelt", "misspelt"),
        ):
            refused = kenshot(*arguments, **settings)
            assert (refused.returncode, cause in refused.stderr) == (1, True), refused.stderr
            assert formats()[kind] == number
        assert kenshot("restore", backup, "--replace", **settings).returncode == 0
        assert formats()[kind] == FORMAT_VERSION
