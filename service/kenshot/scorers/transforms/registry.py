"""The transforms that a manifest can name. Each takes the features' width."""

from collections.abc import Callable

from torch import nn

from kenshot.scorers.transforms.deepsets import DeepSets
from kenshot.scorers.transforms.instance_norm import InstanceNorm
from kenshot.scorers.transforms.ltn import LayerTaskNorm
from kenshot.scorers.transforms.task_norm import TaskNorm
from kenshot.scorers.transforms.transformer import Transformer

TRANSFORMS: dict[str, Callable[[int], nn.Module]] = {
    "identity": nn.Identity,
    "deepsets": DeepSets,
    "transformer": Transformer,
    "layer-norm": nn.LayerNorm,
    "instance-norm": InstanceNorm,
    "task-norm": TaskNorm,
    "ltn": LayerTaskNorm,
}
