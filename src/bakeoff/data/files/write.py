"""Writes a table in the format that its name asks for, whole or not at all."""

import io
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd
import pyarrow as pa
import pyarrow.parquet
from pandas.io.common import get_handle

from bakeoff.data.files.streams import COMPRESSIONS, format_of
from bakeoff.disk import atomic, require_writable
from bakeoff.errors import require
from bakeoff.spreadsheets import write_delimited

FORMATS = (".csv", ".tsv", ".xlsx", ".parquet", ".json", ".jsonl")
EXCEL_ROWS, EXCEL_CELL = 1_048_575, 32_767


def check_output(path: Path, *others: str) -> None:
    """`others` are endings that the caller writes itself."""
    kind, endings = format_of(path), (*FORMATS, *others)
    compressed = path.suffix.lower() in COMPRESSIONS
    require(
        kind in endings and not (compressed and kind in (".xlsx", ".parquet")),
        f"Can't write {path}. End its name with one of {', '.join(endings)}.",
    )
    require(not path.is_dir(), f"{path} is a folder. Name a file.")
    require_writable(path.parent, "Name another place.")


def write_table(table: pd.DataFrame, path: Path) -> None:
    write_pieces([table], path)


def write_pieces(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    """They must have the same columns, of the same types."""
    kind = format_of(path)
    with atomic(path) as draft:
        if kind == ".parquet":
            _write_parquet(pieces, draft)
        elif kind == ".xlsx":
            _write_workbook(pieces, draft)
        else:
            with get_handle(draft, "w", encoding="utf-8", compression="infer") as opened:
                write_text(pieces, opened.handle, kind)


def write_text(pieces: Iterable[pd.DataFrame], stream: TextIO, kind: str) -> None:
    options = {"date_format": "iso", "force_ascii": False, "double_precision": 15}
    for at, piece in enumerate(pieces):
        if kind == ".jsonl":
            stream.write(piece.to_json(orient="records", lines=True, **options))
        elif kind == ".json":
            stream.write("[,"[at > 0] + piece.to_json(orient="records", **options)[1:-1])
        else:
            write_delimited(piece, stream, "\t" if kind == ".tsv" else ",", header=not at)
    stream.write("]" * (kind == ".json"))


def _write_parquet(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    tables = (pa.Table.from_pandas(piece, preserve_index=False) for piece in pieces)
    first = next(tables)
    with pyarrow.parquet.ParquetWriter(path, first.schema) as writer:
        for table in chain([first], tables):
            writer.write_table(table.cast(first.schema))


def _write_workbook(pieces: Iterable[pd.DataFrame], path: Path) -> None:
    held: list[pd.DataFrame] = []
    for piece in pieces:
        held.append(piece)
        longest = [piece[name].str.len().max() for name in piece.select_dtypes("str")]
        require(
            sum(map(len, held)) <= EXCEL_ROWS and not any(n > EXCEL_CELL for n in longest),
            f"Excel holds {EXCEL_ROWS:,} rows and {EXCEL_CELL:,} characters a cell, and this table "
            "would be cut. Write a .csv or .parquet file.",
        )
    table = pd.concat(held, ignore_index=True)
    changed = {name: table[name].astype(str) for name in table.select_dtypes("datetimetz")}
    for name in table.select_dtypes("str"):  # figures as figures, but 00123 as typed
        if table[name].str.fullmatch(r"(-?(0|[1-9]\d{0,10})(\.\d+)?)?").all():
            changed[name] = pd.to_numeric(table[name])
    options = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    book = io.BytesIO()  # on a full disk, its archive could not even be closed
    table.assign(**changed).to_excel(book, index=False, engine="xlsxwriter", engine_kwargs=options)
    path.write_bytes(book.getbuffer())
