"""The one reader, for training and `predict` alike: any table, with its cells as typed."""

import io
import json
import math
import re
import zipfile
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import charset_normalizer
import fsspec
import pandas as pd
import pyarrow as pa

from bakeoff.data.files.delimited import read_delimited
from bakeoff.data.files.layout import HEAD_ROWS, data_rows, header_row, name_columns
from bakeoff.data.files.names import loose
from bakeoff.errors import UserError, require, suggest

Source: TypeAlias = str | Path | pd.DataFrame
HUB_PREFIX = "hf://"
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
DATE_NAME = re.compile(r"(?i)date|time|_at$|modified")
# Other scripts read as Windows-1252 come out as runs of odd letters.
NOT_WESTERN = re.compile(r"([^\x00-\x7f])(?!\1)[^\x00-\x7f]{3}")


@dataclass(frozen=True)
class Table:
    """Columns of text, or of the numbers, booleans and datetimes that the format itself stores."""

    cells: pd.DataFrame
    name: str
    separator: str | None = None


def read_table(
    source: Source,
    wanted: Collection[str] = (),
    encoding: str | None = None,
    sheet: str | None = None,
) -> Table:
    """`wanted` are column names that help to find the header and the sheet."""
    if isinstance(source, pd.DataFrame):
        return _from_frame(source, "the DataFrame")
    if str(source).startswith(HUB_PREFIX):
        return _from_frame(_read_hub(str(source)), str(source))
    path = existing_file(source)
    try:
        return _read_file(path, wanted, encoding, sheet)
    except (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        raise UserError(f"{path} can't be read: {error}") from error


def existing_file(source: str | Path) -> Path:
    path = Path(source).expanduser()
    require(not path.is_dir(), f"{path} is a folder. Name the file in it.")
    if not path.exists():
        beside = [file.name for file in path.parent.glob("*") if file.is_file()]
        raise UserError(f"There is no file {path}. {suggest(path.name, sorted(beside))}".strip())
    return path


def open_file(path: Path) -> Any:
    """A binary stream, decompressed if the file's name says so."""
    return fsspec.filesystem("file").open(path, compression=COMPRESSIONS.get(path.suffix.lower()))


def format_of(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def _read_file(
    path: Path, wanted: Collection[str], encoding: str | None, sheet: str | None
) -> Table:
    name, kind = str(path), format_of(path)
    with open_file(path) as stream:
        content = stream.read()
    require(content and not content.isspace(), f"{name} is empty.")
    if kind in (".parquet", ".pq"):
        return _from_frame(pd.read_parquet(io.BytesIO(content), dtype_backend="pyarrow"), name)
    if kind in WORKBOOKS:
        return _read_workbook(content, wanted, sheet, name)

    decoded = charset_normalizer.from_bytes(
        content,
        cp_isolation=[encoding] if encoding else ENCODINGS,
        preemptive_behaviour=False,
        threshold=math.inf,  # a table of symbols and figures is not prose, and would be rejected
    ).best()
    text = str(decoded)
    require(
        decoded and (encoding or decoded.encoding != "cp1252" or not NOT_WESTERN.search(text)),
        f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
        "Name its encoding, as in data.encoding=cp949 (in predict, --encoding).",
    )
    require(text and not text.isspace(), f"{name} is empty.")
    if kind in (".json", ".jsonl", ".ndjson"):
        return _from_frame(_read_json(text, name).apply(_epoch_dates), name)
    cells, separator = read_delimited(text, wanted, name)
    return Table(cells, name, separator)


def _read_workbook(content: bytes, wanted: Collection[str], sheet: str | None, name: str) -> Table:
    from python_calamine import CalamineError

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
    cells = _from_frame(body.set_axis(heads[sheet][starts[sheet]], axis=1), name).cells
    return Table(data_rows(cells, name), name)


def _read_json(text: str, name: str) -> pd.DataFrame:
    """Records in a list or one after another, or a layout that pandas writes."""
    values, at, decoder = [], 0, json.JSONDecoder()
    try:
        while (at := json.decoder.WHITESPACE.match(text, at).end()) < len(text):  # type: ignore[attr-defined]
            value, at = decoder.raw_decode(text, at)
            values.append(value)
    except (json.JSONDecodeError, RecursionError) as error:
        raise UserError(f"{name} is not valid JSON: {error}.") from error
    whole = values[0] if len(values) == 1 else values
    if isinstance(whole, dict):
        if isinstance(whole.get("columns"), list) and "data" in whole:
            return pd.DataFrame(whole["data"], columns=whole["columns"], dtype=object)
        lists = [v for v in whole.values() if isinstance(v, list) and v and isinstance(v[0], dict)]
        if not lists and all(isinstance(column, dict | list) for column in whole.values()):
            return pd.DataFrame(whole, dtype=object)
        whole = lists[0] if len(lists) == 1 and not name.lower().endswith("l") else [whole]
    require(
        isinstance(whole, list) and all(isinstance(row, dict) for row in whole),
        f"{name} is JSON but not a table. Save one object per row.",
    )
    return pd.DataFrame(whole, dtype=object)


def _epoch_dates(column: pd.Series) -> pd.Series:
    """pandas writes dates to JSON as milliseconds since 1970."""
    if pd.api.types.infer_dtype(column) != "integer":
        return column
    values = column.dropna()
    is_time = values.between(1e11, 4.2e12).all() and (values % 1000 == 0).all()
    # Large sums of money are round in thousands too, so ask for whole days or a telling name.
    is_time = is_time and ((values % 86_400_000 == 0).all() or DATE_NAME.search(str(column.name)))
    return pd.to_datetime(column.astype(float), unit="ms") if is_time else column


def _read_hub(address: str) -> pd.DataFrame:
    """`hf://OWNER/NAME[:SUBSET][@SPLIT]`; the split is `train` unless named."""
    import datasets

    rest, _, split = address.removeprefix(HUB_PREFIX).partition("@")
    name, _, subset = rest.partition(":")
    try:
        rows = datasets.load_dataset(name, subset or None, split=split or "train")
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{address} can't be loaded: {error} Check the name and your connection; "
            "a private or gated data set needs `hf auth login`."
        ) from error
    frame = rows.to_pandas()
    for column, feature in rows.features.items():
        if isinstance(feature, datasets.ClassLabel):
            frame[column] = frame[column].map(dict(enumerate(feature.names)))
    return frame


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    columns = [_plain_column(frame.iloc[:, i]) for i in range(frame.shape[1])]
    require(columns and len(frame), f"{name} has no rows of data.")
    return Table(name_columns(pd.concat(columns, axis=1), list(frame.columns), name), name)


def _plain_column(column: pd.Series) -> pd.Series:
    """Numbers, booleans or datetimes where the whole column is such; otherwise text."""
    column = column.reset_index(drop=True)
    if isinstance(column.dtype, pd.ArrowDtype):
        array = pa.array(column)
        nested = pa.types.is_nested(array.type)
        values = array.to_pylist() if nested else array.to_pandas(integer_object_nulls=True)
        column = pd.Series(values, dtype=object if nested else None)
    if isinstance(column.dtype, pd.CategoricalDtype):
        column = column.astype(object)
    if column.dtype == object:
        column = column.convert_dtypes()
    if column.dtype.kind in "iufbM":
        return column
    if column.dtype == object:
        column = column.map(_cell_text, na_action="ignore")
    return column.astype(str).fillna("")


def _cell_text(cell: Any) -> str:
    cell = cell.tolist() if hasattr(cell, "tolist") else cell
    if isinstance(cell, dict | list):
        return json.dumps(cell, ensure_ascii=False, default=_cell_text)
    return str(cell)
