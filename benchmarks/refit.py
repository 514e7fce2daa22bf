"""Makes every shipped weight anew: `python -m benchmarks.refit DATA [TARGET …]`.

A target is a model, one of its scorers as MODEL/SCORER, `finder`, or `abm-glyphs/encoder`.
"""

import argparse
import asyncio
import logging
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import torch

from benchmarks.finding import fit as finder
from benchmarks.finding.scenes import JUDGED_LABELS
from benchmarks.names import names_of
from benchmarks.subjects import fit as inspection
from kenshot.evaluation.datasets import hold_out, read_sets
from kenshot.evaluation.finding import Photo, read_photos
from kenshot.runtime.encoder import EncoderOptions
from kenshot.tagging.manifest import MODEL_STORE, Manifest
from kenshot.tagging.weights import save_scorer
from kenshot.training.abm import GLYPHS
from kenshot.training.fitting import Effort, Fitter
from kenshot.training.job import Job

EIGHT = "birds", "flowers", "grocery", "cars", "objects", "scenes", "textures", "clothing"
PHOTOS = "cifar10", *EIGHT, "miniimagenet-val"
MORE_PHOTOS = *PHOTOS, "miniimagenet-train"
GLYPHS_HELD_OUT = 0.05


class Recipe(NamedTuple):
    sets: Sequence[str]
    episodes: int = Effort.episodes
    per_label: int = 60
    labels: int | None = None
    held_out: float = 0
    """If given, it is fitted to that share of the labels, which its encoder has not learned."""

    def fitter(self, data: Path, target: str, seed: int = 0, half: slice = slice(None)) -> Fitter:
        """half: of the everyday photos"""
        model, scorer = target.split("/")
        sets = read_sets([data / f"{name}.zip" for name in self.sets], self.per_label, self.labels)
        sets = hold_out(sets, self.held_out, 0).held_out if self.held_out else sets
        words = names_of(data, self.sets), scenes(data)[half]
        effort = Effort(episodes=self.episodes, seed=seed)
        return Fitter(Manifest.find(model), scorer, sets, effort, EncoderOptions(), "cpu", *words)


_OF_GLYPHS = Recipe(["omniglot-background"], 1500, held_out=GLYPHS_HELD_OUT)
RECIPES = {
    "dinov2-siglip2/snatcher": Recipe(PHOTOS),
    "dinov2-siglip2/cosine": Recipe(PHOTOS, 2500),
    "dinov2-small/snatcher": Recipe(MORE_PHOTOS),
    "dinov2-small/cosine": Recipe(MORE_PHOTOS, 2500),
    **{f"dinov2-small/snatcher-{letter}": Recipe(MORE_PHOTOS, 2000) for letter in "ftl"},
    "dinov2-small/abm": Recipe(MORE_PHOTOS, 1500, 20, 20),
    **{f"dinov2-base/{x}": Recipe(PHOTOS, 3000, 20, 16) for x in ("snatcher", "cosine")},
    "dinov2-base-siglip2/snatcher": Recipe(EIGHT, 3000, 20, 12),
    "dinov2-base-siglip2/cosine": Recipe(EIGHT, 2000, 20, 12),
    "abm-glyphs/abm": _OF_GLYPHS,
    "abm-glyphs/snatcher": _OF_GLYPHS,
}
TARGETS = ["abm-glyphs/encoder", *RECIPES, "dinov2-small/inspect", "finder"]
"""Each after those that it is fitted to."""


def scenes(data: Path) -> list[Photo]:
    """Without the labels that tags and finding are measured on."""
    return [
        photo._replace(things=[each for each in photo.things if each.label not in JUDGED_LABELS])
        for photo in read_photos(data / "everyday.zip")
    ]


def make(data: Path, target: str) -> None:
    if target == "finder":
        asyncio.run(finder.fit(data))
    elif target == "dinov2-small/inspect":
        inspection.fit(data)
    elif target in RECIPES:
        fitter = RECIPES[target].fitter(data, target)
        save_scorer(fitter.fit(), MODEL_STORE / f"{target}.safetensors", fitter.record())
    else:
        split = hold_out(read_sets([data / "omniglot-background.zip"]), GLYPHS_HELD_OUT, 0)
        Job(split, MODEL_STORE / "abm-glyphs", Effort(), EncoderOptions()).train_abm(GLYPHS)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of image sets")
    parser.add_argument("targets", nargs="*", help=f"by default all: {' '.join(TARGETS)}")
    options = parser.parse_args()
    asked = set(options.targets)
    if strange := asked - {*TARGETS, *(each.split("/")[0] for each in TARGETS)}:
        parser.error(f"there is no target {min(strange)}")
    logging.basicConfig(level=logging.INFO)
    torch.set_num_threads(1)
    for target in TARGETS:
        if not asked or asked & {target, target.split("/")[0]}:
            logging.info("Making %s.", target)
            make(options.data, target)
