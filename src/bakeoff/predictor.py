"""A saved model, scoring new rows with the reader that training used."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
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
from bakeoff.models.base import Model
from bakeoff.run_folder import RunFolder
from bakeoff.schema import TEXT, Task
from bakeoff.tasks.scoring import Scoring


@dataclass(frozen=True)
class Predictor:
    run: RunFolder
    model: Model

    def predict(
        self,
        source: Source | ArrayLike,
        *,
        keep_inputs: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
        budget_usd: float | None = None,
        budget_tokens: int | None = None,
    ) -> pd.DataFrame:
        """A row for each of a DataFrame's, an array's or a file's: `prediction`, and for classes
        `probability_<class>`. With `keep_inputs`, after the source's own columns as typed."""
        schema = self.run.schema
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
        scoring, answered = Scoring(schema), self.model.predict(inputs)
        predicted = scoring.finish(answered, inputs.index)
        if scoring.lacks_probabilities(answered):
            predicted = predicted.drop(columns=schema.outputs)
        if failed := predicted.fallback.sum():
            say(f"The model gave no answer for {failed:,} rows; column 'fallback' marks them.")
        else:
            predicted = predicted.drop(columns="fallback")
        if keep_inputs:
            predicted = pd.concat([_renamed_apart(table.cells, predicted), predicted], axis=1)
        return predicted.set_axis(source.index) if isinstance(source, pd.DataFrame) else predicted

    def generate(self, prompt: str = "", **sampling: Any) -> str:
        """What follows `prompt`. `sampling` takes max_tokens, temperature, top_p and seed."""
        return self._language_model("write text").generate(prompt, **sampling)

    def export(self, folder: str | Path, *, merge: bool = False) -> str:
        """Writes a folder for transformers or peft, and returns the class that loads it."""
        model, target = self._language_model("be exported"), Path(folder).expanduser().absolute()
        require_empty(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=target.parent) as drafts:
            (draft := Path(drafts, "model")).mkdir()
            loader = model.export(draft, merge)
            draft.replace(target)
        return loader

    def _language_model(self, act: str) -> Any:
        name = self.run.result["model"]
        require(hasattr(self.model, "generate"), f"{name} can't {act}: it is no language model.")
        return self.model

    def _documents(self, cells: pd.DataFrame) -> pd.Series:
        named = self.run.config["data"].get("text")
        return cells[match_column(named or "", cells) or text_column(cells)].astype(str)


def require_empty(folder: Path) -> None:
    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())),
        f"{folder} exists and is not an empty folder. Name a new one.",
    )


def _renamed_apart(cells: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    """An earlier `prediction` column is kept, as `input_prediction`."""
    for name in predicted.columns.intersection(cells.columns):
        spare = f"input_{name}"
        while spare in cells:
            spare = f"input_{spare}"
        cells = cells.rename(columns={name: spare})
    return cells
