"""The settings that every table data set takes."""

from dataclasses import dataclass, field
from typing import Any

from bakeoff.data.files.names import find_column
from bakeoff.data.files.read import Source
from bakeoff.errors import require, require_positive


@dataclass
class TableOptions:
    """conf/data/table.yaml explains each."""

    path: Source
    target: str
    test_path: Source | None = None
    val_path: Source | None = None
    task: str | None = None
    positive: Any = None
    classes: list[str] = field(default_factory=list)
    columns: list[str] | None = None
    drop: list[str] = field(default_factory=list)
    keep: list[str] = field(default_factory=list)
    roles: dict[str, str] = field(default_factory=dict)
    prediction_columns: list[str] = field(default_factory=list)
    missing: list | dict = field(default_factory=list)
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    split_seed: int = 0
    test_size: float = 0.2
    val_size: float = 0.1
    group: str | None = None
    time: str | None = None
    max_train_rows: int | None = None
    max_test_rows: int | None = None
    hit_absolute: list[float] | None = None

    def __post_init__(self) -> None:
        require(self.path is not None, "Name your file: data.path=FILE.")
        require(self.target is not None, "Name the column to predict: data.target=COLUMN.")
        self.target, self.roles = str(self.target), self.roles or {}
        self.classes = self.classes if isinstance(self.classes, list) else [self.classes]
        self.sheet = None if self.sheet is None else str(self.sheet)
        require_split_settings(self)
        require(isinstance(self.roles, dict), "Set a role as in data.roles.zipcode=category.")
        if (bands := self.hit_absolute) is not None:
            numbers = isinstance(bands, list) and all(type(b) in (int, float) for b in bands)
            require(
                numbers and len(bands) == 2 and 0 <= bands[0] <= bands[1],
                "data.hit_absolute takes the green and the orange limit, as in [40,80].",
            )

    def named_columns(self, names: list[str], target: str) -> dict[str, list[str]]:
        """The columns that each setting names, as the file spells them."""
        named = {}
        for key in ("columns", "drop", "keep", "prediction_columns", "group", "time"):
            named[key] = [
                find_column(name, names, f"data.{key}") for name in listed(getattr(self, key))
            ]
            require(
                key == "columns" or target not in named[key],
                f"data.{key} names the target, {target!r}. Name an input column.",
            )
        if self.columns is not None:
            wanted = {target, *named["columns"], *named["keep"]}
            named["drop"] += [name for name in names if name not in wanted]
        return named


def listed(setting: Any) -> list[Any]:
    """A setting that takes one value or several."""
    return setting if isinstance(setting, list) else [] if setting is None else [setting]


def require_split_settings(options: Any, *other_sizes: str) -> None:
    for key in ("test_size", "val_size"):
        share = getattr(options, key)
        good = share in other_sizes or (isinstance(share, float) and 0 < share < 1)
        require(good, f"data.{key}={share} must be a share between 0 and 1, such as 0.2.")
    limits = {"max_train_rows": options.max_train_rows, "max_test_rows": options.max_test_rows}
    require_positive("data", int, None, **limits)
    seed = options.split_seed
    require(type(seed) is int and seed >= 0, "data.split_seed must be a whole number from 0.")
