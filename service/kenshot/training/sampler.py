"""The episodes that scorers are fitted to: of every size, and with the flaws of real ones."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from kenshot.evaluation import conditions
from kenshot.evaluation.datasets import Class, Pool, Rows
from kenshot.evaluation.episodes import (
    COUNTERED,
    MIXES,
    STRANGER,
    Draw,
    Task,
    draw,
    pick_classes,
    set_aside,
    with_counter_examples,
    with_samples,
    with_some_taught,
    with_two_looks,
    with_wrong_labels,
)
from kenshot.scorers.inputs import COUNTER_EXAMPLE
from kenshot.training.feature_augmentation import Augmenter

Random = np.random.Generator

WAYS = (1, 1, 1, 2, 2, 3, 4, 5, 5, 7, 10, 15, 25)
POOLED_WAYS = (2, 3, 5, 10, 30, 100, 200)
CATALOGUE_WAYS = (1, 3, 10, 20, 30, 40)
SHOTS = (1, 1, 1, 2, 3, 4, 5, 5, 7, 10, 15, 50)
SAMPLE_MIXES = (*MIXES, "even", "uneven", "uneven")
QUERIES = 12
"""Known ones, in each episode; there are as many strangers."""

KINDS = {
    "plain": 0.2,
    "pooled": 0.05,
    "kindred": 0.12,
    "respread": 0.13,
    "narrowed": 0.12,
    "in_bursts": 0.05,
    "before_one_camera": 0.04,
    "shifted": 0.12,
    "catalogue": 0.15,
    "elsewhere": 0.02,
}
"""The share of episodes of each kind. In the last three, supports and queries differ in origin."""
# The share of episodes that have each trait.
SOME_TAUGHT = 0.5  # Of those last three kinds.
SAMPLES = 0.35
UNEQUAL_SHOTS = 0.2
TWO_LOOKS = 0.08
WRONG_LABELS = 0.06
SHARED_SUPPORTS = 0.04
TWINS = 0.75  # Of those that have a label of one colour.
COUNTER_EXAMPLES = 0.15
OTHER_SUBJECTS = 0.3
BLANKS = 0.1
ECHOES = 0.3
MULTI_LABEL = 0.08


@dataclass(frozen=True)
class TrainingSet:
    classes: Sequence[Class]
    shifted: Sequence[Sequence[Class]] = ()
    """Some of its classes, with supports and queries that come from different sources."""
    catalogues: Sequence[Sequence[Class]] = ()
    """The same, with supports as packshots."""
    twins: Sequence[conditions.Twins] = ()
    changes: Sequence[Rows] = ()
    """For each condition, (pairs, 2): a picture that was made up, and its original."""

    @classmethod
    def with_conditions(cls, pool: Pool, classes: Sequence[Class]) -> Self:
        """It adds the pictures that this takes to the pool."""
        made = {shift: conditions.shifted(pool, classes, shift) for shift in conditions.SHIFTS}
        night, catalogue, tiny = made["night"], made["catalogue"], made["tiny"]
        by_day = [Class(each.queries, each.supports) for each in night]
        far_away = [Class(x.supports, y.queries) for x, y in zip(night, tiny, strict=True)]
        # One that is listed twice is drawn twice as often.
        shifted = [night, night, made["grey"], made["sideways"], by_day, tiny, tiny, far_away]
        changes = [
            [(y.queries, x.supports[-len(y.queries) :]) for x, y in zip(classes, own, strict=False)]
            for own in made.values()
        ]
        pairs = zip(classes, catalogue, strict=False)
        changes.append([(y.supports, x.supports[: len(y.supports)]) for x, y in pairs])
        twins = conditions.twins(pool, classes) + conditions.twins(pool, catalogue, 8)
        catalogues = [catalogue, conditions.with_packshots(pool, classes)]
        return cls(classes, shifted, catalogues, twins, [np.concatenate(x, 1).T for x in changes])

    @property
    def rows(self) -> Rows:
        return np.concatenate([each.supports for each in self.classes])

    def nuisances(self, random: Random, count: int) -> Rows:
        """Pairs of pictures that show the same, as `Embedding.fit` takes them.

        Half are two of one class, and half a picture under some condition and its original.
        """
        kin = np.concatenate([(rows, np.roll(rows, 1)) for rows, _ in self.classes], 1).T
        changed = [random.choice(x, count // len(self.changes)) for x in self.changes]
        return np.concatenate([*changed, random.choice(kin, count)])


@dataclass
class Sampler:
    random: Random
    sets: Sequence[TrainingSet]
    blanks: Rows
    augmenter: Augmenter

    def __iter__(self) -> Iterator[Task]:
        """Without end. Each set is drawn from equally often."""
        while True:
            own, *others = (self.sets[n] for n in self.random.permutation(len(self.sets)))
            kind = self.random.choice(list(KINDS), p=list(KINDS.values()))
            others = [] if kind in ("pooled", "kindred") else others[:3]
            unrelated = np.concatenate([each.rows for each in others] or [self.blanks])
            if task := self._task(own, kind, unrelated):
                yield task

    def draw(
        self, own: TrainingSet, kind: str, unrelated: Rows, is_alone: bool, has_twins: bool = True
    ) -> tuple[Draw, slice]:
        """Also the supports that come from where the queries do, if the others do not.

        is_alone: one label of a `multi_label` episode, in which the others have no part
        """
        random, (subject, ways, shots) = self.random, self._subject(own, kind)
        episode, classes, spare = self._drawn(subject, 1 if is_alone else ways, shots, unrelated)
        given = len(episode.supports)
        if kind in ("shifted", "catalogue", "elsewhere") and random.random() < SOME_TAUGHT:
            share, more = random.uniform(0.05, 0.5), int(random.integers(1, 4))
            episode = with_some_taught(random, episode, classes, share, more)
        taught = slice(given, len(episode.supports))
        if has_twins and not is_alone and random.random() < TWINS:
            episode = _with_twin(random, episode, own.twins)
        if not is_alone and random.random() < SHARED_SUPPORTS:
            episode = _with_shared_supports(random, episode)
        return replace(self._with_flaws(episode, spare, unrelated), multi_label=is_alone), taught

    def _task(self, own: TrainingSet, kind: str, unrelated: Rows) -> Task | None:
        random, augmenter, is_alone = (
            self.random,
            self.augmenter,
            self.random.random() < MULTI_LABEL,
        )
        episode, taught = self.draw(own, kind, unrelated, is_alone, kind != "before_one_camera")
        if not len(episode.queries):  # Labels of few pictures may have none to spare.
            return None
        task = augmenter.respread(episode) if kind == "respread" else augmenter.task(episode)
        # A real photo lies further from its packshot than one that is made from a like picture.
        if kind == "elsewhere" or (kind == "catalogue" and random.random() < 0.75):
            return augmenter.elsewhere(task, random.choice(unrelated, (2, 2)), taught)
        changes = augmenter.narrowed, augmenter.in_bursts, augmenter.before_one_camera
        return next((change(task) for change in changes if change.__name__ == kind), task)

    def _subject(self, own: TrainingSet, kind: str) -> tuple[Sequence[Class], int, int]:
        """The classes to draw from, and the numbers of labels and of shots."""
        random, subject = self.random, own.classes
        ways, shots = random.choice(WAYS), random.choice(SHOTS)
        if kind == "pooled":
            return self.augmenter.classes, random.choice(POOLED_WAYS), min(shots, 7)
        if kind == "kindred":
            first = subject[random.choice(len(subject))]
            return self.augmenter.kindred(first, ways + random.integers(3, 8)), ways, shots
        if subjects := {"shifted": own.shifted, "catalogue": own.catalogues}.get(kind):
            subject = subjects[random.choice(len(subjects))]
        if kind in ("catalogue", "elsewhere"):
            return subject, random.choice(CATALOGUE_WAYS), random.choice([1, 1, 1, shots])
        return subject, ways, shots

    def _drawn(
        self, subject: Sequence[Class], ways: int, shots: int, unrelated: Rows
    ) -> tuple[Draw, list[Class], Class | None]:
        """Also its classes, and one that it has no use for."""
        random, ways = self.random, min(ways, max(1, len(subject) - 3))
        classes = pick_classes(random, subject, ways)
        spare = classes.pop() if len(classes) > ways + 1 else None
        is_unequal, has_samples = random.random(2) < (UNEQUAL_SHOTS, SAMPLES)
        counts = random.choice(SHOTS, ways).tolist() if is_unequal else [shots] * ways
        if not has_samples:
            return draw(random, classes, counts, QUERIES), classes, spare
        classes, aside = set_aside(random, classes, random.choice([2, 4, 4, 8]))
        episode, mix = draw(random, classes, counts, QUERIES), random.choice(SAMPLE_MIXES)
        return with_samples(random, episode, aside, mix, unrelated), classes, spare

    def _with_flaws(self, episode: Draw, spare: Class | None, unrelated: Rows) -> Draw:
        random = self.random
        if episode.labels.any() and random.random() < TWO_LOOKS:
            episode = with_two_looks(episode)
        elif episode.labels.any() and random.random() < WRONG_LABELS:
            episode = with_wrong_labels(random, episode, 0.1)
        if spare and random.random() < COUNTER_EXAMPLES:
            shots, of_all_sorts = random.choice(range(1, 8)), random.choice([0, 0, 3, 20])
            episode = with_counter_examples(random, episode, spare.supports, shots, QUERIES // 3)
            episode = episode.with_supports(random.choice(unrelated, of_all_sorts), COUNTER_EXAMPLE)
        elif random.random() < OTHER_SUBJECTS:
            episode = episode.with_queries(random.choice(unrelated, 3), STRANGER)
        if random.random() < BLANKS:
            episode = episode.with_queries(random.choice(self.blanks, 2), STRANGER)
        if random.random() < ECHOES:
            echo = random.integers(len(episode.supports), size=1)
            truth = np.where(episode.labels[echo] < 0, COUNTERED, episode.labels[echo])
            episode = episode.with_queries(episode.supports[echo], truth)
        return episode


def _with_twin(random: Random, episode: Draw, twins: Sequence[conditions.Twins]) -> Draw:
    """A label's own thing in another colour: as strangers, or half the time as one more label."""
    for number in random.permutation(len(twins)):
        original, recoloured = twins[number]
        if shots := np.isin(episode.supports, original.supports).sum():
            queries, label = random.permutation(recoloured.queries), episode.labels.max() + 1
            if random.random() < 0.5:
                return episode.with_queries(queries[: 3 if shots > 1 else 1], STRANGER)
            twinned = episode.with_supports(recoloured.supports[:shots], label)
            return twinned.with_queries(queries[:2], label)
    return episode


def _with_shared_supports(random: Random, episode: Draw) -> Draw:
    """The first label's supports under a second label too, which is the truth half the time."""
    second = int(episode.labels.max()) + 1
    is_second = (episode.truth == 0) & (random.random(len(episode.truth)) < 0.5)
    shared = episode.with_supports(episode.supports[episode.labels == 0], second)
    return replace(shared, truth=np.where(is_second, second, episode.truth))
