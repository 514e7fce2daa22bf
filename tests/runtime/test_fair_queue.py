import asyncio
import contextlib

import pytest

from kenshot.runtime.fair_queue import FairQueue, requester

pytestmark = pytest.mark.anyio


def put(queue, who, count=1, urgent=True):
    token = requester.set(who)
    for _ in range(count):
        queue.put(who, urgent)
    requester.reset(token)


async def run_one(queue, seconds=0.0):
    async with queue.next_job() as job:
        await asyncio.sleep(seconds)
        return job


async def test_a_newcomer_passes_a_backlog_and_time_is_shared_not_jobs():
    queue = FairQueue(1)
    put(queue, "ann", 100)
    await run_one(queue, 0.2)
    put(queue, "bob", 5)
    assert [await run_one(queue) for _ in range(6)] == ["bob"] * 5 + ["ann"]


async def test_the_last_worker_is_left_free_only_when_others_are_about():
    queue = FairQueue(2)
    put(queue, "ann", 10)
    await run_one(queue, 0.3)
    async with contextlib.AsyncExitStack() as first_worker:
        await first_worker.enter_async_context(queue.next_job())
        assert await run_one(queue) == "ann"
        put(queue, "bob")
        assert await run_one(queue) == "bob"
        second_worker = asyncio.create_task(run_one(queue))
        await asyncio.sleep(0)
        assert not second_worker.done() and len(queue) == 7
        put(queue, "bob")
        assert await second_worker == "bob"


async def test_an_enrolment_leaves_the_last_worker_to_a_query_that_may_be_passed_on(monkeypatch):
    monkeypatch.setattr("kenshot.runtime.fair_queue._BETWEEN_STEPS_SECONDS", 600)
    queue = FairQueue(2)
    put(queue, "ann", 10, urgent=False)
    async with queue.next_job():
        await run_one(queue)
        put(queue, "ann")
        await run_one(queue)
        second_worker = asyncio.create_task(run_one(queue))
        await asyncio.sleep(0)
        assert not second_worker.done() and len(queue) == 8
        put(queue, "ann")
        await second_worker
    assert len(queue) == 8
    await run_one(queue)  # With no other job under way, the enrolment goes on.


async def test_scoring_does_not_wait_for_the_backlog_of_another_requester():
    queue = FairQueue(1)
    put(queue, "ann", 5)
    lingering = asyncio.create_task(queue.while_backlogged(600))
    await asyncio.sleep(0.01)
    assert not lingering.done()
    put(queue, "bob")
    await asyncio.wait_for(lingering, 30)
