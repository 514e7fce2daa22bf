"""Random writes and undos on each store, against a model that only remembers what it has seen."""

import contextlib
import random
import sqlite3
import uuid
import zlib
from collections import Counter
from dataclasses import dataclass, replace

import numpy as np
import pytest
from PIL import Image

from kenshot.episodes import repository
from kenshot.episodes.labels import LabelUpdate
from kenshot.episodes.service import Service
from kenshot.episodes.writing import Conditions, conditions
from kenshot.errors import ConflictError, NotFoundError, UndoConflictError
from kenshot.images.picture import Picture
from kenshot.runtime.encoder import Encoder
from kenshot.settings import Settings
from kenshot.stores.store import Key, LabelRecord, PastQuery, copy_ids_of
from tests.pictures import saved
from tests.stores.records import read

pytestmark = pytest.mark.anyio

LABELS = "a", "b", "c", "d"
FILES = [saved(Image.new("RGB", (8, 8), (20 * n, 0, 0)), "PNG") for n in range(10)]
SETTINGS = "threshold", "scorer", "crop", "expires_at", "keep_queries", "multi_label"


class QuickEncoder(Encoder):
    """No answer is looked at here, and the network would take minutes."""

    async def encode_support(self, copy, spec):
        shape = len(spec.support_views), spec.feature_dim
        return np.random.default_rng(zlib.crc32(copy)).random(shape, np.float32)


@pytest.fixture(scope="module", params=["sqlite", "redis"])
async def service(request, tmp_path_factory, redis):
    url = redis.url if request.param == "redis" else None
    folder = tmp_path_factory.mktemp("undo")
    settings = Settings(data_dir=folder, redis_url=url, model="dinov2-small", workers=1)
    async with Service.open(settings, QuickEncoder) as opened:
        yield opened


async def state(store, key):
    """All that the episode is, by name, with the bytes of each picture."""
    snapshot, queries = await read(store, key), await store.history(key)
    things = {name: getattr(snapshot.episode, name) for name in SETTINGS}
    things |= snapshot.label_records
    members = list(snapshot.members.values())
    copies = await store.copies(key, copy_ids_of(members))
    assert None not in copies
    things |= {each.slot: (each, copy) for each, copy in zip(members, copies, strict=True)}
    copies = await store.history_copies(key, [query.id for query in queries])
    things |= {f"query:{x.id}": (x, copy) for x, copy in zip(queries, copies, strict=True)}

    supports = [(each.label, each.sha256) for each in snapshot.supports.values()]
    assert len(supports) == len(set(supports))
    assert not {x.sha256 for x in snapshot.samples.values()} & {sha256 for _, sha256 in supports}
    labels = dict.fromkeys((x.label for x in things.values() if isinstance(x, LabelRecord)), 0)
    assert snapshot.episode.labels == labels | Counter(label for label, _ in supports)
    return things


def random_write(service, key, snapshot, queries, rng):
    """A function that makes the same request each time."""

    def pictures(labelled=True):
        files = [Picture.of_bytes("file", data) for data in rng.sample(FILES, rng.randint(1, 3))]
        return [replace(each, label=rng.choice(LABELS)) for each in files] if labelled else files

    def some(ids):
        return rng.sample(sorted(ids), min(len(ids), rng.randint(1, 2)))

    enrolment, catalogue, history = service.enrolment, service.catalogue, service.history
    label, other = rng.choices(LABELS, k=2)
    query = rng.choice(queries) if queries else "none"
    setting = rng.choice(
        [
            {"threshold": rng.choice([0.2, 0.5])},
            {"multi_label": rng.random() < 0.5},
            {"keep_queries": rng.choice([0, 2, 20])},
            {"ttl_seconds": rng.choice([0, 9999])},
        ]
    )
    pictures_of = snapshot.supports, snapshot.samples, snapshot.validation
    use_case, *arguments = rng.choice(
        [
            (enrolment.add, pictures(), rng.random() < 0.3),
            (enrolment.add, pictures()),
            (enrolment.add_samples, pictures(labelled=False)),
            (enrolment.add_validation, pictures()),
            (enrolment.replace, {}, pictures()),
            (enrolment.write_labels, [LabelUpdate(label, None, f'{{"n":{rng.randrange(3)}}}')]),
            (catalogue.update, setting),
            (catalogue.relabel, some(snapshot.supports), label),
            (catalogue.rename_label, label, other),
            (catalogue.remove_label, label),
            (catalogue.remove_pictures, *(some(x) * (rng.random() < 0.5) for x in pictures_of)),
            (service.samples.label, some(snapshot.samples), label),
            (history.label, query, label),
            (history.remove, query),
        ]
    )
    return lambda: use_case(key, *arguments)


@dataclass
class Seen:
    before: dict
    after: dict

    @property
    def altered(self):
        return {x for x in self.before | self.after if self.before.get(x) != self.after.get(x)}


async def twice(write):
    """As a client does whose first answer was lost."""
    token = conditions.set(Conditions(idempotency_key=uuid.uuid4().hex))
    try:
        answer = await write()
        assert await write() == answer
    finally:
        conditions.reset(token)
    return answer


async def started(service):
    key = Key(uuid.uuid4().hex, "pets")
    await service.enrolment.create(*key, {"keep_queries": 20}, [])
    queries = [
        (PastQuery(f"{n:04}", n, None, f"{n:x}" * 64, None, 0.5, {}), data)
        for n, data in enumerate(FILES[:6])
    ]
    await service._store.add_history(key, await service.catalogue.record(key), queries)
    return key


@pytest.mark.parametrize("seed", range(3))
async def test_an_undo_puts_back_exactly_what_was_altered_or_names_what_is_in_the_way(
    service, seed
):
    rng, store, key = random.Random(seed), service._store, await started(service)
    first = now = await state(store, key)
    seen, outcomes = {}, Counter()
    for _ in range(120):
        snapshot, answer, expected = await read(store, key), None, now
        if not seen or rng.random() < 0.55:
            queries = sorted(name[6:] for name in now if name.startswith("query:"))
            with contextlib.suppress(NotFoundError):
                answer = await twice(random_write(service, key, snapshot, queries, rng))
                expected = None
        else:
            ids = list(seen)
            target = rng.choice(ids[-rng.choice([2, 6, len(ids)]) :])
            try:
                answer = await twice(lambda: service.changes.undo(key, target))  # noqa: B023
            except UndoConflictError as error:
                assert error.change_ids and set(error.change_ids) <= set(
                    ids[ids.index(target) + 1 :]
                )
                outcomes["refused"] += 1
            except ConflictError as error:
                assert error.code == "already_undone"
            else:
                change = seen[target]
                assert all(now.get(name) == change.after.get(name) for name in change.altered)
                expected = {name: it for name, it in now.items() if name not in change.altered}
                expected |= {
                    name: it for name, it in change.before.items() if name in change.altered
                }
                outcomes["last" if target == ids[-1] else "earlier"] += 1
        before, now = now, await state(store, key)
        assert expected in (None, now)
        assert bool(answer and answer.change) == (now != before)
        assert (await store.version(key) != snapshot.episode.version) == (now != before)
        if now != before:
            seen[answer.change] = Seen(before, now)
    assert min(outcomes[name] for name in ("refused", "last", "earlier")) >= 3

    # The whole way back, through whatever is still in effect.
    for change in (await service.changes.page(key, "", 1000)).items[:-1]:
        await service.changes.undo(key, change.id)
        assert await state(store, key) == seen[change.id].before
    assert await state(store, key) == first


def stored_copies(service, key, redis):
    if service._store.name == "redis":
        return {each.decode() for each in redis.client.hkeys(f"kenshot:{{{key}}}:copies")}
    with contextlib.closing(sqlite3.connect(service._store._database.path)) as db:
        return {row[0] for row in db.execute("SELECT id FROM copies WHERE episode = ?", [str(key)])}


async def test_after_an_hour_a_change_and_what_it_held_are_gone(service, redis, monkeypatch):
    key = await started(service)
    sent = [
        replace(Picture.of_bytes("file", data), label=x)
        for x, data in zip("ab", FILES, strict=False)
    ]
    await service.enrolment.add(key, sent)
    removal = await service.catalogue.remove_label(key, "a")
    await service._repository.sweep()
    assert len(stored_copies(service, key, redis)) == 2
    monkeypatch.setattr(repository, "CHANGE_SECONDS", 0)
    await service._repository.sweep()
    (left,) = (await read(service._store, key)).supports.values()
    assert stored_copies(service, key, redis) == {left.copy_id}
    with pytest.raises(NotFoundError, match="kept for an hour"):
        await service.changes.undo(key, removal.change)


async def test_replacing_encodes_and_decodes_only_new_pictures_and_undoing_none(
    service, monkeypatch
):
    def labelled(labels):
        pairs = zip(labels, FILES, strict=False)
        return [replace(Picture.of_bytes("file", data), label=label) for label, data in pairs]

    def counted(name):
        work = getattr(service._encoder, name)
        monkeypatch.setattr(service._encoder, name, lambda *x: calls.append(name) or work(*x))

    key, calls = await started(service), []
    await service.enrolment.add(key, labelled("aabb"))
    counted("copy")
    counted("encode_support")
    replaced = await service.enrolment.replace(key, {}, labelled("abccd"))
    await service.changes.undo(key, replaced.change)
    await service.classification.classify(key, [])
    assert calls == ["copy", "encode_support"]
