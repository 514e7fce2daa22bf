"""New subjects and flaws, made from a task's features without encoding anything."""

import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kenshot.evaluation.datasets import Class, Encoded, Rows
from kenshot.evaluation.episodes import Draw, Task
from kenshot.scorers.inputs import Supports
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.weights import parts_of


class Augmenter:
    """Each encoder's embedding is turned by itself, around its mean."""

    def __init__(
        self,
        random: np.random.Generator,
        manifest: Manifest,
        pictures: Encoded,
        classes: Sequence[Class],
        device: str,
    ) -> None:
        self._random, self._parts, self.classes = random, parts_of(manifest), classes
        self._pictures, self._device, self._stored_columns = (
            pictures,
            device,
            manifest.stored_columns,
        )
        self._centres = replace(
            pictures, queries=pictures.queries.copy(), supports=pictures.supports.copy()
        )
        for (rows, _), features in itertools.product(
            classes, (self._centres.queries, self._centres.supports)
        ):
            features[rows] = features[rows].mean(0)
        self._mean = self._unit(self._tensor(self._centres, [x.supports[0] for x in classes])).mean(
            0
        )

    def task(self, episode: Draw) -> Task:
        return episode.task(self._pictures, self._device)

    def kindred(self, first: Class, count: int) -> list[Class]:
        """The classes that are most like one: a finer subject than its own."""
        rows = [each.supports[0] for each in (first, *self.classes)]
        centres = self._direction(self._tensor(self._centres, rows))
        return [self.classes[n] for n in (centres[1:] @ -centres[0]).argsort()[:count].tolist()]

    def respread(self, episode: Draw) -> Task:
        """A subject whose classes are tighter or looser."""
        task, pull = self.task(episode), self._random.uniform(-0.35, 0.35)
        (supports, queries), (centres, asked) = (
            task[:2],
            episode.task(self._centres, self._device)[:2],
        )
        supports = replace(supports, features=supports.features.lerp(centres.features, pull))
        if supports.samples is not None and centres.samples is not None:
            supports = replace(supports, samples=supports.samples.lerp(centres.samples, pull))
        queries = replace(queries, features=queries.features.lerp(asked.features, pull))
        return task._replace(supports=supports, queries=queries)

    def narrowed(self, task: Task) -> Task:
        """A subject whose pictures have more in common, as the models of one make of car have."""
        common = self._direction(_stored(task).mean(0)) * self._strengths(task, 0, 1.5)

        def narrow(features: Tensor) -> Tensor:
            return self._shifted(features, common)

        return self._changed(task, narrow(task.supports.features), narrow)

    def elsewhere(self, task: Task, surroundings: Rows, taught: slice) -> Task:
        """Queries that share surroundings which the supports lack. surroundings: (2, pictures)

        A later encoder minds them less, as SigLIP does beside DINOv2.
        taught: the supports that come from there too
        """
        random, strengths = self._random, self._strengths(task, 0.4, 1.6, 0.8)
        own, theirs = (
            self._direction(self._tensor(self._pictures, surroundings).mean(1)) * strengths
        )
        studio = random.uniform(0, 0.7)

        def away(features: Tensor) -> Tensor:
            share = torch.from_numpy(random.uniform(0.5, 1.3, (*features.shape[:-1], 1)))
            shift = theirs + self._noise(features, 0.5) * strengths
            return self._shifted(features, share.to(features) * shift)

        supports = self._shifted(task.supports.features, own * studio)
        supports[taught] = away(task.supports.features[taught])
        return self._changed(task, supports, away)

    def in_bursts(self, task: Task) -> Task:
        """Each support a few times over, each time slightly changed."""
        random, features, labels = self._random, task.supports.features, task.supports.labels
        rows = torch.from_numpy(np.arange(len(labels)).repeat(random.integers(1, 7, len(labels))))
        frames = features[rows]
        frames = self._shifted(frames, self._noise(frames[:, :1], random.uniform(0.05, 0.27)))
        patches = task.queries.support_patches
        by_row = {new: patches[old] for new, old in enumerate(rows.tolist()) if patches}
        supports = replace(task.supports, features=frames, labels=labels[rows])
        return task._replace(
            supports=supports, queries=replace(task.queries, support_patches=by_row)
        )

    def before_one_camera(self, task: Task) -> Task:
        """Each label as one thing, seen again and again before the same backdrop."""
        random, supports, labels = self._random, task.supports.features, task.supports.labels
        firsts = (labels == torch.arange(int(labels.max()) + 1).to(labels)[:, None]).int().argmax(1)
        things, scene = supports[firsts, 0], _stored(task)[-1]
        backdrop = self._unit(
            self._direction(scene) + self._direction(things[0]).roll(1)
        ) * random.uniform(0.5, 3)
        change, blur = random.uniform(0.1, 0.35), random.uniform(0.12, 0.3)

        def filmed(features: Tensor, kinds: Tensor) -> Tensor:
            """features, result: (pictures, views, features)"""
            shown = torch.where(kinds[:, None] >= 0, things[kinds.clamp_min(0)], features[:, 0])
            frames = self._shifted(self._shifted(shown, backdrop), self._noise(shown, change))
            for palette in (part.palette for part in self._parts if part.palette):
                own = shown[:, palette].lerp(features[:, 0, palette], change)
                frames[:, palette] = own.lerp(scene[palette], 0.5)
            return self._shifted(frames[:, None].expand_as(features), self._noise(features, blur))

        task = task._replace(supports=replace(task.supports, samples=None))
        return self._changed(
            task, filmed(supports, labels), lambda own: filmed(own[:, None], task.truth)[:, 0]
        )

    def _changed(self, task: Task, supports: Tensor, change: Callable[[Tensor], Tensor]) -> Task:
        """change: of queries and samples. A query's other looks stay as far off as they were."""
        samples = None if task.supports.samples is None else change(task.supports.samples)
        shift = (change(_stored(task)) - _stored(task))[:, self._stored_columns]
        queries = replace(task.queries, features=task.queries.features + shift)
        return task._replace(
            supports=Supports(supports, task.supports.labels, samples), queries=queries
        )

    def _tensor(self, pictures: Encoded, rows: Rows | Sequence[int]) -> Tensor:
        return torch.from_numpy(pictures.supports[rows, 0]).to(self._device)

    def _noise(self, like: Tensor, length: float) -> Tensor:
        """Rows in random directions, of about that length."""
        lengths = length * self._random.lognormal(0, 0.2, (*like.shape[:-1], 1))
        directions = torch.from_numpy(self._random.standard_normal(like.shape, np.float32))
        return self._unit(directions.to(like)) * torch.from_numpy(lengths).to(like)

    def _strengths(self, task: Task, low: float, high: float, fading: float = 1.0) -> Tensor:
        """One for each encoder, about alike but fading down the list. result: (features,)"""
        strength, strengths = (
            self._random.uniform(low, high),
            torch.zeros_like(_stored(task)[0]),
        )
        for number, part in enumerate(self._parts):
            strengths[part.embedding] = strength * self._random.uniform(0.6, 1.4) * fading**number
        return strengths

    def _direction(self, features: Tensor) -> Tensor:
        """From the mean."""
        return self._unit(self._unit(features) - self._mean)

    def _shifted(self, features: Tensor, shift: Tensor) -> Tensor:
        """By a shift relative to each embedding's distance from the mean, which it keeps."""
        turned, result = self._unit(self._direction(features) + shift), features.clone()
        for columns in (part.embedding for part in self._parts):
            mean = self._mean[columns]
            length = torch.linalg.vector_norm(features[..., columns], dim=-1, keepdim=True)
            radius = torch.linalg.vector_norm(features[..., columns] - length * mean, dim=-1)
            result[..., columns] = length * mean + turned[..., columns] * radius[..., None]
        return result

    def _unit(self, features: Tensor) -> Tensor:
        result = torch.zeros_like(features)
        for columns in (part.embedding for part in self._parts):
            result[..., columns] = functional.normalize(features[..., columns], dim=-1)
        return result


def _stored(task: Task) -> Tensor:
    """The queries' features in the looks that supports have too."""
    return task.queries.features[:, : task.supports.features.shape[2]]
