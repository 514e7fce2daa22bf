"""The episodes that teach a scorer to weigh descriptions, and to judge a label by itself."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from kenshot.evaluation import words
from kenshot.evaluation.datasets import Pool, Rows
from kenshot.evaluation.episodes import COUNTERED, STRANGER, Draw, Task
from kenshot.evaluation.finding import Photo, take_supports
from kenshot.evaluation.synthetic import cut
from kenshot.scorers.inputs import COUNTER_EXAMPLE
from kenshot.training.sampler import QUERIES, Sampler, TrainingSet

KINDS = {"named": 0.65, "broad": 0.17, "scenes": 0.18}
"""Ordinary episodes with their names; labels of several classes; things among others in a photo."""
WAYS, SHOTS = (1, 1, 2, 3, 5, 5, 10), (1, 1, 2, 3, 5, 5, 10)
# The share of episodes that have each trait.
NO_PHOTOS, SOME_WITHOUT_PHOTOS, SOME_WITHOUT_WORDS = 0.28, 0.1, 0.1
MEANINGLESS, SHUFFLED = 0.2, 0.2
COUNTER_WORDS = 0.1
MULTI_LABEL = {"named": 0.06, "broad": 0.25, "scenes": 0.6}
STRANGERS_A_SCENE = 6
"""For each photo that shows a label. In a library, most tags do not apply to most photos."""


class Thing(NamedTuple):
    """What some of the scenes show."""

    text: int
    scenes: Rows
    clearest: Rows
    """Those in which it is largest."""
    boxes: Rows
    """The same, cut to it."""


class Scenes(NamedTuple):
    rows: Rows
    things: Sequence[Thing]

    @classmethod
    def of(cls, pool: Pool, photos: Sequence[Photo]) -> "Scenes":
        """It adds the pictures that this takes to the pool."""
        rows, things = pool.add([each.picture for each in photos]), []
        for label in sorted({thing.label for each in photos for thing in each.things}):
            boxes, marked = take_supports(photos, [label])
            is_shown = [any(x.label == label for x in each.things) for each in photos]
            clearest = rows[[bool(each.enrolled) for each in marked]]
            things.append(
                Thing(pool.text(label), rows[is_shown], clearest, pool.add(list(map(cut, boxes))))
            )
        return cls(rows, things)


@dataclass
class WordSampler:
    sampler: Sampler
    pool: Pool
    scenes: Scenes

    def __post_init__(self) -> None:
        self._random = self.sampler.random
        self._named = [x for x in self.sampler.augmenter.classes if self.pool.names[x.supports[0]]]

    def __iter__(self) -> Iterator[Task]:
        random = self._random
        while True:
            kind = random.choice(list(KINDS), p=list(KINDS.values()))
            own = self.sampler.sets[random.choice(len(self.sampler.sets))]
            is_alone = random.random() < MULTI_LABEL[kind]
            ways, shots = 1 if is_alone else random.choice(WAYS), random.choice(SHOTS)
            if kind == "scenes":
                episode = self._scene(ways, shots) if self.scenes.things else None
            else:
                episode = (
                    self._broad(own, ways, shots) if kind == "broad" else self._plain(own, is_alone)
                )
            if episode and episode.descriptions and len(episode.queries):
                episode = replace(self._with_flaws(episode, kind), multi_label=is_alone)
                yield self.sampler.augmenter.task(episode)

    def _plain(self, own: TrainingSet, is_alone: bool) -> Draw | None:
        if not words.have_own_names(self.pool, own.classes):
            return None
        kind = self._random.choice(["plain", "shifted", "catalogue"], p=[0.8, 0.14, 0.06])
        episode, _ = self.sampler.draw(own, kind, self.sampler.blanks, is_alone, has_twins=False)
        return words.with_names(self.pool, episode)

    def _broad(self, own: TrainingSet, ways: int, shots: int) -> Draw | None:
        """Among the set's own classes, or among those of every set."""
        random, first = self._random, own.classes[self._random.choice(len(own.classes))]
        subject = own.classes if random.random() < 0.5 else self._named
        classes = [
            first,
            *(subject[n] for n in random.permutation(len(subject)) if subject[n] is not first),
        ]
        classes = [each for each in classes if self.pool.names[each.supports[0]]]
        return words.broad(random, self.pool, classes, ways, shots, QUERIES) if classes else None

    def _scene(self, ways: int, shots: int) -> Draw:
        """A photo is asked about if it shows one of the labels at most."""
        random, (rows, things) = self._random, self.scenes
        chosen = [things[n] for n in random.permutation(len(things))[:ways]]
        shown = np.array([np.isin(rows, each.scenes) for each in chosen])
        has_photos = (
            all(len(each.scenes) > len(each.clearest) for each in chosen) and random.random() < 0.8
        )
        supports = [x.boxes if random.random() < 0.5 else x.clearest for x in chosen]
        enrolled = np.concatenate([each.clearest for each in chosen]) if has_photos else rows[:0]
        is_asked = (shown.sum(0) == 1) & ~np.isin(rows, enrolled)
        known = random.permutation(np.flatnonzero(is_asked))[:QUERIES]
        others = random.permutation(rows[~shown.any(0)])[
            : STRANGERS_A_SCENE * len(known) // ways + 4
        ]
        episode = Draw(rows[:0], rows[:0], rows[known], shown.argmax(0)[known])
        for label, own in enumerate(supports if has_photos else ()):
            episode = episode.with_supports(random.permutation(own)[:shots], label)
        descriptions = tuple((label, each.text) for label, each in enumerate(chosen))
        return replace(episode.with_queries(others, STRANGER), descriptions=descriptions)

    def _with_flaws(self, episode: Draw, kind: str) -> Draw:
        random, count = self._random, episode.label_count
        if random.random() < COUNTER_WORDS:
            episode = self._with_counter_words(episode)
        if (chance := random.random()) < NO_PHOTOS + SOME_WITHOUT_PHOTOS:
            return words.without_photos(
                episode, 0 if chance < NO_PHOTOS else int(random.integers(count))
            )
        if kind == "broad":  # Its words are all that tells how broad it is.
            return episode
        share = random.choice([0.3, 1, 1])
        if random.random() < SOME_WITHOUT_WORDS + 0.2 * (kind == "scenes"):
            kept = (
                x
                for x in episode.descriptions
                if random.random() > share or x[0] not in episode.labels
            )
            return replace(episode, descriptions=tuple(kept))
        if (chance := random.random()) < MEANINGLESS:
            return words.with_meaningless(random, self.pool, episode, share)
        return (
            words.with_shuffled(random, episode, share)
            if chance < MEANINGLESS + SHUFFLED
            else episode
        )

    def _with_counter_words(self, episode: Draw) -> Draw:
        """The kind of one query is ruled out, though it may lie within a broad label."""
        names = self.pool.names
        taken = {x for row in episode.supports for x in names[row]}
        taken |= {text for _, text in episode.descriptions}
        for name in names[self._random.choice(episode.queries)][:1]:
            if name not in taken:
                truth = np.where(
                    [name in names[row] for row in episode.queries], COUNTERED, episode.truth
                )
                descriptions = *episode.descriptions, (COUNTER_EXAMPLE, name)
                return replace(episode, descriptions=descriptions, truth=truth)
        return episode
