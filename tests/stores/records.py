"""Short ways to fill a store without a service."""

import uuid
from dataclasses import replace

from kenshot.stores.store import (
    Episode,
    KeptChange,
    Key,
    LabelRecord,
    PastChange,
    PastQuery,
    Sample,
    Snapshot,
    Staged,
    Support,
)

FEATURES = {"model": b"features", "second": b"more"}


def new_key():
    return Key(uuid.uuid4().hex, "pets")


def blank(key):
    return Snapshot(Episode(key.id, "", {}, 0.5, None, None, None), {})


async def read(store, key, before=None):
    return Snapshot.after(await store.update(key, before and before.episode.version), before)


async def staged(store, key, member_id, label="cat"):
    """A support, or without a label a sample."""
    rest = "é.jpg", "0" * 64, None, uuid.uuid4().hex
    member = Support(member_id, label, *rest) if label else Sample(member_id, *rest, 1.5)
    await store.stage(key, [Staged(member.copy_id, b"\xff\0copy", FEATURES)])
    return member


async def described(store, key, label, *texts, metadata=None):
    copies = [Staged(uuid.uuid4().hex, text.encode(), FEATURES) for text in texts]
    await store.stage(key, copies)
    return LabelRecord(label, {each.copy.decode(): each.copy_id for each in copies}, metadata)


async def write(store, key, snapshot, *arguments, **options):
    assert await store.commit(key, snapshot.change(*arguments, **options))
    return await read(store, key, snapshot)


def kept(change, weight=1, made_at=2e9, idempotency_key=None, **more):
    """The change, with what lets it be undone."""
    record = PastChange(change.episode.version, made_at, "update", "Did é.", ["猫"], None)
    return replace(change, kept=KeptChange(record, "{}", weight, idempotency_key, "🐈"), **more)


def past(number):
    query = PastQuery(f"{number:04}", number, None, "0" * 64, None, 0.5, {"label": "猫"})
    return query, b"\xff\0%d" % number


async def cut_short(store, key, part):
    """Damages the record of the episode, or of its support or past query 0001."""
    if store.name == "sqlite":
        where = "key = ?" if part == "episodes" else "episode = ? AND id = '0001'"
        await store._change(
            f"UPDATE {part} SET record = substr(record, 1, 20) WHERE {where}", str(key)
        )
    else:
        suffix = {"episodes": "", "supports": ":supports", "history": ":history:records"}[part]
        place = f"kenshot:{{{key}}}{suffix}", "0001" if suffix else "record"
        await store._client.hset(*place, (await store._client.hget(*place))[:20])


async def history_ids(store, key):
    return sorted(query.id for query in await store.history(key))
