"""What the peers share: cosine to each label's mean, and one fixed threshold."""

import io
from pathlib import Path

import litserve
import numpy as np
from platformdirs import user_cache_path

CACHE = user_cache_path("kenshot") / "benchmarks"
"""Graphs and enrolled episodes. Delete it after changing a peer."""
DINOV2 = "facebook/dinov2-small"
THRESHOLD = 0.5


class Prototypes(litserve.LitAPI):
    """A subclass loads its network in `load`, reads a file in `pixels` and runs it in `encode`."""

    is_centred = False
    """Whether the mean of all its episodes' supports is taken from each embedding."""

    def __init__(self, episodes: list[str], threads: int = 1, **batching):
        super().__init__(**batching)
        self.episodes, self.threads = episodes, threads

    def enrol(self, supports: dict[str, dict[str, bytes]]) -> None:
        """Ahead of serving, and once. supports: by episode, and by path in a folder per label"""
        if missing := [name for name in supports if not self._file_of(name).exists()]:
            self.load()
        for name in missing:
            labels = [path.partition("/")[0] for path in supports[name]]
            features = self.features(list(supports[name].values()))
            self._file_of(name).parent.mkdir(parents=True, exist_ok=True)
            np.savez(self._file_of(name), labels=labels, features=features)

    def setup(self, device):
        self.load()
        enrolled = {name: dict(np.load(self._file_of(name))) for name in self.episodes}
        everything = np.concatenate([each["features"] for each in enrolled.values()])
        self.centre, self.labels, self.prototypes = everything.mean(0) * self.is_centred, {}, {}
        for name, each in enrolled.items():
            self.labels[name], points = (
                np.unique(each["labels"]),
                unit(each["features"] - self.centre),
            )
            self.prototypes[name] = unit((each["labels"] == self.labels[name][:, None]) @ points)

    def features(self, files: list[bytes]) -> np.ndarray:
        return unit(self.encode([self.pixels(io.BytesIO(data)) for data in files]))

    def decode_request(self, request):
        return request["images"].filename, request["images"].file.read()

    def batch(self, inputs):
        return inputs

    def predict(self, queries):
        is_batch = isinstance(queries, list)
        episodes, files = zip(*queries if is_batch else [queries], strict=True)
        answers = list(map(self._answer, episodes, unit(self.features(files) - self.centre)))
        return answers if is_batch else answers[0]

    def serve(self, port: int, workers: int, fast_queue: bool = False) -> None:
        server = litserve.LitServer(
            self,
            accelerator="cpu",
            workers_per_device=workers,
            timeout=False,
            fast_queue=fast_queue,
        )
        server.run("127.0.0.1", port, 1, log_level="warning", generate_client_file=False)

    def _answer(self, episode: str, point: np.ndarray) -> dict:
        cosines = self.prototypes[episode] @ point
        best, cosine = str(self.labels[episode][cosines.argmax()]), float(cosines.max())
        label = best if cosine > THRESHOLD else "unknown"
        return {"label": label, "candidates": [{"label": best}], "unknown_score": (1 - cosine) / 2}

    def _file_of(self, episode: str) -> Path:
        return CACHE / type(self).__name__ / f"{episode}.npz"


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
