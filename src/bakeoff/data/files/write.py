"""Writes a table in the format that its name asks for, whole or not at all."""

from pathlib import Path

import pandas as pd

from bakeoff.data.files.read import COMPRESSIONS, format_of
from bakeoff.errors import require
from bakeoff.run_folder import atomic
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


def write_table(table: pd.DataFrame, path: Path) -> None:
    kind = format_of(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    with atomic(path) as draft:
        if kind == ".parquet":
            table.to_parquet(draft, index=False)
        elif kind == ".xlsx":
            _write_workbook(table, draft)
        elif kind in (".json", ".jsonl"):
            options = {"date_format": "iso", "force_ascii": False, "double_precision": 15}
            table.to_json(draft, orient="records", lines=kind == ".jsonl", **options)
        else:
            write_delimited(table, draft, "\t" if kind == ".tsv" else ",")


def _write_workbook(table: pd.DataFrame, path: Path) -> None:
    longest = [table[name].str.len().max() for name in table.select_dtypes("str")]
    require(
        len(table) <= EXCEL_ROWS and max(longest, default=0) <= EXCEL_CELL,
        f"Excel holds {EXCEL_ROWS:,} rows and {EXCEL_CELL:,} characters a cell, and this table "
        "would be cut. Write a .csv or .parquet file.",
    )
    changed = {name: table[name].astype(str) for name in table.select_dtypes("datetimetz")}
    for name in table.select_dtypes("str"):  # figures as figures, but 00123 as typed
        if table[name].str.fullmatch(r"(-?(0|[1-9]\d{0,10})(\.\d+)?)?").all():
            changed[name] = pd.to_numeric(table[name])
    options = {"options": {"strings_to_formulas": False, "strings_to_urls": False}}
    with path.open("wb") as file:
        table.assign(**changed).to_excel(
            file, index=False, engine="xlsxwriter", engine_kwargs=options
        )
