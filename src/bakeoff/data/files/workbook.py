"""Excel and OpenDocument workbooks."""

import io
from collections.abc import Collection

import pandas as pd
from python_calamine import CalamineError

from bakeoff.data.files.layout import HEAD_ROWS, data_rows, header_row
from bakeoff.data.files.names import loose
from bakeoff.data.files.stored import plain_cells
from bakeoff.errors import UserError, require, suggest


def read_workbook(
    content: bytes, wanted: Collection[str], sheet: str | None, name: str
) -> pd.DataFrame:
    try:
        book = pd.ExcelFile(io.BytesIO(content), engine="calamine")
        sheets = pd.read_excel(book, None, header=None, dtype=object, na_filter=False)
    except CalamineError as error:
        raise UserError(f"{name} can't be read as a workbook: {error}") from error
    heads = {
        title: grid.head(HEAD_ROWS).fillna("").astype(str).to_numpy().tolist()
        for title, grid in sheets.items()
        if grid.size
    }
    require(heads, f"{name} is empty.")
    starts = {title: header_row(head, wanted) for title, head in heads.items()}
    if sheet is None:
        names = set(map(loose, wanted))
        found = {t: len(names & set(map(loose, heads[t][at]))) for t, at in starts.items()}
        best = [title for title in found if found[title] == max(found.values())]
        require(
            len(best) == 1 or not max(found.values()),
            f"{name} has the table on several sheets: {', '.join(best)}. "
            "Choose with data.sheet=NAME (in predict, --sheet).",
        )
        sheet = best[0]
    require(sheet in heads, f"{name} has no sheet {sheet!r}. {suggest(sheet, heads)}")
    grid = sheets[sheet]
    for (top, left), (bottom, _) in book.book.get_sheet_by_name(sheet).merged_cell_ranges or ():
        if starts[sheet] < top < len(grid) and left < grid.shape[1]:
            grid.iloc[top : bottom + 1, left] = grid.iloc[top, left]  # it stands for each row
    body = grid.iloc[starts[sheet] + 1 :].replace("", None)
    cells = data_rows(plain_cells(body.set_axis(heads[sheet][starts[sheet]], axis=1), name))
    require(cells.size, f"{name} has no rows of data.")
    return cells
