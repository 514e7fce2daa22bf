"""Whether the query and the supports were taken under the same conditions."""

import torch
from torch import Tensor

from kenshot.scorers.embedding import CONDITIONS
from kenshot.scorers.evidence.source import Case, Source
from kenshot.scorers.method import Supports, Tensors
from kenshot.scorers.statistics import SupportStatistics, mean_by_label


class Conditions(Source):
    """A member that is seen by night lies as far from its supports as a stranger does by day.

    And a phone photo is near to any other, which should not count for that one's label.
    """

    columns = (
        "to_label",
        "to_support",
        "to_episode",
        "label_spread",
        *(f"{whose}.{name}" for whose in ("label", "query", "change") for name in CONDITIONS),
    )
    # From the rest a gate would learn which subjects the next encoder helps with.
    hidden_from_gate = tuple(name for name in columns if not name.endswith("packshot"))

    def prepare(self, supports: Supports, statistics: SupportStatistics) -> Tensors:
        chances = _required(supports.conditions)
        means = mean_by_label(chances, statistics)
        variances = mean_by_label(chances.square(), statistics) - means.square()
        spreads = variances.sum(1, keepdim=True).clamp_min(0).sqrt()
        return chances, means.mean(0), torch.cat([spreads, means], 1)

    def measure(self, kept: Tensors, case: Case) -> Tensor:
        (of_supports, of_episode, standing), own = kept, _required(case.queries.conditions)
        standing = standing[case.best(case.near.labels)]
        of_label = standing[:, 1:]
        others = [of_label, of_supports[case.best(case.near.supports)], of_episode.expand_as(own)]
        distances = torch.linalg.vector_norm(torch.stack(others, 1) - own[:, None], dim=2)
        return torch.cat([distances, standing, own, own - of_label], 1)


def _required(conditions: Tensor | None) -> Tensor:
    if conditions is None:
        raise TypeError("the evidence `conditions` needs a scorer that is fitted to them")
    return conditions
