"""Predictions for the rows of a table, or the documents of a corpus."""

from dataclasses import replace
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from bakeoff.console import say
from bakeoff.data.cells.columns import given_spelling, type_columns
from bakeoff.data.corpus.documents import text_column
from bakeoff.data.files.names import match_column
from bakeoff.data.files.read import Source, read_table
from bakeoff.data.frames import as_frame
from bakeoff.data.labelled import with_columns
from bakeoff.errors import examples, require
from bakeoff.evaluation.conformal import Conformal
from bakeoff.predictors.base import Predictor, renamed_apart
from bakeoff.schema import TEXT, Task
from bakeoff.tasks.choice import scoring_for


class TablePredictor(Predictor):
    def predict(
        self,
        source: Source | ArrayLike,
        *,
        keep_inputs: bool = False,
        interval: float | None = None,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        neighbours: int | None = None,
        budget_usd: float | None = None,
        budget_tokens: int | None = None,
    ) -> pd.DataFrame:
        """A row for each of a DataFrame's, an array's or a file's: `prediction`, and for classes
        `probability_<class>`. With `keep_inputs`, after the source's own columns as typed.

        An `interval` such as 0.9 adds `lower` and `upper`, which hold that share of true values.
        """
        schema, conformal = self.run.schema, None if interval is None else self._conformal(interval)
        roles = schema.columns
        if getattr(self.model, "reads_prediction_columns", False):
            roles = dict(list(schema.prediction_columns.items())[:1])
        if not isinstance(source, Source):
            source = as_frame(source)
            width = len(schema.columns) + len(self.run.result["unused_columns"])
            require(
                "x0" not in source or source.shape[1] == width,
                f"The array has {source.shape[1]} columns, and the training table had {width}.",
            )
        table = labelled = read_table(source, list(roles), encoding, sheet)
        if schema.task is Task.LANGUAGE:
            labelled = replace(table, cells=self._documents(table.cells).to_frame(TEXT))
        given = given_spelling(decimal, day_first)
        typed = type_columns(
            with_columns(labelled, list(roles)), roles, schema.missing, given, schema.spelling
        )
        for note in typed.notes():
            say(note)

        inputs = typed.columns
        empty = [name for name in inputs if (inputs[name].isna() | (inputs[name] == "")).all()]
        if empty and len(inputs) > 1:
            say(f"Empty in every row, so the model predicts without: {examples(empty, 8)}.")
        if new_budget := getattr(self.model, "new_budget", None):
            new_budget(budget_usd, budget_tokens)
        scoring, answered = scoring_for(schema), self._answer(inputs, neighbours)
        predicted = scoring.finish(answered, inputs.index)
        if conformal:
            predicted = predicted.join(conformal.bounds(predicted.prediction))
        if scoring.lacks_probabilities(answered):
            predicted = predicted.drop(columns=schema.outputs)
        predicted = self.noting_fallbacks(predicted)
        if neighbours:
            predicted = pd.concat([predicted, answered.filter(regex="^neighbour_")], axis=1)
        if keep_inputs:
            predicted = pd.concat([renamed_apart(table.cells, predicted), predicted], axis=1)
        return predicted.set_axis(source.index) if isinstance(source, pd.DataFrame) else predicted

    def _conformal(self, level: float) -> Conformal:
        schema = self.run.schema
        require(
            schema.task is Task.REGRESSION,
            f"Prediction intervals are for regression, and this run's task is {schema.task}.",
        )
        require(
            self.checkpoint is None,
            "Intervals are calibrated on the errors of the run's final weights. "
            "Leave out the checkpoint or the interval.",
        )
        return Conformal.calibrated(self.run.predictions("val"), level, schema.nonnegative)

    def _documents(self, cells: pd.DataFrame) -> pd.Series:
        named = self.run.config["data"].get("text")
        return cells[match_column(named or "", cells) or text_column(cells)].astype(str)

    def _answer(self, inputs: pd.DataFrame, neighbours: int | None) -> pd.DataFrame:
        if neighbours is None:
            return self.model.predict(inputs)
        explain: Any = getattr(self.model, "explain", None)
        require(explain, f"{self.run.result['model']} has no neighbours to show; embed_knn has.")
        return explain(inputs, neighbours)
