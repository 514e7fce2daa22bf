"""Episodes whose labels are described in words."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from kenshot.evaluation.datasets import Class, Pool
from kenshot.evaluation.episodes import Draw, draw

Random = np.random.Generator

MEANINGLESS = (
    *("Rex", "Bella", "Anna", "Mr Brown", "SKU-7", "A-1043", "model 12", "item 3", "class 0"),
    *("type B", "IMG_0042", "good", "ok", "new", "misc", "other", "mine", "test", "to do", "xyz"),
    *("a thing", "something", "an object", "stuff", "a nice picture", "my favourite", "holiday"),
)
"""Descriptions that tell nothing of what belongs."""


def have_own_names(pool: Pool, classes: Sequence[Class]) -> bool:
    """Not so the models of a set of cars, if each is only called a car."""
    return len({pool.names[each.supports[0]][:1] for each in classes} - {()}) == len(classes)


def with_names(pool: Pool, episode: Draw) -> Draw:
    """Each label is described by the narrowest name of each of its supports."""
    names = (pool.names[row][:1] for row in episode.supports)
    pairs = {
        (label, x) for label, own in zip(episode.labels.tolist(), names, strict=True) for x in own
    }
    return replace(episode, descriptions=tuple(sorted(pairs)))


def with_meaningless(random: Random, pool: Pool, episode: Draw, share: float = 1.0) -> Draw:
    texts = [pool.text(each) for each in MEANINGLESS]
    return _with_others(random, episode, share, random.choice(texts, len(episode.descriptions)))


def with_shuffled(random: Random, episode: Draw, share: float = 1.0) -> Draw:
    """Labels get one another's descriptions."""
    texts = [text for _, text in episode.descriptions]
    return _with_others(
        random, episode, share, np.roll(texts, random.integers(1, max(2, len(texts))))
    )


def _with_others(random: Random, episode: Draw, share: float, others: NDArray[np.int64]) -> Draw:
    """A label without photos keeps its own, since they are all that it means."""
    descriptions = (
        (label, other if label in episode.labels and random.random() < share else text)
        for (label, text), other in zip(episode.descriptions, others.tolist(), strict=True)
    )
    return replace(episode, descriptions=tuple(descriptions))


def without_photos(episode: Draw, first: int = 0) -> Draw:
    """The labels from that one on keep only their descriptions."""
    is_kept = episode.labels < first
    return replace(episode, supports=episode.supports[is_kept], labels=episode.labels[is_kept])


def broad(
    random: Random, pool: Pool, classes: Sequence[Class], ways: int, shots: int, queries: int
) -> Draw | None:
    """The first label has a broad name, and the photos of only one of the classes within it.

    The other labels have any of theirs. No class belongs to two labels, nor a stranger to any.
    classes: named ones, in the order in which they are to be taken
    """
    names = [set(pool.names[each.supports[0]]) for each in classes]
    is_free, labels, texts = np.ones(len(classes), bool), list[Class](), list[int]()
    for number, each in enumerate(classes):
        if len(labels) == ways:
            break
        own = pool.names[each.supports[0]]
        text = int(random.choice(own if labels else own[1:] or own))
        is_within = np.array([text in others for others in names])
        if is_free[is_within].all():
            within = [classes[n].queries for n in np.flatnonzero(is_within).tolist() if n != number]
            labels.append(Class(each.supports, np.concatenate(within) if within else each.queries))
            is_free, texts = is_free & ~is_within, [*texts, text]
    strangers = [classes[n] for n in np.flatnonzero(is_free)[: max(5, ways)]]
    if not strangers:
        return None
    episode = draw(random, labels + strangers, [shots] * len(labels), queries)
    return replace(episode, descriptions=tuple(enumerate(texts)))
