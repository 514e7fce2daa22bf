import dataclasses

import pytest
import torch
from torch import nn

from kenshot.errors import SetupError
from kenshot.training import loop
from kenshot.training.loop import Schedule, train

SCHEDULE = Schedule(steps=40, learning_rate=0.1)


def regression():
    torch.manual_seed(0)
    module = nn.Sequential(nn.Dropout(0.05), nn.Linear(3, 1))

    def loss(random):
        inputs = torch.from_numpy(random.normal(size=(32, 3))).float()
        return (module(inputs)[:, 0] - inputs.sum(1)).square().mean()

    return module, loss


@pytest.mark.parametrize("optimiser", ["adamw", "sgd"])
def test_an_interrupted_run_ends_as_an_unbroken_one(tmp_path, monkeypatch, optimiser):
    monkeypatch.setattr(loop, "SAVE_SECONDS", 0)
    schedule = dataclasses.replace(SCHEDULE, optimiser=optimiser)
    unbroken, loss = regression()
    train(unbroken, loss, schedule)
    assert unbroken[1].weight[0].tolist() == pytest.approx([1, 1, 1], abs=0.2)

    def interrupt():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        train(*regression(), schedule, interrupt, tmp_path / "run")
    resumed, loss = regression()
    losses = []
    train(resumed, lambda r: losses.append(1) or loss(r), schedule, checkpoint=tmp_path / "run")
    assert len(losses) == 37
    assert torch.equal(resumed[1].weight, unbroken[1].weight)


def test_the_weights_that_validated_best_are_kept():
    module, loss = regression()
    seen = []

    def validate():
        seen.append(module[1].weight.clone())
        return -abs(len(seen) - 3)

    assert len(train(module, loss, SCHEDULE, validate).scores) == SCHEDULE.validations
    assert torch.equal(module[1].weight, seen[2])


def test_a_checkpoint_of_another_recipe_is_refused(tmp_path):
    train(*regression(), SCHEDULE, checkpoint=tmp_path / "run")
    with pytest.raises(SetupError, match="start afresh"):
        train(*regression(), dataclasses.replace(SCHEDULE, steps=50), checkpoint=tmp_path / "run")


def test_a_loss_that_is_not_finite_stops_the_run():
    module, loss = regression()
    with pytest.raises(SetupError, match="lower learning rate"):
        train(module, lambda random: loss(random) / 0, SCHEDULE)
