"""What an expert would write: LitServe, int8 ONNX Runtime at 224 pixels, reduced-scale decoding."""

import sys
from pathlib import Path

import numpy as np
import onnxruntime
from PIL import Image, ImageOps
from platformdirs import user_cache_path

from benchmarks.peers.prototypes import REPOSITORY, Prototypes

SIZE = 224
GRAPH = user_cache_path("kenshot") / "benchmarks" / "expert.onnx"
MEAN, DEVIATION = 255 * np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])


class Expert(Prototypes):
    def load(self):
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        self.session = onnxruntime.InferenceSession(GRAPH, options)

    def pixels(self, file):
        image = Image.open(file)
        image.draft("RGB", (SIZE, SIZE))
        image = ImageOps.exif_transpose(image).convert("RGB")
        pixels = np.asarray(image.resize((SIZE, SIZE), Image.Resampling.BICUBIC))
        return ((pixels - MEAN) / DEVIATION).transpose(2, 0, 1)[None]

    def encode(self, pictures):
        return np.concatenate([self.session.run(["pooled"], {"pixels": p})[0] for p in pictures])


def export() -> None:
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoModel

    GRAPH.parent.mkdir(parents=True, exist_ok=True)
    network = AutoModel.from_pretrained(REPOSITORY).eval()
    example = (torch.zeros(1, 3, SIZE, SIZE),)
    with torch.no_grad():  # Interpolated here once, and not in the graph for every picture.
        embeddings = network.embeddings
        positions = embeddings.interpolate_pos_encoding(embeddings(*example), SIZE, SIZE)
    embeddings.interpolate_pos_encoding = lambda *_: positions
    names = {"input_names": ["pixels"], "output_names": ["tokens", "pooled"]}
    program = torch.onnx.export(network, example, **names, opset_version=23, verbose=False)
    quantize_dynamic(program.model_proto, GRAPH, ["MatMul"], per_channel=True)


if __name__ == "__main__":
    port, workers, fast_queue = map(int, sys.argv[2:])
    Expert(Path(sys.argv[1])).serve(port, workers, bool(fast_queue))
