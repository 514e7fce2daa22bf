"""Requests that overlap."""

import asyncio
import threading

import pytest

from kenshot.errors import ConflictError
from kenshot.tagging import report
from kenshot.tagging.model import Model
from kenshot.tagging.tuning import Target
from tests.faults.inside import create, pictures
from tests.pictures import supports_zip
from tests.processes import refusal, wait_for

pytestmark = pytest.mark.anyio


WRITES = {
    "supports": lambda service, key, sent: service.enrolment.add(key, sent),
    "samples": lambda service, key, sent: service.enrolment.add_samples(key, sent),
    "tuning": lambda service, key, sent: service.review.tune(
        key, Target(None, 0.5), sent, None, apply=True
    ),
}


@pytest.mark.parametrize("write", WRITES.values(), ids=WRITES)
async def test_a_request_does_not_land_in_a_new_episode_of_the_same_id(service, monkeypatch, write):
    key, replaced = await create(service), []
    read_episode = service._repository.episode

    async def read_and_then_replace(key):
        monkeypatch.undo()
        episode = await read_episode(key)
        await service.catalogue.delete(key)
        replaced.append(await service.catalogue.episode(await create(service, key)))
        return episode

    monkeypatch.setattr(service._repository, "episode", read_and_then_replace)
    with pytest.raises(ConflictError, match="was deleted during the request"):
        await write(service, key, pictures("boat", "fish", "tree", shots=5))
    assert [await service.catalogue.episode(key)] == replaced


@pytest.mark.parametrize("route", ["supports", "samples", "tuning?min_known_kept=0.5&apply=true"])
def test_nor_does_one_whose_body_was_still_on_its_way(either_api, route):
    api, content = either_api, supports_zip(["boat", "fish"], shots=5)
    path, replaced = api.create(), []

    def slow_body():
        yield content[:100]
        wait_for(lambda: api.metric("kenshot_uploads_in_flight"))
        api.delete(path)
        replaced.append(api.get(api.create(id=path.rpartition("/")[2])).json())
        yield content[100:]

    refusal(api.post(f"{path}/{route}", content=slow_body()), 409, "upload_lost")
    assert [api.get(path).json()] == replaced


async def test_changing_a_setting_prepares_nothing_again(service, monkeypatch):
    key, prepared, prepare = await create(service), [], Model.prepare

    def counted(model, scorer, examples, *more, **options):
        prepared.append(set(examples.labels))
        return prepare(model, scorer, examples, *more, **options)

    await service.enrolment.add(key, pictures("flower"))
    await service.classification.classify(key, pictures("boat"))
    monkeypatch.setattr(Model, "prepare", counted)
    for options in {"ttl_seconds": 600}, {"threshold": 0.2}, {"keep_queries": 2}:
        await service.catalogue.update(key, options)
        await service.classification.classify(key, pictures("boat"))
    assert not any("flower" in labels for labels in prepared)
    await service.catalogue.remove_label(key, "tree")
    await service.classification.classify(key, pictures("boat"))
    assert {"boat", "flower"} in prepared


async def test_one_namespaces_report_does_not_hold_up_anothers(service, monkeypatch):
    slow, other = await create(service), await create(service)
    began, may_end, make = threading.Event(), threading.Event(), report.report

    def held(*arguments, threshold, **options):
        if threshold == 0.9:
            began.set()
            may_end.wait()
        return make(*arguments, threshold=threshold, **options)

    monkeypatch.setattr(report, "report", held)
    waiting = asyncio.gather(*(service.review.report(slow, 0.9, None) for _ in range(40)))
    try:
        assert await asyncio.to_thread(began.wait, 60)
        await asyncio.wait_for(service.review.report(other, 0.5, None), 120)
    finally:
        waiting.cancel()
        may_end.set()
