"""Finds ranking files and their format, and reads each as a table with a row per document."""

import glob
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bakeoff.data.files.hub import HUB_PREFIX
from bakeoff.data.files.read import Table, read_table
from bakeoff.data.files.stored import plain_cells
from bakeoff.data.files.streams import open_file, read_text_file, reading
from bakeoff.data.lists import libsvm, trec
from bakeoff.data.lists.elwc import read_elwc
from bakeoff.data.lists.options import ListOptions
from bakeoff.data.lists.tfrecord import looks_like_tfrecord
from bakeoff.data.options import listed
from bakeoff.disk import existing_file
from bakeoff.errors import examples, require

# What the names in a folder say, by the setting that would name the file.
BESIDE = {
    "queries_path": r"quer(y|ies)|topics?",
    "documents_path": r"doc(ument)?s|collection|corpus",
}
PARTS = {"path": r"train(ing)?", "val_path": r"val(i|id|idation)?|dev|eval", "test_path": r"test"}


def in_folder(options: ListOptions) -> ListOptions:
    """With the files of a `data.path` that is a folder, told apart by the words in their names."""
    if (
        not isinstance(options.path, str | Path)
        or not (root := Path(options.path).expanduser()).is_dir()
    ):
        return options
    files = sorted(f for f in [*root.glob("[!.]*"), *root.glob("qrels/[!.]*")] if f.is_file())
    found: dict[str, Any] = {}
    if judged := [file for file in files if _is_qrels(file)]:
        rest = [f for f in files if f not in judged and not _says(f, "blacklist")]
        found = {key: [f for f in rest if _says(f, words)] for key, words in BESIDE.items()}
    lists = judged or files
    found |= {key: [f for f in lists if _says(f, words)] for key, words in PARTS.items()}
    found["path"] = found["path"] or lists * (len(lists) == 1)
    for key in PARTS:
        found[key] = [f for f in found[key] if key == "path" or f not in found["path"]]
        wholes = {re.sub(r"\d+", "", file.name) for file in found[key]}  # shards differ in figures
        require(
            len(wholes) == 1 or (key != "path" and (not wholes or getattr(options, key))),
            f"{root} has {len(wholes) or 'no'} files that could be data.{key}, among "
            f"{examples((file.name for file in found[key] or files), 8)}. Name the files in "
            "data.path, data.val_path and data.test_path.",
        )
    unset = {k: v for k, v in found.items() if v and (k == "path" or getattr(options, k) is None)}
    return replace(options, **unset)


def read_lists(
    source: Any, options: ListOptions, wanted: Collection[str] = (), features: Collection[str] = ()
) -> Table:
    """A table, LibSVM, ELWC or qrels; or a list or pattern of such files.

    `wanted` helps to find a header. In a sparse format, a file may lack some of `features`.
    """
    if isinstance(source, pd.DataFrame) or str(source).startswith(HUB_PREFIX):
        return read_table(source)
    named = [str(Path(each).expanduser()) for each in listed(source)]
    files = [f for n in named for f in ([n] if Path(n).exists() else sorted(glob.glob(n)) or [n])]
    tables = [_read_file(existing_file(file), options, wanted, features) for file in files]
    if len(tables) == 1:
        return tables[0]
    every, name = {column for table in tables for column in table.cells}, f"{files[0]} and the rest"
    cells = pd.concat([libsvm.with_zeros(table.cells, every) for table in tables])
    return replace(tables[0], cells=plain_cells(cells, name), name=name)


def is_elwc(path: Path) -> bool:
    return ".tfrecord" in path.name.lower()


def _read_file(
    path: Path, options: ListOptions, wanted: Collection[str], features: Collection[str]
) -> Table:
    with reading(path):
        with open_file(path) as stream:
            head = stream.read(4096)
        if is_elwc(path) or looks_like_tfrecord(head):
            cells = plain_cells(read_elwc(path), str(path))
            # With none of them it is another kind of data, and is refused later.
            if cells.columns.isin(features).any():
                cells = cells.reindex(columns=cells.columns.union(features, sort=False))
            return Table(cells, str(path))
        if libsvm.looks_like_libsvm(head):
            cells = libsvm.read_libsvm(read_text_file(path, options.encoding), str(path))
            return Table(libsvm.with_zeros(cells, features), str(path))
    if options.queries_path or options.documents_path or _is_qrels(path) or trec.is_run(path):
        return Table(_read_trec(path, options), str(path))
    return read_table(path, [*wanted, *features], options.encoding, options.sheet)


def _read_trec(path: Path, options: ListOptions) -> pd.DataFrame:
    require(
        options.queries_path and options.documents_path,
        f"{path} has ids alone. Name the texts in data.queries_path and data.documents_path, "
        "or their folder in data.path (in predict, --queries and --documents).",
    )
    rows = (trec.read_run if trec.is_run(path) else trec.read_qrels)(path, options.encoding)
    if options.candidates_path:
        runs = [
            trec.read_run(existing_file(f), options.encoding)
            for f in listed(options.candidates_path)
        ]
        # Only what was retrieved: a model would learn that whatever else is listed is relevant.
        found = pd.concat(runs).drop_duplicates()
        rows = found[found.query_id.isin(rows.query_id)].merge(rows, how="left", on=trec.IDS)
        require(rows.label.notna().any(), f"No document in data.candidates_path is in {path}.")
        rows = rows.fillna({"label": options.zero})
    for kind, files in (("query", options.queries_path), ("document", options.documents_path)):
        rows[kind] = trec.texts_of(rows[f"{kind}_id"], listed(files), kind, options.encoding)
    return rows


def _is_qrels(file: Path) -> bool:
    return "qrel" in file.name.lower() or file.parent.name.lower() == "qrels"


def _says(file: Path, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z])({words})(?![a-z])", file.name.lower()))
