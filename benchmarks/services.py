"""The services under comparison, each as a tree of processes on loopback."""

import contextlib
import http.client
import math
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

from benchmarks import load
from benchmarks.peers.expert import Dinov2Expert, SiglipExpert
from benchmarks.peers.prototypes import CACHE
from benchmarks.peers.usual import Usual
from benchmarks.traffic import Episode, Request
from kenshot.runtime.pool import usable_cores
from kenshot.settings import DEFAULT_MODEL
from tests.pictures import zipped
from tests.processes import Server, environment, free_port, wait_for

USUAL, DINOV2_EXPERT, SIGLIP_EXPERT = "Usual", "DINOv2 expert", "SigLIP expert"
MODELS = "dinov2-small", DEFAULT_MODEL


class Service:
    """Its processes are stopped between turns, so that an idle one takes nothing from the rest."""

    def __init__(self, port: int, path: str, *arguments: object) -> None:
        self._port, self._path = port, path
        self._command = [sys.executable, "-m", *map(str, arguments)]

    @contextlib.contextmanager
    def running(self, first: Request) -> Iterator[None]:
        def answers() -> bool:
            if self._process.poll() is not None:
                raise RuntimeError(f"This failed: {' '.join(self._command)}")
            with contextlib.suppress(ConnectionError):
                load.ask(http.client.HTTPConnection("127.0.0.1", self._port), self._path, first)
                return True
            return False

        start = time.perf_counter()
        self._process = subprocess.Popen(
            self._command,
            env=environment(device="cpu"),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
        try:
            wait_for(answers, 600)
            self.seconds_to_first_answer = time.perf_counter() - start
            os.killpg(self._process.pid, signal.SIGSTOP)
            yield
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self._process.pid, signal.SIGKILL)
            self._process.wait()

    def turn(
        self, requests: Iterator[Request], clients: int, seconds: float = math.inf
    ) -> load.Turn:
        os.killpg(self._process.pid, signal.SIGCONT)
        turn = load.send(self._port, self._path, requests, clients, seconds)
        os.killpg(self._process.pid, signal.SIGSTOP)
        return turn

    def memory(self) -> int:
        """The proportional set size, which counts a shared page once."""
        root = psutil.Process(self._process.pid)
        return sum(one.memory_full_info().pss for one in (root, *root.children(recursive=True)))


def enrol(episodes: list[Episode]) -> None:
    """In every service. It is kept for the next run, as are the peers' graphs."""
    for peer in Usual, Dinov2Expert, SiglipExpert:
        peer([], usable_cores()).enrol({episode.id: episode.supports for episode in episodes})
    for model in MODELS:
        (CACHE / model).mkdir(exist_ok=True)
        with Server(CACHE / model, model=model, workers="", device="cpu") as server:
            for episode in episodes:
                if server.api.get(path := f"/v1/episodes/{episode.id}").is_error:
                    server.api.create(zipped(episode.supports), id=episode.id)
                server.api.ask(path, episode.library[0].photo)  # Until it is encoded and prepared.


def contenders(episodes: list[Episode]) -> dict[str, list[Service]]:
    """A peer with every setting that might be its best, and Kenshot with its defaults."""
    cores, names = usable_cores(), ",".join(episode.id for episode in episodes)

    def peer(module: str, *settings: object) -> Service:
        port = free_port()
        return Service(port, "/predict", f"benchmarks.peers.{module}", names, port, *settings)

    def experts(kind: type) -> list[Service]:
        return [peer("expert", kind.__name__, cores, fast_queue) for fast_queue in (False, True)]

    def kenshot(model: str, data: Path) -> Service:
        options = "--port", (port := free_port()), "--model", model, "--data-dir", data
        return Service(port, "/v1/episodes/{}/queries", "kenshot", "serve", *options)

    workers_threads_batch = (1, cores, 8), (cores, 1, 4), (cores, 1, 1)
    return {
        USUAL: [peer("usual", *settings) for settings in workers_threads_batch],
        DINOV2_EXPERT: experts(Dinov2Expert),
        SIGLIP_EXPERT: experts(SiglipExpert),
    } | {model: [kenshot(model, CACHE / model / "data")] for model in MODELS}
