"""What a user would write: LitServe with batching, transformers and its stock processor."""

import sys

from PIL import Image

from benchmarks.peers.prototypes import DINOV2, Prototypes


class Usual(Prototypes):
    def load(self):
        import torch
        from transformers import AutoImageProcessor, AutoModel

        torch.set_num_threads(self.threads)
        self.processor = AutoImageProcessor.from_pretrained(DINOV2)
        self.network = AutoModel.from_pretrained(DINOV2).eval().requires_grad_(False)

    def pixels(self, file):
        return Image.open(file).convert("RGB")

    def encode(self, images):
        return self.network(**self.processor(images, return_tensors="pt")).pooler_output.numpy()


if __name__ == "__main__":
    port, workers, threads, batch = map(int, sys.argv[2:])
    batching = {"max_batch_size": batch, "batch_timeout": 0.005}
    Usual(sys.argv[1].split(","), threads, **batching).serve(port, workers)
