"""The settings that every ranking data set takes."""

from dataclasses import dataclass, field
from typing import Any

from bakeoff.data.options import require_split_settings
from bakeoff.errors import require, require_choice
from bakeoff.tasks.grading import Grading


@dataclass
class ListOptions:
    """conf/data/lists.yaml explains each."""

    path: Any
    test_path: Any = None
    val_path: Any = None
    queries_path: Any = None
    documents_path: Any = None
    candidates_path: Any = None
    target: str | None = None
    query: str | None = None
    document: str | list[str] | None = None
    query_id: str | None = None
    document_id: str | None = None
    drop: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    missing: list | dict = field(default_factory=list)
    decimal: str | None = None
    encoding: str | None = None
    sheet: str | None = None
    gain: str = "linear"
    zero: float = 0
    relevant: float | None = None
    no_relevant: str = "zero"
    split_seed: int = 0
    test_size: float = 0.2
    val_size: float = 0.2
    shared_queries: str = "refuse"
    max_train_rows: int | None = None
    max_test_rows: int | None = None

    def __post_init__(self) -> None:
        require(self.path is not None, "Name your file or folder: data.path=FILE.")
        require_split_settings(self)
        require_choice("data.shared_queries", self.shared_queries, ("refuse", "drop", "distinct"))
        require(type(self.zero) in (int, float), f"data.zero={self.zero} must be a label.")
        relevant = self.zero + 1 if self.relevant is None else self.relevant
        self.grading = Grading(self.gain, self.zero, relevant, self.no_relevant)
        self.sheet = None if self.sheet is None else str(self.sheet)
