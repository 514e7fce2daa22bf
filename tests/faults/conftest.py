import pytest

from kenshot.episodes.service import Service
from kenshot.settings import Settings


@pytest.fixture(scope="module", params=["sqlite", "redis"])
async def service(request, tmp_path_factory, new_redis):
    """In this process, so that a test can pause it or reach its store."""
    with new_redis() as redis:
        settings = Settings(
            data_dir=tmp_path_factory.mktemp("store"),
            redis_url=redis.url if request.param == "redis" else None,
            model="dinov2-small",
            workers=1,
        )
        async with Service.open(settings) as opened:
            yield opened
