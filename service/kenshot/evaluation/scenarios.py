"""The rows of an evaluation: episodes of given sizes, and episodes as people really make them."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kenshot.errors import InvalidError
from kenshot.evaluation import synthetic
from kenshot.evaluation.datasets import Pool, Rows
from kenshot.evaluation.episodes import (
    COUNTERED,
    STRANGER,
    Draw,
    draw,
    pick_classes,
    with_counter_examples,
    with_two_looks,
    with_wrong_labels,
)
from kenshot.images.picture import Picture

QUERIES = 30
"""Known ones in an episode, or one for each label if that is more; and as many strangers."""
MIN_STRANGER_CLASSES = 5
_BURST_PHOTOS, _BURST_FRAMES = 10, 5


@dataclass(frozen=True)
class Subject:
    """One set, as a scenario sees it."""

    random: np.random.Generator
    pool: Pool
    classes: Sequence[Rows]
    elsewhere: Sequence[Rows]
    """The classes of the other sets."""

    def ways(self, wanted: int) -> int:
        """A small set gives fewer labels, so that some of its classes are left for strangers."""
        return min(wanted, len(self.classes) - min(MIN_STRANGER_CLASSES, len(self.classes) // 2))

    def episode(self, ways: int, shots: int, queries: int = QUERIES) -> Draw:
        ways = self.ways(ways)
        classes = pick_classes(self.random, self.classes, ways)
        return draw(self.random, classes, [shots] * ways, max(queries, ways))

    def with_room_for(self, shots: int) -> "Subject":
        return replace(self, classes=[rows for rows in self.classes if len(rows) > shots])


Episodes = Callable[[Subject], Iterator[Draw]]
"""Without end, or none at all if the set cannot give them."""


@dataclass(frozen=True)
class Scenario:
    episodes: Episodes
    seed: str
    """Scenarios with one seed draw the same episodes, and differ only in what is being tried."""
    is_pooled: bool = False
    """Whether the sets are taken together, as one."""
    cost: int = 1
    """A row that leaves out each support takes that many times fewer of them."""


def scenario(name: str) -> Scenario:
    """By its name, or as labels × shots: `5x1`, or `200x5-pooled` to take the sets as one."""
    if name in NAMED:
        return NAMED[name]
    if match := re.fullmatch(r"([1-9]\d*)x([1-9]\d*)(-pooled)?", name):
        episodes = functools.partial(_plain, ways=int(match[1]), shots=int(match[2]))
        return Scenario(episodes, f"{match[1]}x{match[2]}", bool(match[3]))
    raise InvalidError(
        "unknown_scenario",
        f"There is no row {name!r}. Give labels and shots, as in 5x1 or 200x5-pooled, or one of "
        f"{', '.join(NAMED)}.",
    )


def _plain(
    subject: Subject, ways: int = 5, shots: int = 5, queries: int = QUERIES
) -> Iterator[Draw]:
    subject = subject.with_room_for(shots)
    while len(subject.classes) > 1:
        yield subject.episode(ways, shots, queries)


def _one_and_fifty(subject: Subject) -> Iterator[Draw]:
    subject = subject.with_room_for(50)
    while len(subject.classes) > 2:
        yield draw(subject.random, pick_classes(subject.random, subject.classes, 2), [1, 50], 18)


def _other_sets(subject: Subject) -> Iterator[Draw]:
    if subject.elsewhere:
        elsewhere = np.concatenate(subject.elsewhere)
        for episode in _plain(subject):
            yield _known_only(episode).with_queries(
                subject.random.choice(elsewhere, QUERIES), STRANGER
            )


def _copies(
    subject: Subject, copy: Callable[[np.random.Generator, Picture], Picture] | None
) -> Iterator[Draw]:
    """Five labels, each of one photo, alone or with four copies."""
    random, pool = subject.random, subject.pool
    classes = subject.with_room_for(1).classes
    classes = [classes[n] for n in random.permutation(len(classes))[:_BURST_PHOTOS]]
    (hand,) = random.spawn(1)  # So that making copies does not change which episodes are drawn.
    frames = {
        rows[0]: pool.add([copy(hand, pool.pictures[rows[0]]) for _ in range(_BURST_FRAMES - 1)])
        for rows in classes
        if copy
    }
    ways = replace(subject, classes=classes).ways(5)
    while len(classes) > 1:
        chosen = pick_classes(random, classes, ways)
        photos = np.array([rows[0] for rows in chosen[:ways]])
        episode = draw(random, [rows[1:] for rows in chosen], [1] * ways, QUERIES)
        episode = replace(episode, supports=photos)
        for label, photo in enumerate(photos if copy else ()):
            episode = episode.with_supports(frames[photo], label)
        yield episode


def _fixed_camera(subject: Subject) -> Iterator[Draw]:
    """`empty` and three things, five frames of each; strangers are three other things."""
    random, pool = subject.random, subject.pool
    if len(subject.classes) < 7:
        return
    sources = [pool.pictures[rows[0]] for rows in pick_classes(random, subject.classes, 2)]
    backdrop, *things = sources
    scenes = zip([None, *things], [19, 7, 7, 7, 3, 3, 3], strict=True)
    classes = [
        pool.add([synthetic.camera_frame(random, backdrop, thing) for _ in range(count)])
        for thing, count in scenes
    ]
    while True:
        yield draw(random, classes, [5] * 4, 20)


def _two_looks(subject: Subject) -> Iterator[Draw]:
    """Labels of two classes each, with three shots of either."""
    return map(with_two_looks, _plain(subject, 6, 3))


def _wrong_label(subject: Subject) -> Iterator[Draw]:
    (hand,) = subject.random.spawn(1)
    for episode in _plain(subject, shots=10):
        if not episode.labels.any():
            return
        yield with_wrong_labels(hand, episode, 0.1)


def _countered(subject: Subject, is_enrolled: bool) -> Iterator[Draw]:
    """The strangers are all of one class, of which five pictures may be counter-examples."""
    subject = subject.with_room_for(5)
    random, ways = subject.random, subject.ways(5)
    while len(subject.classes) > 1:
        classes = pick_classes(random, subject.classes, ways)
        plain = _known_only(draw(random, classes, [5] * ways, QUERIES))
        episode = with_counter_examples(random, plain, classes[-1], 5, QUERIES)
        if not is_enrolled:
            truth = np.where(episode.truth == COUNTERED, STRANGER, episode.truth)
            episode = replace(episode, supports=plain.supports, labels=plain.labels, truth=truth)
        yield episode


def _sent_back(subject: Subject) -> Iterator[Draw]:
    for episode in _plain(subject):
        yield replace(episode, queries=episode.supports, truth=episode.labels)


def _empty_frames(subject: Subject) -> Iterator[Draw]:
    """Against one label and five, of one shot and five."""
    frames = subject.pool.add(synthetic.blank_frames(np.random.default_rng(0), 12))
    sizes = itertools.product((1, 5), (1, 5))
    for episodes in zip(*(_plain(subject, *size) for size in sizes), strict=False):
        for episode in episodes:
            yield replace(episode, queries=frames, truth=np.full(len(frames), STRANGER))


def _known_only(episode: Draw) -> Draw:
    is_known = episode.truth >= 0
    return replace(episode, queries=episode.queries[is_known], truth=episode.truth[is_known])


NAMED = {
    "1-and-50-shots": Scenario(_one_and_fifty, "unequal"),
    "other-sets": Scenario(_other_sets, "other"),
    "one-photo": Scenario(functools.partial(_copies, copy=None), "copies"),
    "burst": Scenario(functools.partial(_copies, copy=synthetic.burst_frame), "copies"),
    "re-saved": Scenario(functools.partial(_copies, copy=synthetic.resaved), "copies"),
    "fixed-camera": Scenario(_fixed_camera, "camera"),
    "two-looks": Scenario(_two_looks, "looks"),
    "wrong-label": Scenario(_wrong_label, "5x10", cost=4),
    "no-counter-examples": Scenario(functools.partial(_countered, is_enrolled=False), "counter"),
    "counter-examples": Scenario(functools.partial(_countered, is_enrolled=True), "counter"),
    "sent-back": Scenario(_sent_back, "5x5"),
    "empty-frames": Scenario(_empty_frames, "empty"),
    "tuning": Scenario(functools.partial(_plain, queries=150), "5x5", cost=4),
}
SIZES = ("5x5", "15x5", "5x1", "1x5", "2x5", "200x5-pooled", "5x50", "5x10")
ALL = (*SIZES, *NAMED)
