"""What `bakeoff.load` returns, whatever the task."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bakeoff.console import say
from bakeoff.data.files.write import check_output, write_table, write_text
from bakeoff.disk import atomic
from bakeoff.errors import require
from bakeoff.models.base import Model
from bakeoff.run_folder import RunFolder


@dataclass(frozen=True)
class Predictor:
    run: RunFolder
    model: Model
    # The checkpoint whose weights it has, if not the run's final ones.
    checkpoint: str | None = None

    # Each task's has its own reading options.
    def predict(self, source: Any, *args: Any, **options: Any) -> pd.DataFrame:
        raise NotImplementedError

    def predict_to(self, source: Any, output: str | Path | None, **options: Any) -> int:
        """Writes the source's columns and the predictions to a file, or as CSV to stdout.

        It takes `predict`'s options, and returns the number of rows.
        """
        path = self._checked_output(source, output)
        table = self.predict(source, keep_inputs=True, **options)
        if path:
            self.write(table, path)
        else:
            write_text([table], sys.stdout, ".csv")
        return len(table)

    def _checked_output(self, source: Any, output: str | Path | None) -> Path | None:
        if output is None:
            return None
        path, read = Path(output).expanduser(), [source] * isinstance(source, str | Path)
        require(
            path.resolve()
            not in [Path(f).expanduser().resolve() for f in read + self.run.stored_files],
            f"The output would overwrite {path}, which is read to predict. Name another file.",
        )
        self.check_output(path)
        return path

    def check_output(self, path: Path) -> None:
        check_output(path)

    def write(self, predicted: pd.DataFrame, path: Path) -> None:
        write_table(predicted, path)

    def generate(self, prompt: str = "", **sampling: Any) -> str:
        """What follows `prompt`. `sampling` takes max_tokens, temperature, top_p and seed."""
        return self._language_model("write text").generate(prompt, **sampling)

    def export(self, folder: str | Path, *, merge: bool = False) -> str:
        """Writes a folder for transformers or peft, and returns the class that loads it."""
        model, target = self._language_model("be exported"), Path(folder).expanduser().absolute()
        require_empty(target)
        with atomic(target) as draft:
            draft.mkdir()
            return model.export(draft, merge)

    def _language_model(self, act: str) -> Any:
        name = self.run.result["model"]
        require(hasattr(self.model, "generate"), f"{name} can't {act}: it is no language model.")
        return self.model


def noting_fallbacks(predicted: pd.DataFrame) -> pd.DataFrame:
    """With its `fallback` column only if some row fell back."""
    return (
        predicted
        if note_fallbacks(predicted.fallback.sum())
        else predicted.drop(columns="fallback")
    )


def note_fallbacks(count: int) -> bool:
    if count:
        say(f"The model gave no answer for {count:,} rows; column 'fallback' marks them.")
    return bool(count)


def require_empty(folder: Path) -> None:
    require(
        not folder.exists() or (folder.is_dir() and not any(folder.iterdir())),
        f"{folder} exists and is not an empty folder. Name a new one.",
    )


def renamed_apart(cells: pd.DataFrame, predicted: pd.DataFrame) -> pd.DataFrame:
    """An earlier `prediction` column is kept, as `input_prediction`."""
    for name in predicted.columns.intersection(cells.columns):
        spare = f"input_{name}"
        while spare in cells:
            spare = f"input_{spare}"
        cells = cells.rename(columns={name: spare})
    return cells
