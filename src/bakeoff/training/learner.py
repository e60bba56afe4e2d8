"""The Lightning module that every network extends."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.torch
import torch
from pytorch_lightning import LightningModule

from bakeoff.errors import require
from bakeoff.run_folder import atomic


class Learner(LightningModule):
    """A batch is an array of row numbers; the subclass holds the rows."""

    # The learning rate's factor at a step. `fit` sets it.
    schedule: Callable[[int], float]
    # For language models: the length of each training row.
    lengths: np.ndarray | None = None

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        raise NotImplementedError

    def val_outputs(self, rows: np.ndarray) -> np.ndarray:
        """Values or class probabilities for these validation rows."""
        raise NotImplementedError

    def optimiser(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def training_step(self, rows: np.ndarray, index: int) -> torch.Tensor:
        return self.loss(rows)

    def validation_step(self, rows: np.ndarray, index: int) -> Any:
        return self.val_outputs(rows)

    def configure_optimizers(self) -> Any:
        optimiser = self.optimiser()
        scheduler = torch.optim.lr_scheduler.LambdaLR(optimiser, self.schedule)
        return {
            "optimizer": optimiser,
            "lr_scheduler": {"scheduler": scheduler, "interval": "step"},
        }

    def trained_weights(self) -> dict[str, torch.nn.Parameter]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def save_weights(self, file: Path) -> None:
        file.parent.mkdir(exist_ok=True)
        with atomic(file) as draft:
            weights = {name: w.detach().cpu() for name, w in self.trained_weights().items()}
            safetensors.torch.save_file(weights, draft)

    def load_weights(self, file: Path) -> None:
        stored = safetensors.torch.load_file(file)
        shapes = [
            {k: w.shape for k, w in each.items()} for each in (stored, self.trained_weights())
        ]
        require(shapes[0] == shapes[1], f"{file} holds the weights of another model.")
        self.load_state_dict(stored, strict=False)
