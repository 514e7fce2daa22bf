"""Backups, of either store and into either."""

import asyncio
import contextlib
import itertools
import shutil
import signal
import subprocess
import sys
import time
from dataclasses import replace

import pytest

from kenshot.errors import ConflictError, SetupError, UnavailableError
from kenshot.stores.backup import back_up, restore_backup
from kenshot.stores.redis import RedisStore
from kenshot.stores.sqlite import FILE_NAME, SqliteStore
from kenshot.stores.store import ABANDONED_AFTER_SECONDS, ValidationPicture, copy_ids_of
from tests.pictures import jpeg
from tests.processes import Server, environment, kenshot, wait_for
from tests.stores.records import (
    FEATURES,
    blank,
    cut_short,
    described,
    history_ids,
    new_key,
    past,
    read,
    staged,
    write,
)

pytestmark = pytest.mark.anyio


@pytest.fixture
async def key(store):
    """Of the store's only episode, which has all that an episode can."""
    for old in await store.keys():
        await store.delete(old, await store.version(old))
    key = new_key()
    members = [await staged(store, key, f"{n:04}", "猫" if n % 2 else None) for n in range(70)]
    members[1] = replace(members[1], former_labels=["dog"])
    members.append(ValidationPicture(**vars(await staged(store, key, "0001"))))
    label = await described(store, key, "dog", "a dog", "un chien", metadata='{"sku":1}')
    settings = {"keep_queries": 5, "expires_at": 4e9, "multi_label": True}
    snapshot = await write(store, key, blank(key), [*members, label], **settings)
    await store.add_history(key, snapshot.episode, [past(1), past(2)])
    return key


async def everything(store, key):
    snapshot, queries = await read(store, key), await history_ids(store, key)
    members = [snapshot.members[slot] for slot in sorted(snapshot.members)]
    labels = snapshot.label_records.values()
    copy_ids = copy_ids_of([*members, *labels])
    return (
        replace(snapshot.episode, version="-", content_version="-", first_version="-"),
        [replace(member, copy_id="") for member in members],
        [replace(label, descriptions=list(label.descriptions)) for label in labels],
        await store.copies(key, copy_ids),
        [await store.features(key, fingerprint, copy_ids) for fingerprint in FEATURES],
        [await store.history(key, [query]) for query in queries],
        await store.history_copies(key, queries),
    )


async def test_a_backup_restores_everything_as_it_was(store, key, tmp_path):
    before, file = await everything(store, key), tmp_path / "backup"
    copied = await back_up(store, file)
    assert (copied.episodes, copied.supports, copied.samples) == (1, 35, 35)
    assert (list(tmp_path.iterdir()), file.stat().st_mode & 0o777) == ([file], 0o600)
    await store.delete(key, await store.version(key))
    await restore_backup(file, store, overwrite=False)
    assert await everything(store, key) == before


async def test_an_episode_in_the_way_is_replaced_only_on_request(store, key, tmp_path):
    before, other = await everything(store, key), new_key()
    await back_up(store, tmp_path / "backup")
    added = await staged(store, key, "later")
    changed = await write(store, key, await read(store, key), [added], ["0001"], threshold=0.1)
    await store.add_history(key, changed.episode, [past(3)])
    await write(store, other, blank(other))
    with pytest.raises(ConflictError, match="--replace"):
        await restore_backup(tmp_path / "backup", store, overwrite=False)
    assert await read(store, key) == changed
    await restore_backup(tmp_path / "backup", store, overwrite=True)
    assert await everything(store, key) == before
    assert await read(store, key, changed) == await read(store, key)  # A replica catches up.
    assert await store.copies(key, [added.copy_id]) == [None]
    assert other in await store.keys()


async def test_an_episode_that_changes_during_a_backup_arrives_whole(
    store, key, tmp_path, monkeypatch
):
    copies = store.copies

    async def copies_after_a_change(*arguments):
        if "0069" in (snapshot := await read(store, key)).supports:
            await write(store, key, snapshot, [await staged(store, key, "new")], ["0069"])
        return await copies(*arguments)

    monkeypatch.setattr(store, "copies", copies_after_a_change)
    await back_up(store, tmp_path / "backup")
    async with SqliteStore.open(tmp_path / "backup", read_only=True) as backup:
        assert await everything(backup, key) == await everything(store, key)


async def test_a_damaged_episode_is_named_and_the_others_are_kept(store, key, tmp_path):
    harmed = new_key()
    support = await staged(store, harmed, "a")
    snapshot = await write(store, harmed, blank(harmed), [support])
    await store.commit(harmed, replace(snapshot.change(), released_copies=[support.copy_id]))
    copied = await back_up(store, tmp_path / "backup")
    assert (copied.episodes, [name for name, _ in copied.left_out]) == (1, [str(harmed)])


@pytest.mark.parametrize("part", ["episodes", "supports"])
async def test_a_record_that_is_cut_short_costs_one_episode_and_a_restore_mends_it(
    store, key, tmp_path, part
):
    before, other = await everything(store, key), new_key()
    copy_ids = copy_ids_of((await read(store, key)).entries.values())
    await back_up(store, tmp_path / "monday")
    await write(store, other, blank(other))
    await cut_short(store, key, part)
    copied = await back_up(store, tmp_path / "tuesday")
    assert (copied.episodes, [name for name, _ in copied.left_out]) == (1, [str(key)])
    await restore_backup(tmp_path / "monday", store, overwrite=True)
    assert await everything(store, key) == before
    assert not any(await store.copies(key, copy_ids))


async def test_a_past_query_that_is_cut_short_costs_only_itself(store, key, tmp_path, caplog):
    await cut_short(store, key, "history")
    assert (await back_up(store, tmp_path / "backup")).supports == 35
    assert f"past query of the episode {key} is damaged" in caplog.text
    async with SqliteStore.open(tmp_path / "backup", read_only=True) as backup:
        assert await history_ids(backup, key) == ["0002"]


@pytest.mark.parametrize("damage", ["a record's text", "a copy's pages"])
async def test_bytes_that_rot_in_a_sqlite_file_cost_one_episode(tmp_path, damage):
    path, sound, harmed = tmp_path / FILE_NAME, new_key(), new_key()
    async with SqliteStore.open(path) as store:
        await write(store, sound, blank(sound), [await staged(store, sound, "sound")])
        await write(store, harmed, blank(harmed), [await staged(store, harmed, "harmed")])
        await store._change(
            "UPDATE copies SET data = ? WHERE episode = ?", b"x" * 20_000, str(harmed)
        )
    data = bytearray(path.read_bytes())
    if damage == "a record's text":
        data[data.index(b'{"id":"harmed"')] = 0xFF
    else:
        page = data.index(b"x" * 4000) // 4096 * 4096 + 4096
        data[page : page + 4096] = bytes(4096)
    path.write_bytes(data)
    made = kenshot("backup", tmp_path / "backup", data_dir=tmp_path)
    assert (made.returncode, made.stdout[:20]) == (3, "Backed up 1 episode,")
    assert made.stderr.startswith(f"Left out {harmed}: The SQLite file is damaged")


async def test_an_episode_that_redis_has_lost_is_named(new_redis, tmp_path):
    with new_redis() as redis:
        async with RedisStore.open(redis.url) as store:
            await write(store, key := new_key(), blank(key))
            redis.client.delete(f"kenshot:{{{key}}}")
            assert (await back_up(store, tmp_path / "backup")).left_out[0][0] == str(key)


async def test_an_episode_that_is_made_during_a_restore_is_kept(store, key, tmp_path, monkeypatch):
    await back_up(store, tmp_path / "backup")
    await store.delete(key, await store.version(key))
    commit, made = store.commit, blank(key).change(threshold=0.1)

    async def commit_too_late(target, change):
        if target == key:
            await commit(key, made)
        return await commit(target, change)

    monkeypatch.setattr(store, "commit", commit_too_late)
    copied = await restore_backup(tmp_path / "backup", store, overwrite=False)
    assert (copied.episodes, [name for name, _ in copied.left_out]) == (0, [str(key)])
    assert (await store.episode(key), await store.keys()) == (made.episode, [key])


class Mortal:
    """A store whose caller is killed after so many calls: no later one arrives."""

    def __init__(self, store, calls):
        self._store, self._calls = store, calls

    def __getattr__(self, name):
        self._calls -= 1
        if self._calls < 0:
            raise UnavailableError("killed", "Killed.")
        return getattr(self._store, name)


async def test_a_restore_that_is_killed_at_any_step_leaves_the_old_episode_or_the_new(
    store, key, tmp_path
):
    new = await everything(store, key)
    await back_up(store, tmp_path / "backup")
    changed = await write(store, key, await read(store, key), removed=["0001"])
    await store.add_history(key, changed.episode, [past(3)])
    old, outcomes = await everything(store, key), []
    for calls in itertools.count():
        with contextlib.suppress(UnavailableError):
            await restore_backup(tmp_path / "backup", Mortal(store, calls), overwrite=True)
            break
        outcomes.append([old, new].index(await everything(store, key)))
    assert set(outcomes) == {0, 1}
    assert (await back_up(store, tmp_path / "later")).episodes == 1
    left_behind = set(await store.keys()) - {key}
    assert left_behind == set(await store.keys(expired_by=time.time() + ABANDONED_AFTER_SECONDS))


@pytest.mark.parametrize("stop", [signal.SIGTERM, signal.SIGHUP, signal.SIGINT])
async def test_a_backup_that_is_stopped_leaves_nothing(new_redis, tmp_path, stop):
    with new_redis() as redis:
        async with RedisStore.open(redis.url) as store:
            await write(store, key := new_key(), blank(key))
        redis.client.client_pause(60_000, all=False)  # It holds up scripts, but not plain reads.
        command = [sys.executable, "-m", "kenshot", "backup", tmp_path / "backup"]
        process = await asyncio.create_subprocess_exec(
            *command,
            env=environment(redis_url=redis.url),
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
        )
        wait_for(lambda: redis.client.info("clients")["blocked_clients"])
        assert len(list(tmp_path.iterdir())) == 1
        process.send_signal(stop)
        assert (await process.communicate())[1].strip() == b"Aborted!"
    assert (process.returncode, list(tmp_path.iterdir())) == (1, [])


@pytest.mark.parametrize("length", [0, 50, -4096])
async def test_a_backup_that_was_cut_short_changes_nothing(store, key, tmp_path, length):
    file, version = tmp_path / "backup", await store.version(key)
    await back_up(store, file)
    file.write_bytes(file.read_bytes()[:length])
    with pytest.raises(SetupError, match="not a backup of Kenshot, or is damaged"):
        await restore_backup(file, store, overwrite=True)
    assert await store.version(key) == version


async def test_a_backup_replaces_no_file(store, tmp_path):
    (tmp_path / "backup").write_bytes(b"yesterday's")
    with pytest.raises(ConflictError, match="exists"):
        await back_up(store, tmp_path / "backup")
    assert (tmp_path / "backup").read_bytes() == b"yesterday's"


def test_a_backup_of_no_store_is_an_error(tmp_path):
    refused = kenshot("backup", tmp_path / "backup", data_dir=tmp_path / "mistyped")
    assert (refused.returncode, "No such file" in refused.stderr) == (1, True)
    assert list(tmp_path.iterdir()) == []


def test_the_commands_move_episodes_between_running_services(tmp_path, redis_server, redis):
    with Server(
        tmp_path, workers=1, model=redis_server.api.get("/v1/models").json()["model"]
    ) as source:
        episode = source.api.create()
        made = kenshot("backup", tmp_path / "backup", data_dir=tmp_path / "data")
        assert made.stdout == "Backed up 1 episode, with 9 supports and 0 samples.\n"
        assert kenshot("restore", tmp_path / "backup", redis_url=redis.url).returncode == 0
        for ask in lambda api: api.supports(episode), lambda api: api.ask(episode, jpeg("boat")):
            assert ask(redis_server.api) == ask(source.api)


async def crash_after_a_backup(tmp_path):
    """Gives the folder that a crash would leave, its first episode and its last."""
    live, crashed, first, last = tmp_path / "live", tmp_path / "crashed", new_key(), new_key()
    async with SqliteStore.open(live / FILE_NAME) as store:
        await write(store, first, blank(first))
    shutil.copy(live / FILE_NAME, tmp_path / "plain copy")
    async with SqliteStore.open(live / FILE_NAME) as store:
        await back_up(store, tmp_path / "backup")
        await write(store, last, blank(last))
    async with SqliteStore.open(live / FILE_NAME) as store:
        await store.delete(first, await store.version(first))
        shutil.copytree(live, crashed)
    return crashed, first, last


@pytest.mark.parametrize("name", ["backup", "plain copy"])
async def test_a_file_copied_into_place_is_not_mixed_with_a_crashs_log(tmp_path, name):
    crashed, first, _ = await crash_after_a_backup(tmp_path)
    shutil.copy(tmp_path / name, crashed / FILE_NAME)
    with pytest.raises(SetupError, match="-wal belongs to another file"):
        async with SqliteStore.open(crashed / FILE_NAME):
            pass
    for suffix in "-wal", "-shm":
        (crashed / f"{FILE_NAME}{suffix}").unlink()
    async with SqliteStore.open(crashed / FILE_NAME) as store:
        assert await store.keys() == [first]


async def test_restoring_after_a_crash_keeps_what_the_log_held(tmp_path):
    crashed, first, last = await crash_after_a_backup(tmp_path)
    async with SqliteStore.open(crashed / FILE_NAME) as store:
        assert await store.keys() == [last]
        await restore_backup(tmp_path / "backup", store, overwrite=False)
        assert sorted(await store.keys()) == sorted([first, last])
