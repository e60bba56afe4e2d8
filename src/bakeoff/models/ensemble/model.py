"""`model=ensemble`: other models, stacked on their out-of-fold predictions."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from math import inf
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.console import log, say
from bakeoff.errors import UserError, require, require_positive
from bakeoff.features.parts import Parts, PartsReader
from bakeoff.features.reuse import fit_features
from bakeoff.models.base import check_model
from bakeoff.models.classical.naive import Constant
from bakeoff.models.classical.sklearn_model import SklearnModel
from bakeoff.models.ensemble.files import load_members, save_members
from bakeoff.models.ensemble.folded import assign_folds
from bakeoff.models.ensemble.limit import OutOfTime, cut_off_after, read_in_time, within
from bakeoff.models.ensemble.member import Trained, account_for, train_member
from bakeoff.models.ensemble.stack import Stack
from bakeoff.models.on_parts import CHUNK_ROWS, OnParts
from bakeoff.models.storage import Stored
from bakeoff.schema import TABLE_TASKS, Split
from bakeoff.training.context import FitContext

# Shares of the time limit: the most for reading rows, and what is kept back for the stack.
READING, STACKING = 0.4, 0.12
# Of the time to the run's own deadline. The rest is for saving and scoring.
FITTING = 0.7
OUT_OF_TIME = "It ran out of time: raise model.time_limit."


class Ensemble(Stored):
    """It never trains on the validation rows, so that they can calibrate its intervals."""

    tasks = TABLE_TASKS

    def __init__(self, *, members: Mapping[str, Any], folds: int, time_limit: float | None) -> None:
        require(type(folds) is int and 2 <= folds <= 20, f"model.folds={folds} must be 2 to 20.")
        require_positive("model", float, None, time_limit=time_limit)
        self._folds, self._limit = folds, time_limit or inf
        self._models = {
            name: SklearnModel.around(model) if hasattr(model, "get_params") else model
            for name, model in members.items()
        }
        self._failed: dict[str, str] = {}

    def check_rows(self, train: Split, val: Split, context: FitContext) -> None:
        require(len(set(train.units)) > 1, "An ensemble needs two or more independent rows.")
        # All that a member will be asked, so that an API model can work out its bill.
        asked = pd.concat([train.inputs, val.inputs, context.test_inputs], ignore_index=True)
        task = context.schema.task
        for name, model in self._models.items():
            own = replace(context, test_inputs=asked, notes=[], clock=copy.copy(context.clock))
            with self._surviving(name):
                require(task in model.tasks, f"It can't do {task} tasks.")
                hidden = getattr(model, "reads_prediction_columns", False)
                require(not hidden, "To use your own predictions, make their column an input.")
                check_model(
                    model if isinstance(model, OnParts) else copy.deepcopy(model), train, val, own
                )
            context.notes.extend(f"{name}: {note}" for note in own.notes)
        self._require_members()
        context.notes.extend(f"{name} is left out. {why}" for name, why in self._failed.items())

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema = schema = context.schema
        seconds = min(self._limit, FITTING * context.seconds_left)
        for_members = within(context, seconds * (1 - STACKING))
        context = within(context, seconds * (1 - STACKING / 4))
        words = any(getattr(model, "reads_ngrams", False) for model in self._models.values())
        self.reader = PartsReader(words=words)
        offered = len(train)
        if seconds == inf:
            self.reader, parts = fit_features(self.reader, train, schema, context.seed)
        else:
            train, parts = read_in_time(self.reader, train, seconds * READING, context)
        y = schema.encode(train.target)
        folds = assign_folds(y, train.units, self._folds, context.seed)

        trained = self._train_all(train, parts, folds, for_members)
        guesses = [each.guess for each in trained.values()]

        self.stack = Stack()
        if schema.settings.get("by_time"):
            # Out of fold, a member has seen the future. The validation rows are later than all.
            parts, y = self.reader.transform(val.inputs), schema.encode(val.target)
            guesses = [each.member.guess(parts) for each in trained.values()]
            stacked = self.stack.learn(guesses, parts, y, None, context)
        else:
            stacked = self.stack.learn(guesses, parts, y, folds, context)
        report = {
            name: {context.metric: each.score, "seconds": each.seconds, "weight": float(weight)}
            for (name, each), weight in zip(trained.items(), self.stack.weights, strict=True)
        }
        kept = list(trained.values())
        if not self.stack.correction:
            kept = [kept[at] for at in np.flatnonzero(self.stack.weights)]
            self.stack.weights = self.stack.weights[self.stack.weights > 0]
        self._members = [each.member for each in kept]
        account_for(list(trained.values()), kept, context)
        if len(train) < offered or OUT_OF_TIME in self._failed.values():
            context.details["cut_short"] = True
        context.details.update(
            members=report,
            left_out=self._failed,
            corrected=bool(self.stack.correction),
            out_of_fold=context.evaluator.judge(y, stacked).value,
            rows_used=len(train),
        )

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        outputs = []
        for start in range(0, len(inputs), CHUNK_ROWS):
            parts = self.reader.transform(inputs.iloc[start : start + CHUNK_ROWS])
            outputs.append(self.stack.outputs([each.guess(parts) for each in self._members], parts))
        return self.schema.frame(np.concatenate(outputs), inputs.index)

    def new_budget(self, usd: float | None, tokens: int | None) -> None:
        """Shared among the copies of API models, if any are members."""
        copies = [one for each in self._members for one in getattr(each, "copies", ())]
        paid = [one for one in copies if hasattr(one, "new_budget")]
        for one in paid:
            one.new_budget(usd and usd / len(paid), tokens and tokens // len(paid))

    def save(self, folder: Path) -> None:
        self.classes = save_members(self._members, folder)
        super().save(folder)

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self._members = load_members(self.classes, folder, self.schema, trust)

    def _train_all(
        self, train: Split, parts: Parts, folds: np.ndarray, context: FitContext
    ) -> dict[str, Trained]:
        waiting, trained = [name for name in self._models if name not in self._failed], {}
        for at, name in enumerate(waiting):
            share = context.seconds_left / (len(waiting) - at)
            # One that overruns may take half of the others' time, and no more.
            with self._surviving(name), cut_off_after((share + context.seconds_left) / 2):
                own = within(context, 0.9 * share)
                trained[name] = train_member(self._models[name], train, parts, folds, own)
            if name in trained:
                say(f"  {name}: {context.metric} {trained[name].score:.5g} out of fold")
            else:
                say(f"  {name} is left out. {self._failed[name]}")
        if not trained and OUT_OF_TIME in self._failed.values():
            say("  No member finished in time, so the stack starts from a constant.")
            return {"constant": train_member(Constant(), train, parts, folds, context)}
        self._require_members()
        return trained

    @contextmanager
    def _surviving(self, name: str) -> Iterator[None]:
        try:
            yield
        except OutOfTime:
            self._failed[name] = OUT_OF_TIME
        except Exception as error:
            log.exception("The member %s failed", name)
            kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
            self._failed[name] = kind + str(error).strip()[:500]

    def _require_members(self) -> None:
        reasons = " ".join(f"{name}: {why}" for name, why in self._failed.items())
        require(len(self._failed) < len(self._models), f"Every member failed. {reasons}")
