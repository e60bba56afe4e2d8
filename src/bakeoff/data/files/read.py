"""The one reader, for training and `predict` alike: any table, with its cells as typed."""

import io
import math
import re
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import charset_normalizer
import fsspec
import pandas as pd

from bakeoff.data.files.delimited import read_delimited
from bakeoff.data.files.json_records import read_json
from bakeoff.data.files.stored import plain_cells
from bakeoff.data.files.workbook import read_workbook
from bakeoff.errors import UserError, require, suggest

Source: TypeAlias = str | Path | pd.DataFrame
HUB_PREFIX = "hf://"
COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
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
    with reading(path):
        return _read_file(path, wanted, encoding, sheet)


@contextmanager
def reading(source: object) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        fix = " Name its encoding in data.encoding." * isinstance(error, UnicodeDecodeError)
        raise UserError(f"{source} can't be read: {error}{fix}") from error


def existing_file(source: str | Path) -> Path:
    path = Path(source).expanduser()
    require(not path.is_dir(), f"{path} is a folder. Name the file in it.")
    if not path.exists():
        beside = [file.name for file in path.parent.glob("*") if file.is_file()]
        raise UserError(f"There is no file {path}. {suggest(path.name, sorted(beside))}".strip())
    return path


def open_file(path: Path, mode: str = "rb") -> Any:
    """A binary stream, compressed if the file's name says so."""
    compression = COMPRESSIONS.get(path.suffix.lower())
    return fsspec.filesystem("file").open(path, mode, compression=compression)


def read_text_file(path: Path, encoding: str | None) -> str:
    with reading(path), open_file(path) as stream:
        text = decode(stream.read(), encoding, str(path))
    return text if "\n" in text else text.replace("\r", "\n")


def format_of(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def decode(content: bytes, encoding: str | None, name: str) -> str:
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
    return text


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
        return Table(read_workbook(content, wanted, sheet, name), name)

    text = decode(content, encoding, name)
    require(text and not text.isspace(), f"{name} is empty.")
    if kind in (".json", ".jsonl", ".ndjson"):
        return Table(read_json(text, name), name)
    cells, separator = read_delimited(text, wanted, name)
    return Table(cells, name, separator)


def open_hub(address: str) -> Any:
    """`hf://OWNER/NAME[:SUBSET][@SPLIT]`; the split is `train` unless named."""
    import datasets

    rest, _, split = address.removeprefix(HUB_PREFIX).partition("@")
    name, _, subset = rest.partition(":")
    try:
        return datasets.load_dataset(name, subset or None, split=split or "train")
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{address} can't be loaded: {error} Check the name and your connection; "
            "a private or gated data set needs `hf auth login`."
        ) from error


def _read_hub(address: str) -> pd.DataFrame:
    import datasets

    rows = open_hub(address)
    frame = rows.to_pandas()
    for column, feature in rows.features.items():
        if isinstance(feature, datasets.ClassLabel):
            frame[column] = frame[column].map(dict(enumerate(feature.names)))
    return frame


def _from_frame(frame: pd.DataFrame, name: str) -> Table:
    return Table(plain_cells(frame, name), name)
