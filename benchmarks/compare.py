"""Kenshot beside its peers, over HTTP on the CPU: `python -m benchmarks.compare DATA`.

The services take short turns, round after round, so that a noisy machine treats them alike. Each
answers every look-alike once, so its speed and its errors come from the same requests.
"""

import argparse
import contextlib
import itertools
import statistics
from collections import defaultdict
from pathlib import Path

from benchmarks import answers, services, traffic
from benchmarks.load import Exchange, Turn
from benchmarks.plot import Point, plot
from benchmarks.services import DINOV2_EXPERT, MODELS, SIGLIP_EXPERT, USUAL, Service
from benchmarks.traffic import Episode, Request
from kenshot.runtime.pool import usable_cores

CLIENTS = 8
LOOK_ALIKES, LIBRARY = "Look-alikes a second", "Library photos a second"
LARGE, ALONE = "Library photos of 12 megapixels a second", "Median latency on a library, ms"
PEER_CAPTIONS = {
    USUAL: "DINOv2, transformers",
    DINOV2_EXPERT: "DINOv2, int8 ONNX",
    SIGLIP_EXPERT: "SigLIP 2, int8 ONNX",
}

Table = dict[str, dict[str, float]]
"""By service, and then by row."""


class Contender:
    """One service, in the setting that was best in a short trial: for load, and for one client."""

    def __init__(self, settings: list[Service], trial: list[Request], seconds: float) -> None:
        def tried(clients: int, share: float) -> dict[Service, float]:
            turns = (x.turn(itertools.cycle(trial), clients, share * seconds) for x in settings)
            return {service: rate([turn]) for service, turn in zip(settings, turns, strict=True)}

        tried(CLIENTS, 0.25)  # Until every worker is up.
        busy, alone = tried(CLIENTS, 1), tried(1, 0.5)
        self._busy, self._alone = max(busy, key=busy.get), max(alone, key=alone.get)
        self._seconds, self._turns = seconds, defaultdict(list)

    def take_turn(self, episodes: list[Episode], large: list[Request]) -> None:
        look_alikes = [request for episode in episodes for request in episode.look_alikes]
        library = [request for episode in episodes for request in episode.library]
        busy, turns, seconds = self._busy, self._turns, self._seconds
        turns[LOOK_ALIKES].append(busy.turn(iter(look_alikes), CLIENTS))
        turns[LIBRARY].append(busy.turn(itertools.cycle(library), CLIENTS, seconds))
        sent = len(self.exchanges(LARGE)) % len(large)
        turns[LARGE].append(
            busy.turn(itertools.cycle(large[sent:] + large[:sent]), CLIENTS, seconds)
        )
        turns[ALONE].append(self._alone.turn(itertools.cycle(library), 1, seconds / 2))

    def exchanges(self, row: str) -> list[Exchange]:
        return [exchange for turn in self._turns[row] for exchange in turn.exchanges]

    def speeds(self) -> dict[str, float]:
        return {row: rate(self._turns[row]) for row in (LOOK_ALIKES, LIBRARY, LARGE)} | {
            ALONE: 1000 * statistics.median(x.seconds for x in self.exchanges(ALONE)),
            "Memory of all processes, MB": self._busy.memory() / 1e6,
            "Second start to first answer, s": self._busy.seconds_to_first_answer,
        }


def rate(turns: list[Turn]) -> float:
    return sum(len(turn.exchanges) for turn in turns) / sum(turn.seconds for turn in turns)


def measure(
    rounds: list[list[Episode]], large: list[Request], seconds: float
) -> tuple[Table, Table]:
    """The speeds, and the answers."""
    episodes = list(itertools.chain(*rounds))
    trial, contenders = [request for episode in episodes for request in episode.library], {}
    with contextlib.ExitStack() as stack:
        for name, settings in services.contenders(episodes).items():
            for service in settings:
                stack.enter_context(service.running(trial[1]))
                if name in MODELS:  # A peer prepares all of its episodes as it starts.
                    service.turn(iter([episode.library[0] for episode in episodes]), 1)
            contenders[name] = Contender(settings, trial, seconds)
        for some, contender in itertools.product(rounds, contenders.values()):
            contender.take_turn(some, large)
        speeds = {name: contender.speeds() for name, contender in contenders.items()}
    return speeds, {
        name: answers.judge(episodes, *map(x.exchanges, (LOOK_ALIKES, LIBRARY)), name not in MODELS)
        for name, x in contenders.items()
    }


def ratios(speeds: Table) -> Table:
    pairs = itertools.product((LOOK_ALIKES, LIBRARY, LARGE), (SIGLIP_EXPERT, DINOV2_EXPERT, USUAL))
    rows = {f"{row} ÷ {peer}": (row, speeds[peer][row]) for row, peer in pairs}
    return {x: {name: speeds[x][row] / by for name, (row, by) in rows.items()} for x in MODELS}


def show(table: Table, digits: int = 1) -> None:
    print(f"\n| | {' | '.join(table)} |\n|{' --- |' * (1 + len(table))}")
    for row in table[MODELS[-1]]:
        cells = (f"{own[row]:.{digits}f}" if row in own else "" for own in table.values())
        print(f"| {row} | {' | '.join(cells)} |")


def point(name: str, figures: dict[str, float]) -> Point:
    is_peer, place = name not in MODELS, (figures[x] for x in (answers.ERROR, LOOK_ALIKES, LIBRARY))
    return Point(PEER_CAPTIONS.get(name, f"Kenshot {name}"), is_peer, *place)


def main(data: Path, rounds: int, seconds: float, drawing: Path | None) -> None:
    drawn = traffic.draw_rounds(data, rounds)
    services.enrol(episodes := list(itertools.chain(*drawn)))
    speeds, judged = measure(drawn, traffic.large_library(data, drawn[0]), seconds)
    print(f"{sum(len(x.look_alikes) for x in episodes)} look-alikes in {len(episodes)} episodes")
    show(speeds)
    show(ratios(speeds), digits=2)
    show(judged)
    if drawing:
        points = [point(name, own | judged[name]) for name, own in speeds.items()]
        drawing.write_text(plot(points, usable_cores()), encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    parser.add_argument("--rounds", type=int, default=4, help="each has an episode of each subject")
    parser.add_argument("--seconds", type=float, default=1.5, help="of each turn on a library")
    parser.add_argument("--drawing", type=Path, help="an SVG to write: errors against speed")
    main(**vars(parser.parse_args()))
