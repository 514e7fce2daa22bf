"""Fits scorers to frozen encoders' features."""

import itertools
import logging
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np
import torch
from torch import Tensor, nn
from tqdm import tqdm

from kenshot.errors import InvalidError
from kenshot.evaluation.datasets import Names, Pool, Sets, embed_texts, encode_all
from kenshot.evaluation.episodes import Task
from kenshot.evaluation.finding import Photo
from kenshot.evaluation.synthetic import blank_frames, covered_lenses
from kenshot.evaluation.words import MEANINGLESS
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.examiner import Examiner
from kenshot.scorers.scorer import Scorer
from kenshot.scorers.sources.blank import BLANK_COUNT, Blank
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.tagging.weights import build_scorer
from kenshot.training.deciding import Lessons, fit_stages, observe
from kenshot.training.feature_augmentation import Augmenter
from kenshot.training.loop import Schedule, train
from kenshot.training.sampler import Sampler, TrainingSet
from kenshot.training.word_sampler import Scenes, WordSampler

log = logging.getLogger(__name__)

NUISANCES = 600
"""The pairs of pictures of each kind, from each set, that an embedding is fitted to."""
# A scale has far to go, and only one number to get there with. Attention that learns at the full
# rate moves the whole set for any query, so that known ones look strange.
METHOD_RATES = {"log_": 10.0, "transform.qkv": 0.1, "transform.projection": 0.1}


@dataclass(frozen=True)
class Effort:
    method_steps: int = 300
    episodes: int = 5000
    """That the networks are fitted to."""
    seed: int = 0


class Fitter:
    """Fits one of a manifest's scorers to some sets, which it encodes once."""

    def __init__(
        self,
        manifest: Manifest,
        name: str,
        sets: Sets,
        effort: Effort,
        options: EncoderOptions,
        device: str = "cpu",
        names: Names | None = None,
        scenes: Sequence[Photo] = (),
    ) -> None:
        """names: without them it learns nothing of words; scenes: photos of several things each"""
        check_is_trainable(manifest, name)
        self._manifest, self._name, self._effort, self._device = manifest, name, effort, device
        pool, spec = Pool(sets, names=names), manifest.scorers[name]
        self._sets = {
            name: TrainingSet.with_conditions(pool, each) if spec.conditions else TrainingSet(each)
            for name, each in pool.classes.items()
        }
        random = np.random.default_rng(1)
        self._blanks = pool.add(blank_frames(random, BLANK_COUNT) + covered_lenses(random, 32))
        scorer, self._pool, self._scenes = build_scorer(manifest, name), pool, None
        if scorer.examiners[-1].words and pool.texts:
            self._scenes = Scenes.of(pool, scenes)
        elif scorer.examiners[-1].words:
            log.warning("Without --names, the scorer %s will not read descriptions.", name)
        self._pictures = encode_all(manifest.encoders, pool.pictures, options, scorer.aligns)
        if self._scenes and manifest.text:
            texts = list(dict.fromkeys([*pool.texts, *MEANINGLESS]))
            self._pictures = replace(
                self._pictures, texts=embed_texts(manifest.text, texts, options)
            )
            for text in texts:
                pool.text(text)

    def fit(self, without: Sequence[str] = (), method: nn.Module | None = None) -> Scorer:
        """With `method`, which is trained already, only what follows it is fitted."""
        scorer, lessons = self.observe(without, method)
        fit_stages(scorer, lessons, self._effort.seed)
        return scorer

    def observe(
        self, without: Sequence[str] = (), method: nn.Module | None = None
    ) -> tuple[Scorer, list[Lessons]]:
        """A scorer whose stages have yet to be fitted, and what each of them is to learn from."""
        torch.manual_seed(seed := self._effort.seed)
        if not (sets := [each for name, each in self._sets.items() if name not in without]):
            raise InvalidError(
                "invalid_set", f"No set is left to fit on without {', '.join(without)}. Add one."
            )
        random, scorer = np.random.default_rng(seed), build_scorer(self._manifest, self._name)
        classes = [x for each in sets for x in each.classes]
        augmenter = Augmenter(random, self._manifest, self._pictures, classes, self._device)
        tasks = iter(sampler := Sampler(random, sets, self._blanks, augmenter))
        features = torch.from_numpy(self._pictures.supports[:, 0])
        pairs = features[np.concatenate([each.nuisances(random, NUISANCES) for each in sets])]
        for examiner in scorer.examiners:
            examiner.embedding.fit(pairs)
            if isinstance(blank := examiner.sources.get("blank"), Blank):
                frames = examiner.embedding(features[self._blanks[:BLANK_COUNT]])
                blank.frames.copy_(nn.functional.normalize(frames))
            examiner.to(self._device)
            if method:
                examiner.method.load_state_dict(method.state_dict())
            elif list(examiner.method.parameters()):
                self._fit_method(examiner, tasks)
        observed: Iterator[Task] = itertools.islice(tasks, count := self._effort.episodes)
        if self._scenes and (words := scorer.examiners[-1].words):
            words.usual.copy_(words.points(pairs[:, 1]).mean(0))
            described = WordSampler(sampler, self._pool, self._scenes)
            observed = itertools.chain(observed, itertools.islice(described, count))
            count *= 2
        episodes = tqdm(observed, "Episodes", count, disable=None, leave=False)
        return scorer, observe(scorer.to(self._device).eval(), episodes)

    def record(self, without: Sequence[str] = ()) -> dict[str, object]:
        """What its weights are made from: the effort, and the number of each set's pictures."""
        sets = {
            name: sum(len(x.supports) for x in each.classes) for name, each in self._sets.items()
        }
        return asdict(self._effort) | {"sets": {x: sets[x] for x in sets if x not in without}}

    def held_out_models(self, evaluated: Sequence[str], folds: int) -> dict[str, Model]:
        """A model for each evaluated set, fitted to the sets outside its fold."""

        def without(names: Sequence[str]) -> Model:
            log.info("Fitting %s without %s.", self._name, ", ".join(names))
            return Model(self._manifest, {self._name: self.fit(names)})

        models: dict[str, Model] = {}
        for start in range(min(folds, len(evaluated))):
            models |= dict.fromkeys(evaluated[start::folds], without(evaluated[start::folds]))
        return models

    def _fit_method(self, examiner: Examiner, tasks: Iterator[Task]) -> None:
        """Trains the method's own parameters by its `loss`, an episode a step."""

        def loss(_: np.random.Generator) -> Tensor:
            task, embedding = next(tasks), examiner.embedding
            embedded = embedding.of_supports(task.supports), embedding.of_queries(task.queries)
            return examiner.method.loss(*embedded, task.truth)

        steps, seed = self._effort.method_steps, self._effort.seed
        schedule = Schedule(steps, 1e-3, rate_factors=METHOD_RATES, seed=seed)
        train(examiner.method, loss, schedule, title="Fitting the method")


def check_is_trainable(manifest: Manifest, name: str) -> None:
    if not build_scorer(manifest, name).is_trainable:
        raise InvalidError(
            "unsupported_scorer", f"The scorer {name!r} has no weights to fit to labelled pictures."
        )
