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
from kenshot.evaluation.baselines import baseline_predictions, best_threshold
from kenshot.evaluation.datasets import Pool, encode_all, read_sets
from kenshot.evaluation.episodes import draw, pick_classes
from kenshot.evaluation.evaluator import Run
from kenshot.evaluation.metrics import rates, summarise
from kenshot.runtime.pool import usable_cores
from kenshot.stores.store import pieces
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model

EPISODES, QUERIES = 300, 50


def show(name, predictions, threshold) -> None:
    figures = summarise([[rates(episode, threshold) for episode in each] for each in predictions])
    shares = (f"{figures[figure].value:.1%}" for figure in ("accuracy", "auroc", "open_set_error"))
    print(f"| {name} | {' | '.join(shares)} |")


def main(paths: list[Path], per_label: int) -> None:
    model, sets = Model.load(Manifest.find("dinov2-small")), read_sets(paths, per_label)
    pool, random = Pool(sets), np.random.default_rng(0)
    pictures = encode_all(model.manifest.encoders, pool.pictures)
    draws = [
        [draw(random, pick_classes(random, classes, 5), [5] * 5, QUERIES) for _ in range(EPISODES)]
        for classes in pool.classes.values()
    ]
    if not expert.GRAPH.exists():
        expert.export()
    print("| | accuracy | AUROC | open-set error |\n" + "| --- " * 4 + "|")
    for kind in usual.Usual, expert.Expert:
        (peer := kind(Path(), usable_cores())).load()
        files = pieces([picture.read() for picture in pool.pictures], 8)
        seen = replace(pictures, queries=np.concatenate([*map(peer.features, files)]))
        predictions = [[baseline_predictions(seen, episode) for episode in each] for each in draws]
        show(kind.__name__.lower(), predictions, best_threshold(predictions))
    ours = [
        [Run(model, model.default_scorer, pictures, x).predictions for x in each] for each in draws
    ]
    show("Kenshot", ours, DEFAULT_THRESHOLD)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("paths", type=Path, nargs="+", help="folders or zips of labelled pictures")
    parser.add_argument("--per-label", type=int, default=30)
    main(**vars(parser.parse_args()))
