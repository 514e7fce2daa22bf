"""The answers of the three services that `compare` times, on the same 5-way 5-shot episodes.

    python -m benchmarks.answers DATA/miniimagenet-test.zip

Give it sets that Kenshot's weights were not fitted on. Each peer gets the threshold that suits it
best over those sets, with hindsight; Kenshot keeps its default.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np

from benchmarks.peers import expert, usual
from kenshot.episodes.features import pieces
from kenshot.evaluation.baselines import best_threshold, yardstick_verdicts
from kenshot.evaluation.datasets import encode_sets, read_sets
from kenshot.evaluation.episodes import draw, pick_classes
from kenshot.evaluation.evaluator import Tried
from kenshot.evaluation.metrics import rates, summarise
from kenshot.runtime.pool import usable_cores
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model

EPISODES, QUERIES = 300, 50


def show(name, verdicts, threshold) -> None:
    figures = summarise([[rates(episode, threshold) for episode in each] for each in verdicts])
    shares = (f"{figures[figure].value:.1%}" for figure in ("accuracy", "auroc", "open_set_error"))
    print(f"| {name} | {' | '.join(shares)} |")


def main(paths: list[Path], per_label: int) -> None:
    model, sets = Model.load(Manifest.find("dinov2-small")), read_sets(paths, per_label)
    encoded, random = encode_sets(model.manifest.encoder, sets), np.random.default_rng(0)
    draws = {
        each.name: [
            draw(random, pick_classes(random, each.rows_by_label, 5), [5] * 5, QUERIES)
            for _ in range(EPISODES)
        ]
        for each in encoded
    }
    if not expert.GRAPH.exists():
        expert.export()
    print("| | accuracy | AUROC | open-set error |\n" + "| --- " * 4 + "|")
    for kind in usual.Usual, expert.Expert:
        (peer := kind(Path(), usable_cores())).load()
        verdicts = []
        for each in encoded:
            files = [picture.read() for picture in sets[each.name]]
            seen = replace(each, queries=np.concatenate([*map(peer.features, pieces(files, 8))]))
            verdicts.append([yardstick_verdicts(seen, episode) for episode in draws[each.name]])
        show(kind.__name__.lower(), verdicts, best_threshold(verdicts))
    ours = [
        [Tried(model, model.default_scorer, each, episode).verdicts for episode in draws[each.name]]
        for each in encoded
    ]
    show("Kenshot", ours, DEFAULT_THRESHOLD)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="folders or zips of labelled pictures")
    parser.add_argument("--per-label", type=int, default=30)
    main(**vars(parser.parse_args()))
