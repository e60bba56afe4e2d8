"""How long a network trains, in what batches, and at what learning rate."""

import math
import sys
from dataclasses import dataclass

import numpy as np

from bakeoff.errors import require, require_choice, require_positive
from bakeoff.training.batches import steps_per_epoch
from bakeoff.training.context import TrainerSettings

# For `epochs: auto`: a small table gets more epochs, or it would get too few steps.
AUTO_EPOCHS, AUTO_STEPS = 30, 600
# The share of a trapezoid schedule over which the rate falls to nothing.
COOLING = 0.7


@dataclass(frozen=True)
class Recipe:
    batch_size: int
    epochs: int | str
    max_steps: int | None = None
    shuffle: bool = True
    # How long the rate rises: a share of the run, or from 1 up a number of steps.
    warmup: float = 0.0
    schedule: str = "cosine"
    clip: float | None = None
    validations: int = 20
    # Steps, in place of `validations`.
    validate_every: int | None = None
    # How many validations may pass without a better score.
    patience: int | None = None
    keep_best: bool = True
    even_batches: bool = True
    # Each process takes its part of a batch in so many passes.
    passes: int = 1

    def __post_init__(self) -> None:
        require_positive("model", batch_size=self.batch_size, validations=self.validations)
        require_positive("model", int, None, max_steps=self.max_steps, patience=self.patience)
        require_positive("model", int, None, validate_every=self.validate_every)
        require_positive("model", int, "auto", epochs=self.epochs)
        require_choice("model.shuffle", self.shuffle, (True, False))
        require_choice("model.schedule", self.schedule, ("cosine", "trapezoid", "constant"))
        warmup = self.warmup
        require(
            (type(warmup) is int and warmup >= 0) or (type(warmup) is float and 0 <= warmup < 1),
            f"model.warmup={warmup} must be a share of the run below 1, or a number of steps.",
        )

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

    def steps_between_validations(self, steps: int, val_rows: int) -> int:
        # A validation pass should not cost more than the training since the last one.
        count = np.clip(steps * self.batch_size // val_rows, 1, min(self.validations, steps))
        return self.validate_every or math.ceil(steps / count)

    def rate_factor(self, steps: int, step: int) -> float:
        counted = self.warmup >= 1
        warmup = self.warmup if counted else round(self.warmup * steps)
        if step < warmup:
            # Counted in steps it starts from 0, as in the Hugging Face Trainer.
            return (step + (not counted)) / warmup
        if self.schedule == "constant":
            return 1.0
        if self.schedule == "trapezoid":
            return min(1, (steps - step) / (COOLING * steps))
        return (1 + math.cos(math.pi * (step - warmup) / max(steps - warmup, 1))) / 2
