"""What a change, a restart and a report cost a large episode: `python -m benchmarks.large`.

With `DATA`, how its answers differ from those that exact statistics would give.
"""

import argparse
import asyncio
import statistics
import tempfile
import time
from pathlib import Path
from unittest import mock

import numpy as np
import psutil
import torch

from benchmarks.filling import fill
from benchmarks.operations import LARGE, SETTLED_SECONDS, show
from benchmarks.refit import PHOTOS
from kenshot.evaluation.datasets import classes_of, encode_all, read_sets
from kenshot.evaluation.metrics import Predictions, rates
from kenshot.runtime.encoding import Encoding
from kenshot.settings import DEFAULT_MODEL, Settings
from kenshot.tagging.answers import DEFAULT_THRESHOLD
from kenshot.tagging.examples import Examples
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from tests.pictures import jpeg
from tests.processes import Server

PICTURES, ASKED, STRANGE_CLASSES, DRAWS = 20, 4, 60, 3
WRITES = 40


def times(folder: Path):
    server, photo = Server(folder, workers=1), jpeg("boat")
    episodes = {"large": {"labels": 3000, "samples": 5000}}
    asyncio.run(fill(Settings(data_dir=server.settings["data_dir"]), photo, **episodes))

    def timed(call):
        """Milliseconds on the clock, and of the processor in the service's own process."""
        process = psutil.Process(server.process.pid)
        start = time.perf_counter(), sum(process.cpu_times()[:2])
        call()
        return 1000 * np.subtract((time.perf_counter(), sum(process.cpu_times()[:2])), start)

    def query():
        server.api.ask(LARGE, photo)

    def relabel(numbers):
        for n in numbers:
            moved = server.api.patch(f"{LARGE}/supports/s{n}", json={"label": f"label {n + 1}"})
            moved.raise_for_status()

    def after_change(number):
        relabel([number])
        return timed(query)

    with server:
        query()
        yield "Query after a change", np.median([after_change(n) for n in range(7)], axis=0)
        yield (
            f"One of {WRITES} writes in a row",
            timed(lambda: relabel(range(7, 7 + WRITES))) / WRITES,
        )
        time.sleep(SETTLED_SECONDS)
        yield "Report", timed(lambda: server.api.get(f"{LARGE}/report").raise_for_status())
    with server:
        yield "First query after a restart", timed(query)


def answers(data: Path):
    sets = read_sets([data / f"{name}.zip" for name in (*PHOTOS, "miniimagenet-test")], PICTURES)
    classes = [x for pictures in sets.values() for x in classes_of(pictures) if len(x) == PICTURES]
    model = Model.load(Manifest.find(DEFAULT_MODEL))
    encoded = encode_all(model.manifest.encoders, [picture for x in classes for picture in x])

    def compare(shots, samples, random):
        rows = np.arange(len(classes) * PICTURES).reshape(-1, PICTURES)
        rows = random.permuted(random.permutation(rows), axis=1)
        strangers, known = np.split(rows, [STRANGE_CLASSES])
        supports, queries = (
            known[:, :shots].ravel(),
            np.r_[known[:, -ASKED:], strangers[:, -ASKED:]],
        )
        spare = random.permutation(rows[:, shots:-ASKED].ravel())[:samples]
        labels = list(map(str, supports // PICTURES))
        features = encoded.supports[supports], encoded.supports[spare]
        examples = Examples(list(map(str, supports)), labels, *features)

        def judge():
            prepared = model.prepare(model.default_scorer, examples)
            found = model.answer(prepared, list(map(Encoding, encoded.queries[queries.ravel()])), 1)
            is_right = [int(x.candidates[0].label) for x in found] == queries.ravel() // PICTURES
            scores = np.array([answer.unknown_score for answer in found])
            shares = rates(
                Predictions(np.isin(queries, known).ravel(), is_right, scores), DEFAULT_THRESHOLD
            )
            return [answer.label_at(DEFAULT_THRESHOLD) for answer in found], shares

        with mock.patch("kenshot.scorers.statistics.MOST_EXACT_SUPPORTS", len(supports)):
            exact, of_exact = judge()
        served, of_served = judge()
        figures = [x[y] for y in ("accuracy", "open_set_error") for x in (of_exact, of_served)]
        return [*figures, statistics.mean(map(str.__eq__, exact, served))]

    for shots, samples in (9, 0), (16, 0), (9, 2000):
        draws = [compare(shots, samples, np.random.default_rng(1 + n)) for n in range(DRAWS)]
        name = f"{len(classes) - STRANGE_CLASSES} × {shots}, {samples:,} samples"
        yield name, 100 * np.mean(draws, axis=0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="?", help="the folder of image sets")
    if data := parser.parse_args().data:
        torch.set_num_threads(1)
        heads = [f"{x}, {y}" for x in ("Accuracy", "Open-set error") for y in ("exact", "served")]
        show([*heads, "Same answer"], dict(answers(data)))
    else:
        with tempfile.TemporaryDirectory() as folder:
            show(["ms", "Processor, ms"], dict(times(Path(folder))))
