"""What each source of evidence adds: `python -m benchmarks.sources DATA`.

The default scorer's last stage is fitted without each in turn, and judged on sets that it has not
seen. A figure is the mean over the seeds, and the ± of the first line is their standard deviation.
"""

import argparse
import collections
from pathlib import Path

import numpy as np
import torch

from benchmarks.accuracy import PER_LABEL, SCORER, TEN
from benchmarks.papers.tables import print_table
from benchmarks.refit import PHOTOS
from kenshot.evaluation.datasets import Pool, encode_all, read_sets
from kenshot.evaluation.evaluator import Trial, draws_of
from kenshot.evaluation.metrics import Predictions, rates
from kenshot.runtime.encoder import EncoderOptions
from kenshot.scorers.decision import Network
from kenshot.settings import DEFAULT_MODEL
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.manifest import Manifest
from kenshot.training.deciding import Lessons, fit_network, observe
from kenshot.training.fitting import Effort, Fitter

SEEDS, FOLDS, EPISODES = 3, 2, 2500
ROWS = {
    **dict.fromkeys(["5x5", "15x5", "5x1", "1x5", "5x5-uneven-samples"], "open_set_error"),
    **dict.fromkeys(["5x5-recoloured", "empty-frames"], "unknown_accepted"),
}
PACKSHOT_ROWS = dict.fromkeys(["61x1", "61x1-taught"], "open_set_error")
ALL = "nothing"


def episodes(data: Path, manifest: Manifest, count: int):
    """Each row of each set: its figure, the set that it must not be fitted to, and its tasks."""

    def read(*names):
        return read_sets([data / f"{name}.zip" for name in names], PER_LABEL)

    packshots = Pool(read("packshots"), read("packshot-photos")["packshot-photos"])
    for pool, rows in (Pool(read(*TEN)), ROWS), (packshots, PACKSHOT_ROWS):
        draws = {row: dict(draws_of(pool, row, Trial([row], count))) for row in rows}
        pictures = encode_all(manifest.encoders, pool.pictures)
        for row, by_set in draws.items():
            for name, drawn in by_set.items():
                tasks = [each.task(pictures) for each in drawn]
                yield row, rows[row], name if name in TEN else "grocery", tasks


def figure(stage, lessons: Lessons, truth: np.ndarray, name: str) -> float:
    chances = lessons.chances(stage)
    best = lessons.candidates.gather(1, chances.best[:, None])[:, 0].numpy()
    predictions = Predictions(truth >= 0, best == truth, chances.of_reasons.sum(1).numpy())
    return 100 * rates(predictions, DEFAULT_THRESHOLD)[name]


def main(data: Path, count: int) -> None:
    manifest = Manifest.find(DEFAULT_MODEL)
    spec = manifest.scorers[SCORER]
    sources = [name for name in spec.evidence if name != "words"]
    changes = {"stages": spec.stages[-1:], "evidence": sources}
    manifest.listed_scorers[SCORER] = spec.model_copy(update=changes)
    sets = read_sets([data / f"{name}.zip" for name in PHOTOS], PER_LABEL)
    judged, figures = list(episodes(data, manifest, count)), collections.defaultdict(list)
    for seed in range(SEEDS):
        fitter = Fitter(manifest, SCORER, sets, Effort(100, EPISODES, seed), EncoderOptions())
        for unseen in (TEN[fold::FOLDS] for fold in range(FOLDS)):
            scorer, (lessons,) = fitter.observe(unseen)
            (stage,), (columns,) = scorer.stages, scorer.columns
            seen = [
                (row, name, observe(scorer, tasks)[0], torch.cat([x.truth for x in tasks]).numpy())
                for row, name, subject, tasks in judged
                if subject in unseen
            ]
            for left_out in ALL, *sources:
                kept = torch.tensor([not name.startswith(f"{left_out}.") for name in columns])
                stage.network = Network(int(kept.sum()))
                fit_network(stage.network, lessons._replace(columns=lessons.columns[:, kept]), seed)
                for row, name, own, truth in seen:
                    own = own._replace(columns=own.columns[:, kept])
                    figures[left_out, row, seed].append(figure(stage, own, truth, name))

    def cell(left_out: str, row: str) -> str:
        by_seed = [np.mean(figures[left_out, row, seed]) for seed in range(SEEDS)]
        return f"{np.mean(by_seed):.1f}" + f" ± {np.std(by_seed, ddof=1):.1f}" * (left_out == ALL)

    rows = [*ROWS, *PACKSHOT_ROWS]
    lines = ([name, *(cell(name, row) for row in rows)] for name in (ALL, *sources))
    print_table("Each source left out", ["Left out", *rows], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    parser.add_argument("--episodes", type=int, default=25, help="of each row and set")
    options = parser.parse_args()
    torch.set_num_threads(1)
    main(options.data, options.episodes)
