"""Scores and ranks for the documents of each query."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.console import say
from bakeoff.data.cells.columns import given_spelling
from bakeoff.data.cells.text import read_ids
from bakeoff.data.files.read import Table
from bakeoff.data.files.write import check_output
from bakeoff.data.frames import as_frame
from bakeoff.data.lists.columns import Names
from bakeoff.data.lists.files import read_lists
from bakeoff.data.lists.judgments import read_inputs
from bakeoff.data.lists.options import ListOptions
from bakeoff.data.lists.trec import RUN_FILES, is_run, write_run
from bakeoff.disk import atomic
from bakeoff.features.lists import content_order
from bakeoff.predictors.base import Predictor, noting_fallbacks, renamed_apart
from bakeoff.schema import QUERY_ID, Role
from bakeoff.tasks.choice import scoring_for


class ListPredictor(Predictor):
    def predict(
        self,
        source: Any,
        *,
        keep_inputs: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        queries: str | Path | None = None,
        documents: str | Path | None = None,
    ) -> pd.DataFrame:
        """For each row, its score as `prediction` and its `rank` in its query's list, from 1.

        `queries` and `documents` are the files of texts for a TREC run or qrels.
        """
        schema, source = (
            self.run.schema,
            source if isinstance(source, str | Path) else as_frame(source),
        )
        features, names = schema.names(Role.NUMBER), Names(**schema.settings["names"])
        features *= getattr(self.model, "reads_features", True)
        options = ListOptions(
            source, queries_path=queries, documents_path=documents, encoding=encoding, sheet=sheet
        )
        table = read_lists(source, options, names.columns, features)
        given = given_spelling(decimal, None)
        inputs, typed = read_inputs(
            table, names.within(table), features, schema.missing, given, schema.spelling
        )
        for note in typed.notes():
            say(note)

        inputs = inputs.iloc[content_order(inputs)]
        predicted = scoring_for(schema).finish(self.model.predict(inputs), inputs.index)
        # Ties fall in the order of their content, so the file's own order settles nothing.
        ranks = predicted.prediction.groupby(inputs[QUERY_ID]).rank("first", ascending=False)
        predicted = noting_fallbacks(predicted.assign(rank=ranks.astype(np.int64)).sort_index())
        if keep_inputs:
            predicted = pd.concat([renamed_apart(table.cells, predicted), predicted], axis=1)
        return predicted.set_axis(source.index) if isinstance(source, pd.DataFrame) else predicted

    def check_output(self, path: Path) -> None:
        check_output(path, *RUN_FILES)

    def write(self, predicted: pd.DataFrame, path: str | Path) -> None:
        """From `predict` with `keep_inputs`. A name that ends in .trec or .run gets a TREC run."""
        if not is_run(path := Path(path)):
            super().write(predicted, path)
            return
        table = Table(predicted, "The input")
        names = Names(**self.run.schema.settings["names"]).within(table)
        # Without an id, a document is known by its row's number.
        named = predicted[names.document_id] if names.document_id else np.arange(len(predicted)) + 1
        rows = predicted[["prediction", "rank"]].assign(
            query_id=names.read(table)[QUERY_ID],
            document_id=read_ids(pd.Series(named, predicted.index)),
        )
        with atomic(path) as draft:
            write_run(rows, self.run.result["model"], draft)
