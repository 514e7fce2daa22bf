"""Each transform against its equation, worked out element by element or by torch's own layers."""

import pytest
import torch
from torch.nn import functional

from kenshot.scorers.transforms import TRANSFORMS

WIDTH = 6


def random_transform(name):
    torch.manual_seed(0)
    transform = TRANSFORMS[name](WIDTH).double().eval().requires_grad_(False)
    for parameter in transform.parameters():
        parameter.normal_(std=0.4)
    return transform


def prototypes(*shape):
    return 1 + 2 * torch.randn(*shape, WIDTH, dtype=torch.double)


def standardised(values, dim):
    variance, mean = torch.var_mean(values, dim, correction=0, keepdim=True)
    return (values - mean) / (variance + 1e-5).sqrt()


def identity(_, rows):
    return rows


def deepsets(transform, rows):
    others = [torch.cat([rows[:n], rows[n + 1 :]]) for n in range(len(rows))]
    context = torch.stack([transform.h(rest).amax(0) for rest in others])
    return rows + transform.g(torch.cat([rows, context], dim=1))


def transformer(transform, rows):
    attention = torch.nn.MultiheadAttention(WIDTH, 1, dtype=torch.double)
    attention.in_proj_weight = transform.qkv.weight
    attention.out_proj.load_state_dict(transform.projection[0].state_dict())
    summed = rows + attention(rows, rows, rows)[0]
    return transform.norm.weight * standardised(summed, 1) + transform.norm.bias


def layer_norm(transform, rows):
    return transform.weight * standardised(rows, 1) + transform.bias


def instance_norm(transform, rows):
    return functional.instance_norm(rows.T[None], weight=transform.weight, bias=transform.bias)[0].T


def task_norm(transform, rows):
    """Equation 8 gives the moments of a weighted pool of the element's column and its row."""
    alpha = torch.sigmoid(transform.slope * len(rows) + transform.offset)
    weights = torch.cat(
        [(alpha / len(rows)).repeat(len(rows)), ((1 - alpha) / WIDTH).repeat(WIDTH)]
    )
    result = torch.empty_like(rows)
    for row in range(len(rows)):
        for column in range(WIDTH):
            pool = torch.cat([rows[:, column], rows[row]])
            mean, square = weights @ pool, weights @ pool**2
            result[row, column] = (rows[row, column] - mean) / (square - mean**2 + 1e-5).sqrt()
    return transform.weight * result + transform.bias


def ltn(transform, rows):
    def convolve(signal, layer):
        return functional.conv1d(signal, layer.weight[..., None], layer.bias)

    signal = functional.leaky_relu(convolve(rows.T, transform.describe[0]))
    signal = functional.leaky_relu(convolve(signal, transform.describe[2]))
    signal = functional.avg_pool1d(signal, len(rows))
    signal = functional.leaky_relu(convolve(signal, transform.weigh[0]))
    alpha = convolve(signal, transform.weigh[2]).sigmoid()
    mixed = alpha * standardised(rows, 1) + (1 - alpha) * standardised(rows, 0)
    return transform.gain * mixed + transform.shift


EQUATIONS = [identity, deepsets, transformer, layer_norm, instance_norm, task_norm, ltn]


@pytest.mark.parametrize("equation", EQUATIONS)
def test_a_transform_follows_its_equation(equation):
    transform, batch = random_transform(equation.__name__.replace("_", "-")), prototypes(3, 5)
    batch[0, 1] = batch[0, 0]
    expected = torch.stack([equation(transform, rows) for rows in batch])
    torch.testing.assert_close(transform(batch), expected)


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("count", [2, 3, 20])
def test_the_order_of_prototypes_makes_no_difference(name, count):
    transform, rows = random_transform(name), prototypes(count)
    order = torch.randperm(count).roll(1) if count > 2 else [1, 0]
    torch.testing.assert_close(transform(rows[order]), transform(rows)[order])


@pytest.mark.parametrize("name", TRANSFORMS)
@pytest.mark.parametrize("count", [1, 2])
def test_one_or_two_prototypes_are_not_flattened(name, count):
    transform, rows = random_transform(name), prototypes(count)
    assert (transform(rows + 0.1 * prototypes(count)) - transform(rows)).abs().max() > 1e-3
    assert transform(torch.zeros_like(rows)).isfinite().all()
