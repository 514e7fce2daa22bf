import dataclasses
import json
import logging
import shutil

import numpy as np
import pytest
import torch
from click.testing import CliRunner
from safetensors.torch import save_file

from kenshot.backbones import BACKBONES
from kenshot.backbones.hypercolumns import Hypercolumns
from kenshot.cli.main import main
from kenshot.errors import SetupError
from kenshot.evaluation.datasets import hold_out, read_sets
from kenshot.runtime.encoder import EncoderOptions
from kenshot.tagging.manifest import Manifest
from kenshot.tagging.model import Model
from kenshot.training import abm, resnet
from kenshot.training.augmentation import PixelSet
from kenshot.training.fitting import Effort
from kenshot.training.job import Job
from tests.glyphs import alphabet_zip, glyph
from tests.processes import Server


@pytest.fixture(scope="module")
def alphabet(tmp_path_factory):
    path = tmp_path_factory.mktemp("sets") / "alphabet.zip"
    path.write_bytes(alphabet_zip(characters=12, hands=6))
    return path


def train(*arguments):
    return CliRunner().invoke(main, ["train", *map(str, arguments)])


def test_held_out_classes_are_never_trained_on(alphabet):
    split = hold_out(read_sets([alphabet]), 0.25, seed=0)
    training, held_out = ({picture.label for picture in sets["alphabet"]} for sets in split)
    assert (len(training), len(held_out), training & held_out) == (9, 3, set())


def test_a_hypercolumn_is_the_chosen_layers_before_their_pools():
    network = Hypercolumns(depth=6, layers=(1, 4), stride=1, channels=3).eval()
    pixels, points = torch.randint(256, (2, 20, 20, 3), dtype=torch.uint8), torch.arange(400)
    taps = []
    network.blocks[3].register_forward_hook(lambda _, __, output: taps.append(output))
    features, patches = network(pixels, points)
    assert (features.shape[1], patches.shape[2]) == (network.embed_dim(20), 32 + 64)
    torch.testing.assert_close(patches[:, -1, 32:], taps[0][:, :, -1, -1])
    loaded = BACKBONES["hypercolumns"](network.state_dict(), [20]).eval()
    torch.testing.assert_close(loaded(pixels, points)[1], patches)


def test_self_alignment_rewards_points_that_differ():
    distinct, alike = torch.eye(4)[None], torch.full((1, 4, 4), 0.5)
    losses = [abm.self_alignment_loss(each[:, :2], each, 20).item() for each in (distinct, alike)]
    assert losses == pytest.approx([0, np.log(4)], abs=1e-5)


def test_abm_learns_and_its_folder_is_served(alphabet, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(abm, "VALIDATION_EPISODES", 2)
    monkeypatch.setattr(abm, "PAIRS", 12)
    caplog.set_level(logging.INFO, "kenshot")
    options = EncoderOptions("cpu", workers=1, cache_dir=tmp_path)
    effort = Effort(method_steps=3, episodes=20)
    job = Job(hold_out(read_sets([alphabet]), 0.25, 0), tmp_path / "mine", effort, options)
    job.train_abm(dataclasses.replace(abm.GLYPHS, steps=30))
    losses = [record.args[2] for record in caplog.records if "held out %" in record.msg]
    assert losses[-1] < losses[0]
    assert not list(job.folder.glob("checkpoint*"))
    with Server(tmp_path, model=job.folder, cache_dir=tmp_path, workers=1) as server:
        episode = server.api.create(alphabet_zip(characters=3, hands=1))
        assert server.api.ask(episode, glyph(2, hand=9), threshold=1)["label"] == "2"


def test_resnet12_trains_in_two_phases_and_loads_again(alphabet, tmp_path, monkeypatch):
    monkeypatch.setattr(resnet, "BATCH", 4)
    monkeypatch.setattr(resnet, "QUERIES", 1)
    pictures = PixelSet.of(read_sets([alphabet]), 16)
    recipe = resnet.ResNetRecipe(size=16, steps=2, episode_steps=2)
    learner = resnet.train_resnet(recipe, pictures, PixelSet([]), "cpu", tmp_path / "run")
    assert (learner.method.transform.gain != 1).any()
    assert learner.method.log_scale.exp().item() == pytest.approx(1 / 64)
    loaded = BACKBONES["resnet12"](learner.network.state_dict(), [32]).eval()
    features, patches = loaded(torch.zeros((1, 32, 32, 3), dtype=torch.uint8), torch.arange(4))
    assert (features.shape, patches.shape) == ((1, 640), (1, 4, 640))


def test_only_the_named_scorer_is_fitted_anew(alphabet, tmp_path, caplog):
    options = ["--model", "abm-glyphs", "--scorer", "snatcher", "--episodes", 30, "--steps", 5]
    result = train(alphabet, "--out", tmp_path / "mine", "--workers", 1, *options)
    assert result.exit_code == 0, result.output
    assert "Held out, before: snatcher" in caplog.text
    mine, base = Manifest.find(str(tmp_path / "mine")), Manifest.find("abm-glyphs")
    assert Model.load(mine).manifest.name == "mine"
    weights = [[model.weights_of(x).read_bytes() for x in model.scorers] for model in (mine, base)]
    assert [ours == theirs for ours, theirs in zip(*weights, strict=True)] == [True, False]


def test_an_encoder_that_an_earlier_release_trained_gets_its_scorers_anew(alphabet, tmp_path):
    folder = shutil.copytree(Manifest.find("abm-glyphs").folder, tmp_path / "mine")
    for name in "abm", "snatcher":  # Those files say nothing of their columns.
        save_file(
            {"stage.0.exit.calibrator.centre": torch.zeros(3)}, folder / f"{name}.safetensors"
        )
    with pytest.raises(SetupError, match="Fit it again"):
        Model.load(Manifest.find(str(folder)))
    encoder = (folder / "encoder.safetensors").read_bytes()
    result = train(alphabet, "--model", folder, "--out", folder, "--episodes", 30, "--steps", 5)
    assert result.exit_code == 0, result.output
    assert list(Model.load(Manifest.find(str(folder))).scorers) == ["abm", "snatcher"]
    assert (folder / "encoder.safetensors").read_bytes() == encoder


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        (["--labels", 3], "Training needs 2, beside the 2 that are held out"),
        (["--layers", "1"], "--layers does not apply to --encoder frozen"),
        (["--encoder", "abm-glyphs", "--layers", "5"], "layers of this network are 1 to 4"),
        (["--scorer", "best"], "has no scorer 'best'"),
    ],
)
def test_a_mistaken_command_is_told_why(alphabet, tmp_path, options, complaint):
    result = train(alphabet, "--out", tmp_path, *options)
    assert result.exit_code != 0
    assert complaint in result.output


def test_another_programs_manifest_is_not_overwritten(alphabet, tmp_path):
    (tmp_path / "manifest.json").write_text(json.dumps({"start_url": "/"}))
    assert "not a valid manifest" in train(alphabet, "--out", tmp_path).output
    assert "start_url" in (tmp_path / "manifest.json").read_text()
