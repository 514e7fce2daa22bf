import os
import shutil
from pathlib import Path

import hypothesis
import pytest

from kenshot.runtime.text import TextEncoder
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.manifest import Manifest
from tests.processes import Redis, Server

ROOT = Path(__file__).parent.parent

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def give_up(reason):
    """The test skips, but in CI it fails."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def require(program, package):
    """The program's path."""
    if not (path := shutil.which(program)):
        give_up(f"needs {program}: apt install {package}, or your system's equivalent")
    return path


@pytest.fixture(scope="session")
def shared_data():
    """The public image sets, which are not ours to redistribute."""
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        give_up(f"needs the public image sets in {folder}")
    return folder


@pytest.fixture(scope="session")
def new_redis(tmp_path_factory):
    require("redis-server", "redis-server")
    return lambda *options: Redis(tmp_path_factory.mktemp("redis"), *options)


@pytest.fixture(scope="session")
def redis(new_redis):
    with new_redis() as running:
        yield running


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    """On SQLite, with the default settings."""
    with Server(tmp_path_factory.mktemp("sqlite")) as running:
        yield running


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory, redis):
    with Server(tmp_path_factory.mktemp("replica"), redis_url=redis.url) as running:
        yield running


@pytest.fixture(scope="session")
def api(server):
    return server.api


@pytest.fixture(scope="session", params=["server", "redis_server"], ids=["sqlite", "redis"])
def either_api(request):
    """Runs a test on each store."""
    return request.getfixturevalue(request.param).api


@pytest.fixture(scope="session")
def drawings(api):
    """The path of an episode of boats, houses and trees, which no test may change."""
    return api.create()


@pytest.fixture(scope="session")
def text_half():
    """Fetched ahead, so that no request is told to come back."""
    TextEncoder(Manifest.find(DEFAULT_MODEL).text).fetch()


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"
