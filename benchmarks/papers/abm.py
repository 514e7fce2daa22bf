"""The tables of the ABM paper: python -m benchmarks.papers.abm DATA TABLE..."""

import dataclasses
from collections.abc import Iterator, Mapping
from pathlib import Path

import click
import numpy as np
import torch
from safetensors.torch import load_file
from torch import Tensor
from torch.nn import functional

from benchmarks.papers.tables import print_table
from kenshot.evaluation.datasets import hold_out, read_sets
from kenshot.scorers.abm import Matcher, Openmax, greedy, hungarian
from kenshot.tagging.manifest import Manifest
from kenshot.training.abm import GLYPHS, PHOTOS, AbmLearner, AbmRecipe, accuracy, train_abm
from kenshot.training.augmentation import PixelSet
from kenshot.training.loop import Schedule, train

METHODS: Mapping[str, Mapping[str, float]] = {
    "Matching Networks": {"aligns": False, "embedding_weight": 1},
    "ABM": {"self_alignment": 0, "embedding_weight": 0},
    "ABM with self-alignment": {"embedding_weight": 0},
}
CLOSED_COLUMNS = ["5-way 1-shot", "5-way 5-shot"]
OMNIGLOT_WAYS = (5, 10, 15, 20)
OMNIGLOT_COLUMNS = ["", *CLOSED_COLUMNS, "20-way 1-shot", *(f"N = {n}" for n in OMNIGLOT_WAYS)]
MNIST_WAYS = (2, 3, 4, 5)
ROUNDS = 5


def costs_of(
    learner: AbmLearner, pictures: PixelSet, shots: int, episodes: int, match: Matcher = greedy
) -> Tensor:
    """Seeded episodes of up to 20 labels. result: (rounds, queries, labels)"""
    random = np.random.default_rng(0)
    drawn = (pictures.episode(random, 20, ROUNDS + shots) for _ in range(episodes))
    return torch.cat([learner.costs(pixels, shots, match) for pixels in drawn])


def narrowed(costs: Tensor, ways: int) -> Tensor:
    """Each run of `ways` neighbouring labels as an episode of its own."""
    shifts = range(costs.shape[1])
    return torch.cat([costs.roll((shift, shift), (1, 2))[:, :ways, :ways] for shift in shifts])


def closed_set(costs: Tensor, ways: int) -> str:
    return f"{100 * accuracy(narrowed(costs, ways)):.1f}"


def open_set(costs: Tensor, fitting_costs: Tensor, ways: int) -> str:
    """Accuracy and the unknown class's F1, when the last of `ways` classes has no support.

    The paper learns τ anew for each N. Here that is done with the network frozen.
    """
    openmax, examples = Openmax(), narrowed(fitting_costs, ways)[..., :-1]
    truth = torch.arange(ways)

    def loss(random: np.random.Generator) -> Tensor:
        logits = openmax(examples[random.integers(len(examples), size=128)])
        return functional.cross_entropy(logits.mT, truth.expand(len(logits), -1))

    train(openmax, loss, Schedule(300, 0.01, rate_factors={"log_scale": 5}), title="τ")
    answers = openmax(narrowed(costs, ways)[..., :-1]).argmax(dim=-1)
    rejected = answers == ways - 1
    f1 = 2 * rejected[:, -1].sum() / (rejected.sum() + len(answers))
    return f"{100 * (answers == truth).float().mean():.1f} / {f1:.3f}"


def trained(
    base: AbmRecipe, pictures: PixelSet, steps: int, methods: Mapping[str, Mapping] = METHODS
) -> Iterator[tuple[str, AbmLearner]]:
    for name, changes in methods.items():
        recipe = dataclasses.replace(base, **changes, steps=steps)
        yield name, train_abm(recipe, pictures, PixelSet([]))


def pixel_set(data: Path, name: str, size: int) -> PixelSet:
    return PixelSet.of(read_sets([data / f"{name}.zip"]), size)


def omniglot_sets(data: Path) -> list[PixelSet]:
    """Training and held-out classes as for abm-glyphs, and the test classes."""
    split = hold_out(read_sets([data / "omniglot-background.zip"]), 0.05, seed=0)
    return [*(PixelSet.of(sets, 28) for sets in split), pixel_set(data, "omniglot-evaluation", 28)]


def omniglot_row(
    learner: AbmLearner, held_out: PixelSet, test: PixelSet, episodes: int, match: Matcher = greedy
) -> list[str]:
    one_shot = costs_of(learner, test, 1, episodes, match)
    five_shot = costs_of(learner, test, 5, max(1, episodes // 5), match)
    fitting = costs_of(learner, held_out, 1, max(1, episodes // 3), match)
    closed = [closed_set(one_shot, 5), closed_set(five_shot, 5), closed_set(one_shot, 20)]
    return [*closed, *(open_set(one_shot, fitting, ways) for ways in OMNIGLOT_WAYS)]


def shipped(data: Path) -> None:
    _, held_out, test = omniglot_sets(data)
    manifest, learner = Manifest.find("abm-glyphs"), AbmLearner(GLYPHS).eval()
    learner.network.load_state_dict(load_file(manifest.encoders[0].weights_file()))
    learner.openmax.log_scale.data = load_file(manifest.scorers["abm"].weights)["openmax.log_scale"]
    runs = [("abm-glyphs", 200, greedy), ("the same, Hungarian", 30, hungarian)]
    rows = ([name, *omniglot_row(learner, held_out, test, *run)] for name, *run in runs)
    print_table("Tables 2 and 5", OMNIGLOT_COLUMNS, rows)


def omniglot(data: Path) -> None:
    training, held_out, test = omniglot_sets(data)
    learners = trained(GLYPHS, training, steps=500)
    rows = ([name, *omniglot_row(learner, held_out, test, 100)] for name, learner in learners)
    print_table("Tables 2 and 5, from short runs", OMNIGLOT_COLUMNS, rows)


def closed_row(learner: AbmLearner, test: PixelSet, episodes: int) -> list[str]:
    return [closed_set(costs_of(learner, test, shots, episodes), 5) for shots in (1, 5)]


def mnist(data: Path) -> None:
    digits = [255 - pixels for pixels in pixel_set(data, "mnist", 28).classes]  # Dark on light.
    training, test = PixelSet(digits[:5]), PixelSet(digits[5:])

    def row(name: str, learner: AbmLearner) -> list[str]:
        costs, fitting = (costs_of(learner, each, 1, 200) for each in (test, training))
        opened = [open_set(costs, fitting, ways) for ways in MNIST_WAYS]
        return [name, *closed_row(learner, test, 200), *opened]

    header = ["", *CLOSED_COLUMNS, *(f"N = {ways}" for ways in MNIST_WAYS)]
    rows = (row(*each) for each in trained(GLYPHS, training, steps=150))
    print_table("Tables 1 and 4: MNIST", header, rows)


def cifar10(data: Path) -> None:
    classes = pixel_set(data, "cifar10", 28).classes
    recipe = dataclasses.replace(GLYPHS, glyphs=False)
    learners = trained(recipe, PixelSet(classes[:5]), steps=150)
    rows = ([name, *closed_row(each, PixelSet(classes[5:]), 200)] for name, each in learners)
    print_table("Table 1: CIFAR-10", ["", *CLOSED_COLUMNS], rows)


def miniimagenet(data: Path) -> None:
    training, test = (pixel_set(data, f"miniimagenet-{part}", 84) for part in ("train", "test"))
    upper = {"embedding_weight": 0, "layers": (4, 5, 6)}
    learners = trained(PHOTOS, training, 60, {**METHODS, "the same, layers 4 to 6": upper})
    rows = ([name, *closed_row(learner, test, 10)] for name, learner in learners)
    print_table("Table 3", ["", *CLOSED_COLUMNS], rows)


TABLES = {table.__name__: table for table in (shipped, omniglot, mnist, cifar10, miniimagenet)}


@click.command(help=__doc__)
@click.argument("data", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.argument("tables", nargs=-1, type=click.Choice(TABLES))
def main(data: Path, tables: tuple[str, ...]) -> None:
    for name in tables or TABLES:
        TABLES[name](data)


if __name__ == "__main__":
    main()
