"""Backups, of either store and into either."""

import shutil
from dataclasses import replace

import pytest

from kenshot.errors import ConflictError, SetupError
from kenshot.stores.backup import back_up, restore_backup
from kenshot.stores.sqlite import FILE_NAME, SqliteStore
from tests.pictures import jpeg
from tests.processes import Server, kenshot
from tests.stores.records import FEATURES, blank, history_ids, new_key, past, read, staged, write

pytestmark = pytest.mark.anyio


@pytest.fixture
async def key(store):
    """Of the store's only episode, which has all that an episode can."""
    for old in await store.keys():
        await store.delete(old, await store.version(old))
    key = new_key()
    members = [await staged(store, key, f"{n}", "猫" if n % 2 else None) for n in range(70)]
    members[1] = replace(members[1], former_labels=["dog"])
    snapshot = await write(store, key, blank(key), members, keep_queries=5, expires_at=4e9)
    await store.add_history(key, snapshot.episode, [past(1), past(2)])
    return key


async def everything(store, key):
    snapshot, queries = await read(store, key), await history_ids(store, key)
    members = [snapshot.members[slot] for slot in sorted(snapshot.members)]
    copy_ids = [member.copy_id for member in members]
    return (
        replace(snapshot.episode, version="-", content_version="-", first_version="-"),
        [replace(member, copy_id="") for member in members],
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
    changed = await write(store, key, await read(store, key), [added], ["1"], threshold=0.1)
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
        if "69" in (snapshot := await read(store, key)).supports:
            await write(store, key, snapshot, [await staged(store, key, "new")], ["69"])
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
    assert (copied.episodes, [name for name, _ in copied.damaged]) == (1, [str(harmed)])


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
