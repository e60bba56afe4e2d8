"""LibSVM lines with a query id: `LABEL qid:ID INDEX:VALUE ... # comment`."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from bakeoff.data.files.limits import MAX_COLUMNS
from bakeoff.data.files.names import natural
from bakeoff.errors import UserError, require

NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
LINE = rf"(?i)^(?P<label>{NUMBER})\s+qid:(?P<query_id>[^\s#]+)\s*(?P<pairs>[^#]*)(?P<comment>.*)$"
PAIR = rf"^\d{{1,9}}:({NUMBER}|(?i:nan))$"
FEATURE = re.compile(r"f\d+")
CHUNK_LINES, MAX_CELLS = 20_000, 2_000_000_000


def looks_like_libsvm(head: bytes) -> bool:
    return bool(
        re.search(
            rb"(?im)^[^\w#]*([\d.]+[ \t]+)?(qid:\S|\d+:[\d.]+[ \t]+\d+:[\d.]+[ \t]+\d+:)", head
        )
    )


def read_libsvm(text: str, name: str) -> pd.DataFrame:
    """Columns query_id, label, f1, f2, ... and, if comments name them, document_id."""
    lines = pd.Series(text.split("\n"), dtype=str).str.strip()
    lines = lines[(lines != "") & ~lines.str.startswith("#")]
    require(len(lines), f"{name} has no rows of data.")
    chunks, used = [], set()
    for start in range(0, len(lines), CHUNK_LINES):
        chunks.append(_read_lines(lines.iloc[start : start + CHUNK_LINES], name))
        used |= set(chunks[-1])
        require(
            len(used) * len(lines) <= MAX_CELLS,
            f"{name} has {len(lines):,} lines of over {len(used):,} features; the limit is "
            f"{MAX_CELLS:,} values. Use fewer features or lines.",
        )
    rows = pd.concat([with_zeros(chunk, used) for chunk in chunks], ignore_index=True)
    features = sorted(filter(FEATURE.fullmatch, rows), key=natural)
    named = ["document_id"] * bool((rows["document_id"] != "").all())
    return rows[["query_id", *named, "label", *features]]


def with_zeros(rows: pd.DataFrame, columns: Iterable[str]) -> pd.DataFrame:
    """An index that a line leaves out is 0, and so is one that all these lines do."""
    lacking = sorted(name for name in columns if name not in rows and FEATURE.fullmatch(name))
    return rows.reindex(columns=[*rows, *lacking], fill_value=0.0) if lacking else rows


def _read_lines(lines: pd.Series, name: str) -> pd.DataFrame:
    def refuse(row: int, why: str) -> UserError:
        return UserError(
            f"Line {lines.index[row] + 1:,} of {name} {why}: {lines.iloc[row][:60]!r}. "
            "A line is LABEL qid:ID INDEX:VALUE ..., as in `2 qid:7 1:0.5 2:3`."
        )

    parts = pc.extract_regex(pa.table({"line": lines})["line"].combine_chunks(), LINE)
    if parts.null_count:
        raise refuse(pc.index(parts.is_null(), True).as_py(), "does not start with a label and qid")
    split = pc.ascii_split_whitespace(parts.field("pairs"))
    filled = pc.not_equal(split.flatten(), "")
    pairs = split.flatten().filter(filled)
    rows = np.asarray(pc.list_parent_indices(split).filter(filled))
    if (bad := pc.index(pc.match_substring_regex(pairs, PAIR), False).as_py()) >= 0:
        raise refuse(rows[bad], f"has {pairs[bad].as_py()[:30]!r} in place of INDEX:VALUE")
    numbers = np.asarray(pc.split_pattern(pairs, ":").flatten().cast(pa.float64()))
    columns, indices = pd.factorize(numbers[::2].astype(int))
    require(
        len(indices) <= MAX_COLUMNS,
        f"{name} has over {MAX_COLUMNS:,} distinct features, which is the limit.",
    )
    matrix, given = (np.zeros((len(lines), len(indices)), kind) for kind in (float, bool))
    matrix[rows, columns], given[rows, columns] = numbers[1::2], True
    if (twice := np.flatnonzero(given.sum(1) < np.bincount(rows, minlength=len(lines)))).size:
        raise refuse(int(twice[0]), "gives an index twice")
    comments = pd.Series(parts.field("comment"), dtype=str)
    known = {
        "query_id": pd.Series(parts.field("query_id"), dtype=str),
        "document_id": comments.str.replace(r"^#\s*(?:docid\s*=\s*)?(\S*).*", r"\1", regex=True),
        "label": np.asarray(parts.field("label").cast(pa.float64())),
    }
    return pd.concat(
        [pd.DataFrame(known), pd.DataFrame(matrix, None, indices).add_prefix("f")], axis=1
    )
