"""What `bakeoff.load` returns, whatever the task."""

import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from bakeoff.console import say
from bakeoff.data.files.write import check_output, write_table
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

    def check_output(self, path: Path) -> None:
        check_output(path)

    def write(self, predicted: pd.DataFrame, path: Path) -> None:
        write_table(predicted, path)

    def noting_fallbacks(self, predicted: pd.DataFrame) -> pd.DataFrame:
        """With its `fallback` column only if some row fell back."""
        if failed := predicted.fallback.sum():
            say(f"The model gave no answer for {failed:,} rows; column 'fallback' marks them.")
            return predicted
        return predicted.drop(columns="fallback")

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
