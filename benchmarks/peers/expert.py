"""What an expert would write: LitServe, int8 ONNX Runtime at 224 pixels, reduced-scale decoding."""

import sys

import numpy as np
import onnxruntime
from PIL import Image, ImageOps

from benchmarks.peers.prototypes import CACHE, DINOV2, Prototypes

SIZE = 224
SIGLIP = "google/siglip2-base-patch16-224"


class Expert(Prototypes):
    """A subclass gives its `network` in torch, and the `mean` and `std` of its pixels."""

    full_precision = ()
    """The layers that int8 would ruin."""

    def load(self):
        if not (graph := CACHE / f"{type(self).__name__}.onnx").exists():
            CACHE.mkdir(parents=True, exist_ok=True)
            self.export(partial := graph.with_suffix(".partial.onnx"))
            partial.replace(graph)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = self.threads
        self.session = onnxruntime.InferenceSession(graph, options)

    def pixels(self, file):
        image = Image.open(file)
        image.draft("RGB", (SIZE, SIZE))
        image = ImageOps.exif_transpose(image).convert("RGB")
        pixels = np.asarray(image.resize((SIZE, SIZE), Image.Resampling.BICUBIC))
        return ((pixels - self.mean) / self.std).transpose(2, 0, 1)[None]

    def encode(self, pictures):
        return np.concatenate([self.session.run(["pooled"], {"pixels": p})[0] for p in pictures])

    def export(self, target):
        import torch
        from onnxruntime.quantization import quantize_dynamic

        example = torch.zeros(1, 3, SIZE, SIZE)
        names = {"input_names": ["pixels"], "output_names": ["tokens", "pooled"]}
        network = self.network(example).eval()
        program = torch.onnx.export(network, (example,), **names, opset_version=23, verbose=False)
        spared = [
            node.name
            for node in program.model.graph
            for layer in self.full_precision
            if f"{layer}'" in node.metadata_props.get("pkg.torch.onnx.name_scopes", "")
        ]
        quantize_dynamic(
            program.model_proto, target, ["MatMul"], per_channel=True, nodes_to_exclude=spared
        )


class Dinov2Expert(Expert):
    mean, std = 255 * np.float32([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])

    def network(self, example):
        from transformers import AutoModel

        network = AutoModel.from_pretrained(DINOV2).requires_grad_(False)
        # Interpolated here once, and not in the graph for every picture.
        embeddings = network.embeddings
        positions = embeddings.interpolate_pos_encoding(embeddings(example), SIZE, SIZE)
        embeddings.interpolate_pos_encoding = lambda *_: positions
        return network


class SiglipExpert(Expert):
    mean = std = np.float32(127.5)
    full_precision = "layers.5.mlp.fc2", "head"
    is_centred = True  # SigLIP's embeddings share one large direction.

    def network(self, example):
        from transformers import SiglipVisionModel

        return SiglipVisionModel.from_pretrained(SIGLIP)


if __name__ == "__main__":
    episodes, port, kind, workers, fast_queue = sys.argv[1:]
    globals()[kind](episodes.split(",")).serve(int(port), int(workers), fast_queue == "True")
