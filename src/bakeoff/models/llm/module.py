"""The Lightning module for language models: a network, and a readout for the task."""

from typing import Any

import numpy as np
import torch

from bakeoff.models.llm.readouts import Classes, Digits, Rows
from bakeoff.training.devices import Hardware
from bakeoff.training.learner import Learner

# Without gradients a batch may be far larger; past this a CPU's caches overflow.
READ_TOKENS = {"cpu": 2048, "cuda": 8192}


class LanguageModel(Learner):
    def __init__(self, network: Any, readout: Classes | Digits, hardware: Hardware) -> None:
        super().__init__()
        self.network, self.readout, self.hardware = network, readout.to(hardware.device), hardware

    def study(
        self, prompts: Rows, y: np.ndarray, val_prompts: Rows, rates: tuple[float, float]
    ) -> None:
        """Takes the rows to train on, and the learning rates of the network and the readout."""
        self.prompts, self.y, self.val_prompts, self.rates = prompts, y, val_prompts, rates
        self.lengths = np.array([len(prompt) for prompt in prompts])
        if isinstance(self.readout, Digits):
            self.lengths += [len(answer) for answer in self.readout.answers(y)]
        else:
            self.readout.start_from(y)

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        with self.hardware.autocast():
            return self.readout.loss(self.network, [self.prompts[i] for i in rows], self.y[rows])

    def val_outputs(self, rows: np.ndarray) -> np.ndarray:
        return self.read([self.val_prompts[i] for i in rows])

    @torch.no_grad()
    def read(self, prompts: Rows) -> np.ndarray:
        with self.hardware.autocast():
            return self.readout.read(self.network, prompts)

    def read_batches(self, prompts: Rows) -> list[np.ndarray]:
        """Sorted, so that a batch has like lengths and the rows' order changes no prediction."""
        order = np.array(sorted(range(len(prompts)), key=lambda i: (len(prompts[i]), prompts[i])))
        batch = (
            np.cumsum([len(prompts[i]) for i in order]) // READ_TOKENS[self.hardware.device.type]
        )
        return np.split(order, np.flatnonzero(np.diff(batch)) + 1)

    def optimiser(self) -> torch.optim.Optimizer:
        groups = [
            {"params": [w for w in part.parameters() if w.requires_grad], "lr": rate}
            for part, rate in zip((self.network, self.readout), self.rates, strict=True)
        ]
        fused = self.hardware.dtype != torch.float16  # Lightning can't clip scaled, fused steps
        return torch.optim.AdamW([g for g in groups if g["params"]], weight_decay=0, fused=fused)
