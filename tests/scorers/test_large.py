"""Episodes past the size at which the statistics are estimated from a sample."""

from dataclasses import replace

import numpy as np
import pytest
import torch

from kenshot.scorers import statistics
from kenshot.scorers.spectrum import Spectrum, sample_rows
from kenshot.scorers.statistics import whiten
from tests.encoded import MODEL, as_queries, clusters, examples

PICTURES = list(clusters(760, 4, spread=1.2).values())
SUPPORTS = examples({f"label {n}": own[:3] for n, own in enumerate(PICTURES[:700])})
QUERIES = as_queries([own[3] for own in PICTURES[640:]])


def answers(episode):
    return MODEL.answer(MODEL.prepare("snatcher", episode), QUERIES, 1)


def test_a_spectrum_stands_for_a_scatter_of_few_strong_directions():
    random = torch.Generator().manual_seed(0)
    rows = torch.randn(4000, 64, generator=random)
    rows[:, :4] *= torch.tensor([40, 30, 20, 10])
    vectors, scatter = torch.randn(9, 64, generator=random), rows.T @ rows + torch.eye(64)
    spectrum = Spectrum.of(rows, 12)
    exact = torch.linalg.solve(scatter, vectors.T).T
    assert (spectrum.solve(vectors, 1) - exact).norm() < 0.2 * exact.norm()
    spreads = whiten(spectrum.whitener(torch.tensor(1.0)), rows).std(0)
    assert spreads.max() < 1.3 * spreads.min()


def test_one_more_row_changes_at_most_one_of_those_sampled():
    rows = torch.randn(501, 16, generator=torch.Generator().manual_seed(0))
    before, after = (set(sample_rows(x, 100).tolist()) for x in (rows[:500], rows))
    assert len(before) == 100 and len(before - after) <= 1


def test_a_large_episode_answers_much_as_it_would_exactly(monkeypatch):
    assert statistics.is_large(SUPPORTS.ids)
    served = [answer.label_at(0.5) for answer in answers(SUPPORTS)]
    monkeypatch.setattr(statistics, "MOST_EXACT_SUPPORTS", len(SUPPORTS.ids))
    exact = [answer.label_at(0.5) for answer in answers(SUPPORTS)]
    assert len(set(exact)) > 30
    assert np.mean(np.array(served) == exact) >= 0.95


def test_the_order_of_a_large_episodes_pictures_changes_no_answer():
    random, samples = np.random.default_rng(0), np.concatenate([*clusters(600, 2, 1).values()])
    shuffled = SUPPORTS.select(random.permutation(len(SUPPORTS.ids)).tolist())
    first = answers(replace(SUPPORTS, samples=samples))
    second = answers(replace(shuffled, samples=random.permutation(samples)))
    assert [x.candidates[0].label for x in first] == [x.candidates[0].label for x in second]
    scores = [answer.unknown_score for answer in first]
    assert scores == pytest.approx([answer.unknown_score for answer in second], abs=1e-3)
