"""One run of `kenshot train`: from labelled pictures to a folder that the service takes."""

import functools
import hashlib
import json
import logging
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from safetensors.torch import save
from torch import nn

from kenshot.backbones import resnet12
from kenshot.errors import InvalidError, SetupError
from kenshot.evaluation.datasets import Names, Pool, Sets, Split, classes_of
from kenshot.evaluation.evaluator import Trial, evaluate
from kenshot.runtime.devices import torch_device
from kenshot.runtime.encoder import EncoderOptions
from kenshot.tagging.manifest import MANIFEST, Manifest
from kenshot.tagging.model import Model
from kenshot.tagging.weights import build_scorer, load_scorer, save_scorer
from kenshot.training.abm import AbmRecipe, train_abm
from kenshot.training.augmentation import PixelSet
from kenshot.training.fitting import Effort, Fitter, check_is_trainable
from kenshot.training.resnet import ResNetRecipe, train_resnet

log = logging.getLogger(__name__)

MIN_UNSEEN_CLASSES = 15
PAPER_NAMES = {"transformer": "snatcher-f", "task-norm": "snatcher-t", "ltn": "snatcher-l"}
ENCODER_WEIGHTS = "encoder.safetensors"
SNATCHER = {"kind": "snatcher", "description": "SnaTCHer on features whitened by the episode."}

Entries = Mapping[str, Any]


@dataclass(frozen=True)
class Job:
    split: Split
    folder: Path
    effort: Effort
    options: EncoderOptions

    def __post_init__(self) -> None:
        """Refuses now what would otherwise fail after hours."""
        log.info("Training on %s.", self.device)
        if (self.folder / MANIFEST).exists():
            Manifest.find(str(self.folder.resolve()))  # Only a model's manifest is overwritten.
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise SetupError("invalid_folder", f"{self.folder} cannot be made: {error}") from error

    @functools.cached_property
    def device(self) -> str:
        return torch_device(self.options.device)

    def fit_scorers(self, model: str, scorers: Sequence[str], names: Names | None = None) -> None:
        """For a frozen encoder: those named or else the default, and any that cannot be loaded."""
        manifest = copy_model(model, self.folder)
        if strange := set(scorers) - set(manifest.scorers):
            raise InvalidError(
                "unknown_scorer",
                f"{model} has no scorer {min(strange)!r}. "
                f"Choose from {', '.join(manifest.scorers)}.",
            )
        for name in scorers:
            check_is_trainable(manifest, name)
        fittable = [name for name in manifest.scorers if build_scorer(manifest, name).is_trainable]
        unfitted = [name for name in fittable if not _can_load(manifest, name)]
        scorers = list(dict.fromkeys([*(scorers or fittable[:1]), *unfitted]))
        if not unfitted:
            self._validate(manifest, scorers, "before")
        self._fit(manifest, self.split.training, scorers, names=names)
        self._validate(manifest, scorers, "after")

    def train_abm(self, recipe: AbmRecipe) -> None:
        checkpoint = self._checkpoint(recipe)
        training, held_out = (PixelSet.of(sets, recipe.size) for sets in self.split)
        network = train_abm(recipe, training, held_out, self.device, checkpoint).network
        encoder = {"network": "hypercolumns", "size": recipe.size, "stride": recipe.stride}
        subject = "symbols and handwriting, dark on light" if recipe.glyphs else "small photos"
        abm = {
            "kind": "abm",
            "description": "Aligns the query point to point with the supports.",
            "options": {
                "query_points": recipe.query_points,
                "support_points": recipe.support_points,
            },
        }
        manifest = write_model(
            self.folder,
            f"ABM's network, for {subject}.",
            network,
            {**encoder, "width": network.embed_dim(recipe.size)},
            {"abm": abm},
        )
        self._fit(manifest, self._unseen(), list(manifest.scorers))
        self._finish(manifest, checkpoint)

    def train_resnet(self, recipe: ResNetRecipe) -> None:
        checkpoint = self._checkpoint(recipe)
        training, held_out = (PixelSet.of(sets, recipe.size) for sets in self.split)
        learner = train_resnet(recipe, training, held_out, self.device, checkpoint)
        encoder = {"network": "resnet12", "size": recipe.size, "stride": resnet12.STRIDE}
        name = PAPER_NAMES.get(recipe.transform, f"snatcher-{recipe.transform}")
        scorer = {
            "kind": "paper-snatcher",
            "description": "SnaTCHer as in its paper, trained together with the encoder.",
            "options": {"transform": recipe.transform},
        }
        manifest = write_model(
            self.folder,
            "ResNet-12, by the SnaTCHer paper's recipe.",
            learner.network,
            {**encoder, "width": resnet12.WIDTHS[-1]},
            {name: scorer},
        )
        self._fit(manifest, self._unseen(), [name], learner.method)
        self._fit(manifest, self._unseen(), ["snatcher"])
        self._finish(manifest, checkpoint)

    def _checkpoint(self, recipe: AbmRecipe | ResNetRecipe) -> Path:
        """Named for the recipe and the pictures, so that only the same run resumes from it."""
        files = [(p.name, p.size) for pictures in self.split.training.values() for p in pictures]
        digest = hashlib.sha256(repr((recipe, files)).encode()).hexdigest()[:12]
        return self.folder / f"checkpoint-{digest}.safetensors"

    def _unseen(self) -> Sets:
        """A scorer fitted to classes that the encoder has learned would be too trusting."""
        if sum(map(len, map(classes_of, self.split.held_out.values()))) >= MIN_UNSEEN_CLASSES:
            return self.split.held_out
        log.warning(
            "Fewer than %d labels are held out, so the scorers are fitted to those that the "
            "encoder has learned. Tune the threshold of an episode with other labels.",
            MIN_UNSEEN_CLASSES,
        )
        return self.split.training

    def _fit(
        self,
        manifest: Manifest,
        sets: Sets,
        scorers: Sequence[str],
        method: nn.Module | None = None,
        names: Names | None = None,
    ) -> None:
        for name in scorers:
            fitter = Fitter(manifest, name, sets, self.effort, self.options, self.device, names)
            save_scorer(fitter.fit(method=method), manifest.weights_of(name), fitter.record())
            log.info("Wrote %s.", manifest.weights_of(name))

    def _finish(self, manifest: Manifest, checkpoint: Path) -> None:
        self._validate(manifest, list(manifest.scorers), "after")
        for file in self.folder.glob(f"{checkpoint.stem}*"):
            file.unlink()

    def _validate(self, manifest: Manifest, scorers: Sequence[str], when: str) -> None:
        if not (sets := self.split.held_out):
            return
        # At least one class has to be left over for strangers.
        ways = min(5, *(len(classes_of(pictures)) - 1 for pictures in sets.values()))
        trial = Trial([f"{ways}x1", f"{ways}x5"], encoder=self.options)
        models = dict.fromkeys(sets, Model.load(manifest, self.device))
        for name in scorers:
            for row in evaluate(models, name, Pool(sets), trial):
                figures = (row.scorer.mean[key].value for key in ("accuracy", "open_set_error"))
                log.info(
                    "Held out, %s: %s at %s has accuracy %.3f and open-set error %.3f.",
                    *(when, name, row.name, *figures),
                )


def copy_model(model: str, folder: Path) -> Manifest:
    """A model under the folder's name. One without scorers gets `snatcher`."""
    manifest = Manifest.find(model)
    source = manifest.folder
    entries = json.loads((source / MANIFEST).read_bytes())
    if source.resolve() != folder.resolve():
        entries["name"] = folder.resolve().name
        entries["description"] = f"{manifest.name}, with scorers fitted to other pictures."
        folder.mkdir(parents=True, exist_ok=True)
        for file in source.iterdir():
            if file.is_file() and file.suffix != ".md":  # The model card would no longer be true.
                shutil.copyfile(file, folder / file.name)
    return _write(folder, {**entries, "scorers": entries["scorers"] or {"snatcher": SNATCHER}})


def write_model(
    folder: Path, description: str, network: nn.Module, encoder: Entries, scorers: Entries
) -> Manifest:
    """A trained encoder. Its scorers have no weights yet."""
    weights = {name: each.contiguous() for name, each in network.state_dict().items()}
    # Not by `save_file`, whose files only their owner can read, and so no container can.
    (folder / ENCODER_WEIGHTS).write_bytes(save(weights))
    entries = {
        "name": folder.resolve().name,
        "description": description,
        "encoder": {**encoder, "weights": ENCODER_WEIGHTS},
        "scorers": {**scorers, "snatcher": SNATCHER},
    }
    return _write(folder, entries)


def _can_load(manifest: Manifest, name: str) -> bool:
    try:
        return bool(load_scorer(manifest, name))
    except SetupError:
        return False


def _write(folder: Path, entries: Entries) -> Manifest:
    entries = {"default_scorer": next(iter(entries["scorers"])), **entries}
    text = json.dumps(entries, indent=2, ensure_ascii=False)
    (folder / MANIFEST).write_text(f"{text}\n", encoding="utf-8")
    return Manifest.find(str(folder.resolve()))
