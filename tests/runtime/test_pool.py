import asyncio
import functools
import os
import signal

import pytest

from kenshot.errors import UnavailableError
from kenshot.images.picture import Picture
from kenshot.runtime.pool import WorkerPool
from tests.runtime.jobs import need_file, nothing, obey

pytestmark = pytest.mark.anyio


@pytest.fixture
async def pool():
    async with WorkerPool(1, 0.5, nothing).running() as running:
        yield running


def order(pool, text, urgent=True):
    return pool.run(obey, Picture.of_bytes("order", text.encode()), urgent)


@pytest.mark.parametrize(
    ("text", "code"), [("crash", "decoder_crashed"), ("sleep 60", "picture_timeout")]
)
async def test_a_picture_that_stops_its_worker_fails_alone(pool, text, code):
    jobs = order(pool, "hello"), order(pool, text), order(pool, "hello")
    (before, has_torch), error, (after, _) = await asyncio.gather(*jobs, return_exceptions=True)
    assert error.code == code
    assert before != after
    assert not has_torch


async def test_no_picture_is_blamed_for_a_worker_that_died_idle(pool):
    dead, _ = await order(pool, "hello")
    os.kill(dead, signal.SIGKILL)
    await asyncio.sleep(0.3)
    assert (await order(pool, "hello"))[0] != dead


async def test_urgent_work_goes_first_but_starves_nothing_and_cancelled_work_is_dropped(pool):
    finished = []
    jobs = [(name, order(pool, "hello", urgent=name == "q")) for name in "ee" + "q" * 10]
    for name, job in jobs:
        job.add_done_callback(lambda _, name=name: finished.append(name))
    await asyncio.gather(*(job for _, job in jobs))
    order(pool, "crash").cancel()
    await order(pool, "hello")
    assert ("".join(finished), pool.replaced) == ("qqqqqqqqeqqe", 0)


async def test_a_pool_that_cannot_start_workers_says_so_and_recovers_unasked(tmp_path):
    (needed := tmp_path / "graph").touch()
    async with WorkerPool(1, 5, functools.partial(need_file, path=needed)).running() as pool:
        needed.unlink()
        errors = await asyncio.gather(
            order(pool, "crash"), order(pool, "hello"), return_exceptions=True
        )
        assert [error.code for error in errors] == ["decoder_crashed", "workers_down"]
        with pytest.raises(UnavailableError):
            pool.check()
        needed.touch()
        async with asyncio.timeout(30):
            while not pool.replaced:  # noqa: ASYNC110
                await asyncio.sleep(0.05)
        assert await order(pool, "hello")
