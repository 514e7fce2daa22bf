"""The services under comparison, each as a tree of processes on loopback."""

import contextlib
import http.client
import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import psutil

from benchmarks.load import ask
from kenshot.runtime.pool import usable_cores
from tests.processes import environment, free_port, wait_for

EPISODE = "/v1/episodes/benchmark"


@dataclass
class Service:
    """Its processes are stopped between turns, so that an idle one takes nothing from the rest."""

    name: str
    arguments: list[object]
    port: int
    path: str

    def start(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-m", *map(str, self.arguments)],
            env=environment(device="cpu"),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def seconds_to_first_answer(self, body: bytes) -> float:
        def answers() -> bool:
            if self._process.poll() is not None:
                raise RuntimeError(f"This failed: python -m {' '.join(map(str, self.arguments))}")
            with contextlib.suppress(ConnectionError):
                ask(http.client.HTTPConnection("127.0.0.1", self.port), self.path, body)
                return True
            return False

        start = time.perf_counter()
        self.start()
        wait_for(answers, 600)
        return time.perf_counter() - start

    def memory(self) -> int:
        """The proportional set size, which counts a shared page once."""
        root = psutil.Process(self._process.pid)
        return sum(one.memory_full_info().pss for one in (root, *root.children(recursive=True)))

    def pause(self) -> None:
        os.killpg(self._process.pid, signal.SIGSTOP)

    @contextlib.contextmanager
    def turn(self) -> Iterator[None]:
        os.killpg(self._process.pid, signal.SIGCONT)
        yield
        self.pause()

    def kill(self) -> None:
        os.killpg(self._process.pid, signal.SIGKILL)
        self._process.wait()


def ours(data_dir: Path) -> Service:
    port = free_port()
    arguments = ["kenshot", "serve", "--port", port, "--data-dir", data_dir]
    return Service("kenshot", arguments, port, f"{EPISODE}/queries")


def peers(supports: Path) -> Iterator[Service]:
    """Each with every setting that might be its best."""
    cores = usable_cores()
    for name, settings in (
        ("usual", (1, cores, 8)),  # Workers, threads, batch.
        ("usual", (cores, 1, 4)),
        ("usual", (cores, 1, 1)),
        ("expert", (cores, 0)),  # Workers, whether to use LitServe's fast queue.
        ("expert", (cores, 1)),
    ):
        port = free_port()
        arguments = [f"benchmarks.peers.{name}", supports, port, *settings]
        yield Service(name, arguments, port, "/predict")
