"""Keys for the cache: digests of settings, of tables, and of bakeoff's own code."""

import hashlib
import json
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.imports import versions_of

if TYPE_CHECKING:
    import pandas as pd

CHUNK_ROWS = 20_000
LIBRARIES = ("numpy", "pandas", "pyarrow", "scipy", "scikit-learn", "gensim", "tokenizers")


def digest(key: Any) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True, default=str).encode()).hexdigest()[:32]


def content_digest(table: pd.DataFrame) -> str:
    """Of every cell, with the columns' names and types and the index."""
    import pyarrow as pa

    found = hashlib.sha256(repr(table.dtypes.to_dict()).encode())
    for start in range(0, len(table), CHUNK_ROWS):
        rows = pa.Table.from_pandas(table.iloc[start : start + CHUNK_ROWS], preserve_index=True)
        for batch in rows.take(pa.array(range(len(rows)))).combine_chunks().to_batches():
            found.update(batch.serialize())
    return found.hexdigest()


@cache
def code_digest(package: str = "") -> str:
    """Of a package of ours and the libraries' versions, so that no upgrade or edit is missed."""
    found = hashlib.sha256(repr(versions_of(*LIBRARIES)).encode())
    for file in sorted((Path(__file__).parent / package).rglob("*.py")):
        found.update(file.read_bytes())
    return found.hexdigest()
