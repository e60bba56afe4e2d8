"""Checkpoints, the guard against divergence, throughput and the progress bar."""

import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch._dynamo.utils import cumulative_time_spent_ns as spent

from bakeoff.console import progress
from bakeoff.errors import UserError
from bakeoff.training.context import FitContext
from bakeoff.training.learner import Learner

BEST, CHECKPOINTS_KEPT = "best.safetensors", 3
# A loss this many times the first one is not coming back.
RUNAWAY = 1e6


class Checkpoints(Callback):
    """Keeps the best weights by validation and the latest good ones, and stops a diverged run."""

    def __init__(self, context: FitContext, every: int, patience: int | None) -> None:
        self.folder, self.evaluator = context.checkpoints, context.evaluator
        self.every, self.patience = every, patience
        self.saved: list[Path] = []
        self.best_step, self.lowest, self.stale = 0, math.inf, 0
        self.limit: float | None = None

    def on_before_backward(self, trainer: Trainer, module: Any, loss: torch.Tensor) -> None:
        step, value = trainer.global_step, loss.item()
        self.limit = self.limit or RUNAWAY * max(value, 1)
        if not value < self.limit:
            raise self._diverged(f"the loss is {value:.3g} at step {step}")
        # Saved here, and not after the update: only now are these weights known to be good.
        if step % self.every == 0:
            self._save(module, step)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        # Asked to stop, Lightning validates first, so the last steps are judged too.
        trainer.should_stop |= trainer.global_step == trainer.max_steps

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if not all(weight.isfinite().all() for weight in module.trained_weights().values()):
            raise self._diverged(f"the weights are not finite after step {trainer.global_step}")
        self.stale += 1
        if (loss := self.evaluator.latest.loss) < self.lowest:
            self.best_step, self.lowest, self.stale = trainer.global_step, loss, 0
            module.save_weights(self.folder / BEST)
        trainer.should_stop |= self.patience is not None and self.stale >= self.patience

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self._save(module, trainer.global_step)

    def _save(self, module: Learner, step: int) -> None:
        self.saved.append(self.folder / f"step-{step:06d}.safetensors")
        module.save_weights(self.saved[-1])
        if len(self.saved) > CHECKPOINTS_KEPT:
            self.saved.pop(0).unlink()

    def _diverged(self, sign: str) -> UserError:
        kept = f" The last good checkpoint is {self.saved[-1]}." if self.saved else ""
        return UserError(f"Training diverged: {sign}. Lower model.learning_rate.{kept}")


class Throughput(Callback):
    """Times whole steps. The first one and any that compile are not steady state."""

    def __init__(self) -> None:
        self.steps: list[tuple[float, int, int]] = []
        self.compiling: list[float] = []

    def begin(self) -> None:
        self.start, self.compiled = time.perf_counter(), _seconds_compiling()

    def end(self, rows: int, tokens: int) -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        self.compiling.append(_seconds_compiling() - self.compiled)
        self.steps.append((time.perf_counter() - self.start - self.compiling[-1], rows, tokens))

    def cost(self) -> dict[str, float]:
        steady = [step for i, step in enumerate(self.steps) if i and not self.compiling[i]]
        seconds, rows, tokens = np.sum(steady or self.steps, axis=0).tolist()
        cost = {"train_rows_per_s": rows / seconds}
        if tokens:
            cost |= {"train_tokens_per_s": tokens / seconds, "compile_seconds": sum(self.compiling)}
        return cost

    def on_train_batch_start(self, *_: Any) -> None:
        self.begin()

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, rows: np.ndarray, index: int
    ) -> None:
        self.end(len(rows), 0 if module.lengths is None else module.lengths[rows].sum())


class Progress(Callback):
    def __init__(self, context: FitContext) -> None:
        self.evaluator = context.evaluator

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.bar = progress("training", total=trainer.max_steps)

    def on_train_batch_end(self, *_: Any) -> None:
        self.bar.update()

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        score = f"validation {self.evaluator.metric} {self.evaluator.latest.value:.4g}"
        self.bar.set_postfix_str(score, refresh=False)

    def on_train_end(self, *_: Any) -> None:
        self.bar.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()


def _seconds_compiling() -> float:
    return sum(spent.get(f"entire_{part}_compile", 0) for part in ("frame", "backward")) / 1e9
