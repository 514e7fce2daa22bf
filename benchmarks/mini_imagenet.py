"""Accuracy and AUROC over HTTP: 5 known and 5 unknown classes, 5 shots.

python -m benchmarks.mini_imagenet DATA/miniimagenet-test.zip
"""

import argparse
import random
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.photos import by_label
from kenshot.evaluation.metrics import Predictions, rates, summarise
from tests.pictures import zipped
from tests.processes import Server

WAYS = SHOTS = 5


def episode(api, classes, chance, queries) -> dict[str, float]:
    names = chance.sample(sorted(classes), 2 * WAYS)
    drawn = {name: chance.sample(classes[name], SHOTS + queries) for name in names}
    path = api.create(zipped({f"{c}/{n}": drawn[c][n] for c in names[:WAYS] for n in range(SHOTS)}))
    asked = {f"{c}/{n}": photo for c in names for n, photo in enumerate(drawn[c][SHOTS:])}
    results = api.post(f"{path}/queries", content=zipped(asked)).json()["results"]
    truth = np.array([result["id"].partition("/")[0] for result in results])
    best = np.array([result["candidates"][0]["label"] for result in results])
    scores = np.array([result["unknown_score"] for result in results])
    return rates(Predictions(np.isin(truth, names[:WAYS]), best == truth, scores), 0.5)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photo_set", type=Path)
    parser.add_argument("--episodes", type=int, default=100)
    parser.add_argument("--queries", type=int, default=5, help="of each class")
    options = parser.parse_args()
    drawing = by_label(options.photo_set), random.Random(0), options.queries
    with tempfile.TemporaryDirectory() as folder, Server(folder, workers="") as server:
        figures = [episode(server.api, *drawing) for _ in range(options.episodes)]
    for name, share in summarise([figures]).items():
        print(f"{name}: {share.value:.1%} ({share.low:.1%} to {share.high:.1%})")
