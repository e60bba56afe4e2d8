"""TREC's files: qrels with their queries and documents in, and run files out."""

import re
from pathlib import Path

import pandas as pd

from bakeoff.data.cells.text import as_text
from bakeoff.data.files.names import loose
from bakeoff.data.files.read import read_table
from bakeoff.data.files.streams import format_of, open_file, read_text_file
from bakeoff.data.lists.libsvm import NUMBER
from bakeoff.disk import existing_file
from bakeoff.errors import UserError, examples, require

RUN_FILES = (".trec", ".run")
IDS = ["query_id", "document_id"]
ID_NAMES = re.compile(r"(q|query|question|topic|d|doc|document|p|passage|corpus)?(id|no)")
TEXT_NAMES = re.compile(r"title|text|body|contents?|query|question|document|passage|answer")
TAGGED = {
    "top": r"<num>\s*(?:Number:)?\s*([^\s<]+).*?<title>\s*(?:Topic:)?([^<]*)",
    "doc": r"<docno>\s*([^\s<]+)\s*</docno>(.*?)</doc>",
}


def read_qrels(path: Path, encoding: str | None) -> pd.DataFrame:
    """`QUERY 0 DOCUMENT LABEL`, or BEIR's three columns."""
    rows: list[tuple[str, str, float]] = []
    for number, cells in _lines(path, encoding):
        if not rows and ID_NAMES.fullmatch(loose(cells[0])):
            continue
        require(
            len(cells) in (3, 4) and re.fullmatch(NUMBER, cells[-1]),
            f"Line {number:,} of {path} is not QUERY 0 DOCUMENT LABEL: {' '.join(cells)[:60]!r}.",
        )
        rows.append((cells[0], cells[-2], float(cells[-1])))
    require(rows, f"{path} has no judgments.")
    return pd.DataFrame(rows, columns=[*IDS, "label"])


def is_run(path: Path) -> bool:
    return format_of(path) in RUN_FILES


def read_run(path: Path, encoding: str | None) -> pd.DataFrame:
    """Which documents a search found for each query. Its ranks and scores are not read."""
    rows = []
    for number, cells in _lines(path, encoding):
        require(
            len(cells) == 6,
            f"Line {number:,} of {path} is not QUERY Q0 DOCUMENT RANK SCORE NAME: "
            f"{' '.join(cells)[:60]!r}.",
        )
        rows.append((cells[0], cells[2]))
    return pd.DataFrame(rows, columns=IDS).drop_duplicates()


def texts_of(ids: pd.Series, files: list[Path], kind: str, encoding: str | None) -> pd.Series:
    """The text that `files` give each id."""
    known = pd.concat([_read_texts(existing_file(file), encoding) for file in files])
    known = known[known.index.isin(ids)].reset_index().drop_duplicates().set_index("id")["text"]
    where = " or ".join(map(str, files))
    require(
        known.index.is_unique,
        f"{where} has several texts for {kind} {examples(known.index[known.index.duplicated()])}.",
    )
    if len(absent := ids[~ids.isin(known.index)].unique()):
        raise UserError(
            f"Some {kind} ids are not in {where}: {examples(absent)} ({len(absent):,} in all). "
            "Name the file that has them all, or remove their lines."
        )
    return ids.map(known)


def write_run(rows: pd.DataFrame, name: str, file: Path) -> None:
    """From the columns query_id, document_id, rank and prediction."""
    for column in IDS:
        odd = rows[column][~rows[column].str.fullmatch(r"\S+")]
        require(
            odd.empty,
            f"A TREC run needs a {column} without spaces in every row, and has {examples(odd)}. "
            "Give each such an id, or write a .csv file.",
        )
    twice = rows["document_id"][rows.duplicated(IDS)]
    require(twice.empty, f"A TREC run can't list a document twice for a query: {examples(twice)}.")
    tag, rows = "_".join(name.split()), rows.sort_values(["query_id", "rank"])
    lines = zip(rows.query_id, rows.document_id, rows["rank"], rows.prediction, strict=True)
    with open_file(file, "wb") as stream:
        stream.write("".join(f"{q} Q0 {d} {at} {s!r} {tag}\n" for q, d, at, s in lines).encode())


def _lines(path: Path, encoding: str | None) -> list[tuple[int, list[str]]]:
    lines = enumerate(read_text_file(path, encoding).split("\n"), 1)
    return [
        (number, cells)
        for number, line in lines
        if (
            cells := line.replace(",", " ").replace(";", " ").split()
            if format_of(path) == ".csv"
            else line.split()
        )
        and not cells[0].startswith("#")
    ]


def _read_texts(path: Path, encoding: str | None) -> pd.Series:
    """`ID TEXT` on each line, TREC's tagged topics or documents, or a table with an id column."""
    if format_of(path) in (".csv", ".json", ".jsonl", ".parquet", ".xlsx"):
        cells = read_table(path, (), encoding).cells
        ids = [name for name in cells if ID_NAMES.fullmatch(loose(name))]
        words = [name for name in cells if TEXT_NAMES.fullmatch(loose(name))]
        require(ids and words, f"{path} needs a column named id and one named text.")
        parts = zip(*(as_text(cells[name]) for name in words), strict=True)
        pairs = list(zip(as_text(cells[ids[0]]), map("\n".join, parts), strict=True))
    else:
        text = read_text_file(path, encoding)
        if tag := re.match(r"(?i)\s*<(top|doc)>", text):
            found = re.findall(TAGGED[tag[1].lower()], text, re.I | re.S)
            pairs = [(name, re.sub(r"</?\w+[^<>]*>", " ", body)) for name, body in found]
        else:
            split = (line.split(None, 1) for line in text.split("\n"))
            pairs = [(cells[0], "".join(cells[1:])) for cells in split if cells]
    return (
        pd.DataFrame(pairs, columns=["id", "text"], dtype=str).set_index("id")["text"].str.strip()
    )
