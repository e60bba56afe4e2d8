"""The most that a table may hold. Each is far above real use, and is checked before it costs."""

import pandas as pd

from bakeoff.errors import require

MAX_COLUMNS, MAX_CELL_CHARACTERS, MAX_LINE_BYTES = 20_000, 10_000_000, 50_000_000


def check_width(columns: int, source: str) -> None:
    require(
        columns <= MAX_COLUMNS,
        f"{source} has {columns:,} columns or more; the limit is {MAX_COLUMNS:,}. "
        "Leave some out, or check that each row is on a line of its own.",
    )


def check_cells(cells: pd.DataFrame, source: str) -> None:
    for name, column in cells.items():
        if isinstance(column.dtype, pd.StringDtype) and column.nbytes > MAX_CELL_CHARACTERS:
            lengths = column.str.len()
            require(
                lengths.max() <= MAX_CELL_CHARACTERS,
                f"A cell in column {name!r} of {source} has {lengths.max():,.0f} characters; "
                f"the limit is {MAX_CELL_CHARACTERS:,}. Shorten it.",
            )
