import numpy as np
import pytest
import safetensors.torch
import torch
from hypothesis import given
from hypothesis import strategies as st
from support import make_run

from bakeoff.errors import UserError
from bakeoff.training.batches import Batches, parts_of, steps_per_epoch
from bakeoff.training.context import TrainerSettings
from bakeoff.training.devices import Hardware
from bakeoff.training.fit import fit
from bakeoff.training.learner import Learner
from bakeoff.training.muon import Muon
from bakeoff.training.recipe import Recipe


class Counter(Learner):
    """Its one weight is the number of steps taken. It validates best at step 4."""

    def __init__(self, truth, breaks_at=None):
        super().__init__()
        self.truth, self.breaks_at = truth, breaks_at
        self.count = torch.nn.Parameter(torch.zeros(()))

    def loss(self, rows):
        return -self.count * (np.nan if self.count == self.breaks_at else 1)

    def val_outputs(self, rows):
        assert not self.training
        return self.truth[rows] + abs(self.count.item() - 4)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 1)


def train(tmp_path, recipe, *overrides, breaks_at=None):
    run = make_run(tmp_path, "model=constant", "data.rows=60", *overrides)
    learner = Counter(run.dataset.val.target.to_numpy(), breaks_at)
    cpu = Hardware(torch.device("cpu"), torch.float32)
    fit(learner, recipe, 100, [np.arange(len(learner.truth))], cpu, run.context)
    return learner, run


def test_keeps_the_best_weights_and_validates_the_last_step(tmp_path):
    learner, run = train(tmp_path, Recipe(10, 1, max_steps=7, validations=4))
    assert run.evaluator.curves["val/mae"] == pytest.approx({2: 2, 4: 0, 6: 2, 7: 3})
    assert learner.count == run.context.details["best_step"] == 4


def test_patience_stops_early(tmp_path):
    _, run = train(tmp_path, Recipe(10, 2, patience=3))
    assert run.context.details["steps"] == 7


def test_nan_stops_the_run_and_keeps_the_last_good_checkpoint(tmp_path):
    with pytest.raises(UserError, match=r"loss is nan at step 6.*step-000005\.safetensors"):
        train(tmp_path, Recipe(10, 1), "trainer.checkpoint_every=1", breaks_at=6)
    latest = max((tmp_path / "checkpoints").glob("step-*"))
    assert safetensors.torch.load_file(latest)["count"] == 5


@pytest.mark.parametrize(
    ("own", "trainer", "steps"),
    [
        ({}, {}, 30),
        ({}, {"max_steps": 500}, 500),
        ({}, {"max_epochs": 1}, 10),
        ({}, {"max_epochs": 2, "max_steps": 500}, 20),
        ({"max_steps": 7}, {}, 7),
        ({"max_steps": 7}, {"max_steps": 9}, 9),
    ],
)
def test_the_trainers_limits_replace_the_models(own, trainer, steps):
    assert Recipe(10, 3, **own).steps(95, TrainerSettings(**trainer)) == steps


@given(st.integers(1, 400), st.integers(1, 40), st.booleans(), st.booleans())
def test_each_epoch_has_every_row_once(rows, size, shuffle, by_length):
    epoch, lengths = steps_per_epoch(rows, size), np.arange(rows) % 9 if by_length else None
    batches = list(Batches(rows, size, 2 * epoch, 0, shuffle, lengths))
    assert max(map(len, batches)) <= size
    for part in (batches[:epoch], batches[epoch:]):
        order = np.concatenate(part).tolist()
        assert (sorted(order) if shuffle else order) == list(range(rows))


@given(st.integers(1, 60), st.integers(1, 9), st.integers(0, 40), st.booleans())
def test_batches_from_any_step_are_the_unbroken_runs(rows, size, start, even):
    whole = list(Batches(rows, size, 40, 3, even=even))
    rest = list(Batches(rows, size, 40, 3, even=even, start=start))
    assert [b.tolist() for b in rest] == [b.tolist() for b in whole[start:]]


@given(st.lists(st.integers(1, 9), min_size=1, max_size=30), st.integers(1, 4), st.integers(1, 5))
def test_parts_add_up_to_the_weighted_mean(weights, passes, size):
    weights = np.array(weights)
    losses, batch = np.sqrt(np.arange(len(weights))), np.arange(len(weights))[::-1]
    parts = [p for rank in range(size) for p in parts_of(batch, weights, passes, rank, size)]
    assert len(parts) == passes * size
    total = sum(p.share * np.average(losses[p.rows], weights=weights[p.rows]) for p in parts)
    assert total == pytest.approx(np.average(losses, weights=weights))


@pytest.mark.parametrize("shape", [(24, 40), (40, 24)])
def test_muon_follows_torchs_own(shape):
    torch.manual_seed(0)
    ours, theirs = (torch.nn.Parameter(torch.ones(shape)) for _ in range(2))
    settings = {"lr": 0.02, "weight_decay": 0.1}
    optimisers = [
        Muon([{"params": [ours], "muon": torch.float32}], **settings),
        torch.optim.Muon([theirs], **settings),
    ]
    for _ in range(4):
        ours.grad = torch.randn(shape)
        theirs.grad = ours.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    assert (ours - theirs).norm() < 0.03 * (theirs - 1).norm()  # torch's works in bfloat16
