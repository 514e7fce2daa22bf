"""A deleted picture does not stay in the store's files."""

import contextlib
import secrets
import sqlite3
import time

import pytest
from PIL import Image

from kenshot.episodes.repository import Cache, Repository
from kenshot.stores.redis import RedisStore
from kenshot.stores.sqlite import FILE_NAME, SqliteStore
from kenshot.stores.store import Staged, Support
from tests.pictures import saved
from tests.processes import Redis, wait_for
from tests.stores.records import blank, cut_short, kept, new_key, past, read, write

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("new_redis")]


def holds(folder, data):
    """Whether a file has any of its pieces, since SQLite cuts a long value into pages."""
    pieces = [data[start : start + 32] for start in range(len(data) // 2, len(data) - 32, 256)]
    while True:
        with contextlib.suppress(FileNotFoundError):  # Redis has just replaced it.
            files = [file.read_bytes() for file in folder.rglob("*") if is_data(file)]
            return any(piece in file for file in files for piece in pieces)


def is_data(file):
    """Closing the -shm file would drop this process's locks on it."""
    return file.is_file() and not file.name.endswith("-shm")


@pytest.fixture(params=["sqlite", "redis"])
async def store(request, tmp_path):
    if request.param == "sqlite":
        async with SqliteStore.open(tmp_path / FILE_NAME) as opened:
            yield opened
    else:
        with Redis(tmp_path) as redis:
            async with RedisStore.open(redis.url) as opened:
                yield opened


async def with_a_support(store, key, copy):
    support = Support("a", "cat", None, "0" * 64, None, secrets.token_hex())
    await store.stage(key, [Staged(support.copy_id, copy, {})])
    return await write(store, key, blank(key), [support])


async def with_a_past_query(store, key, copy):
    snapshot = await write(store, key, blank(key), keep_queries=1)
    await store.add_history(key, snapshot.episode, [(past(1)[0], copy)])
    return snapshot


async def with_a_removed_support(store, key, copy):
    await store.commit(key, kept((await with_a_support(store, key, copy)).change(removed=["a"])))
    return await read(store, key)


async def with_a_removed_query(store, key, copy):
    change = (await with_a_past_query(store, key, copy)).change()
    await store.commit(key, kept(change, removed_queries=["0001"]))
    return await read(store, key)


async def forget(store, key, _):
    await store.forget_changes(key)


def delete_episode(store, key, now):
    return store.delete(key, now.episode.version)


DELETIONS = {
    "support": (with_a_support, lambda s, key, now: s.commit(key, now.change(removed=["a"]))),
    "episode": (with_a_support, delete_episode),
    "held support": (with_a_removed_support, forget),
    "held query": (with_a_removed_query, forget),
    "episode with a held query": (with_a_removed_query, delete_episode),
    "history": (with_a_past_query, lambda s, key, now: s.commit(key, now.change(keep_queries=0))),
}


@pytest.mark.parametrize(("fill", "delete"), DELETIONS.values(), ids=DELETIONS)
async def test_what_is_deleted_leaves_the_files(store, tmp_path, fill, delete):
    key, copy, other = new_key(), secrets.token_bytes(20_000), secrets.token_bytes(20_000)
    snapshot = await fill(store, key, copy)
    await fill(store, new_key(), other)
    await store.scrub()
    assert holds(tmp_path, copy)
    await delete(store, key, snapshot)
    await store.scrub()
    wait_for(lambda: not holds(tmp_path, copy), 20)
    assert holds(tmp_path, other)


async def test_a_damaged_episode_keeps_no_other_from_expiring(store):
    keys = [new_key() for _ in range(3)]
    for expiry, key in enumerate(keys, 1):
        await write(store, key, blank(key), expires_at=expiry)
    await cut_short(store, keys[0], "episodes")
    await Repository(store, Cache(1 << 20)).sweep()
    assert await store.keys() == keys[:1]


def test_a_running_service_does_it_by_itself(server):
    episode = server.api.create_empty()
    # A drawing's plain background would have the same bytes as other tests' drawings.
    noise = saved(Image.frombytes("L", (200, 200), secrets.token_bytes(200 * 200)))
    added = server.api.post(f"{episode}/supports?label=noise", content=noise).json()
    copy = server.api.get(f"{episode}/supports/{added['supports'][0]['id']}/image").content
    assert holds(server.settings["data_dir"], copy)
    server.api.delete(episode)
    wait_for(lambda: not holds(server.settings["data_dir"], copy), 20)


async def test_a_long_read_of_the_sqlite_file_holds_up_no_write(tmp_path):
    async with SqliteStore.open(tmp_path / FILE_NAME) as store:
        with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as reader:
            reader.executescript("BEGIN; SELECT * FROM episodes")
            await with_a_support(store, new_key(), b"copy")
            started = time.monotonic()
            await store.scrub()
            assert time.monotonic() - started < 10  # A write would wait 30 s for a lock.


async def delete_and_scrub(url):
    async with RedisStore.open(url, accept_data_loss=True) as store:
        snapshot = await with_a_support(store, key := new_key(), b"copy")
        await store.delete(key, snapshot.episode.version)
        await store.scrub()


async def test_replicas_ask_for_one_rewrite_between_them_and_forget_no_deletion(new_redis):
    with new_redis() as redis:

        def rewrites():
            wait_for(lambda: not redis.client.info()["aof_rewrite_in_progress"])
            return redis.client.info()["aof_rewrites"]

        for _ in range(2):
            await delete_and_scrub(redis.url)
            assert rewrites() == 1
        async with RedisStore.open(redis.url) as store:
            for _ in range(2):
                redis.client.delete("kenshot:scrubbed")  # Its time is up.
                await store.scrub()
                assert rewrites() == 2


async def test_a_redis_without_an_append_only_file_is_not_given_one(new_redis):
    with new_redis(()) as redis:
        await delete_and_scrub(redis.url)
        assert redis.client.info()["aof_rewrites"] == 0
