"""The floor that any model must clear, and predictions the user already has."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bakeoff.errors import examples, require
from bakeoff.models.storage import Stored
from bakeoff.schema import TABLE_TASKS, Role, Schema, Split, Task
from bakeoff.tasks.recommending_lists import Catalogue, shortlists
from bakeoff.training.context import FitContext


class Random(Stored):
    """Uniform over the training range, over all sets of class probabilities, or over all orders."""

    tasks = (*TABLE_TASKS, Task.RANKING, Task.RECOMMENDING)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema, self.seed = context.schema, context.seed
        if self.schema.task is Task.RECOMMENDING:
            self.items = len(Catalogue.of(self.schema).ids)
        else:
            y = self.schema.encode(train.target)
            self.range = float(y.min()), float(y.max())

    def add_items(self, names: Sequence[str]) -> None:
        self.items += len(names)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        # The second word keeps this stream apart from the one that made the split.
        rng, classes = np.random.default_rng([self.seed, 1]), len(self.schema.classes)
        if self.schema.task is Task.RECOMMENDING:
            return shortlists(inputs, self.items, lambda _, own: [rng.random(len(c)) for c in own])
        if classes:
            return self.schema.frame(rng.dirichlet(np.ones(classes), len(inputs)), inputs.index)
        return self.schema.frame(rng.uniform(*self.range, len(inputs)), inputs.index)


class Constant(Stored):
    """The training median, or the mean if the metric squares errors, or the class shares."""

    tasks = TABLE_TASKS

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema = context.schema
        self.outputs = [float(train.target.mean())] if context.wants_mean else self.schema.fallback

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.schema.frame(np.tile(self.outputs, (len(inputs), 1)), inputs.index)


class Column(Stored):
    """Reads values, class names or the positive class's probability from a column."""

    tasks = TABLE_TASKS
    reads_prediction_columns = True

    def __init__(self, *, column: str | None) -> None:
        self.variant = column

    def check(self, context: FitContext) -> None:
        self.schema = context.schema
        named = list(self.schema.prediction_columns)
        # The run lists the column that this job names first, as the file spells it.
        require(
            named and (self.variant is not None or len(named) == 1),
            "Name the column that holds your predictions: model.column=NAME.",
        )
        self.variant = named[0]
        require(
            self.schema.classes or self.schema.prediction_columns[named[0]] is Role.NUMBER,
            f"model.column: {named[0]!r} must hold numbers, as {self.schema.target!r} does.",
        )

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        cells = pd.concat([train.inputs[self.variant], val.inputs[self.variant]])
        strangers = cells[_classes(cells, self.schema) < -1] if self.schema.classes else cells
        self.are_labels = strangers.empty
        if self.schema.classes and not self.are_labels:
            is_share = cells.dtype.kind == "f" and cells.dropna().between(0, 1).all()
            require(
                is_share and self.schema.task is Task.BINARY,
                f"model.column: {self.variant!r} has {examples(strangers)}. It must hold classes "
                f"({examples(self.schema.classes)}) or, with two, the positive one's probability.",
            )

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        cells = inputs[self.variant]
        if self.are_labels:
            at = _classes(cells, self.schema)[:, None]
            outputs = np.where(at >= 0, at == np.arange(len(self.schema.classes)), np.nan)
        elif self.schema.classes:
            share = cells.where(cells.between(0, 1))
            outputs = np.c_[1 - share, share]
        else:
            outputs = cells.to_numpy()
        return self.schema.frame(outputs, inputs.index)


def _classes(cells: pd.Series, schema: Schema) -> np.ndarray:
    """Each cell's position among the classes; -1 if it is empty and -2 if it is no class."""
    words = [" ".join(str(name).lower().split()) for name in schema.classes]
    text = cells.astype(str).fillna("").str.removesuffix(".0")
    positions = {"": -1} | {word.removesuffix(".0"): i for i, word in enumerate(words)}
    return text.map(positions).fillna(-2).to_numpy(int)
