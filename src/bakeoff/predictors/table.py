"""Predictions for the rows of a table, or the documents of a corpus."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from bakeoff.console import progress
from bakeoff.data.cells.columns import given_spelling
from bakeoff.data.corpus.documents import text_column
from bakeoff.data.files.names import match_column
from bakeoff.data.files.read import Source, Table, read_pieces
from bakeoff.data.files.write import write_pieces, write_text
from bakeoff.data.frames import as_frame
from bakeoff.errors import require
from bakeoff.evaluation.conformal import Conformal
from bakeoff.predictors.base import Predictor, note_fallbacks, noting_fallbacks, renamed_apart
from bakeoff.predictors.new_rows import NewRows
from bakeoff.predictors.spool import spooled
from bakeoff.schema import TEXT, Task
from bakeoff.tasks.choice import scoring_for


class TablePredictor(Predictor):
    def predict(self, source: Source | ArrayLike, **options: Any) -> pd.DataFrame:
        """A row for each of a DataFrame's, an array's or a file's: `prediction`, and for classes
        `probability_<class>`. With `keep_inputs=True`, after the source's own columns as typed.

        `interval=0.9` adds `lower` and `upper`, which hold that share of true values. The other
        options are the flags of `bakeoff predict`.
        """
        source = self._as_source(source)
        predicted = noting_fallbacks(pd.concat(self._pieces(source, **options), ignore_index=True))
        return predicted.set_axis(source.index) if isinstance(source, pd.DataFrame) else predicted

    def predict_to(self, source: Any, output: str | Path | None, **options: Any) -> int:
        path, rows, failed = self._checked_output(source, output), 0, 0

        def counted() -> Iterator[pd.DataFrame]:
            nonlocal rows, failed
            for piece in self._pieces(self._as_source(source), keep_inputs=True, **options):
                rows, failed = rows + len(piece), failed + piece.fallback.sum()
                yield piece

        near = path and next(folder for folder in path.absolute().parents if folder.exists())
        pieces = (p if failed else p.drop(columns="fallback") for p in spooled(counted(), near))
        if path:
            write_pieces(pieces, path)
        else:
            write_text(pieces, sys.stdout, ".csv")
        note_fallbacks(failed)
        return rows

    def _as_source(self, source: Any) -> Source:
        if isinstance(source, str | Path | pd.DataFrame):
            return source
        frame = as_frame(source)
        width = len(self.run.schema.columns) + len(self.run.result["unused_columns"])
        require(
            "x0" not in frame or frame.shape[1] == width,
            f"The array has {frame.shape[1]} columns, and the training table had {width}.",
        )
        return frame

    def _pieces(
        self,
        source: Source,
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
    ) -> Iterator[pd.DataFrame]:
        schema, conformal = self.run.schema, None if interval is None else self._conformal(interval)
        roles, scoring = schema.columns, scoring_for(schema)
        if getattr(self.model, "reads_prediction_columns", False):
            roles = dict(list(schema.prediction_columns.items())[:1])
        if new_budget := getattr(self.model, "new_budget", None):
            new_budget(budget_usd, budget_tokens)
        reader = NewRows(schema, roles, given_spelling(decimal, day_first))
        with progress("rows predicted") as bar:
            for table in read_pieces(source, list(roles), encoding, sheet):
                inputs = reader.typed(
                    self._documents(table) if schema.task is Task.LANGUAGE else table
                )
                answered = self._answer(inputs, neighbours)
                predicted = scoring.finish(answered, inputs.index)
                if conformal:
                    predicted = predicted.join(conformal.bounds(predicted.prediction))
                if scoring.lacks_probabilities(answered):
                    predicted = predicted.drop(columns=schema.outputs)
                predicted = pd.concat([predicted, answered.filter(regex="^neighbour_")], axis=1)
                own = [renamed_apart(table.cells, predicted)] * keep_inputs
                bar.update(len(inputs))
                yield pd.concat([*own, predicted], axis=1)
        reader.report()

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

    def _documents(self, table: Table) -> Table:
        named, cells = self.run.config["data"].get("text"), table.cells
        column = match_column(named or "", cells) or text_column(cells)
        return replace(table, cells=cells[column].astype(str).to_frame(TEXT))

    def _answer(self, inputs: pd.DataFrame, neighbours: int | None) -> pd.DataFrame:
        if neighbours is None:
            return self.model.predict(inputs)
        explain: Any = getattr(self.model, "explain", None)
        require(explain, f"{self.run.result['model']} has no neighbours to show; embed_knn has.")
        return explain(inputs, neighbours)
