"""Predictions for the rows of a table, or the documents of a corpus."""

import sys
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
from numpy.typing import ArrayLike

from bakeoff.data.cells.columns import given_spelling
from bakeoff.data.corpus.documents import text_column
from bakeoff.data.files.names import match_column
from bakeoff.data.files.read import Source, Table, read_pieces, read_table
from bakeoff.data.files.write import write_pieces, write_text
from bakeoff.data.frames import as_frame
from bakeoff.errors import require
from bakeoff.evaluation.conformal import Conformal
from bakeoff.predictors.base import Predictor, note_fallbacks, noting_fallbacks, renamed_apart
from bakeoff.predictors.new_rows import new_rows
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
        pieces: Iterator[pd.DataFrame]
        pieces = (p if failed else p.drop(columns="fallback") for p in spooled(counted(), near))
        pieces = chain([next(pieces)], pieces)  # all is predicted before the output is begun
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

        def read() -> Iterator[Table]:
            # What is paid for is estimated whole, before any of it is spent.
            if "api_model" in self.run.result["details"]:
                return iter([read_table(source, list(roles), encoding, sheet)])
            return read_pieces(source, list(roles), encoding, sheet)

        given = given_spelling(decimal, day_first)
        for cells, inputs in new_rows(read, self._chosen, roles, schema, given):
            answered = self._answer(inputs, neighbours)
            predicted = scoring.finish(answered, inputs.index)
            if conformal:
                predicted = predicted.join(conformal.bounds(predicted.prediction))
            if scoring.lacks_probabilities(answered):
                predicted = predicted.drop(columns=schema.outputs)
            predicted = pd.concat([predicted, answered.filter(regex="^neighbour_")], axis=1)
            yield pd.concat([*[renamed_apart(cells, predicted)] * keep_inputs, predicted], axis=1)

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

    def _chosen(self, table: Table) -> Table:
        """A language model's input is one column, under any name."""
        if self.run.schema.task is not Task.LANGUAGE:
            return table
        named, cells = self.run.config["data"].get("text"), table.cells
        column = match_column(named or "", cells) or text_column(cells)
        return replace(table, cells=cells[column].astype(str).to_frame(TEXT))

    def _answer(self, inputs: pd.DataFrame, neighbours: int | None) -> pd.DataFrame:
        if neighbours is None:
            return self.model.predict(inputs)
        explain: Any = getattr(self.model, "explain", None)
        require(explain, f"{self.run.result['model']} has no neighbours to show; embed_knn has.")
        return explain(inputs, neighbours)
