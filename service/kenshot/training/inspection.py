"""Fits the scorer that inspects, to pictures whose every change is known to the patch.

First its heat maps learn where a picture differs, and then its stage learns what to answer.
"""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kenshot.images.picture import Picture
from kenshot.runtime.encoding import Floats
from kenshot.scorers.decision import Chances, Network
from kenshot.scorers.examiner import Prepared
from kenshot.scorers.heat import MEASURES
from kenshot.scorers.inputs import COUNTER_EXAMPLE, Queries, Supports, answered
from kenshot.scorers.inspection import Inspection
from kenshot.scorers.neighbourhood import compare
from kenshot.scorers.scorer import ACCEPTED_SHARES, Scorer
from kenshot.scorers.surveys import Scale
from kenshot.training.loop import Schedule, train

STRANGE = "strange"
"""A change that no label has."""
HEAT_EPISODES, STAGE_EPISODES, QUERIES = 2, 4, 14
"""Of each subject, and of each episode."""
HEAT_SCHEDULE = Schedule(2500, 6e-3, 0.3)
STAGE_SCHEDULE = Schedule(1200, 6e-3, 2.0)
HEAT_NOISE, STAGE_NOISE = 0.3, 0.15
KNOWN_FRAMES = 5.0
"""The strangers that one counts for, since a camera mostly sees what it has been taught."""
TRAFFIC_NOISE = 0.3
"""On all of a frame's heat at once: real traffic is less even than any that is made up."""
_HEAT_BATCH, _STAGE_BATCH = 1024, 256
_CHANGED_COVER = 0.04  # Of a patch.
_CHANGED_PATCHES, _PLAIN_PATCHES = 8, 24  # That are learned from, of each heat map.
_MOST_CANDIDATES = 6


class Shot(NamedTuple):
    picture: Picture
    is_support: bool
    changes: Mapping[str, Floats]
    """By their kind, the share that each covers of every patch."""


class Seen(NamedTuple):
    """One subject's shots, encoded."""

    shots: Sequence[Shot]
    features: Tensor
    patches: Tensor
    is_view: bool = False


class Lesson(NamedTuple):
    """An episode of one subject. A label is named for its change, and the plain one is ""."""

    seen: Seen
    names: list[str]
    countered: str | None
    supports: list[int]
    labels: list[int]
    queries: list[int]
    multi_label: bool

    @classmethod
    def draw(cls, random: np.random.Generator, seen: Seen) -> "Lesson":
        by_kind: dict[str, list[int]] = {}
        for row in random.permutation(len(seen.shots)).tolist():
            if (shot := seen.shots[row]).is_support:
                by_kind.setdefault("".join(shot.changes), []).append(row)
        kinds = random.permutation(sorted(by_kind.keys() - {""})).tolist()
        count = random.choice([0, 0, 1, 1, 1, len(kinds), len(kinds), len(kinds)])
        names = kinds if count > 1 and random.random() < 0.25 else ["", *kinds[:count]]
        countered = kinds[-1] if count < len(kinds) and random.random() < 0.25 else None
        shots = random.choice([1, 2, 3, 5, 10], p=[0.06, 0.08, 0.16, 0.35, 0.35])
        taken = {number: by_kind[name][:shots] for number, name in enumerate(names)}
        if countered:
            taken[COUNTER_EXAMPLE] = by_kind[countered][: random.integers(1, 4)]
        supports = [row for rows in taken.values() for row in rows]
        labels = [label for label, rows in taken.items() for _ in rows]
        rest = [row for row in range(len(seen.shots)) if row not in supports]
        # About as many known queries as strangers, which is what an `unknown_score` assumes.
        is_known = np.array([set(seen.shots[row].changes) <= set(names) for row in rest])
        odds = 1 / np.where(is_known, is_known.sum(), (~is_known).sum())
        queries = random.choice(rest, QUERIES, False, odds / odds.sum()).tolist()
        multi_label = len(names) > 1 and random.random() < 0.35
        return cls(seen, names, countered, supports, labels, queries, multi_label)

    def prepared(self, scorer: Scorer) -> Prepared:
        supports = Supports(self.seen.features[self.supports, None], torch.tensor(self.labels))
        return answered(scorer.examiners[0].prepare(supports), self.patches)

    def patches(self, rows: Sequence[int], _: int | None = None) -> list[Tensor]:
        return [self.seen.patches[self.supports[row]].float() for row in rows]

    @property
    def asked(self) -> Queries:
        rows = range(len(self.supports))
        own = self.seen.features[self.queries], self.seen.patches[self.queries].float()
        return Queries(*own, dict(zip(rows, self.patches(rows), strict=True)))

    def truth(self, row: int) -> list[bool]:
        """For each label, and then for the counter-examples."""
        changes = self.seen.shots[row].changes
        if self.multi_label and self.countered not in changes:  # Each counts, unless it is hidden.
            in_sight = 1 - changes.get(STRANGE, np.zeros(1))
            shown = [x for x, y in changes.items() if (y * in_sight).sum() > y.sum() / 2]
        else:
            shown = list(changes) if len(changes) == 1 else []
        return [*(x in shown if x else not changes for x in self.names), self.countered in changes]


def fit_inspection(scorer: Scorer, subjects: Sequence[Seen], seed: int = 0) -> None:
    random, method = np.random.default_rng(seed), scorer.examiners[0].method
    assert isinstance(method, Inspection)
    lessons = (Lesson.draw(random, each) for each in subjects for _ in range(HEAT_EPISODES))
    told = [x for lesson in lessons for x in _patches_told(random, scorer, method, lesson)]
    fit_heat(method.heat, *map(torch.cat, zip(*told, strict=True)))
    lessons = (Lesson.draw(random, each) for each in subjects for _ in range(STAGE_EPISODES))
    fit_stage(scorer, Notes.of(scorer, lessons))


@torch.no_grad()
def _patches_told(
    random: np.random.Generator, scorer: Scorer, method: Inspection, lesson: Lesson
) -> Iterator[tuple[Tensor, Tensor]]:
    """The columns of some patches, and whether each shows a change that the supports do not."""
    prepared, queries = lesson.prepared(scorer), lesson.asked
    assert prepared.statistics
    levels = Scale.within(prepared.summary).levels
    surveyed = method.surveys(queries, compare(prepared.statistics, queries.features))
    names = [*lesson.names, lesson.countered]
    for row, (_, candidates, surveys) in zip(lesson.queries, surveyed, strict=True):
        changes = lesson.seen.shots[row].changes
        for candidate, survey in zip(candidates.tolist(), surveys, strict=True):
            if (name := names[candidate]) and name not in changes:
                continue  # What it lacks has no known place.
            for columns, known in zip(
                survey.columns(levels[candidate]), ([name], lesson.names), strict=True
            ):
                new = [cover for kind, cover in changes.items() if kind not in known]
                cover = torch.from_numpy(sum(new, np.zeros(len(columns), np.float32)))
                rows = _telling(random, cover, columns)
                yield columns[rows].half(), cover[rows] >= _CHANGED_COVER


def _telling(random: np.random.Generator, cover: Tensor, columns: Tensor) -> Tensor:
    """Some changed patches, and some away from them: the likeliest to mislead, and any others."""
    side = round(len(cover) ** 0.5)
    is_near = functional.max_pool2d(cover.view(1, side, side), 3, 1, 1).flatten() > 0
    changed = (cover >= _CHANGED_COVER).nonzero()[:, 0].numpy()
    plain = (~is_near).nonzero()[:, 0]
    worst = columns[plain, : len(MEASURES)].topk(min(2, len(plain)), 0).indices
    some = random.permutation(plain.numpy())[:_PLAIN_PATCHES]
    return torch.from_numpy(
        np.r_[random.permutation(changed)[:_CHANGED_PATCHES], np.unique(plain[worst]), some]
    )


def _noisy(columns: Tensor, network: Network, deviations: float) -> Tensor:
    """So that it leans on no column's finer points, which real pictures would not share."""
    return columns + deviations * network.scale * torch.randn_like(columns)


def fit_heat(network: Network, columns: Tensor, is_changed: Tensor) -> None:
    def loss(random: np.random.Generator) -> Tensor:
        batch = torch.from_numpy(random.integers(len(columns), size=_HEAT_BATCH))
        logits = network(_noisy(columns[batch].float(), network, HEAT_NOISE))
        return functional.binary_cross_entropy_with_logits(logits, is_changed[batch].float())

    network.standardise_to(columns.float())
    train(network, loss, HEAT_SCHEDULE, title="Fitting the heat maps")


class Notes(NamedTuple):
    """What the stage saw of many queries. Unless stated: (queries, _MOST_CANDIDATES)"""

    columns: Tensor
    """(queries, _MOST_CANDIDATES, columns)"""
    is_there: Tensor
    is_label: Tensor
    is_true: Tensor
    multi_label: Tensor
    is_view: Tensor

    @classmethod
    @torch.no_grad()
    def of(cls, scorer: Scorer, lessons: Iterable[Lesson]) -> "Notes":
        notes = []
        for lesson in lessons:
            work = scorer.examine(0, [lesson.prepared(scorer)], lesson.asked, lesson.multi_label)
            evidence = answered(work, lesson.patches)
            truth = torch.tensor(list(map(lesson.truth, lesson.queries)))
            is_there = torch.ones_like(evidence.is_label)
            is_true = truth.gather(1, evidence.candidates)
            room = _MOST_CANDIDATES - is_there.shape[1]
            facts = is_there & lesson.multi_label, is_there & lesson.seen.is_view
            flags = is_there, evidence.is_label, is_true, *facts
            columns = functional.pad(evidence.columns, (0, 0, 0, room))
            notes.append((columns, *(functional.pad(each, (0, room)) for each in flags)))
        return cls(*map(torch.cat, zip(*notes, strict=True)))

    def losses(self, network: Network) -> Tensor:
        """The cross-entropy, as the stage decides: among all, or each label by itself."""
        logits = network(self.columns).masked_fill(~self.is_there, -1e4)
        truth = functional.pad(self.is_true, (1, 0)).int().argmax(1)
        among_all = functional.cross_entropy(
            functional.pad(logits, (1, 0)), truth, reduction="none"
        )
        against = functional.softplus(logits.masked_fill(self.is_label, -1e4).amax(1, keepdim=True))
        alone = functional.binary_cross_entropy_with_logits(
            logits - against * self.is_label, self.is_true.float(), reduction="none"
        )
        is_known_frame = (self.is_true & self.is_label & self.is_view).any(1)
        weights = torch.where(is_known_frame, KNOWN_FRAMES, 1.0)
        return weights * torch.where(self.multi_label[:, 0], alone.sum(1), among_all)


def fit_stage(scorer: Scorer, notes: Notes) -> None:
    network, names = scorer.stages[0].network, scorer.columns[0]
    is_heat = torch.tensor(
        [bool(re.search("(heat|cooled|ground.excess)(?!.*spread)", x)) for x in names]
    )

    def loss(random: np.random.Generator) -> Tensor:
        batch = torch.from_numpy(random.integers(len(notes.columns), size=_STAGE_BATCH))
        columns, *rest = (field[batch] for field in notes)
        traffic = TRAFFIC_NOISE * torch.randn(len(batch), 1, 1) * notes.is_view[batch, :1, None]
        columns = columns + traffic * is_heat * network.scale
        return Notes(_noisy(columns, network, STAGE_NOISE), *rest).losses(network).mean()

    network.standardise_to(notes.columns[notes.is_there])
    train(network, loss, STAGE_SCHEDULE, title="Fitting a network")
    with torch.no_grad():
        logits = network(notes.columns).masked_fill(~notes.is_there, -torch.inf)
        is_stranger = ~(notes.is_true & notes.is_label).any(1) & ~notes.multi_label[:, 0]
        scores = Chances.of(logits, notes.is_label).of_reasons.sum(1)[is_stranger]
        scorer.usual_thresholds = scores.quantile(torch.tensor(ACCEPTED_SHARES))
