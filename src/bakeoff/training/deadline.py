"""Ends a network's training early enough for it to be scored within the run's time limit."""

import time
from typing import Any

from pytorch_lightning import Callback, Trainer

from bakeoff.console import say
from bakeoff.training import team
from bakeoff.training.context import FitContext

# Predicting a row takes about this share of the time that training on it takes.
FORWARD_SHARE = 0.5


class Deadline(Callback):
    def __init__(self, context: FitContext) -> None:
        self.context, data = context, context.evaluator.dataset
        # The validation rows are predicted twice more: to keep the best weights, and to be stored.
        self.epochs_to_score = (
            FORWARD_SHARE * (len(data.test) + 2 * len(data.val)) / len(data.train)
        )
        self.last_end, self.quickest = time.time(), float("inf")

    def on_train_batch_end(
        self, trainer: Trainer, module: Any, outputs: Any, part: Any, index: int
    ) -> None:
        if self.context.deadline is None or not part.closes_step or module.step >= module.steps:
            return
        now, timed = time.time(), self.quickest < float("inf")
        self.last_end, self.quickest = now, min(self.quickest, now - self.last_end)
        # The first step alone says little, as it includes warming up.
        scoring = timed * self.quickest * module.steps_per_epoch * self.epochs_to_score
        if team.total(now + scoring > self.context.deadline)[0]:
            say(f"  Out of time: training ends at step {module.step:,} of {module.steps:,}.")
            self.context.details["planned_steps"] = module.steps
            trainer.should_stop = True
