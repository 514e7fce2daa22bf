"""The scorer `inspect` over HTTP, on parts that it was not fitted to.

python -m benchmarks.inspection DATA
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.photos import by_label
from kenshot.evaluation.metrics import Predictions, rates, summarise
from tests.pictures import zipped
from tests.processes import Server

GOOD = "good"
SOUND_BOARDS = GOOD, "moved", "turned", "compressed"

Parts = dict[str, list[bytes]]
"""By `GOOD` or the defect, in a random order."""


def tiles(random, data: Path, episodes: int) -> Iterator[Parts]:
    groups = by_label(data / "tiles.zip")
    for _ in range(episodes):
        yield {
            kind: [photos[n] for n in random.permutation(len(photos))[: 40 if kind == GOOD else 6]]
            for kind, photos in groups.items()
        }


def episode(api, parts: Parts, shots: int) -> dict[str, float]:
    supports, parts = parts[GOOD][:shots], parts | {GOOD: parts[GOOD][10:]}
    path = api.create(zipped({f"{GOOD}/{n}": x for n, x in enumerate(supports)}), scorer="inspect")
    asked = {f"{kind}/{n}": x for kind, photos in parts.items() for n, x in enumerate(photos)}
    results = api.post(f"{path}/queries", content=zipped(asked)).json()["results"]
    kinds = np.array([result["id"].partition("/")[0] for result in results])
    scores = np.array([result["unknown_score"] for result in results])
    passed = {f"{kind} passed": np.mean(scores[kinds == kind] <= 0.5) for kind in parts}
    return rates(Predictions(kinds == GOOD, kinds == GOOD, scores), 0.5) | passed


def answers(api, supports: Parts, asked: Parts) -> list[tuple[str, str]]:
    """Each query's kind, and the label that it gets."""
    files = (
        {f"{x}/{n}": y for x in each for n, y in enumerate(each[x])} for each in (supports, asked)
    )
    path = api.create(zipped(next(files)), scorer="inspect")
    results = api.post(f"{path}/queries", content=zipped(next(files))).json()["results"]
    return [(result["id"].partition("/")[0], result["label"]) for result in results]


def boards(api, data: Path, shots: int) -> dict[str, str]:
    """By folder: how many are answered rightly."""
    groups = by_label(data / "boards.zip")
    found = answers(api, {GOOD: groups[GOOD][:shots]}, asked := groups | {GOOD: groups[GOOD][10:]})
    right = Counter(kind for kind, label in found if (label == GOOD) == (kind in SOUND_BOARDS))
    return {kind: f"{right[kind]} of {len(photos)}" for kind, photos in asked.items()}


def named_defects(api, random, data: Path, episodes: int) -> Counter:
    """Ten good tiles and five of each defect are labels. What do ten more and five more get?"""
    groups, counts = by_label(data / "tiles.zip"), Counter()
    for _ in range(episodes):
        parts = {kind: [x[n] for n in random.permutation(len(x))] for kind, x in groups.items()}
        shots = {kind: 10 if kind == GOOD else 5 for kind in parts}
        supports = {kind: parts[kind][:count] for kind, count in shots.items()}
        asked = {kind: parts[kind][count : 2 * count] for kind, count in shots.items()}
        for kind, label in answers(api, supports, asked):
            said = {GOOD: GOOD, "unknown": "unknown", kind: "right"}.get(label, "another defect")
            counts[GOOD if kind == GOOD else "defective", said] += 1
    return counts


def measure(api, data: Path, shots: int, episodes: int) -> None:
    random = np.random.default_rng(0)
    print("boards:", boards(api, data, shots))
    figures = [episode(api, each, shots) for each in tiles(random, data, episodes)]
    for name, share in summarise([figures]).items():
        print(f"tiles, {name}: {share.value:.1%} ({share.low:.1%} to {share.high:.1%})")
    for (kind, said), count in sorted(named_defects(api, random, data, episodes // 3).items()):
        print(f"named defects, {kind} tiles answered {said}: {count}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--episodes", type=int, default=10, help="of tiles")
    parser.add_argument("--shots", type=int, default=10, choices=range(1, 11))
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, Server(folder) as server:
        measure(server.api, options.data, options.shots, options.episodes)
