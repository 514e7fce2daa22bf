"""What the service does unasked: sweeping, watching the store, and catching up with a new model."""

import asyncio
import contextlib
import functools
import logging
import time

from kenshot import metrics
from kenshot.episodes.features import Features
from kenshot.episodes.repository import Repository
from kenshot.errors import KenshotError, NotFoundError

log = logging.getLogger(__name__)

_SWEEP_SECONDS = 5
# Far longer than the largest enrolment takes.
_ABANDONED_AFTER_SECONDS = 24 * 3600


async def keep_sweeping(repository: Repository) -> None:
    reported: list[str] = []
    while True:
        try:
            risks = await repository.store.check()
            await sweep(repository)
        except KenshotError as error:
            risks = [error.detail]
        metrics.STORE_RISKS.set(len(risks))
        for risk in set(risks) - set(reported):
            log.warning(risk)
        reported = risks
        await asyncio.sleep(_SWEEP_SECONDS)


async def sweep(repository: Repository) -> None:
    for key in await repository.store.keys(expired_by=time.time()):
        await repository.is_vacant(key)
    await repository.store.unstage_older(time.time() - _ABANDONED_AFTER_SECONDS)


async def catch_up(repository: Repository, features: Features) -> None:
    """Encodes the supports that were enrolled under another model, ahead of their queries."""
    try:
        keys = await repository.store.keys()
    except KenshotError:
        return  # A query encodes what its episode lacks.
    for key in keys:
        try:
            with contextlib.suppress(NotFoundError):
                await repository.with_snapshot(key, functools.partial(features.complete, key))
        except KenshotError as error:
            log.warning("The episode %s could not be encoded: %s", key, error)
