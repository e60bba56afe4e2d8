"""The Lightning module for language models: a network, and a readout for the task."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from transformers.modeling_layers import GradientCheckpointingLayer

from bakeoff.console import progress
from bakeoff.models.llm.compiling import compile_blocks
from bakeoff.models.llm.footprint import Footprint
from bakeoff.models.llm.memory import MemoryPlan
from bakeoff.models.llm.packing import PACKABLE
from bakeoff.models.llm.sampling import Sampling, continue_rows
from bakeoff.training import team
from bakeoff.training.devices import Hardware
from bakeoff.training.learner import Learner
from bakeoff.training.muon import Muon
from bakeoff.training.sharding import for_leader, shard

# Without gradients a batch may be far larger; past this a CPU's caches overflow.
READ_TOKENS = {"cpu": 2048, "cuda": 8192}


class LanguageModel(Learner):
    def __init__(self, network: Any, readout: Any, hardware: Hardware) -> None:
        super().__init__()
        self.network, self.readout, self.hardware = network, readout.to(hardware.device), hardware
        self.read_tokens = READ_TOKENS[hardware.device.type]
        self.has_idle_weights = network.config.model_type not in PACKABLE

    def study(
        self,
        prompts: Any,
        y: np.ndarray | None,
        val_prompts: Any,
        groups: Callable[[], list[dict[str, Any]]],
        fold: Callable[[np.ndarray], np.ndarray] = np.asarray,
    ) -> None:
        """`groups` gives the optimiser's groups of weights. `fold` turns what is read from
        `val_prompts` into outputs for the validation rows."""
        self.prompts, self.y, self.val_prompts = prompts, y, val_prompts
        self.groups, self.fold = groups, fold

    def arrange(self, shape: Footprint, plan: MemoryPlan) -> None:
        blocks = [m for m in self.network.modules() if isinstance(m, GradientCheckpointingLayer)]
        if plan.checkpointing:
            self.network.activation_checkpointing_enable({"use_reentrant": False})
        if shape.compiled:
            compile_blocks(blocks, plan.rows, lean=shape.adapters is None)
        if shape.shards > 1:
            shard(self, blocks, ["loss", "read", "write"], self.hardware.device.type)
            self._device = self.hardware.device

    def loss(self, rows: np.ndarray) -> torch.Tensor:
        y = None if self.y is None else self.y[rows]
        with self.hardware.autocast():
            return self.readout.loss(self.network, [self.prompts[i] for i in rows], y)

    def val_outputs(self, rows: np.ndarray) -> np.ndarray:
        return self.read([self.val_prompts[i] for i in rows])

    def validated(self) -> np.ndarray:
        return self.fold(super().validated())

    @torch.no_grad()
    def read(self, prompts: Any) -> np.ndarray:
        with self.hardware.autocast():
            return self.readout.read(self.network, prompts)

    @torch.no_grad()
    def write(self, end: int, prompt: list[int], how: Sampling) -> list[int]:
        with self.hardware.autocast():
            return continue_rows(self.network, [prompt], end, how)[0]

    def read_all(self, prompts: Any) -> np.ndarray:
        """The team's processes share the work, and each gets every row's outputs."""
        batches = progress("predicting", team.own_share(self.read_batches(prompts)))
        return team.in_order([(rows, self.read([prompts[i] for i in rows])) for rows in batches])

    def read_batches(self, prompts: Any) -> list[np.ndarray]:
        """Sorted, so that a batch has like lengths and the rows' order changes no prediction."""
        order = np.array(sorted(range(len(prompts)), key=lambda i: (len(prompts[i]), prompts[i])))
        batch = np.cumsum([len(prompts[i]) for i in order]) // self.read_tokens
        return np.split(order, np.flatnonzero(np.diff(batch)) + 1)

    def optimiser(self) -> torch.optim.Optimizer:
        groups = [group for group in self.groups() if group["params"]]
        kind = Muon if any("muon" in group for group in groups) else torch.optim.AdamW
        fused = self.hardware.dtype != torch.float16  # Lightning can't clip scaled, fused steps
        return kind(groups, weight_decay=0, fused=fused)

    def gathered(self) -> dict[str, torch.Tensor]:
        """The trained weights, whole, for the leader to save. Every process must call it."""
        return for_leader(self.trained_weights())
