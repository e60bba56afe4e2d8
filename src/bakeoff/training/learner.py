"""The Lightning module that every network extends."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import LightningModule

from bakeoff.training import team, tensor_files
from bakeoff.training.batches import Part


class Learner(LightningModule):
    """A batch is an array of row numbers; the subclass holds the rows."""

    # `fit` sets these: the learning rate's factor at a step, and the run's seed and length.
    schedule: Callable[[int], float]
    seed: int
    steps: int
    steps_per_epoch: int
    # Steps taken before this process started.
    start = 0
    # Of the latest step, over all processes.
    batch_loss, tokens_per_s = 0.0, 0.0
    # For language models: each training row's length, and how much it counts in the loss.
    lengths: np.ndarray | None = None
    row_weights: np.ndarray | None = None
    # Whether some trained weights may get no gradient, as a vision tower's don't from text.
    has_idle_weights = False

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        """The mean over these rows, by their `row_weights`."""
        raise NotImplementedError

    def val_outputs(self, rows: np.ndarray) -> np.ndarray:
        """Values or class probabilities for these validation rows."""
        raise NotImplementedError

    def optimiser(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    @property
    def step(self) -> int:
        return self.start + self.global_step

    def training_step(self, part: Part, index: int) -> torch.Tensor:
        self._seed_dropout(part)
        loss = self.loss(part.rows) * part.share
        self._own_loss: Any = loss.detach() + (0 if part.opens_step else self._own_loss)
        if part.closes_step:
            (self.batch_loss,) = team.total(self._own_loss.item())
        # Lightning averages over passes and processes, and the shares are to be summed.
        return loss * (self.trainer.accumulate_grad_batches * team.seat.size)

    def on_validation_start(self) -> None:
        self._validated: list[tuple[np.ndarray, np.ndarray]] = []

    def validation_step(self, rows: np.ndarray, index: int) -> None:
        self._validated.append((rows, self.val_outputs(rows)))

    def validated(self) -> np.ndarray:
        """The outputs of the validation pass that has just ended, from all processes."""
        return team.in_order(self._validated)

    def configure_optimizers(self) -> Any:
        optimiser = self.optimiser()
        scheduler = torch.optim.lr_scheduler.LambdaLR(
            optimiser, lambda step: self.schedule(self.start + step)
        )
        return {
            "optimizer": optimiser,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def trained_weights(self) -> dict[str, torch.nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def running_state(self) -> dict[str, torch.Tensor]:
        """Any other tensors that training changes, and a resumed run needs."""
        return {}

    def stored_tensors(self) -> dict[str, torch.Tensor]:
        running = {f"running{tensor_files.GROUP}{k}": v for k, v in self.running_state().items()}
        return self.trained_weights() | running

    def save_weights(self, file: Path) -> None:
        tensor_files.write(self.stored_tensors(), file)

    def load_weights(self, file: Path) -> None:
        tensor_files.read_into(self.trained_weights(), file)
        tensor_files.read_into(self.running_state(), file, "running")

    def _seed_dropout(self, part: Part) -> None:
        seed = hash((self.seed, self.step, part.number)) % 2**32
        # torch.manual_seed would seed every kind of device, which takes longer than a small step.
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)
