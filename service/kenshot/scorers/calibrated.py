"""What the scorers share: everything but how labels are ranked and how distance is measured."""

import abc

import torch
from torch import Tensor
from torch.nn import functional

from kenshot.scorers.calibrator import Calibrator, Outcome
from kenshot.scorers.clues import CLUE_COUNT, Judgement, gather_clues, standing_clues
from kenshot.scorers.scorer import Prepared, Queries, Scorer, Scores, Supports
from kenshot.scorers.survey import Neighbourhood, beyond, compare, survey


class CalibratedScorer(Scorer):
    """A method that judges each query's nearest labels, and a calibrator for its judgement."""

    def __init__(self) -> None:
        super().__init__()
        self.calibrator = Calibrator(CLUE_COUNT)

    def summarise(self, supports: Supports) -> Prepared:
        """What the method keeps of an episode, beside the survey."""
        return {}

    @abc.abstractmethod
    def judge(self, prepared: Prepared, queries: Queries, near: Neighbourhood) -> Judgement:
        """The method itself."""

    def loss(self, supports: Supports, queries: Queries, truth: Tensor) -> Tensor:
        """What trains the method's own parameters. truth: (queries,), negative for no label"""
        prepared = self.prepare(supports)
        near = compare(prepared, queries.features)
        rows, places = (near.labels == truth[:, None]).nonzero(as_tuple=True)
        logits = self.judge(prepared, queries, near).logits[rows]
        return functional.cross_entropy(logits, places, reduction="sum") / max(1, len(rows))

    def prepare(self, supports: Supports) -> Prepared:
        surveyed = survey(supports)
        return {**surveyed, **standing_clues(surveyed), **self.summarise(supports)}

    def examine(
        self, prepared: Prepared, queries: Queries
    ) -> tuple[Neighbourhood, Judgement, Tensor]:
        """Everything before the calibrator. The last result is its clues."""
        near = compare(prepared, queries.features)
        judgement = self.judge(prepared, queries, near)
        return near, judgement, gather_clues(prepared, near, judgement)

    def score(self, prepared: Prepared, queries: Queries, top_k: int) -> Scores:
        near, judgement, clues = self.examine(prepared, queries)
        probabilities, order = judgement.logits.softmax(1).sort(descending=True, stable=True)
        labels, supports = near.labels.gather(1, order), near.supports.gather(1, order)
        if (missing := min(top_k, len(prepared["survey.prototypes"])) - labels.shape[1]) > 0:
            more_labels, more_supports = beyond(prepared, queries.features, labels, missing)
            labels = torch.cat([labels, more_labels], dim=1)
            supports = torch.cat([supports, more_supports], dim=1)
            probabilities = functional.pad(probabilities, (0, missing))
        chances = self.chances(clues, near)
        return Scores(
            labels[:, :top_k],
            probabilities[:, :top_k],
            supports[:, :top_k],
            judgement.distance,
            1 - chances[:, Outcome.RIGHT],
            chances[:, : Outcome.RIGHT].argmax(1),
        )

    def chances(self, clues: Tensor, near: Neighbourhood) -> Tensor:
        """result: (queries, outcomes), with none for an outcome that the episode rules out"""
        logits: Tensor = self.calibrator(clues)
        logits[:, Outcome.COUNTER_EXAMPLE].masked_fill_(near.counter_cosine <= -1, -torch.inf)
        if near.labels.shape[1] == 1:
            logits[:, Outcome.OTHER_LABEL] = -torch.inf
        return logits.softmax(1)
