"""What a checkpoint holds: all that a run needs to go on as if it had never stopped."""

import math
import shutil
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError

from bakeoff.console import say
from bakeoff.disk import atomic
from bakeoff.errors import UserError
from bakeoff.run_folder import step_files
from bakeoff.training import team, tensor_files
from bakeoff.training.learner import Learner
from bakeoff.training.sharding import placed_like
from bakeoff.training.tensor_files import GROUP

BEST = "best.safetensors"


@dataclass
class Position:
    """Where a run stands. The order of the data and all random numbers follow from `step`."""

    step: int = 0
    steps: int = 0
    validated_step: int = 0
    best_step: int = 0
    lowest: float = math.inf
    # Validations since the best one.
    stale: int = 0
    # A loss this high is not coming back.
    runaway: float | None = None
    seconds: float = 0.0
    speed: dict[str, float] = field(default_factory=dict)
    curves: dict[str, dict[str, float]] = field(default_factory=dict)
    loss_scale: dict[str, Any] = field(default_factory=dict)


def save(
    learner: Learner, optimiser: torch.optim.Optimizer, at: Position, folder: Path, kept: int
) -> Path:
    tensors = learner.stored_tensors()
    for name, weight in learner.trained_weights().items():
        state = optimiser.state.get(weight, {})
        tensors |= {f"optimiser{GROUP}{name}:{key}": value for key, value in state.items()}
    file = folder / f"step-{at.step:06d}.safetensors"
    tensor_files.write(tensors, file, asdict(at))
    if team.leads():
        files = step_files(folder)
        # Any later file is a damaged one, which must not push out a good one.
        for old in files[: files.index(file) + 1][:-kept]:
            old.unlink()
    return file


def latest(folder: Path) -> tuple[Path | None, Position]:
    for file in reversed(step_files(folder)):
        try:
            facts = tensor_files.facts_of(file)
        except SafetensorError, ValueError:
            say(f"  {file} is cut short or damaged. Falling back to the checkpoint before it.")
            continue
        if facts is None:
            raise UserError(f"{file} holds weights alone, so its run can't go on. Train it anew.")
        return file, Position(**facts)
    say("  There is no checkpoint to go on from: starting at step 0.")
    return None, Position()


def carry_best(source: Path, folder: Path) -> bool:
    """Whether the best weights in `source` are whole. If so, `folder` then has them."""
    try:
        tensor_files.facts_of(source / BEST)
    except SafetensorError, ValueError, OSError:
        return False
    if source != folder:
        with atomic(folder / BEST) as draft:
            shutil.copyfile(source / BEST, draft)
    return True


def restore(learner: Learner, optimiser: torch.optim.Optimizer, file: Path) -> None:
    weights = learner.trained_weights()
    learner.load_weights(file)
    for stored, tensor in tensor_files.read(file, "optimiser"):
        name, _, key = stored.rpartition(":")
        if key != "step":
            tensor = placed_like(tensor, weights[name])
        elif optimiser.defaults.get("fused"):  # other optimisers count their steps on the host
            tensor = tensor.to(weights[name].device)
        optimiser.state[weights[name]][key] = tensor
