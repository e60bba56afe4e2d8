"""What a run gives a model. Nothing here imports torch, so any model may use it."""

import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.cache import cold
from bakeoff.errors import require_choice, require_positive

if TYPE_CHECKING:
    import pandas as pd

    from bakeoff.evaluation.evaluator import Evaluator
    from bakeoff.schema import Schema


@dataclass(frozen=True)
class TrainerSettings:
    """conf/trainer/auto.yaml explains each."""

    accelerator: str = "auto"
    strategy: str = "auto"
    devices: int | str = "auto"
    num_nodes: int = 1
    memory_gb: float | str = "auto"
    precision: str = "auto"
    compile: bool | str = "auto"
    max_epochs: int | None = None
    max_steps: int | None = None
    checkpoint_every: int | None = None
    checkpoints_kept: int = 3

    def __post_init__(self) -> None:
        require_choice("trainer.accelerator", self.accelerator, ("auto", "cpu", "gpu"))
        require_choice("trainer.strategy", self.strategy, ("auto", "ddp", "fsdp"))
        require_choice("trainer.precision", self.precision, ("auto", "bf16", "fp32"))
        require_choice("trainer.compile", self.compile, ("auto", True, False))
        require_positive("trainer", int, "auto", devices=self.devices)
        require_positive("trainer", float, "auto", memory_gb=self.memory_gb)
        require_positive(
            "trainer", num_nodes=self.num_nodes, checkpoints_kept=self.checkpoints_kept
        )
        limits = {"max_epochs": self.max_epochs, "max_steps": self.max_steps}
        require_positive("trainer", int, None, checkpoint_every=self.checkpoint_every, **limits)


@dataclass(frozen=True)
class Seat:
    """A process's place in the team that trains one model."""

    rank: int = 0
    size: int = 1
    # The same, among the processes on this machine.
    local_rank: int = 0
    local_size: int = 1
    # Where they find each other: a file:// or tcp:// address.
    meeting: str = ""


@dataclass
class Clock:
    """The time of a cold fit, with that of earlier attempts up to their last checkpoint."""

    start: float = field(default_factory=cold.now)
    earlier: float = 0.0

    def seconds(self) -> float:
        return self.earlier + cold.now() - self.start


@dataclass(frozen=True)
class FitContext:
    schema: Schema
    metric: str
    seed: int
    checkpoints: Path
    trainer: TrainerSettings
    # For `validate` and `log_curve`, and as a Lightning callback.
    evaluator: Evaluator
    # So that a model that pays for each row can work out its bill first.
    test_inputs: pd.DataFrame
    run_id: str
    # A digest of the training rows, to key a cache by.
    train_fingerprint: str = ""
    # The checkpoints to go on from: this run's own, or those of the finished run that it extends.
    earlier: Path | None = None
    dry_run: bool = False
    # The time of day by which the run should be over, scoring included.
    deadline: float | None = None
    clock: Clock = field(default_factory=Clock)
    # What a model's checks found that the user should read before it trains.
    notes: list[str] = field(default_factory=list)
    # A model adds to these, and they are stored in result.json.
    cost: dict[str, Any] = field(default_factory=dict)
    details: dict[str, Any] = field(default_factory=dict)

    @property
    def seconds_left(self) -> float:
        return float("inf") if self.deadline is None else self.deadline - time.time()

    @property
    def wants_mean(self) -> bool:
        """Squared error rewards predicting the mean; the other metrics a typical value."""
        return self.metric in ("rmse", "r2")
