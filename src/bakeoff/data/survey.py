"""A first pass over a large file, so that each piece is read as it would be in the whole."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from bakeoff.data.cells.columns import check_strays, type_columns
from bakeoff.data.cells.text import as_text
from bakeoff.data.files.names import match_column
from bakeoff.data.files.read import Table
from bakeoff.schema import Role, Spelling

MOST_WITNESSES = 2000


class Survey:
    """The file's columns with their types, and a cell of each shape for numbers and dates.

    Those witnesses go before each piece, and settle its doubts as the whole column would.
    """

    def __init__(self, pieces: Iterable[Table], roles: Mapping[str, Role]) -> None:
        self.roles, self.rows = roles, 0
        types: dict[str, set[Any]] = defaultdict(set)
        self.witnesses: dict[str, dict[str, str]] = defaultdict(dict)
        for piece in pieces:
            self.rows += len(piece.cells)
            for name, column in piece.cells.items():
                types[name] |= set() if _is_blank(column) else {column.dtype}
            for name, role in roles.items():
                if role in (Role.NUMBER, Role.DATE) and (own := match_column(name, piece.cells)):
                    self._note(name, role, piece.cells[own])
        self.types = {name: _common(found) for name, found in types.items()}
        self.strays: dict[str, pd.Series] = {}
        self.stray_counts, self.values = Counter[str](), Counter[str]()

    def conformed(self, piece: Table) -> Table:
        """In JSON Lines, a piece may lack a key, or hold other types in it."""
        cells = {}
        for name, kind in self.types.items():
            column = piece.cells.get(name)
            if column is None or (column.dtype != kind and _is_blank(column)):
                column = pd.Series("" if kind == "str" else None, piece.cells.index, kind)
            same = column.dtype == kind
            cells[name] = (
                column if same else as_text(column) if kind == "str" else column.astype(kind)
            )
        return replace(piece, cells=pd.DataFrame(cells))

    def typed(
        self, piece: Table, missing: Mapping[str, list[str]], given: Spelling, known: Spelling
    ) -> pd.DataFrame:
        """`piece` has been conformed, and has just the columns of `roles`."""
        texts = [name for name in self.witnesses if piece.cells[name].dtype == "str"]
        count = max((len(self.witnesses[name]) for name in texts), default=0)
        ahead = piece.cells.iloc[[0] * count].set_axis(range(-count, 0))
        for name in texts:
            ahead[name] = [*self.witnesses[name].values(), *[""] * count][:count]
        both = pd.concat([ahead, piece.cells]) if count else piece.cells
        typed = type_columns(
            replace(piece, cells=both), self.roles, missing, given, known, judged=()
        )
        columns = typed.columns.iloc[count:].reset_index(drop=True)
        for name, cells in typed.strays.items():
            if len(own := cells[cells.index >= 0]):
                self.strays.setdefault(name, own.head(200))
                self.stray_counts[name] += len(own)
        self.values.update(dict(columns.count()))
        return columns

    def check_strays(self, source: str) -> None:
        """After the last piece."""
        for name, count in self.stray_counts.items():
            check_strays(
                name, self.roles[name], source, self.strays[name], count, self.values[name]
            )

    def _note(self, name: str, role: Role, column: pd.Series) -> None:
        if column.dtype != "str" or len(known := self.witnesses[name]) > MOST_WITNESSES:
            return
        cells = column.drop_duplicates().str.strip()
        # In a number, only a leading zero matters. In a date, so does a part above 12.
        marked = r"\b(1[3-9]|[23]\d)\b" if role is Role.DATE else r"(^|[^\d.,])0"
        shapes = cells.str.replace(marked, "#", regex=True).str.replace(r"\d", "0", regex=True)
        first = ~shapes.duplicated() & shapes.str.contains("[0#]")
        for shape, cell in zip(shapes[first][:MOST_WITNESSES], cells[first], strict=False):
            known.setdefault(shape, cell)


def _is_blank(column: pd.Series) -> bool:
    return bool((column == "").all() if column.dtype == "str" else column.isna().all())


def _common(types: set[Any]) -> Any:
    common = pd.concat([pd.Series(dtype=kind) for kind in types or ["str"]]).dtype
    return "str" if common == "object" else common
