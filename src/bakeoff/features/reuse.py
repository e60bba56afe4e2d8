"""Fits features once for all the jobs that have the same rows and settings."""

import hashlib
from functools import cache
from pathlib import Path
from typing import Any

import joblib
import pandas as pd
import pyarrow as pa

from bakeoff.cache import remembered
from bakeoff.features.base import Features
from bakeoff.imports import versions_of
from bakeoff.schema import Schema, Split

CHUNK_ROWS = 20_000
LIBRARIES = ("numpy", "pandas", "pyarrow", "scipy", "scikit-learn", "gensim")


def fit_features[F: Features](
    features: F, train: Split, schema: Schema, seed: int
) -> tuple[F, Any]:
    """The fitted features, which may be another object, and what they make of `train`."""

    def fit() -> tuple[F, Any]:
        return features, features.fit_transform(train, schema, seed)

    if not type(features).__module__.startswith("bakeoff."):  # its code could change unseen
        return fit()
    rows = content_digest(train.inputs), content_digest(train.target.to_frame())
    key = code_digest(), joblib.hash([features, train.units], "sha1"), repr(schema), rows, seed
    return remembered("features", key, fit)


def content_digest(table: pd.DataFrame) -> str:
    """Of every cell, with the columns' names and types and the index."""
    digest = hashlib.sha256(repr(table.dtypes.to_dict()).encode())
    for start in range(0, len(table), CHUNK_ROWS):
        rows = pa.Table.from_pandas(table.iloc[start : start + CHUNK_ROWS], preserve_index=True)
        for batch in rows.take(pa.array(range(len(rows)))).combine_chunks().to_batches():
            digest.update(batch.serialize())
    return digest.hexdigest()


@cache
def code_digest() -> str:
    """Of bakeoff's source and its libraries' versions, so that no upgrade or edit is missed."""
    digest = hashlib.sha256(repr(versions_of(*LIBRARIES)).encode())
    for file in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(file.read_bytes())
    return digest.hexdigest()
