"""Redis as operators really run it."""

import asyncio
import contextlib

import pytest

from kenshot.errors import SetupError, StoreFullError, UnavailableError
from kenshot.stores.redis import RedisStore
from tests.processes import DURABLE
from tests.stores.records import blank, kept, new_key, past, read, staged, write

pytestmark = pytest.mark.anyio


async def risks(url, **options):
    async with RedisStore.open(url, **options) as store:
        return await store.check()


def as_user_without(redis, *commands):
    redis.client.execute_command("ACL", "SETUSER", "few", "on", ">pw", "~*", "+@all", *commands)
    return redis.url.replace("//", "//few:pw@")


@pytest.mark.parametrize("options", [(), ("--appendonly", "yes")], ids=["stock", "every second"])
async def test_one_that_does_not_save_each_write_needs_consent(new_redis, options):
    with new_redis(options) as redis:
        with pytest.raises(SetupError, match="KENSHOT_ACCEPT_DATA_LOSS=true"):
            await risks(redis.url)
        async with RedisStore.open(redis.url, read_only=True):  # It can still be backed up.
            assert redis.client.keys() == []
        assert "appendfsync always" in (await risks(redis.url, accept_data_loss=True))[0]


async def test_one_that_cannot_be_configured_gets_advice_that_can_be_followed(new_redis):
    with new_redis(("--rename-command", "CONFIG", "")) as redis:  # As ElastiCache.
        with pytest.raises(
            SetupError, match=r"ElastiCache.*replica.*KENSHOT_ACCEPT_DATA_LOSS=true"
        ):
            await risks(redis.url)
        assert "kenshot backup" in (await risks(redis.url, accept_data_loss=True))[0]


@pytest.mark.parametrize(("forbidden", "warnings"), [("-info", []), ("-config", [True])])
async def test_either_info_or_config_tells_all_but_appendfsync(new_redis, forbidden, warnings):
    with new_redis() as redis:
        url = as_user_without(redis, forbidden)
        assert ["appendfsync" in risk for risk in await risks(url)] == warnings
        redis.client.config_set("appendonly", "no")
        with pytest.raises(SetupError, match="does not save each write"):
            await risks(url)
        redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")
        with pytest.raises(UnavailableError, match="noeviction"):
            await risks(url)


async def test_a_user_without_dangerous_commands_works_and_is_warned(new_redis):
    with new_redis() as redis:
        async with RedisStore.open(as_user_without(redis, "-@dangerous")) as store:
            key = new_key()
            snapshot = await write(store, key, blank(key), [await staged(store, key, "a")])
            assert await store.delete(key, snapshot.episode.version)
            assert "cannot check" in (await store.check())[0]


async def test_a_full_one_takes_nothing_new_but_lets_room_be_made(new_redis):
    with new_redis() as redis:
        async with RedisStore.open(redis.url) as store:
            key, other = new_key(), new_key()
            support = await staged(store, key, "a")
            snapshot = await write(store, key, blank(key), [support], keep_queries=5)
            redis.client.config_set("maxmemory", 1)
            with pytest.raises(StoreFullError):
                await store.commit(other, blank(other).change())
            with pytest.raises(StoreFullError):
                await store.add_history(key, snapshot.episode, [past(1)])
            snapshot = await write(store, key, snapshot, keep_queries=0)
            assert await store.commit(
                key, kept(snapshot.change(removed=["a"]), idempotency_key="k")
            )
            await store.forget_changes(key)
            assert await store.copies(key, [support.copy_id]) == [None]
            assert await store.keys() == [key]
        assert "maxmemory" in (await risks(redis.url))[0]


class Address:
    """Leads each new connection to `port`, as a name or a proxy does through a failover."""

    def __init__(self, port):
        self.port = port

    async def connect(self, reader, writer):
        async def pipe(source, target):
            with contextlib.closing(target), contextlib.suppress(ConnectionError):
                while data := await source.read(1 << 16):
                    target.write(data)

        far_reader, far_writer = await asyncio.open_connection("127.0.0.1", self.port)
        await asyncio.gather(pipe(reader, far_writer), pipe(far_reader, writer))


async def test_writes_go_on_after_a_failover(new_redis):
    with new_redis((*DURABLE, "--repl-diskless-sync-delay", "0")) as old, new_redis() as new:
        new.client.replicaof("127.0.0.1", old.port)
        address, key = Address(old.port), new_key()
        async with await asyncio.start_server(address.connect, "127.0.0.1", 0) as proxy:
            url = f"redis://127.0.0.1:{proxy.sockets[0].getsockname()[1]}"
            async with RedisStore.open(url) as store:
                snapshot = await write(store, key, blank(key))
                await asyncio.gather(*(store.version(key) for _ in range(20)))  # Many connections.
                old.client.set("replicated", 1)
                assert old.client.wait(1, 0) == 1
                new.client.replicaof("NO", "ONE")
                old.client.replicaof("127.0.0.1", new.port)
                with pytest.raises(UnavailableError, match="read only replica"):
                    await store.check()
                await asyncio.gather(*(store.version(key) for _ in range(20)))
                address.port = new.port
                await write(store, key, snapshot, threshold=0.1)
                assert await store.check() == []
            async with RedisStore.open(new.url) as store:
                assert (await read(store, key)).episode.threshold == 0.1


async def test_a_deleted_episode_leaves_no_key_of_its_changes(new_redis):
    with new_redis() as redis:
        async with RedisStore.open(redis.url) as store:
            key = new_key()
            first = await write(
                store, key, blank(key), [await staged(store, key, "a")], keep_queries=1
            )
            await store.add_history(key, first.episode, [past(1)])
            change = kept(
                first.change(removed=["a"]), idempotency_key="k", removed_queries=["0001"]
            )
            await store.commit(key, change)
            assert await store.delete(key, change.episode.version)
        assert set(redis.client.keys()) == {b"kenshot:format", b"kenshot:deletions"}
