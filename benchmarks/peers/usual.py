"""What a user would write: LitServe with batching, transformers and its stock processor."""

import sys
from pathlib import Path

from PIL import Image

from benchmarks.peers.prototypes import REPOSITORY, Prototypes


class Usual(Prototypes):
    def load(self):
        import torch
        from transformers import AutoImageProcessor, AutoModel

        torch.set_num_threads(self.threads)
        self.processor = AutoImageProcessor.from_pretrained(REPOSITORY)
        self.network = AutoModel.from_pretrained(REPOSITORY).eval().requires_grad_(False)

    def pixels(self, file):
        return Image.open(file).convert("RGB")

    def encode(self, images):
        return self.network(**self.processor(images, return_tensors="pt")).pooler_output.numpy()


if __name__ == "__main__":
    port, workers, threads, batch = map(int, sys.argv[2:])
    batching = {"max_batch_size": batch, "batch_timeout": 0.005}
    Usual(Path(sys.argv[1]), threads, **batching).serve(port, workers)
