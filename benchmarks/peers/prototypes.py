"""What both peers share: cosine to each label's mean, and one fixed threshold."""

import io
from pathlib import Path

import litserve
import numpy as np

REPOSITORY = "facebook/dinov2-small"
THRESHOLD = 0.5


class Prototypes(litserve.LitAPI):
    """A subclass loads its network in `load`, reads a file in `pixels` and runs it in `encode`."""

    def __init__(self, supports: Path, threads: int = 1, **batching):
        super().__init__(**batching)
        self.supports, self.threads = supports, threads

    def setup(self, device):
        self.load()
        folders = sorted(self.supports.iterdir())
        self.labels = [folder.name for folder in folders]
        means = [self.features([f.read_bytes() for f in d.iterdir()]).mean(0) for d in folders]
        self.prototypes = unit(np.stack(means))

    def features(self, files: list[bytes]) -> np.ndarray:
        return unit(self.encode([self.pixels(io.BytesIO(data)) for data in files]))

    def decode_request(self, request):
        return request["images"].file.read()

    def batch(self, inputs):
        return inputs

    def predict(self, files):
        is_batch = isinstance(files, list)
        cosines = self.features(files if is_batch else [files]) @ self.prototypes.T
        return list(cosines) if is_batch else cosines[0]

    def encode_response(self, cosines):
        label = self.labels[cosines.argmax()] if cosines.max() > THRESHOLD else "unknown"
        return {"label": label, "cosine": float(cosines.max())}

    def serve(self, port: int, workers: int, fast_queue: bool = False) -> None:
        server = litserve.LitServer(
            self,
            accelerator="cpu",
            workers_per_device=workers,
            timeout=False,
            fast_queue=fast_queue,
        )
        server.run("127.0.0.1", port, 1, log_level="warning", generate_client_file=False)


def unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)
