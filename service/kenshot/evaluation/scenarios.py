"""The rows of an evaluation: episodes of given sizes, and episodes as people really make them."""

import functools
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from kenshot.errors import InvalidError
from kenshot.evaluation import conditions, synthetic, words
from kenshot.evaluation.datasets import Class, Pool, Rows
from kenshot.evaluation.episodes import (
    COUNTERED,
    MIXES,
    STRANGER,
    Draw,
    draw,
    pick_classes,
    set_aside,
    with_counter_examples,
    with_samples,
    with_some_taught,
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
    classes: Sequence[Class]
    others: Sequence[Class]
    """The classes of the other sets."""

    @functools.cached_property
    def elsewhere(self) -> Rows:
        """Their pictures."""
        return np.concatenate([np.empty(0, np.int64), *(each.supports for each in self.others)])

    def ways(self, wanted: int) -> int:
        """A small set gives fewer labels, so that some of its classes are left for strangers."""
        return min(wanted, len(self.classes) - min(MIN_STRANGER_CLASSES, len(self.classes) // 2))

    def episode(self, ways: int, shots: int, queries: int = QUERIES) -> Draw:
        ways = self.ways(ways)
        classes = pick_classes(self.random, self.classes, ways)
        return draw(self.random, classes, [shots] * ways, max(queries, ways))

    def with_room_for(self, shots: int) -> "Subject":
        return replace(
            self,
            classes=[
                x for x in self.classes if len(x.supports) >= shots + (x.supports is x.queries)
            ],
        )


Episodes = Callable[[Subject], Iterator[Draw]]
"""Without end, or none at all if the set cannot give them."""


@dataclass(frozen=True)
class Scenario:
    episodes: Episodes
    seed: str
    """Scenarios with one seed draw the same episodes, and differ only in what is being tried."""
    cost: int = 1
    """A slow row takes that many times fewer episodes."""


def scenario(name: str) -> Scenario:
    """By its name, or as labels × shots: `5x1`, or `5x1-night` with one of the `VARIANTS`."""
    if name in NAMED:
        return NAMED[name]
    if match := re.fullmatch(rf"([1-9]\d*)x([1-9]\d*)(?:-({'|'.join(VARIANTS)}))?", name):
        variant = VARIANTS[match[3]] if match[3] else _plain
        episodes = functools.partial(variant, ways=int(match[1]), shots=int(match[2]))
        return Scenario(episodes, f"{match[1]}x{match[2]}", 5 if match[3] == "pooled" else 1)
    raise InvalidError(
        "unknown_scenario",
        f"There is no row {name!r}. Give one of {', '.join(NAMED)}; or labels and shots, as in "
        f"5x1, which may be followed by a hyphen and one of {', '.join(VARIANTS)}.",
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
    if len(subject.elsewhere):
        for episode in _plain(subject):
            yield _known_only(episode).with_queries(
                subject.random.choice(subject.elsewhere, QUERIES), STRANGER
            )


def _duplicates(
    subject: Subject, duplicate: Callable[[np.random.Generator, Picture], Picture] | None
) -> Iterator[Draw]:
    """Five labels, each of one photo, alone or with four duplicates."""
    random, pool = subject.random, subject.pool
    classes = [each for each in subject.classes if len(each.supports) > 1]
    classes = [classes[n] for n in random.permutation(len(classes))[:_BURST_PHOTOS]]
    (spawned,) = random.spawn(
        1
    )  # So that making duplicates does not change which episodes are drawn.
    frames = {
        rows[0]: pool.add(
            [duplicate(spawned, pool.pictures[rows[0]]) for _ in range(_BURST_FRAMES - 1)]
        )
        for rows, _ in classes
        if duplicate
    }
    ways = replace(subject, classes=classes).ways(5)
    while len(classes) > 1:
        chosen = pick_classes(random, classes, ways)
        photos = np.array([rows[0] for rows, _ in chosen[:ways]])
        episode = draw(random, [_whole(rows[1:]) for rows, _ in chosen], [1] * ways, QUERIES)
        episode = replace(episode, supports=photos)
        for label, photo in enumerate(photos if duplicate else ()):
            episode = episode.with_supports(frames[photo], label)
        yield episode


def _fixed_camera(subject: Subject) -> Iterator[Draw]:
    """`empty` and three things, five frames of each; strangers are three other things."""
    random, pool = subject.random, subject.pool
    if len(subject.classes) < 7:
        return
    sources = [pool.pictures[rows[0]] for rows, _ in pick_classes(random, subject.classes, 2)]
    backdrop, *things = sources
    scenes = zip([None, *things], [19, 7, 7, 7, 3, 3, 3], strict=True)
    classes = [
        _whole(pool.add([synthetic.camera_frame(random, backdrop, thing) for _ in range(count)]))
        for thing, count in scenes
    ]
    while True:
        yield draw(random, classes, [5] * 4, 20)


def _two_looks(subject: Subject) -> Iterator[Draw]:
    """Labels of two classes each, with three shots of either."""
    return map(with_two_looks, _plain(subject, 6, 3))


def _wrong_label(subject: Subject) -> Iterator[Draw]:
    (spawned,) = subject.random.spawn(1)
    for episode in _plain(subject, shots=10):
        if not episode.labels.any():
            return
        yield with_wrong_labels(spawned, episode, 0.1)


def _countered(subject: Subject, is_enrolled: bool) -> Iterator[Draw]:
    """The strangers are all of one class, of which five pictures may be counter-examples."""
    subject = subject.with_room_for(5)
    random, ways = subject.random, subject.ways(5)
    while len(subject.classes) > 1:
        classes = pick_classes(random, subject.classes, ways)
        plain = _known_only(draw(random, classes, [5] * ways, QUERIES))
        episode = with_counter_examples(random, plain, classes[-1].supports, 5, QUERIES)
        if not is_enrolled:
            truth = np.where(episode.truth == COUNTERED, STRANGER, episode.truth)
            episode = replace(episode, supports=plain.supports, labels=plain.labels, truth=truth)
        yield episode


def _sent_back(subject: Subject) -> Iterator[Draw]:
    for episode in _plain(subject):
        yield replace(episode, queries=episode.supports, truth=episode.labels)


def _empty_frames(subject: Subject) -> Iterator[Draw]:
    """Against one label and five, of one shot and five."""
    frames = subject.pool.add(synthetic.covered_lenses(np.random.default_rng(0), 12))
    sizes = itertools.product((1, 5), (1, 5))
    for episodes in zip(*(_plain(subject, *size) for size in sizes), strict=False):
        for episode in episodes:
            yield replace(episode, queries=frames, truth=np.full(len(frames), STRANGER))


def _pooled(subject: Subject, ways: int, shots: int) -> Iterator[Draw]:
    """The labels come from all the sets. Only this set's queries are asked."""
    if not subject.with_room_for(shots).classes:
        return
    own = np.concatenate([each.queries for each in subject.classes])
    for episode in _plain(
        replace(subject, classes=[*subject.classes, *subject.others]), ways, shots
    ):
        if (is_own := np.isin(episode.queries, own)).any():
            yield episode.asking_only(is_own)


def _shifted(subject: Subject, ways: int, shots: int, shift: str) -> Iterator[Draw]:
    classes = conditions.shifted(subject.pool, subject.with_room_for(1).classes, shift)
    return _plain(replace(subject, classes=classes), ways, shots)


def _recoloured(subject: Subject, ways: int, shots: int) -> Iterator[Draw]:
    """Labels that each have one colour. The strangers are the same things in another."""
    random, twins = subject.random, conditions.twins(subject.pool, subject.classes)
    while twins := [each for each in twins if len(each.original.supports) > shots]:
        chosen = [twins[number] for number in random.permutation(len(twins))[:ways]]
        recoloured = _whole(np.concatenate([each.recoloured.queries for each in chosen]))
        plain = [_whole(each.original.supports) for each in chosen]
        yield draw(random, [*plain, recoloured], [shots] * len(chosen), QUERIES)


def _twins(subject: Subject) -> Iterator[Draw]:
    """Two labels of one picture each: a thing, and the same picture in another colour."""
    for pair in itertools.cycle(conditions.twins(subject.pool, subject.classes, 100)):
        supports, queries = zip(*pair, strict=True)
        truth = np.repeat([0, 1], len(queries[0]))
        yield Draw(np.array([x[0] for x in supports]), np.arange(2), np.concatenate(queries), truth)


def _defects(subject: Subject) -> Iterator[Draw]:
    """Ten supports of the largest class, which is the good parts. The rest are strangers."""
    classes = sorted(subject.classes, key=lambda each: -len(each.supports))
    while len(classes[0].supports) > 1:
        yield draw(subject.random, classes, [10], QUERIES)


def _taught(subject: Subject, ways: int, shots: int, is_taught: bool) -> Iterator[Draw]:
    """A quarter of the labels may gain two of their queries. The other labels' are asked."""
    random, ways = subject.random, subject.ways(ways)
    while len(subject.classes) > 1:
        classes = pick_classes(random, subject.classes, ways)
        plain = draw(random, classes, [shots] * ways, max(QUERIES, ways))
        taught = with_some_taught(random, plain, classes, 0.25, 2)
        taught = taught.asking_only(~np.isin(taught.truth, taught.labels[len(plain.labels) :]))
        yield taught if is_taught else replace(plain, queries=taught.queries, truth=taught.truth)


def _sampled(subject: Subject, ways: int, shots: int, mix: str | None) -> Iterator[Draw]:
    """Up to four pictures of each class are samples or unused, and never queries."""
    subject = subject.with_room_for(shots)
    random, ways, (spawned,) = subject.random, subject.ways(ways), subject.random.spawn(1)
    while len(subject.classes) > 1:
        classes, aside = set_aside(random, pick_classes(random, subject.classes, ways), 4)
        episode = draw(random, classes, [shots] * ways, max(QUERIES, ways))
        yield with_samples(spawned, episode, aside, mix, subject.elsewhere) if mix else episode


def _described(subject: Subject, ways: int, shots: int, how: str) -> Iterator[Draw]:
    """The same episodes as without words, for a set whose labels have names."""
    pool, (spawned,) = subject.pool, subject.random.spawn(1)
    for plain in (
        _plain(subject, ways, shots) if words.have_own_names(pool, subject.classes) else ()
    ):
        episode = words.with_names(pool, plain)
        yield {
            "no-words": plain,
            "words": episode,
            "only-words": words.without_photos(episode),
            "meaningless-words": words.with_meaningless(spawned, pool, episode),
            "shuffled-words": words.with_shuffled(spawned, episode),
        }[how]


def _broad(subject: Subject, ways: int, shots: int) -> Iterator[Draw]:
    """A label with a broad name has photos of one of its kinds. Its other kinds are asked."""
    random, pool = subject.random, subject.pool
    named = [each for each in subject.classes if pool.names[each.supports[0]]]
    kinds = [each for each in named if len(pool.names[each.supports[0]]) > 1]
    while kinds:
        first = kinds[random.choice(len(kinds))]
        others = [named[n] for n in random.permutation(len(named)) if named[n] is not first]
        if not (episode := words.broad(random, pool, [first, *others], ways, shots, 2 * QUERIES)):
            return
        yield episode.asking_only(episode.truth <= 0)


def _whole(rows: Rows) -> Class:
    return Class(rows, rows)


def _known_only(episode: Draw) -> Draw:
    return episode.asking_only(episode.truth >= 0)


VARIANTS: dict[str, Callable[..., Iterator[Draw]]] = {
    "pooled": _pooled,
    **{shift: functools.partial(_shifted, shift=shift) for shift in conditions.SHIFTS},
    "recoloured": _recoloured,
    **{
        f"{how}words": functools.partial(_described, how=f"{how}words")
        for how in ("", "no-", "only-", "meaningless-", "shuffled-")
    },
    "broad-words": _broad,
    "untaught": functools.partial(_taught, is_taught=False),
    "taught": functools.partial(_taught, is_taught=True),
    "no-samples": functools.partial(_sampled, mix=None),
    **{f"{mix}-samples": functools.partial(_sampled, mix=mix) for mix in MIXES},
}
NAMED = {
    "1-and-50-shots": Scenario(_one_and_fifty, "unequal"),
    "other-sets": Scenario(_other_sets, "other"),
    "one-photo": Scenario(functools.partial(_duplicates, duplicate=None), "copies"),
    "burst": Scenario(functools.partial(_duplicates, duplicate=synthetic.burst_frame), "copies"),
    "re-saved": Scenario(functools.partial(_duplicates, duplicate=synthetic.resaved), "copies"),
    "fixed-camera": Scenario(_fixed_camera, "camera", cost=25),
    "defects": Scenario(_defects, "defects", cost=4),
    "twins": Scenario(_twins, "twins"),
    "two-looks": Scenario(_two_looks, "looks"),
    "wrong-label": Scenario(_wrong_label, "5x10", cost=4),
    "no-counter-examples": Scenario(functools.partial(_countered, is_enrolled=False), "counter"),
    "counter-examples": Scenario(functools.partial(_countered, is_enrolled=True), "counter"),
    "sent-back": Scenario(_sent_back, "5x5"),
    "empty-frames": Scenario(_empty_frames, "empty"),
    "tuning": Scenario(functools.partial(_plain, queries=150), "5x5", cost=4),
}
SIZES = ("5x5", "15x5", "5x1", "1x5", "2x5", "200x5-pooled", "5x50", "5x10")
ALL = (*SIZES, *NAMED, *(f"5x5-{x}" for x in ("night", "grey", "sideways", "recoloured")))
