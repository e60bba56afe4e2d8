"""Trains any Learner with Lightning, on one process or many, from the start or a checkpoint."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
import torch
from pytorch_lightning import Callback, Trainer
from torch.utils.data import DataLoader

from bakeoff.console import say
from bakeoff.errors import require
from bakeoff.training import team
from bakeoff.training.batches import Batches, Part, parts_of, steps_per_epoch
from bakeoff.training.callbacks import Progress, Throughput
from bakeoff.training.checkpoints import BEST
from bakeoff.training.context import FitContext
from bakeoff.training.deadline import Deadline
from bakeoff.training.devices import Hardware
from bakeoff.training.keeper import Keeper
from bakeoff.training.learner import Learner
from bakeoff.training.recipe import Recipe
from bakeoff.training.strategies import trainer_arguments
from bakeoff.training.throughput import Stopwatch


def fit(
    learner: Learner,
    recipe: Recipe,
    rows: int,
    val_batches: list[np.ndarray],
    hardware: Hardware,
    context: FitContext,
    callbacks: Sequence[Callback] = (),
) -> None:
    watch, settings = Stopwatch(), context.trainer
    keeper = Keeper(context, watch)
    at, steps = keeper.at, recipe.steps(rows, settings)
    if at.steps and not (settings.max_steps or settings.max_epochs):
        steps = at.steps  # `auto` may come to another length on another machine
    require(steps >= at.step, f"The run is at step {at.step:,}, past its new limit of {steps:,}.")
    if keeper.file:
        say(f"  Going on from step {at.step:,} of {steps:,}")
    interval = recipe.steps_between_validations(steps, sum(map(len, val_batches)))
    keeper.every, keeper.patience = settings.checkpoint_every or interval, recipe.patience
    learner.seed, learner.start, learner.steps = context.seed, at.step, steps
    learner.steps_per_epoch = steps_per_epoch(rows, recipe.batch_size)
    learner.schedule = partial(recipe.rate_factor, steps)

    callbacks = [*callbacks, Deadline(context)]
    due = at.step % interval == 0 or at.step == steps or at.validated_step < 0
    trainer = Trainer(
        **trainer_arguments(learner, hardware.device),
        # Learners cast for themselves. Float16 also needs Lightning to scale the loss.
        precision="16-mixed" if hardware.dtype == torch.float16 else "32-true",
        max_epochs=-1,
        max_steps=0 if keeper.out_of_patience else steps - at.step,
        accumulate_grad_batches=recipe.passes,
        gradient_clip_val=recipe.clip,
        # A run that was stopped while validating does that first.
        num_sanity_val_steps=-1 if due and at.validated_step != at.step else 0,
        inference_mode=False,
        callbacks=[Throughput(watch), context.evaluator, keeper, *callbacks, Progress(context)],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        default_root_dir=context.checkpoints,
    )
    order = context.seed, recipe.shuffle, learner.lengths, recipe.even_batches
    batches = iter(Batches(rows, recipe.batch_size, steps, *order, at.step))
    own: Any = team.own_share(val_batches)
    val_loader: DataLoader = DataLoader(own, batch_size=None, collate_fn=np.asarray)
    trainer.fit(learner.train(), _Stretches(batches, learner, interval, recipe.passes), val_loader)

    trainer.optimizers[0].state.clear()
    learner.eval().zero_grad()
    if recipe.keep_best:
        learner.load_weights(context.checkpoints / BEST)
        context.details["best_step"] = at.best_step
    context.details.update(steps=learner.step, steps_per_epoch=learner.steps_per_epoch)
    context.cost.update(watch.cost() or at.speed)


@dataclass
class _Stretches:
    """To Lightning, an epoch is the stretch up to the next validation, wherever the run began."""

    batches: Iterator[np.ndarray]
    learner: Learner
    interval: int
    passes: int

    def __iter__(self) -> Iterator[Part]:
        seat, weights = team.seat, self.learner.row_weights
        for batch in islice(self.batches, self.interval - self.learner.step % self.interval):
            yield from parts_of(batch, weights, self.passes, seat.rank, seat.size)
