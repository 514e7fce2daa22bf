import itertools

import pytest
import torch
from torch.nn import functional

from kenshot.scorers.abm import Abm, Openmax, alignment_cost, evenly, hungarian, unit
from kenshot.scorers.embedding import Embedding, Part
from kenshot.scorers.examiner import Examiner
from kenshot.scorers.inputs import COUNTER_EXAMPLE, Queries, Supports, answered
from kenshot.scorers.neighbourhood import compare
from kenshot.scorers.paper_snatcher import DETECTORS, PaperSnatcher
from kenshot.scorers.scorer import Stage
from kenshot.scorers.sources import SOURCES
from kenshot.scorers.statistics import SupportStatistics
from kenshot.scorers.transforms import TRANSFORMS
from kenshot.tagging.manifest import ScorerSpec

EMBED_DIM = 16
PARTS, EVIDENCE = [Part("one", slice(0, EMBED_DIM))], ScorerSpec(kind="").evidence
SCORERS = {
    **{name: lambda name=name: PaperSnatcher(EMBED_DIM, name) for name in TRANSFORMS},
    "abm": lambda: Abm(EMBED_DIM),
    "abm-hungarian": lambda: Abm(EMBED_DIM, 4, matcher="hungarian"),
    "abm-photos": lambda: Abm(EMBED_DIM, 4, labels=3, supports=4, salient=True, blend=True),
}


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def episode(labels, shots=2):
    """Features, patches and labels of supports, and a query near each of the first six."""
    numbers = torch.tensor([*range(labels), COUNTER_EXAMPLE]).repeat(shots)
    features = torch.randn(labels + 1, EMBED_DIM)[numbers] + 0.2 * torch.randn(
        len(numbers), EMBED_DIM
    )
    patches = torch.randn(labels + 1, 9, 8)[numbers] + 0.2 * torch.randn(len(numbers), 9, 8)
    queries = [part[:6] + 0.2 * torch.randn_like(part[:6]) for part in (features, patches)]
    return (features, patches, numbers), queries


@torch.no_grad()
def scores(method, supports, queries):
    torch.manual_seed(0)
    sources = {name: SOURCES[name](EMBED_DIM) for name in EVIDENCE}
    examiner, (features, patches, labels) = Examiner(Embedding(PARTS), method, sources), supports

    def fetch(rows, _):
        return patches[rows]

    prepared = answered(examiner.eval().prepare(Supports(features[:, None], labels)), fetch)
    evidence = answered(examiner.examine(prepared, Queries(*queries), False), fetch)
    return Stage(examiner, torch.arange(EMBED_DIM), None).decide(evidence, min(3, labels.max() + 1))


@pytest.mark.parametrize("name", SCORERS)
@pytest.mark.parametrize("labels", [1, 2, 30])
def test_scores_depend_on_neither_the_batch_nor_the_order_of_supports(name, labels):
    scorer, (supports, queries) = SCORERS[name](), episode(labels)
    together = scores(scorer, supports, queries)
    assert together.labels[0, 0] == 0
    order = torch.randperm(len(supports[0]))
    alone = scores(scorer, [part[order] for part in supports], [part[:1] for part in queries])
    for field in ("labels", "probabilities", "distance", "unknown_score"):
        torch.testing.assert_close(
            getattr(alone, field), getattr(together, field)[:1], atol=1e-4, rtol=1e-3
        )


@pytest.mark.parametrize("name", SCORERS)
def test_blank_features_give_finite_scores(name):
    (features, patches, labels), queries = episode(4)
    blank = scores(SCORERS[name](), (0 * features, 0 * patches, labels), [0 * q for q in queries])
    for values in (blank.probabilities, blank.distance, blank.unknown_score):
        assert values.isfinite().all()


def test_with_the_identity_snatcher_is_the_distance_baseline():
    seen = PaperSnatcher(EMBED_DIM, "identity").compare(
        torch.randn(1, 5, EMBED_DIM), torch.randn(9, EMBED_DIM)
    )
    expected = torch.cdist(seen.queries, seen.prototypes[0]).square() / 64
    torch.testing.assert_close(DETECTORS["distance"](seen), expected.amin(1))
    torch.testing.assert_close(DETECTORS["snatcher"](seen), expected.amin(1))
    torch.testing.assert_close(DETECTORS["probability"](seen), 1 - (-expected).softmax(1).amax(1))


def test_snatcher_follows_algorithm_1():
    scorer = PaperSnatcher(EMBED_DIM, "transformer").eval()
    prototypes, query = torch.randn(5, EMBED_DIM), torch.randn(EMBED_DIM)
    transformed, replaced = scorer.transform(prototypes), prototypes.clone()
    replaced[(transformed - query).norm(dim=1).argmin()] = query
    expected = (scorer.transform(replaced) - transformed).square().sum() / 64
    torch.testing.assert_close(
        scorer.detect(scorer.compare(prototypes[None], query[None]))[0], expected
    )


def test_the_loss_is_equation_12_and_uses_no_stranger():
    scorer, shots, queries = PaperSnatcher(EMBED_DIM, "ltn"), *torch.randn(2, 4, EMBED_DIM)
    truth, instances = torch.arange(4), scorer.transform(torch.cat([shots, queries]))

    def cross_entropy(points, centres, labels):
        return functional.cross_entropy(-torch.cdist(points, centres).square() / 64, labels)

    regulariser = cross_entropy(instances, (instances[:4] + instances[4:]) / 2, truth.repeat(2))
    expected = cross_entropy(queries, scorer.transform(shots), truth) + 0.1 * regulariser
    asked = Queries(torch.cat([queries, torch.randn(1, EMBED_DIM)]), torch.empty(5, 0, 0))
    loss = scorer.loss(Supports(shots[:, None], truth), asked, torch.tensor([0, 1, 2, 3, -1]))
    torch.testing.assert_close(loss, expected)


def test_alignment_costs_are_the_cheapest_matchings():
    query, support = unit(torch.randn(3, 5)), unit(torch.randn(4, 5))
    query[1] = query[0]
    costs = 1 - functional.cosine_similarity(query[:, None], support, dim=2)
    unique = min(costs[range(3), places].mean() for places in itertools.permutations(range(4), 3))
    assert unique > costs.amin(1).mean()
    torch.testing.assert_close(alignment_cost(query[None], support)[0], costs.amin(1).mean())
    torch.testing.assert_close(alignment_cost(query[None], support, hungarian)[0], unique)


def test_fixed_points_cover_the_grid():
    taken = torch.zeros(196)
    taken[evenly(torch.arange(196)[:, None], 78)[:, 0]] = 1
    assert taken.sum() == 78
    assert functional.max_pool2d(taken.reshape(1, 14, 14), 3, stride=1).all()


def test_tau_wins_only_when_every_cost_is_above_it():
    logits = Openmax(threshold=0.2)(torch.tensor([[0.21, 0.5], [0.5, 0.19]]))
    assert logits.argmax(1).tolist() == [2, 1]


def test_abm_pools_all_shots_of_a_small_episode_by_log_mean_exp():
    scorer, (supports, queries) = Abm(EMBED_DIM), episode(3, shots=4)
    _, patches, labels = supports
    costs = torch.cat([alignment_cost(unit(queries[1][3:4]), unit(each)) for each in patches])
    kinds = *range(3), COUNTER_EXAMPLE
    weights = torch.stack([(-20 * costs[labels == label]).exp().mean() for label in kinds])
    found = scores(scorer, supports, queries)
    torch.testing.assert_close(
        found.probabilities[3], (weights / weights[:3].sum())[found.labels[3]]
    )
    tau = torch.tensor(-20 * 0.2).exp()
    torch.testing.assert_close(1 - (-found.distance[3]).exp(), tau / (tau + weights.sum()))


def test_abm_needs_the_patches_of_few_supports_in_a_large_episode():
    (features, _, labels), queries = episode(200, shots=5)
    scorer = Abm(EMBED_DIM, labels=5, supports=10)
    rows = scorer.shortlist(
        compare(SupportStatistics.of(Supports(features[:, None], labels)), queries[0][:1])
    )
    assert len(rows) <= 15
    assert (labels[rows] == 0).sum() == 5
