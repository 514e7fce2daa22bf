"""The episodes that scorers are fitted to: of every size, and with the flaws of real ones."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from kenshot.evaluation.datasets import Encoded, Rows
from kenshot.evaluation.episodes import (
    COUNTERED,
    STRANGER,
    Draw,
    Task,
    draw,
    pick_classes,
    with_counter_examples,
    with_two_looks,
    with_wrong_labels,
)
from kenshot.training.feature_augmentation import before_one_camera, in_bursts, narrowed

WAYS = (1, 1, 1, 2, 2, 3, 4, 5, 5, 7, 10, 15, 25)
POOLED_WAYS = (2, 3, 5, 10, 30, 100)
SHOTS = (1, 1, 1, 2, 3, 4, 5, 5, 7, 10, 15, 50)
QUERIES = 12
"""Known ones, in each episode; there are as many strangers."""

# The share of episodes that have each trait.
POOLED = 0.08
UNEQUAL_SHOTS = 0.2
TWO_LOOKS = 0.08
WRONG_LABELS = 0.06
TWINS = 0.04
COUNTER_EXAMPLES = 0.15
OTHER_SUBJECTS = 0.3
ECHOES = 0.3
AUGMENTATIONS = (0.15, narrowed), (0.12, in_bursts), (0.05, before_one_camera)


def sample_tasks(
    subjects: Sequence[Sequence[Rows]], pictures: Encoded, seed: int, device: str = "cpu"
) -> Iterator[Task]:
    """Without end. Each subject is a set's classes, and is drawn from equally often."""
    random = np.random.default_rng(seed)
    pooled = [rows for classes in subjects for rows in classes]
    while True:
        if random.random() < POOLED:
            episode = _varied(random, pooled, random.choice(POOLED_WAYS))
        else:
            own, *others = random.permutation(len(subjects))
            episode = _varied(random, subjects[own], random.choice(WAYS))
            if random.random() < OTHER_SUBJECTS:
                rows = [_any_picture(random, subjects[other]) for other in others[:3]]
                episode = episode.with_queries(np.array(rows, np.int64), STRANGER)
        task = episode.task(pictures, device)
        chance = random.random()
        for share, augment in AUGMENTATIONS:
            if (chance := chance - share) < 0:
                task = augment(random, task)
                break
        yield task


def _varied(random: np.random.Generator, subject: Sequence[Rows], ways: int) -> Draw:
    has_two_looks = random.random() < TWO_LOOKS
    ways = min(ways * (1 + has_two_looks), max(1, len(subject) - 3))
    classes = pick_classes(random, subject, ways)
    shots = random.choice(SHOTS, ways if random.random() < UNEQUAL_SHOTS else 1)
    is_countered = random.random() < COUNTER_EXAMPLES and len(classes) > ways + 1
    kind = classes.pop() if is_countered else None
    episode = draw(random, classes, np.broadcast_to(shots, ways).tolist(), QUERIES)
    if has_two_looks:
        episode = with_two_looks(episode)
    elif ways > 1 and random.random() < WRONG_LABELS:
        episode = with_wrong_labels(random, episode, 0.1)
    if random.random() < TWINS:
        episode = _with_twin(random, episode)
    if kind is not None:
        episode = with_counter_examples(
            random, episode, kind, random.choice(range(1, 8)), QUERIES // 3
        )
    if random.random() < ECHOES:
        echo = random.integers(len(episode.supports), size=1)
        truth = episode.labels[echo]
        episode = episode.with_queries(
            episode.supports[echo], np.where(truth < 0, COUNTERED, truth)
        )
    return episode


def _with_twin(random: np.random.Generator, episode: Draw) -> Draw:
    """The first label's supports under a second label too, which is the truth half the time."""
    twin = int(episode.labels.max()) + 1
    is_twin = (episode.truth == 0) & (random.random(len(episode.truth)) < 0.5)
    twinned = episode.with_supports(episode.supports[episode.labels == 0], twin)
    return replace(twinned, truth=np.where(is_twin, twin, episode.truth))


def _any_picture(random: np.random.Generator, subject: Sequence[Rows]) -> int:
    return int(random.choice(subject[random.choice(len(subject))]))
