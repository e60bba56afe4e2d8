"""`model=ensemble`: other models, stacked on their out-of-fold predictions."""

import copy
import time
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
from bakeoff.models.classical.sklearn_model import SklearnModel
from bakeoff.models.ensemble.files import load_members, save_members
from bakeoff.models.ensemble.folded import Folded, assign_folds, check_member, rows_of
from bakeoff.models.ensemble.limit import OutOfTime, cut_off_after, within
from bakeoff.models.ensemble.stack import Stack
from bakeoff.models.on_parts import CHUNK_ROWS, OnParts
from bakeoff.models.storage import Stored
from bakeoff.schema import TABLE_TASKS, Split
from bakeoff.training.context import FitContext

# Shares of the time limit: the most for reading rows, and what is kept back for the stack.
READING, STACKING = 0.3, 0.12
# Of the time to the run's own deadline. The rest is for saving and scoring.
FITTING = 0.7
PROBE_ROWS = 500
# With these details of a member, reports count the ensemble as an LLM.
OF_AN_LLM = ("base", "api_model", "max_length")


class Ensemble(Stored):
    """It never reads the validation rows, so that they can calibrate its intervals."""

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
                check_member(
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
        train = self._readable(train, seconds * READING, context)
        parts, y = (
            self.reader.fit_transform(train, schema, context.seed),
            schema.encode(train.target),
        )
        folds = assign_folds(y, train.units, self._folds, context.seed)

        waiting = [name for name in self._models if name not in self._failed]
        members, guesses, report = {}, {}, {}
        for at, name in enumerate(waiting):
            start, share = time.perf_counter(), for_members.seconds_left / (len(waiting) - at)
            # One that overruns may take half of the others' time, and no more.
            with self._surviving(name), cut_off_after((share + for_members.seconds_left) / 2):
                own = replace(within(for_members, 0.9 * share), details={})
                members[name], guesses[name] = self._train(name, train, parts, folds, own)
            if name in self._failed:
                say(f"  {name} is left out. {self._failed[name]}")
                continue
            context.details.update({k: v for k, v in own.details.items() if k in OF_AN_LLM})
            value = context.evaluator.judge(y, guesses[name][:, : len(schema.outputs)]).value
            report[name] = {context.metric: value, "seconds": time.perf_counter() - start}
            say(f"  {name}: {context.metric} {value:.5g} out of fold")
        self._require_members()

        self.stack = Stack()
        stacked = self.stack.learn([guesses[name] for name in report], parts, y, folds, context)
        for name, weight in zip(report, self.stack.weights, strict=True):
            report[name]["weight"] = float(weight)
        self._members = [members[name] for name in report]
        if not self.stack.correction:
            self._members = [self._members[at] for at in np.flatnonzero(self.stack.weights)]
            self.stack.weights = self.stack.weights[self.stack.weights > 0]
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

    def _train(
        self, name: str, train: Split, parts: Parts, folds: np.ndarray, context: FitContext
    ) -> tuple[Any, np.ndarray]:
        member = model = self._models[name]
        if isinstance(model, OnParts):
            y = self.schema.encode(train.target)
            guess = model.learn(parts, y, train.units, folds, context)
        else:
            member = Folded([], self.schema)
            guess = member.learn(model, train, parts, folds, context)
        require(np.isfinite(guess).all(), "It predicted values that are not finite.")
        return member, guess

    def _readable(self, train: Split, seconds: float, context: FitContext) -> Split:
        """As many of the rows as can be read in this time."""
        if seconds == inf or len(train) <= 2 * PROBE_ROWS:
            return train
        order = np.random.default_rng(context.seed).permutation(len(train))
        probe = rows_of(train, order[:PROBE_ROWS])
        self.reader.fit_transform(probe, context.schema, context.seed)
        start = time.perf_counter()
        self.reader.transform(probe.inputs[:1])
        middle = time.perf_counter()
        self.reader.transform(probe.inputs)
        each_row = max(time.perf_counter() - middle - (middle - start), 1e-3) / PROBE_ROWS
        most = max(int(seconds / each_row / 1.5), PROBE_ROWS)  # fitting reads the words twice
        if most < len(train):
            say(f"  The time limit allows {most:,} of the {len(train):,} training rows.")
        return rows_of(train, np.sort(order[:most]))

    @contextmanager
    def _surviving(self, name: str) -> Iterator[None]:
        try:
            yield
        except OutOfTime:
            self._failed[name] = "It ran out of time: raise model.time_limit."
        except Exception as error:
            log.exception("The member %s failed", name)
            kind = "" if isinstance(error, UserError) else f"{type(error).__name__}: "
            self._failed[name] = kind + str(error).strip()[:500]

    def _require_members(self) -> None:
        reasons = " ".join(f"{name}: {why}" for name, why in self._failed.items())
        require(len(self._failed) < len(self._models), f"Every member failed. {reasons}")
