import pytest

from kenshot.stores.redis import RedisStore
from kenshot.stores.sqlite import FILE_NAME, SqliteStore


@pytest.fixture(scope="module", params=["sqlite", "redis"])
def open_store(request, tmp_path_factory):
    if request.param == "sqlite":
        folder = tmp_path_factory.mktemp("store")
        yield lambda: SqliteStore.open(folder / FILE_NAME)
    else:
        with request.getfixturevalue("new_redis")() as redis:
            yield lambda: RedisStore.open(redis.url)


@pytest.fixture
async def store(open_store):
    async with open_store() as opened:
        yield opened
