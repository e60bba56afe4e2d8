"""Throughput and the progress bar."""

from typing import Any

from pytorch_lightning import Callback, Trainer

from bakeoff.console import progress
from bakeoff.training.batches import Part
from bakeoff.training.context import FitContext
from bakeoff.training.throughput import Stopwatch


class Throughput(Callback):
    def __init__(self, watch: Stopwatch) -> None:
        self.watch = watch

    def on_train_batch_start(self, trainer: Trainer, module: Any, part: Part, index: int) -> None:
        if part.opens_step:
            self.watch.begin()

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, part: Part, index: int
    ) -> None:
        if part.closes_step:
            tokens = 0 if module.lengths is None else module.lengths[part.batch].sum()
            self.watch.end(len(part.batch), tokens)
            module.tokens_per_s = tokens / self.watch.steps[-1][0]


class Progress(Callback):
    bar: Any = None

    def __init__(self, context: FitContext) -> None:
        self.evaluator = context.evaluator

    def on_train_start(self, trainer: Trainer, module: Any) -> None:
        self.bar = progress("training", total=module.steps, initial=module.step)

    def on_before_optimizer_step(self, *_: Any) -> None:
        self.bar.update()

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if self.bar is not None:
            score = f"validation {self.evaluator.metric} {self.evaluator.latest.value:.4g}"
            self.bar.set_postfix_str(score, refresh=False)

    def on_train_end(self, *_: Any) -> None:
        if self.bar is not None:
            self.bar.close()

    def on_exception(self, *_: Any) -> None:
        self.on_train_end()
