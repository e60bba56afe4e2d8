"""Feature columns for `wide_deep`: each gives a row either a number or one id."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bakeoff.errors import examples, require, require_choice, require_positive, suggest
from bakeoff.features.attributes import Attributes
from bakeoff.features.standardised import Scaler
from bakeoff.schema import Schema, Split

# Each kind's optional settings.
KINDS = {
    "numeric": (),
    "bucketised": ("boundaries", "buckets"),
    "categorical": ("vocabulary",),
    "hashed": ("buckets",),
    "embedding": ("dimensions", "buckets", "vocabulary"),
    "crossed": ("buckets",),
}
RANGES, HASH_BUCKETS, MOST_BUCKETS, MOST_CROSSED = 16, 1000, 10_000_000, 4


class Columns(NamedTuple):
    numbers: np.ndarray  # (rows, numeric columns), standardised
    ids: np.ndarray  # (rows, other columns), each from 0 to below its size


class FeatureColumns:
    """`declared` is a list such as [{kind: hashed, column: city, buckets: 500}]; None infers it."""

    def __init__(self, declared: Sequence[Mapping[str, Any]] | None) -> None:
        require(
            declared is None or (isinstance(declared, list) and declared),
            "model.columns must be a list such as [{kind: numeric, column: age}], or null.",
        )
        self.columns = [_checked(column) for column in declared or ()]
        self.attributes = Attributes(json_fields=True, text_score=True)

    def fit_transform(self, train: Split, schema: Schema, seed: int) -> Columns:
        numbers = self.attributes.fit_transform(train, schema, seed).numbers
        table = self._table(train.inputs, numbers)
        self.columns = self.columns or _inferred(numbers, self.attributes.categories)
        require(self.columns, "This table has no column that wide_deep can use.")
        for column in self.columns:
            column["columns"] = [_find(name, table) for name in column["columns"]]
        # A crossed number is cut into the ranges declared for it.
        for column in sorted(self.columns, key=lambda column: column["kind"] == "crossed"):
            self._learn(column, table)
        self.scaler = Scaler(table[self._numeric])
        return self._encode(table)

    def transform(self, inputs: pd.DataFrame) -> Columns:
        return self._encode(self._table(inputs, self.attributes.transform(inputs).numbers))

    @property
    def with_ids(self) -> list[dict[str, Any]]:
        """Each has its `kind`, its `size`, and `dimensions` for the deep part."""
        return [column for column in self.columns if column["kind"] != "numeric"]

    @property
    def _numeric(self) -> list[str]:
        return [column["columns"][0] for column in self.columns if column["kind"] == "numeric"]

    def _table(self, inputs: pd.DataFrame, numbers: pd.DataFrame) -> pd.DataFrame:
        table = pd.concat([numbers, self.attributes.raw(inputs)[1], inputs], axis=1)
        return table.loc[:, ~table.columns.duplicated()]

    def _learn(self, column: dict[str, Any], table: pd.DataFrame) -> None:
        kind, name = column["kind"], column["columns"][0]
        cells = table[name]
        require(
            kind not in ("numeric", "bucketised") or cells.dtype.kind == "f",
            f"model.columns: {name!r} holds no numbers, so it can't be {kind}.",
        )
        if kind == "numeric":
            return
        if kind == "bucketised":
            edges = column.get("boundaries") or _quantiles(cells, column.get("buckets", RANGES))
            column["edges"] = {name: np.array(edges, float)}
            column["size"] = len(edges) + 2
        elif kind in ("hashed", "crossed") or "buckets" in column:
            column["size"] = column.get("buckets", HASH_BUCKETS)
            cut = {
                k: v
                for c in self.columns
                if c["kind"] == "bucketised"
                for k, v in c.get("edges", {}).items()
            }
            column["edges"] = {
                part: cut[part] if part in cut else _quantiles(table[part], RANGES)
                for part in column["columns"]
                if kind == "crossed" and table[part].dtype.kind == "f"
            }
        else:
            counts = _words(cells).value_counts()
            given = column.get("vocabulary")
            known = _words(pd.Series(given)).unique() if given else counts.index[counts > 1]
            require(
                not given or counts.index.isin(known).any(),
                f"model.columns: {name!r} has {examples(counts.index)}, none in its vocabulary.",
            )
            column["known"], column["size"] = list(known), len(known) + 1
        column.setdefault("dimensions", min(16, round(2 * column["size"] ** 0.25)))

    def _encode(self, table: pd.DataFrame) -> Columns:
        ids = np.array([_ids(column, table) for column in self.with_ids], np.int64)
        numbers = self.scaler(table[self._numeric]).astype(np.float32)
        return Columns(numbers, np.ascontiguousarray(ids.reshape(-1, len(table)).T))


def _checked(declared: Mapping[str, Any]) -> dict[str, Any]:
    require(isinstance(declared, dict), f"model.columns: {declared!r} needs a kind and a column.")
    column = dict(declared)
    require_choice("model.columns: kind", kind := column.get("kind"), KINDS)
    key = "columns" if kind == "crossed" else "column"
    allowed = ["kind", key, *KINDS[str(kind)]]
    for name in column:
        hint = suggest(name, allowed)
        require(name in allowed, f"model.columns: a {kind} column has no {name!r}. {hint}")
    names = column.pop(key, None)
    several = isinstance(names, list) and len(names) > 1
    require(
        several if kind == "crossed" else isinstance(names, str | int),
        "model.columns: a crossed column needs `columns: [A, B]`, and any other `column: NAME`.",
    )
    require_positive(
        "model.columns", **{k: column[k] for k in ("buckets", "dimensions") if k in column}
    )
    require(
        column.get("buckets", 1) <= MOST_BUCKETS,
        f"model.columns: at most {MOST_BUCKETS:,} buckets.",
    )
    require(isinstance(column.get("vocabulary", []), list), "model.columns: vocabulary is a list.")
    edges = column.get("boundaries", [])
    require(
        isinstance(edges, list)
        and all(type(e) in (int, float) for e in edges)
        and edges == sorted(edges),
        f"model.columns: boundaries must be rising numbers, not {edges}.",
    )
    return column | {"columns": names if kind == "crossed" else [names]}


def _inferred(numbers: pd.DataFrame, categories: Mapping[str, list[str]]) -> list[dict[str, Any]]:
    ranged = [name for name in numbers if numbers[name].nunique(dropna=False) > 2]
    few = [name for name, known in categories.items() if len(known) <= 30][:MOST_CROSSED]
    return [
        *({"kind": "numeric", "columns": [name]} for name in numbers),
        *({"kind": "bucketised", "columns": [name]} for name in ranged),
        *({"kind": "embedding", "columns": [name]} for name in categories),
        *({"kind": "crossed", "columns": list(pair)} for pair in combinations(few, 2)),
    ]


def _find(name: object, table: pd.DataFrame) -> str:
    names = {column.casefold(): column for column in table} | {column: column for column in table}
    found = names.get(str(name)) or names.get(str(name).casefold())
    require(found, f"model.columns: there is no input {name!r}. {suggest(str(name), table)}")
    return str(found)


def _ids(column: Mapping[str, Any], table: pd.DataFrame) -> np.ndarray:
    if "known" in column:
        return (
            pd.Index(column["known"], dtype=str).get_indexer(_words(table[column["columns"][0]]))
            + 1
        )
    parts = {
        name: _range_of(table[name], column["edges"][name])
        if name in column["edges"]
        else _words(table[name])
        for name in column["columns"]
    }
    if column["kind"] == "bucketised":
        return parts[column["columns"][0]]
    return pd.util.hash_pandas_object(pd.DataFrame(parts), index=False).to_numpy() % column["size"]


def _range_of(cells: pd.Series, edges: np.ndarray) -> np.ndarray:
    """A value on a boundary is in the range above it. Missing values have a range of their own."""
    return np.where(cells.isna(), len(edges) + 1, np.searchsorted(edges, cells, side="right"))


def _quantiles(cells: pd.Series, ranges: int) -> Any:
    """Just above each quantile, so that a common value such as 0 ends a range."""
    edges = cells.quantile(np.arange(1, ranges) / ranges).dropna().unique()
    return np.nextafter(edges, np.inf)


def _words(cells: pd.Series) -> pd.Series:
    return cells.astype(str).fillna("").str.lower().str.removesuffix(".0")
