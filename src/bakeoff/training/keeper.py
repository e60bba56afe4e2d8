"""The callback that keeps a run safe: it resumes, saves, stops on a signal or on divergence."""

import math
import signal
import sys
import threading
import time
from pathlib import Path
from typing import Any

from pytorch_lightning import Callback, Trainer

from bakeoff.console import say
from bakeoff.errors import UserError
from bakeoff.training import checkpoints, team
from bakeoff.training.checkpoints import BEST, Position
from bakeoff.training.context import FitContext
from bakeoff.training.sharding import whole
from bakeoff.training.throughput import Stopwatch

# A loss this many times the first one is not coming back.
RUNAWAY = 1e6
# Unless trainer.checkpoint_every says otherwise, no more than this is ever at risk.
LONGEST_UNSAVED_SECONDS = 900


class Keeper(Callback):
    # `fit` sets these, once it knows the run's length.
    every: int
    patience: int | None

    def __init__(self, context: FitContext, watch: Stopwatch) -> None:
        self.context, self.folder, self.watch = context, context.checkpoints, watch
        self.file, self.at = team.from_leader(self._find_start)
        self.saved_step = self.at.step if self.file and self.file.parent == self.folder else None
        context.clock.earlier, self.saved_at = self.at.seconds, time.perf_counter()
        self.signalled = self.overdue = False
        for name, points in self.at.curves.items():
            context.evaluator.curves[name] = {int(step): value for step, value in points.items()}

    @property
    def out_of_patience(self) -> bool:
        return self.patience is not None and self.at.stale >= self.patience

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        if self.file:
            checkpoints.restore(module, trainer.optimizers[0], self.file)
        if self.at.loss_scale:  # only float16 has one
            trainer.precision_plugin.load_state_dict(self.at.loss_scale)

    def on_train_start(self, trainer: Trainer, pl_module: Any) -> None:
        """In place of Lightning's handler, which it has just set and will take away itself."""
        self.signalled |= trainer.received_sigterm
        trainer._signal_connector.received_sigterm = False
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGTERM, lambda *_: setattr(self, "signalled", True))

    on_sanity_check_start = on_train_start

    def on_train_batch_start(self, trainer: Trainer, module: Any, *_: Any) -> None:
        """Between passes the weights are those of the last whole step, and can be saved at once."""
        late = time.perf_counter() - self.saved_at > LONGEST_UNSAVED_SECONDS
        signalled, overdue = team.total(self.signalled, late)
        self.overdue = bool(overdue) and not self.context.trainer.checkpoint_every
        if signalled:
            self.save(trainer, module)
            say(f"  Saved step {module.step:,} of {module.steps:,} in {self.file}")
            trainer._signal_connector._original_handlers.clear()  # or a repeat would be fatal
            sys.exit(128 + signal.SIGTERM)

    on_validation_batch_start = on_train_batch_start  # type: ignore[assignment]

    def on_before_optimizer_step(self, trainer: Trainer, module: Any, optimiser: Any) -> None:
        loss = module.batch_loss
        self.at.runaway = self.at.runaway or RUNAWAY * max(loss, 1)
        if not loss < self.at.runaway:
            raise self._diverged(f"the loss is {loss:.3g} at step {module.step}")
        # Saved here, and not after the update: only now are these weights known to be good.
        if module.step % self.every == 0 or self.overdue:
            self.save(trainer, module)

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        at, weights = self.at, module.trained_weights().values()
        if not all(whole(weight.detach()).isfinite().all() for weight in weights):
            raise self._diverged(f"the weights are not finite after step {module.step}")
        at.stale, at.validated_step = at.stale + 1, module.step
        if (loss := self.context.evaluator.latest.loss) < at.lowest:
            at.best_step, at.lowest, at.stale = module.step, loss, 0
            module.save_weights(self.folder / BEST)
        trainer.should_stop |= self.out_of_patience

    def on_train_end(self, trainer: Trainer, pl_module: Any) -> None:
        self.saved_step = None  # the file must record the last validation
        self.save(trainer, pl_module)
        self.on_train_batch_start(trainer, pl_module)

    on_sanity_check_end = on_train_end

    def save(self, trainer: Trainer, module: Any) -> None:
        if self.saved_step == module.step:
            return
        at, context = self.at, self.context
        at.step, at.steps, at.speed = module.step, module.steps, self.watch.cost() or at.speed
        at.seconds = context.clock.seconds()
        at.curves = {name: dict(points) for name, points in context.evaluator.curves.items()}  # type: ignore[arg-type]
        at.loss_scale = trainer.precision_plugin.state_dict()
        kept = context.trainer.checkpoints_kept
        self.file = checkpoints.save(module, trainer.optimizers[0], at, self.folder, kept)
        self.saved_step, self.saved_at = module.step, time.perf_counter()

    def _find_start(self) -> tuple[Path | None, Position]:
        if (earlier := self.context.earlier) is None:
            return None, Position()
        file, at = checkpoints.latest(earlier)
        if at.lowest < math.inf and not checkpoints.carry_best(earlier, self.folder):
            say(f"  {earlier / BEST} is damaged or gone. The best from here on is kept.")
            at.lowest, at.validated_step, at.stale = math.inf, -1, 0
        if earlier != self.folder:  # a finished run is to go further
            at.stale = 0
        return file, at

    def _diverged(self, sign: str) -> UserError:
        kept = f" The last good checkpoint is {self.file}." if self.file else ""
        return UserError(f"Training diverged: {sign}. Lower model.learning_rate.{kept}")
