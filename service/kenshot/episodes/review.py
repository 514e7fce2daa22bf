"""How well an episode works, and choosing its threshold."""

import asyncio
import functools
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Generic, TypeVar

from kenshot.encoders.encoder import Encoder
from kenshot.episodes.classification import framed
from kenshot.episodes.features import Features
from kenshot.episodes.intake import all_or_none, label_of
from kenshot.episodes.ledger import Ledger
from kenshot.episodes.options import scorer_of
from kenshot.episodes.roster import Roster
from kenshot.images.picture import Picture
from kenshot.stores.records import Change, Key
from kenshot.tagging.model import Examples, Model
from kenshot.tagging.report import Report, report
from kenshot.tagging.tuning import Target, Tuning, Validation, tune

T = TypeVar("T")


@dataclass(frozen=True)
class Reviewed(Generic[T]):
    scorer: str
    model: str
    findings: T


class Review:
    def __init__(self, ledger: Ledger, features: Features, encoder: Encoder, model: Model) -> None:
        self._ledger = ledger
        self._features = features
        self._encoder = encoder
        self._model = model
        # Reviews take turns: each holds all of an episode's features, and queries need the cores.
        self._turn = asyncio.Lock()
        self._thread = ThreadPoolExecutor(1)

    async def report(
        self, key: Key, threshold: float | None, scorer: str | None
    ) -> Reviewed[Report]:
        eta = (await self._ledger.episode(key)).threshold if threshold is None else threshold
        return await self._study(key, scorer, functools.partial(report, threshold=eta))

    async def tune(
        self, key: Key, target: Target, pictures: Sequence[Picture], scorer: str | None
    ) -> Reviewed[Tuning]:
        """From the labelled pictures, or from the supports alone if there are none."""
        episode = await self._ledger.episode(key)
        labels = [label_of(picture) for picture in pictures]
        encode = functools.partial(self._encoder.encode, urgent=False)
        queries = await all_or_none(self._encoder, encode, [framed(p, episode) for p in pictures])
        study = functools.partial(tune, target=target, validation=Validation(labels, queries))
        return await self._study(key, scorer, study)

    async def apply(self, key: Key, tuned: Reviewed[Tuning]) -> bool:
        """Saves the threshold, if one was found, with the scorer that it was chosen for."""
        if tuned.findings.expectation is None:
            return False
        threshold = tuned.findings.expectation.threshold

        def plan(roster: Roster) -> Change:
            is_same = scorer_of(roster.episode, self._model) == tuned.scorer
            scorer = roster.episode.scorer if is_same else tuned.scorer
            return roster.change(threshold=threshold, scorer=scorer)

        await self._ledger.edit(key, plan)
        return True

    async def _study(
        self, key: Key, scorer: str | None, study: Callable[[Model, str, Examples], T]
    ) -> Reviewed[T]:
        async def attempt(roster: Roster) -> Reviewed[T]:
            name = scorer_of(roster.episode, self._model) if scorer is None else scorer
            self._model.scorer(name)
            examples = await self._features.examples(key, roster)
            work = self._thread.submit(study, self._model, name, examples)
            return Reviewed(name, self._model.manifest.name, await asyncio.wrap_future(work))

        async with self._turn:
            return await self._ledger.with_roster(key, attempt)
