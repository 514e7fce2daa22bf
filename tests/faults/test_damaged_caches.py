"""What the store only caches is made again when it is damaged. Other damage is named."""

import pytest

from kenshot.episodes.descriptions import Descriptions
from kenshot.episodes.features import Features
from kenshot.episodes.prepared import PreparedCache
from kenshot.episodes.repository import Cache, Repository
from kenshot.episodes.text_half import TextHalf
from kenshot.errors import DamagedError, KenshotError
from kenshot.settings import DEFAULT_MODEL
from kenshot.stores.store import Staged, Support
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from tests.faults.inside import create
from tests.stores.records import blank, cut_short, described, new_key, read, write

pytestmark = pytest.mark.anyio

DAMAGE = {
    "empty": lambda data: b"",
    "cut": lambda data: data[:-9],
    "zeroed": lambda data: bytes(len(data)),
    "one bit": lambda data: data[:-50] + bytes([data[-50] ^ 1]) + data[-49:],
    "not numbers, as format 1": lambda data: b"\xff" * (len(data) - 4),
}


def restarted(service):
    """Its caches as they would be after a restart."""
    store, cache = service._store, Cache(1 << 30)
    repository, model = Repository(store, cache), service._prepared._model
    descriptions = Descriptions(store, cache, model, None)
    features = Features(repository, store, cache, service._encoder, descriptions)
    return features, PreparedCache(repository, store, cache, features, model)


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
async def test_damaged_features_are_encoded_again_and_mended(service, damage):
    store, key = service._store, await create(service)
    snapshot, fingerprint = await read(store, key), service.manifest.encoders[0].fingerprint
    expected = (await restarted(service)[0].examples(key, snapshot, "cosine")).features
    copy_id = next(iter(snapshot.supports.values())).copy_id
    (sound,) = await store.features(key, fingerprint, [copy_id])
    await store.add_features(key, fingerprint, {copy_id: damage(sound)}, overwrite=True)
    assert (
        (await restarted(service)[0].examples(key, snapshot, "cosine")).features == expected
    ).all()
    assert await store.features(key, fingerprint, [copy_id]) == [sound]


@pytest.mark.usefixtures("text_half")
async def test_a_damaged_embedding_is_made_again_and_mended(service):
    store, key, model = service._store, new_key(), Model.load(Manifest.find(DEFAULT_MODEL))
    text, record = TextHalf(model.manifest.text, True), await described(store, key, "a", "a cat")
    snapshot, copy_id = await write(store, key, blank(key), [record]), record.descriptions["a cat"]

    async def embedding():
        descriptions = Descriptions(store, Cache(1 << 30), model, text)
        return (await descriptions.of(key, snapshot, model.default_scorer))["a"]

    expected = await embedding()
    (sound,) = await store.features(key, text.fingerprint, [copy_id])
    await store.add_features(key, text.fingerprint, {copy_id: DAMAGE["one bit"](sound)}, True)
    assert (await embedding() == expected).all()
    assert await store.features(key, text.fingerprint, [copy_id]) == [sound]


@pytest.mark.parametrize("damage", DAMAGE.values(), ids=DAMAGE)
async def test_a_damaged_prepared_episode_is_prepared_again_and_mended(service, damage):
    store, key = service._store, await create(service)
    episode, scorer = await store.episode(key), (await service.catalogue.episode(key)).scorer
    name = service._prepared._stored_name(episode, scorer)
    await service._prepared._share(key)
    sound = await store.prepared(key, name)
    await store.put_prepared(key, episode.version, name, damage(sound))
    prepared = restarted(service)[1]
    assert (await prepared.get(key, episode, scorer)).labels == ("boat", "tree")
    await prepared._share(key)
    assert await store.prepared(key, name) == sound


async def test_a_damaged_copy_is_not_blamed_on_the_query(service):
    store, key = service._store, await create(service)
    support = Support("torn", "boat", None, "0" * 64, None, f"torn-{key.namespace}")
    await store.stage(key, [Staged(support.copy_id, b"\xff\xd8\xff torn", {})])
    await store.commit(key, (await read(store, key)).change([support]))
    with pytest.raises(KenshotError, match="missing or damaged in the store"):
        await service.classification.classify(key, [])


async def test_an_episode_whose_record_is_damaged_is_named_and_can_be_deleted(service):
    store, key = service._store, new_key()
    await write(store, key, blank(key))
    await cut_short(store, key, "episodes")
    for read_it in service.catalogue.episode(key), service.catalogue.episodes(key.namespace, "", 9):
        with pytest.raises(DamagedError, match="'pets' is missing or damaged"):
            await read_it
    await service.catalogue.delete(key)
    assert key not in await store.keys()
