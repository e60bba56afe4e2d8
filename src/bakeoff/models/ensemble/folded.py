"""Makes any model a member: a copy is trained for each fold, and their predictions averaged."""

import copy
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.features.parts import Parts
from bakeoff.models.base import check_model
from bakeoff.models.ensemble.limit import rows_of, within
from bakeoff.schema import Role, Schema, Split
from bakeoff.tasks.choice import scoring_for
from bakeoff.training.context import FitContext


def assign_folds(strata: np.ndarray, units: np.ndarray, count: int, seed: int) -> np.ndarray:
    """Each row's fold. Units stay whole, and are dealt out in the order of their strata."""
    _, first, unit = np.unique(units, return_index=True, return_inverse=True)
    shuffled = np.random.default_rng(seed).permutation(len(first))
    order = shuffled[np.argsort(strata[first][shuffled], kind="stable")]
    return (np.argsort(order) % count)[unit]


class Folded:
    def __init__(self, copies: list[Any], schema: Schema) -> None:
        self.copies, self.schema = copies, schema

    def learn(
        self, model: Any, train: Split, parts: Parts, folds: np.ndarray, context: FitContext
    ) -> np.ndarray:
        """Returns each row's outputs from the copy that was not trained on it."""
        train = replace(train, inputs=self._inputs(model, parts))
        roles = {name: self.schema.columns.get(name, Role.NUMBER) for name in train.inputs}
        context = replace(context, schema=replace(self.schema, columns=roles))
        outputs, count = np.empty((len(train), len(self.schema.outputs))), int(folds.max()) + 1
        for fold in range(count):
            rest, held = (
                rows_of(train, np.flatnonzero((folds == fold) == is_held))
                for is_held in (False, True)
            )
            self.copies.append(one := _copy_for_fold(model, count))
            with tempfile.TemporaryDirectory() as checkpoints:
                own = _fold_context(context, rest, held, fold, Path(checkpoints))
                own = within(own, context.seconds_left / (count - fold + 0.5))
                check_model(one, rest, held, own)
                one.fit(rest, held, own)
                outputs[folds == fold] = self._outputs(one, held.inputs)
            context.details.update(own.details)
            if "api_model" in own.details:
                _add_bill(context.cost, own.cost, len(held))
        return outputs

    def guess(self, parts: Parts) -> np.ndarray:
        inputs = self._inputs(self.copies[0], parts)
        return np.mean([self._outputs(one, inputs) for one in self.copies], axis=0)

    def _inputs(self, model: Any, parts: Parts) -> pd.DataFrame:
        whole = getattr(model, "reads_measures", False)
        return parts.table if whole else parts.table[list(self.schema.columns)]

    def _outputs(self, model: Any, inputs: pd.DataFrame) -> np.ndarray:
        finished = scoring_for(self.schema).finish(model.predict(inputs), inputs.index)
        return finished[self.schema.outputs].to_numpy()


def _add_bill(total: dict[str, Any], own: dict[str, Any], rows: int) -> None:
    """Every copy is asked about each new row. NaN is an unknown price."""
    price, training = (
        np.nan if (usd := own.get(key, 0)) is None else usd
        for key in ("predict_usd_per_1000", "fit_usd")
    )
    total["price"] = total.get("price", 0) + price
    total["spent"] = total.get("spent", 0) + training + price * rows / 1000


def _copy_for_fold(model: Any, count: int) -> Any:
    one = copy.deepcopy(model)
    if hasattr(one, "new_budget"):  # an API model's budget is for all its copies together
        one.settings["budget_usd"] /= count
        if one.settings["budget_tokens"]:
            one.settings["budget_tokens"] //= count
    return one


def _fold_context(
    context: FitContext, rest: Split, held: Split, fold: int, checkpoints: Path
) -> FitContext:
    """A copy stops early by its own fold, so the run's validation rows stay unseen."""
    # These import Lightning, which predicting has no need of.
    from bakeoff.evaluation.evaluator import Evaluator
    from bakeoff.evaluation.trackers import Tracker

    dataset = replace(context.evaluator.dataset, train=rest, val=held)
    return replace(
        context,
        seed=(context.seed + fold) % 2**31,
        checkpoints=checkpoints,
        earlier=None,
        evaluator=Evaluator(dataset, context.metric, Tracker()),
        test_inputs=held.inputs,
        train_fingerprint=f"{context.train_fingerprint}-{pd.util.hash_array(rest.units).sum():x}",
        clock=copy.copy(context.clock),
        notes=[],
        cost={},
        details={},
    )
