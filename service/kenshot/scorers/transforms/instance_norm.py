"""Instance normalisation across an episode's prototypes."""

from torch import Tensor, nn

from kenshot.scorers.transforms.ltn import MIN_LABELS_FOR_INSTANCE_NORM, instance_norm


class InstanceNorm(nn.LayerNorm):
    """Equations 5 and 7. With too few labels it is the layer norm that holds its gain and shift."""

    def forward(self, prototypes: Tensor) -> Tensor:
        """prototypes, result: (..., labels, width)"""
        if prototypes.shape[-2] < MIN_LABELS_FOR_INSTANCE_NORM:
            return super().forward(prototypes)
        return self.weight * instance_norm(prototypes) + self.bias
