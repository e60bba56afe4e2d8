"""What a run gives a model. Nothing here imports torch, so any model may use it."""

from __future__ import annotations

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.errors import require, require_choice, require_positive
from bakeoff.schema import Schema

if TYPE_CHECKING:
    from bakeoff.evaluation.evaluator import Evaluator


@dataclass(frozen=True)
class TrainerSettings:
    """conf/trainer/auto.yaml explains each."""

    accelerator: str = "auto"
    devices: int | str = "auto"
    precision: str = "auto"
    compile: bool | str = "auto"
    max_epochs: int | None = None
    max_steps: int | None = None
    checkpoint_every: int | None = None

    def __post_init__(self) -> None:
        require_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "gpu"))
        require_choice("trainer.precision", self.precision, ("auto", "bf16", "fp32"))
        require_choice("trainer.compile", self.compile, ("auto", True, False))
        require(
            self.devices in ("auto", 1),
            f"trainer.devices={self.devices}: a job trains on one device. Set trainer.devices=1.",
        )
        limits = {"max_epochs": self.max_epochs, "max_steps": self.max_steps}
        require_positive("trainer", int, None, checkpoint_every=self.checkpoint_every, **limits)


@dataclass(frozen=True)
class FitContext:
    schema: Schema
    metric: str
    seed: int
    checkpoints: Path
    trainer: TrainerSettings
    # For `validate` and `log_curve`, and as a Lightning callback.
    evaluator: Evaluator
    # A model adds to these, and they are stored in result.json.
    cost: dict[str, float] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def wants_mean(self) -> bool:
        """Squared error rewards predicting the mean; the other metrics a typical value."""
        return self.metric in ("rmse", "r2")
