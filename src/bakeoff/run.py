"""One run, top to bottom: fit, save, predict, evaluate, store."""

import time
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.cache import cold
from bakeoff.console import never_fatal
from bakeoff.errors import require
from bakeoff.evaluation import cost
from bakeoff.evaluation.cases import describe_cases
from bakeoff.evaluation.evaluator import Evaluator
from bakeoff.evaluation.trackers import Identity, Tracker
from bakeoff.models.base import Model, check_model
from bakeoff.run_folder import RunFolder
from bakeoff.schema import Dataset, Split, Task
from bakeoff.training import team
from bakeoff.training.context import FitContext, TrainerSettings

OWN_FILES = ("table", "lists", "ratings")


@dataclass
class Run:
    """Every process of a team goes through it. The leader alone scores, writes and logs."""

    identity: Identity
    data_name: str
    config: Mapping[str, Any]
    folder: RunFolder
    dataset: Dataset
    model: Model
    tracker: Tracker
    trainer: TrainerSettings
    earlier: Path | None = None
    deadline: float | None = None
    # More for result.json, on how the run came about.
    origin: Mapping[str, Any] = field(default_factory=dict)

    def check(self) -> None:
        """Everything that can be refused before training, and any download."""
        schema, config = self.dataset.schema, self.config
        self.evaluator = Evaluator(self.dataset, config["metric"], self.tracker)
        self.context = FitContext(
            schema=schema,
            metric=self.evaluator.metric,
            seed=config["seed"],
            checkpoints=self.folder.checkpoints,
            trainer=self.trainer,
            evaluator=self.evaluator,
            test_inputs=self._visible(self.dataset.test).inputs,
            run_id=self.identity.id,
            train_fingerprint=self.dataset.train_fingerprint,
            earlier=self.earlier,
            dry_run=config["dry_run"],
            deadline=self.deadline,
        )
        require(
            schema.columns or self._sees_predictions,
            f"No column is left to predict {schema.target!r} from.",
        )
        train, val = map(self._visible, (self.dataset.train, self.dataset.val))
        check_model(self.model, train, val, self.context)

    @property
    def label(self) -> str:
        marks = getattr(self.model, "variant", None), self.origin.get("tuning") and "tuned"
        variant = ", ".join(filter(None, marks))
        return f"{self.identity.name} ({variant})" if variant else self.identity.name

    @property
    def source(self) -> str:
        """The user's file's name, or else the data config's."""
        path = self.config["data"].get("path")
        is_own = path and (self.data_name in OWN_FILES or self.dataset.schema.task is Task.LANGUAGE)
        first = path[0] if isinstance(path, list) else path
        return Path(str(first)).absolute().name.strip("<>") if is_own else self.data_name

    def execute(self) -> None:
        """After `check` and `folder.begin`."""
        self.tracker.start(self.identity._replace(name=self.label), self.config, self.folder.path)
        try:
            self._fit_and_score()
        finally:
            self.tracker.finish(self.folder.finished)

    def validation_score(self) -> float:
        """In place of `execute`, for a trial: it fits, and stores nothing."""
        train, val = map(self._visible, (self.dataset.train, self.dataset.val))
        self.model.fit(train, val, self.context)
        scoring, metric = self.evaluator.scoring, self.evaluator.metric
        value = scoring.estimate(metric, scoring.rows(val, self.model.predict(val.inputs))).value
        require(np.isfinite(value), f"{metric} is undefined on the validation rows.")
        return value

    def _fit_and_score(self) -> None:
        dataset, evaluator, context = self.dataset, self.evaluator, self.context
        train, val, test = map(self._visible, (dataset.train, dataset.val, dataset.test))

        context.clock.start = cold.now()
        self.model.fit(train, val, context)
        fit_seconds = context.clock.seconds()
        team.from_leader(self._save)

        start = time.perf_counter()
        predicted = self.model.predict(context.test_inputs)
        predict_seconds = time.perf_counter() - start
        validates = getattr(self.model, "validates", True)
        val_predicted = self.model.predict(val.inputs) if validates else None
        rates, seat = self.config["rates"], team.seat
        own = cost.measure_cost(fit_seconds, predict_seconds, len(test), rates, seat.local_size)
        measured = cost.team_cost(team.gather(own))
        if not team.leads():
            return
        measured["fit_usd"] += context.cost.get("fit_api_usd") or 0

        if evaluator.scoring.lacks_probabilities(predicted):
            evaluator.drop_probabilities()
        test_rows = evaluator.scoring.rows(test, predicted)
        val_rows = evaluator.scoring.rows(val, val_predicted) if validates else test_rows[:0]
        result = {
            "model": self.identity.name,
            "label": self.label,
            "data": self.data_name,
            "source": self.source,
            "synthetic": dataset.synthetic,
            "task": dataset.schema.task,
            "rows": {"train": len(train), "val": len(val), "test": len(test)},
            **evaluator.score(test_rows, val_rows),
            "hit_absolute": dataset.hit_absolute,
            "cost": measured | context.cost,
            "details": context.details,
            "fingerprint": dataset.fingerprint,
            "val_fingerprint": dataset.val_fingerprint,
            "train_fingerprint": dataset.train_fingerprint,
            "model_class": f"{type(self.model).__module__}.{type(self.model).__qualname__}",
            "tracker": self.tracker.address,
            "versions": cost.versions(),
            "hardware": cost.hardware(seat.size, seat.size // seat.local_size),
            "unused_columns": dataset.unused,
            "schema": dataset.schema.to_dict(),
            **self.origin,
        }
        title = f"{self.label} on {self.source}{' (synthetic)' * dataset.synthetic}"
        importance = context.details.get("importance", {})
        rows = pd.concat([test_rows.assign(split="test"), val_rows.assign(split="val")])
        self.folder.finish(result, rows, describe_cases(evaluator.scoring, dataset.test))
        charts = {}
        with never_fatal("Drawing charts"):
            charts = evaluator.draw(test_rows, title, importance, self.folder.charts)
        with never_fatal("Logging"):
            evaluator.log_results(result, test_rows, charts)

    def _save(self) -> None:
        self.folder.model.mkdir()
        self.model.save(self.folder.model)

    @property
    def _sees_predictions(self) -> bool:
        return getattr(self.model, "reads_prediction_columns", False)

    def _visible(self, split: Split) -> Split:
        if self._sees_predictions:
            return split
        return replace(split, inputs=split.inputs[list(self.dataset.schema.columns)])
