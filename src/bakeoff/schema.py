"""Tasks, column roles and splits: the vocabulary that every layer shares."""

from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import Any

import numpy as np
import pandas as pd


class Task(StrEnum):
    REGRESSION = "regression"
    BINARY = "binary"
    MULTICLASS = "multiclass"
    LANGUAGE = "language"
    RANKING = "ranking"
    RECOMMENDING = "recommending"


TABLE_TASKS = (Task.REGRESSION, Task.BINARY, Task.MULTICLASS)
# A corpus's one column.
TEXT = "text"
# Ranking inputs: which list a row is in and, where the data has them, its two texts.
QUERY_ID, QUERY, DOCUMENT = "query_id", "query", "document"


class Role(StrEnum):
    """Numbers are floats, dates are datetimes and the rest are strings, with "" for missing."""

    NUMBER = "number"
    CATEGORY = "category"
    TEXT = "text"
    DATE = "date"
    JSON = "json"
    IDENTIFIER = "identifier"


@dataclass(frozen=True)
class Spelling:
    """How a file writes numbers and dates. None is unknown."""

    separator: str | None = None
    decimal: str | None = None
    day_first: bool | None = None


@dataclass(frozen=True)
class Schema:
    """What training learnt about the table, and `predict` needs to read new rows alike."""

    task: Task
    target: str
    columns: dict[str, Role]
    # What a row gets when a model fails on it: the training median, or the class shares.
    fallback: list[float]
    # With two classes the positive one is last.
    classes: list[str | int | bool] = field(default_factory=list)
    nonnegative: bool = False
    # Predictions the user already has. Only the `column` model is given them.
    prediction_columns: dict[str, Role] = field(default_factory=dict)
    missing: dict[str, list[str]] = field(default_factory=dict)
    spelling: Spelling = Spelling()
    # Plain values that only this task needs, such as how a ranking is graded.
    settings: dict[str, Any] = field(default_factory=dict)

    def names(self, *roles: Role) -> list[str]:
        return [name for name, role in self.columns.items() if role in roles]

    @property
    def outputs(self) -> list[str]:
        """The columns of a prediction frame that hold numbers."""
        if self.task is Task.LANGUAGE:
            return ["prediction", "tokens"]  # a document's bits per byte, and its length
        return [f"probability_{name}" for name in self.classes] or ["prediction"]

    def encode(self, target: pd.Series) -> np.ndarray:
        """Values as floats, or each class's position in `classes`."""
        if self.classes:
            return pd.Index(self.classes).get_indexer(target)
        return target.to_numpy(float)

    def frame(self, outputs: np.ndarray, index: pd.Index) -> pd.DataFrame:
        """A prediction frame from values, (rows,), or class probabilities, (rows, classes)."""
        outputs = np.asarray(outputs, float).reshape(len(index), len(self.outputs))
        frame = pd.DataFrame(outputs, index=index, columns=self.outputs)
        if self.classes:
            frame.insert(0, "prediction", pd.Index(self.classes)[outputs.argmax(1)])
        return frame

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> Schema:
        typed: dict[str, Any] = {
            key: {name: Role(role) for name, role in stored[key].items()}
            for key in ("columns", "prediction_columns")
        }
        typed |= {"task": Task(stored["task"]), "spelling": Spelling(**stored["spelling"])}
        return cls(**(stored | typed))


@dataclass(frozen=True)
class Split:
    """Rows indexed by their position in the file they came from."""

    inputs: pd.DataFrame
    target: pd.Series
    # Copies of one record, or rows of one `data.group`, share a unit. Units are independent.
    units: np.ndarray
    # Training documents past a corpus's limit. A tokenizer may still learn from them.
    spare_texts: pd.Series | None = None

    def __len__(self) -> int:
        return len(self.target)


@dataclass(frozen=True)
class Dataset:
    schema: Schema
    train: Split
    val: Split
    test: Split
    # Digests of the training, validation and test rows with their labels.
    train_fingerprint: str
    val_fingerprint: str
    fingerprint: str
    # Which test rows are copies of training or validation rows.
    overlap: np.ndarray
    unused: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    hit_absolute: list[float] | None = None
    synthetic: bool = False
    # What the data is and its splits' sizes, if the summary of a table would not suit it.
    description: list[str] = field(default_factory=list)

    @property
    def digests(self) -> list[str]:
        return [self.train_fingerprint, self.val_fingerprint, self.fingerprint]
