"""One trial of `bakeoff tune`, inside its job's process."""

import itertools
import time
from typing import Any

from bakeoff.run import Run
from bakeoff.training import team


class Pruned(BaseException):
    """No Exception, so that it passes through a model that outlives its members' failures."""


def try_out(run: Run, trial: Any) -> None:
    """Leaves its validation score with Optuna's `trial`, unless that finds it hopeless first."""
    start, turns = time.perf_counter(), itertools.count()

    def is_hopeless(value: float) -> bool:
        # By turn, not by step: a step means more or less with the batch size.
        trial.report(value, next(turns))
        return trial.should_prune()

    def watch(value: float) -> None:
        if team.from_leader(lambda: is_hopeless(value)):
            raise Pruned

    run.evaluator.on_validated = watch
    try:
        value = run.validation_score()
    except Pruned:
        return
    if team.leads():
        trial.set_user_attr("fit_seconds", time.perf_counter() - start)
        trial.set_user_attr("value", value)
