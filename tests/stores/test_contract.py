"""What both stores must do."""

import asyncio
import contextlib
import sqlite3
import time
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kenshot.errors import SetupError
from kenshot.stores.redis import RedisStore
from kenshot.stores.sqlite import FILE_NAME, SqliteStore
from kenshot.stores.store import (
    CHANGE_WEIGHT,
    FORMAT_VERSION,
    LOG_LENGTH,
    Key,
    ValidationPicture,
    add_to_history,
)
from tests.stores.records import (
    blank,
    described,
    history_ids,
    kept,
    new_key,
    past,
    read,
    staged,
    write,
)

pytestmark = pytest.mark.anyio


@pytest.fixture
def key():
    return new_key()


async def test_what_is_committed_is_read_back(store, key):
    assert (await store.version(key), await store.episode(key), await store.update(key, None)) == (
        None,
    ) * 3
    support = await staged(store, key, "a", "猫")
    snapshot = await write(store, key, blank(key), [support], expires_at=2e9 + 0.25)
    assert snapshot.supports == {"a": support}
    assert (snapshot.episode.labels, snapshot.episode.expires_at) == ({"猫": 1}, 2e9 + 0.25)
    assert await store.version(key) == snapshot.episode.version
    assert await store.copies(key, ["none", support.copy_id]) == [None, b"\xff\0copy"]
    assert await store.features(key, "model", [support.copy_id, "none"]) == [b"features", None]


async def test_a_write_on_an_old_version_changes_nothing(store, key):
    old = await write(store, key, blank(key))
    new = await write(store, key, old, threshold=0.1)
    assert not await store.commit(key, old.change([await staged(store, key, "a")]))
    assert not await store.commit(key, blank(key).change())
    assert not await store.delete(key, old.episode.version)
    assert await read(store, key) == new


async def test_one_of_many_racing_writes_wins(store, key):
    snapshot = await write(store, key, blank(key))
    assert (
        sum(await asyncio.gather(*(store.commit(key, snapshot.change()) for _ in range(50)))) == 1
    )


async def test_a_caller_can_be_cancelled_at_any_moment(store, key):
    async def read_and_go_on():
        await store.update(key, None)
        await asyncio.Event().wait()

    for turns in range(20):
        task = asyncio.create_task(read_and_go_on())
        for _ in range(turns):
            await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task], timeout=10)
        assert task.cancelled()


async def test_a_reader_that_is_behind_gets_only_what_changed(store, key):
    first = await write(store, key, blank(key), [await staged(store, key, name) for name in "abc"])
    added = await staged(store, key, "d")
    snapshot = await write(store, key, await write(store, key, first, [added]), removed=["a"])
    update = await store.update(key, first.episode.version)
    assert (update.entries, sorted(update.touched)) == ([added], ["a", "d"])
    for _ in range(LOG_LENGTH):
        snapshot = await write(store, key, snapshot)
    assert (await store.update(key, first.episode.version)).touched is None
    assert await read(store, key, first) == snapshot


async def test_only_copies_that_no_commit_adopted_are_unstaged(store, key):
    kept, dropped, abandoned = [await staged(store, key, name) for name in "abc"]
    snapshot = await write(store, key, blank(key), [kept])
    copy_ids = [kept.copy_id, dropped.copy_id, abandoned.copy_id]
    await store.unstage(key, copy_ids[:2])
    await store.unstage_older(time.time() - 60)
    assert [bool(copy) for copy in await store.copies(key, copy_ids)] == [True, False, True]
    await store.unstage_older(time.time() + 1)
    assert await store.features(key, "model", copy_ids) == [b"features", None, None]
    assert not await store.commit(key, snapshot.change([abandoned]))


async def test_features_are_added_but_overwritten_only_on_request(store, key):
    support = await staged(store, key, "a")
    await write(store, key, blank(key), [support])
    for fingerprint in "model", "other":
        await store.add_features(key, fingerprint, {support.copy_id: b"new", "gone": b"new"})
    assert await store.features(key, "model", [support.copy_id]) == [b"features"]
    assert await store.prune_features(key, keep=["other", "second"]) == 1
    assert await store.features(key, "second", [support.copy_id]) == [b"more"]
    assert await store.features(key, "model", [support.copy_id]) == [None]
    assert await store.features(key, "other", [support.copy_id, "gone"]) == [b"new", None]
    await store.add_features(key, "second", {support.copy_id: b"mended"}, overwrite=True)
    assert await store.features(key, "second", [support.copy_id]) == [b"mended"]
    assert sorted(await store.fingerprints(key)) == ["other", "second"]


async def test_a_prepared_episode_is_kept_until_a_picture_changes(store, key):
    old = await write(store, key, blank(key))
    await store.put_prepared(key, old.episode.version, "snatcher", b"old")
    same = await write(store, key, old, expires_at=2e9)
    assert same.episode.content_version == old.episode.content_version
    assert await store.prepared(key, "snatcher") == b"old"
    new = await write(store, key, same, [await staged(store, key, "a", label=None)])
    await store.put_prepared(key, old.episode.version, "snatcher", b"late")
    assert new.episode.content_version != old.episode.content_version
    assert await store.prepared(key, "snatcher") is None


async def test_a_sample_and_a_support_of_one_id_are_kept_apart(store, key):
    support, sample = await staged(store, key, "a"), await staged(store, key, "a", label=None)
    both = await write(store, key, blank(key), [support, sample])
    assert (both.supports, both.samples) == ({"a": support}, {"a": sample})
    assert (both.episode.labels, both.episode.sample_count) == ({"cat": 1}, 1)
    left = await write(store, key, both, removed=[sample.slot])
    assert (left.supports, left.samples, left.episode.sample_count) == ({"a": support}, {}, 0)
    assert await store.copies(key, [sample.copy_id]) == [None]


async def test_a_label_lasts_without_supports_and_reaches_a_reader_that_is_behind(store, key):
    first = await write(store, key, blank(key), [await staged(store, key, "a", "a\ncat")])
    record = await described(store, key, "a\ncat", "猫", metadata='{"sku":1}')
    left = await write(store, key, await write(store, key, first, [record]), removed=["a"])
    assert left == await read(store, key, first) == await read(store, key)
    assert (left.episode.labels, left.label_record("a\ncat")) == ({"a\ncat": 0}, record)
    gone = await write(store, key, left, removed=[record.slot])
    assert (gone.episode.labels, gone.label_records) == ({}, {})
    assert await store.copies(key, [record.descriptions["猫"]]) == [None]


async def test_a_prepared_episode_outlasts_metadata_but_not_what_a_scorer_reads(store, key):
    async def outlasts(*arguments, **settings):
        before = await read(store, key)
        await store.put_prepared(key, before.episode.version, "snatcher", b"prepared")
        after = await write(store, key, before, *arguments, **settings)
        is_kept = bool(await store.prepared(key, "snatcher"))
        assert is_kept == (after.episode.content_version == before.episode.content_version)
        return is_kept

    await write(store, key, blank(key))
    assert await outlasts([await described(store, key, "cat", metadata='{"sku":1}')])
    assert not await outlasts([record := await described(store, key, "cat", "a cat")])
    assert await outlasts([replace(record, metadata='{"sku":2}')])
    assert not await outlasts(removed=[record.slot])
    assert await outlasts([ValidationPicture(**vars(await staged(store, key, "a")))])
    assert not await outlasts(multi_label=True)


async def test_the_history_keeps_the_last_queries_and_no_version_changes(store, key):
    snapshot = await write(store, key, blank(key), keep_queries=3)
    for numbers in (1, 2), (5, 3, 4):
        assert await store.add_history(key, snapshot.episode, [past(n) for n in numbers])
    assert await history_ids(store, key) == ["0003", "0004", "0005"]
    assert await store.history(key, ["0001", "0004"]) == [past(4)[0]]
    assert await store.history_copies(key, ["0001", "0004"]) == [None, past(4)[1]]
    assert await store.version(key) == snapshot.episode.version


async def test_the_history_goes_as_its_length_is_lowered_or_its_episode_deleted(store, key):
    first = await write(store, key, blank(key), keep_queries=3)
    await store.add_history(key, first.episode, [past(n) for n in range(3)])
    lowered = await write(store, key, first, keep_queries=1)
    assert await history_ids(store, key) == ["0002"]
    await add_to_history(store, key, first.episode, [past(3), past(4)])
    assert await history_ids(store, key) == ["0004"]
    assert await store.delete(key, lowered.episode.version)
    again = await write(store, key, blank(key), keep_queries=3)
    await add_to_history(store, key, first.episode, [past(5)])
    assert await store.history(key) == []
    await store.add_history(key, again.episode, [past(6)])
    await write(store, key, again, keep_queries=0)
    assert await store.history_copies(key, ["0004", "0005", "0006"]) == [None] * 3


async def removing(store, key, slot, **options):
    change = kept((await read(store, key)).change(removed=[slot]), **options)
    assert await store.commit(key, change)
    return change.kept.record


async def test_a_change_holds_what_it_removes_until_it_is_old(store, key):
    support = await staged(store, key, "a")
    first = await write(store, key, blank(key), [support], keep_queries=2)
    await store.add_history(key, first.episode, [past(1)])
    old = await removing(store, key, "a", made_at=10, idempotency_key="k", removed_queries=["0001"])
    await store.unstage(key, [support.copy_id])
    assert (await store.history(key), await store.history_copies(key, ["0001"])) == ([], [None])
    assert (await store.answer(key, "k"), await store.reversals(key, [old.id])) == ("🐈", ["{}"])

    back = kept((await read(store, key)).change([support]), made_at=20, restored_queries=["0001"])
    assert await store.commit(key, back)
    assert await store.history_copies(key, ["0001"]) == [past(1)[1]]
    again = await removing(store, key, "a", made_at=30, removed_queries=["0001"])
    assert await store.changes(key) == [again, back.kept.record, old]

    await store.forget_changes_older(25)
    assert (await store.changes(key), await store.answer(key, "k")) == ([again], None)
    assert await store.features(key, "model", [support.copy_id]) == [b"features"]
    await store.forget_changes_older(35)
    assert (await store.changes(key), await store.copies(key, [support.copy_id])) == ([], [None])
    assert await store.commit(
        key, kept((await read(store, key)).change(), restored_queries=["0001"])
    )
    assert await store.history(key) == []


async def test_a_change_of_any_weight_is_kept_until_later_ones_are_too_heavy(store, key):
    supports = [await staged(store, key, name) for name in "abc"]
    await write(store, key, blank(key), supports)
    heavy = await removing(store, key, "a", weight=9 * CHANGE_WEIGHT)
    second = await removing(store, key, "b", weight=CHANGE_WEIGHT)
    assert await store.changes(key) == [second, heavy]
    last = await removing(store, key, "c")
    assert await store.changes(key) == [last, second]
    copy_ids = [support.copy_id for support in supports]
    assert list(map(bool, await store.copies(key, copy_ids))) == [False, True, True]
    await write(store, key, await read(store, key))  # As a restore, which cannot be undone.
    assert (await store.changes(key), await store.copies(key, copy_ids)) == ([], [None] * 3)


async def test_deleting_leaves_nothing_for_the_next_episode_of_that_id(store, key):
    support = await staged(store, key, "a")
    old = await write(store, key, blank(key), [support], expires_at=1.0)
    assert key in await store.keys(expired_by=2.0)
    assert key not in await store.keys(expired_by=0.5)
    assert await store.delete(key, old.episode.version)
    assert key not in await store.keys() + await store.keys(expired_by=2.0)
    assert await store.copies(key, [support.copy_id]) == [None]
    assert await store.features(key, "model", [support.copy_id]) == [None]
    await write(store, key, blank(key))
    assert (await read(store, key, old)).supports == {}


async def test_a_namespace_lists_only_its_own(store, key):
    for suffix, name in ("", "b"), ("", "a"), ("", "Z"), ("x", "c"), ("-", "d"), ("0", "e"):
        other = Key(key.namespace + suffix, name)
        await write(store, other, blank(other))
    assert [episode.id for episode in await store.episodes(key.namespace, "", 9)] == ["Z", "a", "b"]
    assert [episode.id for episode in await store.episodes(key.namespace, "Z", 1)] == ["a"]


@settings(max_examples=25)
@given(
    st.lists(
        st.tuples(st.sets(st.sampled_from("abcde")), st.sets(st.sampled_from("abcde"))), max_size=8
    )
)
def test_readers_of_any_age_come_to_the_same_supports(open_store, steps):
    async def run():
        async with open_store() as store:
            key, expected, copy_ids = new_key(), {}, []
            history = [await write(store, key, blank(key))]
            for put, removed in steps:
                new = {name: await staged(store, key, name, name) for name in put}
                history.append(
                    await write(store, key, history[-1], [*new.values()], [*removed - put])
                )
                expected = {name: s for name, s in expected.items() if name not in removed} | new
                copy_ids += (support.copy_id for support in new.values())
            for old in [None, *history]:
                assert (await read(store, key, old)).supports == expected
            kept = {
                c
                for c, copy in zip(copy_ids, await store.copies(key, copy_ids), strict=True)
                if copy
            }
            assert kept == {support.copy_id for support in expected.values()}

    asyncio.run(run())


async def test_a_newer_sqlite_format_is_refused(tmp_path):
    with contextlib.closing(sqlite3.connect(tmp_path / FILE_NAME)) as db:
        db.execute(f"PRAGMA user_version = {FORMAT_VERSION + 1}")
    with pytest.raises(SetupError, match="newer Kenshot, in format"):
        async with SqliteStore.open(tmp_path / FILE_NAME):
            pass


async def test_a_newer_redis_format_is_refused(new_redis):
    with new_redis() as redis, pytest.raises(SetupError, match="newer Kenshot, in format"):
        redis.client.set("kenshot:format", FORMAT_VERSION + 1)
        async with RedisStore.open(redis.url):
            pass
