"""What a model is, and what a run gives it."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import pandas as pd

from bakeoff.schema import Split, Task

if TYPE_CHECKING:
    from bakeoff.training.context import FitContext


class Model(Protocol):
    """A model may also have:

    - `check(context)`: refuses bad settings and downloads what it needs, before the clock starts;
    - `check_rows(train, val, context)`: the same, after it, for what needs the training rows;
    - `distributes`: true if several processes can fit and predict with it together;
    - `settled`: what its `auto` settings came to, so that a resumed run gets the same;
    - `generate(prompt, **sampling)` and `export(folder, merge)`, for a language model;
    - `validates`: false to leave the validation rows unscored, where scoring costs money;
    - `variant`: text that tells it from others of its name, such as an LLM's base;
    - `explain(inputs, count)`: `predict`, with the nearest training rows in `neighbour_` columns;
    - `reads_measures`: true to get, in an ensemble, a column for each measure parsed from text;
    - `restore(checkpoint)`: takes the weights of one of its checkpoints.
    """

    @property
    def tasks(self) -> Sequence[Task]: ...

    def fit(self, train: Split, val: Split, context: FitContext) -> None: ...

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """`schema.outputs` on the inputs' index. A row of NaN gets the schema's fallback.

        A classifier that has no probabilities returns `prediction` alone.
        """
        ...

    def save(self, folder: Path) -> None: ...

    def load(self, folder: Path) -> None: ...


def check_model(model: object, train: Split, val: Split, context: FitContext) -> None:
    """Runs whichever of `check` and `check_rows` it has."""
    if check := getattr(model, "check", None):
        check(context)
    if check_rows := getattr(model, "check_rows", None):
        check_rows(train, val, context)
