"""New subjects and flaws, made from a task's features without encoding anything."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kenshot.evaluation.episodes import Task
from kenshot.scorers.embedding import Part
from kenshot.scorers.method import Supports


class Augmenter:
    """Each encoder's embedding is turned by itself, around its mean."""

    def __init__(
        self, random: np.random.Generator, parts: Sequence[Part], usual: Sequence[Tensor]
    ) -> None:
        """usual: for each of many subjects, (pictures, features)"""
        self._random, self._parts = random, parts
        centre = torch.stack([self._unit(each).mean(0) for each in usual]).mean(0)
        self._means = [centre[part.embedding] for part in parts]

    def narrowed(self, task: Task) -> Task:
        """A subject whose pictures have more in common, as the models of one make of car have."""
        common = self._direction(task.queries.features.mean(0)) * self._strengths(task, 0, 1.5)

        def narrow(features: Tensor) -> Tensor:
            return self._shifted(features, common)

        return _changed(task, narrow, narrow)

    def elsewhere(self, task: Task, surroundings: Tensor) -> Task:
        """Queries that share surroundings which the supports lack. surroundings: (2, features)

        A later encoder minds them less, as SigLIP does beside DINOv2.
        """
        random, strengths = self._random, self._strengths(task, 0.3, 1.5, 0.7)
        own, theirs = self._direction(surroundings) * strengths
        studio = random.uniform(0, 0.7)

        def away(features: Tensor) -> Tensor:
            share = torch.from_numpy(random.uniform(0.5, 1.3, (len(features), 1))).to(features)
            return self._shifted(
                features, share * (theirs + self._noise(features, 0.5) * strengths)
            )

        return _changed(task, lambda features: self._shifted(features, own * studio), away)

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
        things, scene = supports[firsts, 0], task.queries.features[-1]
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

        queries = filmed(task.queries.features[:, None], task.truth)[:, 0]
        filmed_supports = replace(task.supports, features=filmed(supports, labels), samples=None)
        return _with(task, filmed_supports, queries)

    def _noise(self, like: Tensor, length: float) -> Tensor:
        """Rows in random directions, of about that length."""
        lengths = length * self._random.lognormal(0, 0.2, (*like.shape[:-1], 1))
        directions = torch.from_numpy(self._random.standard_normal(like.shape, np.float32))
        return self._unit(directions.to(like)) * torch.from_numpy(lengths).to(like)

    def _strengths(self, task: Task, low: float, high: float, fading: float = 1.0) -> Tensor:
        """One for each encoder, about alike but fading down the list. result: (features,)"""
        strength, strengths = (
            self._random.uniform(low, high),
            torch.zeros_like(task.queries.features[0]),
        )
        for number, part in enumerate(self._parts):
            strengths[part.embedding] = strength * self._random.uniform(0.6, 1.4) * fading**number
        return strengths

    def _direction(self, features: Tensor) -> Tensor:
        """From the mean."""
        centred = self._unit(features)
        for part, mean in zip(self._parts, self._means, strict=True):
            centred[..., part.embedding] -= mean
        return self._unit(centred)

    def _shifted(self, features: Tensor, shift: Tensor) -> Tensor:
        """By a shift relative to each embedding's distance from the mean, which it keeps."""
        turned, result = self._unit(self._direction(features) + shift), features.clone()
        for (_, columns, *_), mean in zip(self._parts, self._means, strict=True):
            length = torch.linalg.vector_norm(features[..., columns], dim=-1, keepdim=True)
            radius = torch.linalg.vector_norm(features[..., columns] - length * mean, dim=-1)
            result[..., columns] = length * mean + turned[..., columns] * radius[..., None]
        return result

    def _unit(self, features: Tensor) -> Tensor:
        result = torch.zeros_like(features)
        for columns in (part.embedding for part in self._parts):
            result[..., columns] = functional.normalize(features[..., columns], dim=-1)
        return result


def _changed(
    task: Task, of_supports: Callable[[Tensor], Tensor], of_queries: Callable[[Tensor], Tensor]
) -> Task:
    """Samples come from where the queries do."""
    supports, queries = task.supports, task.queries
    samples = None if supports.samples is None else of_queries(supports.samples)
    changed = replace(supports, features=of_supports(supports.features), samples=samples)
    return _with(task, changed, of_queries(queries.features))


def _with(task: Task, supports: Supports, queries: Tensor) -> Task:
    """A glance at each query is as far off as it was."""
    glances = task.glances
    if glances is not None:
        glances = glances + (queries - task.queries.features)[:, : glances.shape[1]]
    return Task(supports, replace(task.queries, features=queries), task.truth, glances)
