"""The episodes that scorers are fitted to: of every size, and with the flaws of real ones."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kenshot.evaluation import conditions
from kenshot.evaluation.datasets import Class, Encoded, Pool, Rows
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
from kenshot.runtime.encoding import Floats
from kenshot.scorers.embedding import CONDITIONS, Part
from kenshot.training.feature_augmentation import Augmenter

WAYS = (1, 1, 1, 2, 2, 3, 4, 5, 5, 7, 10, 15, 25)
POOLED_WAYS = (2, 3, 5, 10, 30, 100, 200)
SHOTS = (1, 1, 1, 2, 3, 4, 5, 5, 7, 10, 15, 50)
QUERIES = 12
"""Known ones, in each episode; there are as many strangers."""
LIBRARY, LIBRARY_ASKED = 288, 36
"""The unrelated pictures that a glance meets beside those, and how many of them it is asked."""

# The share of episodes that have each trait.
POOLED = 0.08
SHIFTED, CATALOGUES = 0.15, 0.09
SOME_TAUGHT = 0.3  # Of those two kinds.
RECOLOURED = 0.75  # Of those whose labels have colours of their own.
SAMPLES = 0.35
UNEQUAL_SHOTS = 0.2
TWO_LOOKS = 0.08
WRONG_LABELS = 0.06
TWINS = 0.04
COUNTER_EXAMPLES = 0.15
OTHER_SUBJECTS = 0.3
ECHOES = 0.3
NARROWED, BURSTS, ONE_CAMERA, ELSEWHERE = 0.14, 0.07, 0.05, 0.05


@dataclass(frozen=True)
class TrainingSet:
    classes: Sequence[Class]
    shifted: Sequence[Sequence[Class]] = ()
    """Some of its classes, with supports and queries that come from different sources."""
    catalogues: Sequence[Sequence[Class]] = ()
    """The same, with supports as packshots."""
    recoloured: Sequence[Class] = ()
    changes: Mapping[str, Rows] = field(default_factory=dict)
    """By condition, (pairs, 2): a picture that was made up, and its original."""

    @classmethod
    def with_conditions(cls, pool: Pool, classes: Sequence[Class]) -> Self:
        """It adds the pictures that this takes to the pool."""
        night, grey, sideways, catalogue, tiny = (
            conditions.shifted(pool, classes, shift)
            for shift in ("night", "grey", "sideways", "catalogue", "tiny")
        )
        by_day = [Class(each.queries, each.supports) for each in night]
        as_taken = [
            Class(x.supports, y.supports[2:]) for x, y in zip(catalogue, night, strict=True)
        ]
        far_away = [Class(x.supports, y.queries) for x, y in zip(night, tiny, strict=True)]
        # One that is listed twice is drawn twice as often.
        shifted = [night, night, grey, sideways, by_day, tiny, tiny, far_away]
        made = {
            "night": night,
            "grey": grey,
            "sideways": sideways,
            "snapshot": catalogue,
            "tiny": tiny,
        }
        originals = np.concatenate(
            [x.supports[-len(y.queries) :] for x, y in zip(classes, night, strict=False)]
        )
        changes = {
            name: np.stack([np.concatenate([x.queries for x in each]), originals], 1)
            for name, each in made.items()
        }
        pairs = [
            (y.supports, x.supports[: len(y.supports)])
            for x, y in zip(classes, catalogue, strict=False)
        ]
        changes["packshot"] = np.concatenate(pairs, 1).T
        return cls(
            classes, shifted, [catalogue, as_taken], conditions.recoloured(pool, classes), changes
        )

    def nuisances(self, random: np.random.Generator, count: int) -> tuple[Rows, Floats]:
        """Pairs of pictures that show the same, as `Embedding.fit` takes them.

        Half are two of one class, and half a picture under some condition and its original.
        """
        kin = np.concatenate([(rows, np.roll(rows, 1)) for rows, _ in self.classes], 1).T
        share = count // len(CONDITIONS)
        changed = [random.choice(self.changes[x], share) for x in CONDITIONS if self.changes]
        pairs = np.concatenate([*changed, random.choice(kin, count)])
        marks = np.zeros((len(pairs), len(CONDITIONS)), np.float32)
        marks[: share * len(changed)] = np.eye(len(CONDITIONS))[: len(changed)].repeat(share, 0)
        return pairs, marks


def sample_tasks(
    sets: Sequence[TrainingSet],
    pictures: Encoded,
    parts: Sequence[Part],
    seed: int,
    has_samples: bool = False,
    device: str = "cpu",
) -> Iterator[Task]:
    """Without end. Each set is drawn from equally often."""
    random, browsing = np.random.default_rng(seed), np.random.default_rng(seed + 1)
    pooled = [x for each in sets for x in each.classes]
    rows = [np.concatenate([x.supports for x in each.classes]) for each in sets]
    usual = [torch.from_numpy(pictures.queries[each]).to(device) for each in rows]
    augmenter = Augmenter(random, parts, usual)
    while True:
        own, *others = random.permutation(len(sets))
        unrelated = np.concatenate([rows[other] for other in others[:3]] or [rows[own][:0]])
        mix = random.choice([*MIXES, "own"]) if has_samples and random.random() < SAMPLES else None
        chance, is_elsewhere = random.random(), sets[own].shifted and random.random() < ELSEWHERE
        if is_pooled := random.random() < POOLED:
            episode = _varied(random, pooled, random.choice(POOLED_WAYS), mix, unrelated[:0])
        elif sets[own].shifted and random.random() < SHIFTED:
            episode, chance = _shifted(random, sets[own].shifted, mix, unrelated), 1
        elif sets[own].catalogues and random.random() < CATALOGUES:
            episode, chance = _shifted(random, sets[own].catalogues, mix, unrelated), 1
            # A real photo lies further from its packshot than one that is made from a like picture.
            is_elsewhere = random.random() < 0.6
        else:
            episode = _varied(random, sets[own].classes, random.choice(WAYS), mix, unrelated)
            if random.random() < RECOLOURED:
                episode = _with_recoloured(random, episode, sets[own].recoloured)
        if not len(episode.queries):  # Labels of few pictures may have none to spare.
            continue
        task = episode.task(pictures, device)
        if is_elsewhere and len(unrelated):
            surroundings = pictures.queries[random.choice(unrelated, (2, 2))].mean(1)
            task = augmenter.elsewhere(task, torch.from_numpy(surroundings).to(device))
        elif (chance := chance - NARROWED) < 0:
            task = augmenter.narrowed(task)
        elif (chance := chance - BURSTS) < 0:
            task = augmenter.in_bursts(task)
        elif chance < ONE_CAMERA:
            task = augmenter.before_one_camera(task)
        if pictures.glances is not None and others and not is_pooled:
            library = browsing.choice(np.concatenate([rows[other] for other in others]), LIBRARY)
            nearest = _nearest(pictures.glances[library], pictures.glances[episode.supports])
            task = task._replace(library=nearest.to(device))
        yield task


def _nearest(library: Floats, supports: Floats) -> Tensor:
    """The pictures that are most like a support, since any gate turns the rest away."""
    own, others = (functional.normalize(torch.from_numpy(each)) for each in (supports, library))
    return torch.from_numpy(library)[(others @ own.T).amax(1).topk(LIBRARY_ASKED).indices]


def _varied(
    random: np.random.Generator,
    subject: Sequence[Class],
    ways: int,
    mix: str | None,
    unrelated: Rows,
) -> Draw:
    has_two_looks = random.random() < TWO_LOOKS
    ways = min(ways * (1 + has_two_looks), max(1, len(subject) - 3))
    classes = pick_classes(random, subject, ways)
    shots = random.choice(
        SHOTS if ways < 100 else SHOTS[:8], ways if random.random() < UNEQUAL_SHOTS else 1
    )
    is_countered = random.random() < COUNTER_EXAMPLES and len(classes) > ways + 1
    kind = classes.pop() if is_countered else None
    episode = _drawn(random, classes, np.broadcast_to(shots, ways).tolist(), mix, unrelated)
    if has_two_looks:
        episode = with_two_looks(episode)
    elif ways > 1 and random.random() < WRONG_LABELS:
        episode = with_wrong_labels(random, episode, 0.1)
    if random.random() < TWINS:
        episode = _with_twin(random, episode)
    if kind is not None:
        count = random.choice(range(1, 8))
        episode = with_counter_examples(random, episode, kind.supports, count, QUERIES // 3)
    if random.random() < ECHOES:
        echo = random.integers(len(episode.supports), size=1)
        truth = episode.labels[echo]
        episode = episode.with_queries(
            episode.supports[echo], np.where(truth < 0, COUNTERED, truth)
        )
    return episode


def _shifted(
    random: np.random.Generator,
    subjects: Sequence[Sequence[Class]],
    mix: str | None,
    unrelated: Rows,
) -> Draw:
    subject = subjects[random.choice(len(subjects))]
    ways = min(random.choice(WAYS), max(1, len(subject) - 3))
    classes = pick_classes(random, subject, ways)
    episode = _drawn(random, classes, [random.choice(SHOTS)] * ways, mix, unrelated)
    if random.random() < SOME_TAUGHT:
        return with_some_taught(random, episode, classes, random.uniform(0.15, 0.5), 2)
    return episode


def _drawn(
    random: np.random.Generator,
    classes: Sequence[Class],
    shots: Sequence[int],
    mix: str | None,
    unrelated: Rows,
) -> Draw:
    if mix:
        classes, aside = set_aside(random, classes, random.choice([2, 4, 4, 8]))
    episode = draw(random, classes, shots, QUERIES)
    if mix:
        episode = with_samples(random, episode, aside, mix, unrelated)
    if len(unrelated) and random.random() < OTHER_SUBJECTS:
        episode = episode.with_queries(random.choice(unrelated, 3), STRANGER)
    return episode


def _with_recoloured(
    random: np.random.Generator, episode: Draw, recoloured: Sequence[Class]
) -> Draw:
    """Strangers that are a label's own thing, in a colour that none of its supports has."""
    rows = [
        each.queries
        for each in recoloured
        if len(labels := episode.labels[np.isin(episode.supports, each.supports)]) > 1
        and (episode.labels == labels[0]).sum() == len(labels)
    ]
    if not rows:
        return episode
    return episode.with_queries(random.permutation(np.concatenate(rows))[:3], STRANGER)


def _with_twin(random: np.random.Generator, episode: Draw) -> Draw:
    """The first label's supports under a second label too, which is the truth half the time."""
    twin = int(episode.labels.max()) + 1
    is_twin = (episode.truth == 0) & (random.random(len(episode.truth)) < 0.5)
    twinned = episode.with_supports(episode.supports[episode.labels == 0], twin)
    return replace(twinned, truth=np.where(is_twin, twin, episode.truth))
