"""Trains any Learner with Lightning."""

import math
import sys
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from pytorch_lightning import Trainer
from pytorch_lightning.strategies import SingleDeviceStrategy
from torch.utils.data import DataLoader

from bakeoff.errors import require_choice, require_positive, require_share
from bakeoff.training.batches import Batches, steps_per_epoch
from bakeoff.training.callbacks import BEST, Checkpoints, Progress, Throughput
from bakeoff.training.context import FitContext, TrainerSettings
from bakeoff.training.devices import Hardware
from bakeoff.training.learner import Learner

# For `epochs: auto`: a small table gets more epochs, or it would get too few steps.
AUTO_EPOCHS, AUTO_STEPS = 30, 600


@dataclass(frozen=True)
class Recipe:
    batch_size: int
    epochs: int | str
    max_steps: int | None = None
    shuffle: bool = True
    # The share of steps over which the rate rises, before it falls along a cosine.
    warmup: float = 0.0
    clip: float | None = None
    validations: int = 20
    # How many validations may pass without a better score.
    patience: int | None = None
    keep_best: bool = True

    def __post_init__(self) -> None:
        require_positive("model", batch_size=self.batch_size, validations=self.validations)
        require_positive("model", int, None, max_steps=self.max_steps, patience=self.patience)
        require_positive("model", int, "auto", epochs=self.epochs)
        require_choice("model.shuffle", self.shuffle, (True, False))
        require_share("model", warmup=self.warmup)

    def steps(self, rows: int, trainer: TrainerSettings) -> int:
        """A step limit replaces the model's epochs. With `trainer.max_epochs` the less holds."""
        limit, per_epoch = (
            trainer.max_steps or self.max_steps,
            steps_per_epoch(rows, self.batch_size),
        )
        if trainer.max_epochs:
            return min(trainer.max_epochs * per_epoch, limit or sys.maxsize)
        if self.epochs == "auto":
            return limit or per_epoch * max(AUTO_EPOCHS, math.ceil(AUTO_STEPS / per_epoch))
        return limit or per_epoch * int(self.epochs)


def fit(
    learner: Learner,
    recipe: Recipe,
    rows: int,
    val_batches: list[np.ndarray],
    hardware: Hardware,
    context: FitContext,
) -> None:
    steps = recipe.steps(rows, context.trainer)
    # A validation pass should not cost more than the training since the last one.
    val_rows = sum(map(len, val_batches))
    validations = int(
        np.clip(steps * recipe.batch_size // val_rows, 1, min(recipe.validations, steps))
    )
    interval = math.ceil(steps / validations)
    checkpoints = Checkpoints(
        context, context.trainer.checkpoint_every or interval, recipe.patience
    )
    throughput = Throughput()
    learner.schedule = partial(_cosine, steps=steps, warmup=round(recipe.warmup * steps))
    trainer = Trainer(
        accelerator=hardware.device.type,
        devices=1,
        strategy=_StayOnDevice(hardware.device),
        # Learners cast for themselves. Float16 also needs Lightning to scale the loss.
        precision="16-mixed" if hardware.dtype == torch.float16 else "32-true",
        max_steps=steps,
        val_check_interval=interval,
        gradient_clip_val=recipe.clip,
        num_sanity_val_steps=0,
        inference_mode=False,
        callbacks=[throughput, context.evaluator, checkpoints, Progress(context)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        default_root_dir=context.checkpoints,
    )
    batches = Batches(rows, recipe.batch_size, steps, context.seed, recipe.shuffle, learner.lengths)
    val_loader: DataLoader = DataLoader(val_batches, batch_size=None, collate_fn=np.asarray)  # type: ignore[arg-type]
    trainer.fit(learner.train(), batches, val_loader)
    if recipe.keep_best:
        learner.load_weights(context.checkpoints / BEST)
        context.details["best_step"] = checkpoints.best_step
    context.details["steps"] = trainer.global_step
    context.cost.update(throughput.cost())
    learner.eval()


class _StayOnDevice(SingleDeviceStrategy):
    def teardown(self) -> None:
        """Lightning would copy the model to the host's memory, which may not hold it."""


def _cosine(step: int, steps: int, warmup: int) -> float:
    if step < warmup:
        return (step + 1) / warmup
    return (1 + math.cos(math.pi * (step - warmup) / max(steps - warmup, 1))) / 2
