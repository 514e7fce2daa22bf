"""The networks that a manifest can name.

A network's `forward(pixels, points)` takes pixels (pictures, size, size, 3) as bytes, and points
(points,), often none, that index its grid of patches row by row. It gives features
(pictures, width) and the patches at those points (pictures, points, patch width).
"""

from collections.abc import Callable, Mapping, Sequence

from safetensors.torch import load_file
from torch import Tensor, nn

from kenshot.encoders.dinov2 import Dinov2
from kenshot.encoders.hypercolumns import Hypercolumns
from kenshot.encoders.resnet12 import ResNet12
from kenshot.encoders.spec import EncoderSpec

NETWORKS: dict[str, Callable[[Mapping[str, Tensor], Sequence[int]], nn.Module]] = {
    "dinov2": Dinov2,
    "hypercolumns": Hypercolumns.from_weights,
    "resnet12": ResNet12.from_weights,
}


def load_network(spec: EncoderSpec) -> nn.Module:
    network = NETWORKS[spec.network](load_file(spec.weights.fetch()), spec.sizes)
    return network.eval().requires_grad_(False)
