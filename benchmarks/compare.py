"""Kenshot beside its peers, over HTTP on the CPU: `python -m benchmarks.compare DATA`.

The services take short turns, round after round, so that a noisy machine treats them alike.
"""

import argparse
import contextlib
import statistics
import tempfile
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from benchmarks import photos, services
from benchmarks.load import form, latencies
from benchmarks.peers import expert
from kenshot.runtime.encoder import EncoderOptions
from kenshot.runtime.graphs import Graphs
from kenshot.runtime.onnx_runtime import OnnxRuntime
from kenshot.runtime.pool import usable_cores
from kenshot.tagging.manifest import Manifest
from tests.pictures import zipped
from tests.processes import Server

CLIENTS = 8
SMALL, LARGE = "small photos a second, 8 clients", "12-megapixel JPEGs a second, 8 clients"
LATENCY, MEMORY, START = "median ms, 1 client", "memory, MB", "start to first answer, s"
BEST = {SMALL: max, LARGE: max, LATENCY: min, MEMORY: min, START: min}


def bare_encoder_rate(graph: Path, size: int, seconds: float) -> float:
    """Of one core, on pixels that are ready."""
    runtime, count = OnnxRuntime(graph), 0
    pixels = np.random.default_rng(0).integers(256, size=(size, size, 3), dtype=np.uint8)
    runtime.encode([pixels], 0)
    start = time.perf_counter()
    while (taken := time.perf_counter() - start) < seconds:
        count += len(runtime.encode([pixels], 0))
    return count / taken


def take_turn(service, small, large, seconds) -> dict[str, float]:
    def rate(forms):
        taken, elapsed = latencies(service.port, service.path, forms, CLIENTS, seconds)
        return len(taken) / elapsed

    with service.turn():
        alone, _ = latencies(service.port, service.path, small, 1, seconds / 2)
        figures = {LATENCY: 1000 * statistics.median(alone), LARGE: rate(large), SMALL: rate(small)}
        return figures | {MEMORY: service.memory() / 1e6}


def set_up(data: Path, folder: Path) -> list[services.Service]:
    supports = photos.five_by_five(data)
    with Server(folder) as first_start:
        first_start.api.create(zipped(supports), id="benchmark")
    for name, photo in supports.items():
        (folder / "supports" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "supports" / name).write_bytes(photo)
    if not expert.GRAPH.exists():
        expert.export()
    return [*services.peers(folder / "supports"), services.ours(folder / "data")]


def main(data: Path, rounds: int, seconds: float) -> None:
    small = [form(photo) for photo in photos.small_photos(data)]
    large = [form(photo) for photo in photos.large_photos(data)]
    spec, cores = Manifest.find("dinov2-small").encoders[0], usable_cores()
    bare = (
        Graphs(spec, EncoderOptions().cache_dir).fastest_on_cpu()[1],
        spec.query_view.size,
        seconds,
    )
    with contextlib.ExitStack() as stack:
        contenders = set_up(data, Path(stack.enter_context(tempfile.TemporaryDirectory())))
        samples = [defaultdict(list) for _ in contenders]
        for service, own in zip(contenders, samples, strict=True):
            stack.callback(service.kill)
            own[START].append(service.seconds_to_first_answer(small[0]))
            latencies(service.port, service.path, small, CLIENTS, 3)  # Until every worker is up.
            service.pause()
        processes, shares = stack.enter_context(ProcessPoolExecutor(cores)), []
        for number in range(rounds):
            fresh = small[number * len(small) // rounds :]
            for service, own in zip(contenders, samples, strict=True):
                for row, figure in take_turn(service, fresh, large, seconds).items():
                    own[row].append(figure)
            rates = [processes.submit(bare_encoder_rate, *bare) for _ in range(cores)]
            shares.append(samples[-1][SMALL][-1] / sum(rate.result() for rate in rates))
    report(contenders, samples)
    print(f"\nKenshot over HTTP ÷ its bare encoder: {statistics.median(shares):.2f}")


def report(contenders, samples) -> None:
    """The median of the rounds, and for a peer that of its best setting in each row."""
    print("| | usual | expert | Kenshot | ÷ usual | ÷ expert |\n|" + " --- |" * 6)
    for row, best in BEST.items():
        medians = defaultdict(list)
        for service, own in zip(contenders, samples, strict=True):
            medians[service.name].append(statistics.median(own[row]))
        usual, skilled, ours = (best(medians[name]) for name in ("usual", "expert", "kenshot"))
        ratios = f"{ours / usual:.2f} | {ours / skilled:.2f}"
        print(f"| {row} | {usual:.1f} | {skilled:.1f} | {ours:.1f} | {ratios} |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--seconds", type=float, default=3, help="of each turn at each row")
    main(**vars(parser.parse_args()))
