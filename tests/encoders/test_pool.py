import asyncio
import os
import signal

import pytest

from kenshot.encoders.pool import WorkerPool
from kenshot.images.picture import Picture
from tests.encoders.jobs import nothing, obey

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


async def test_urgent_work_goes_first_and_cancelled_work_is_dropped(pool):
    finished = []
    jobs = {"enrol": order(pool, "hello", urgent=False), "query": order(pool, "hello")}
    order(pool, "crash").cancel()
    for name, job in jobs.items():
        job.add_done_callback(lambda _, name=name: finished.append(name))
    await asyncio.gather(*jobs.values())
    assert (finished, pool.replaced) == (["query", "enrol"], 0)
