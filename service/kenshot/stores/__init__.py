"""Where episodes are kept: one protocol, on SQLite or Redis."""

from contextlib import AbstractAsyncContextManager

from kenshot.settings import Settings
from kenshot.stores.sqlite import FILE_NAME, SqliteStore
from kenshot.stores.store import Store


def open_store(settings: Settings, read_only: bool = False) -> AbstractAsyncContextManager[Store]:
    if settings.redis_url is None:
        return SqliteStore.open(settings.data_dir / FILE_NAME, read_only)
    from kenshot.stores.redis import RedisStore

    url = settings.redis_url.get_secret_value()
    return RedisStore.open(url, read_only, settings.accept_data_loss)
