"""Documents in Arrow files, which are mapped into memory and not read into it."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from bakeoff.data.cells.text import byte_lengths
from bakeoff.schema import TEXT, Split

SCHEMA = pa.schema({TEXT: pa.large_string()})
BATCH_CHARACTERS = 2_000_000


@dataclass(frozen=True)
class StoredSplit(Split):
    """Another process is sent its address, not its text."""

    file: Path = Path()

    def __reduce__(self) -> tuple[Any, ...]:
        return open_split, (self.file,)


def write_texts(texts: Iterable[str], file: Path) -> str:
    """Returns a digest of them."""
    digest = hashlib.sha256()
    with pa.ipc.new_file(str(file), SCHEMA) as writer:
        for batch in _batched(texts):
            writer.write(pa.record_batch([batch], SCHEMA))
            digest.update("".join(f"{text}\0" for text in batch).encode())
    return digest.hexdigest()[:16]


def read_texts(file: Path, rows: np.ndarray) -> Iterator[str]:
    """The texts at these ascending positions."""
    start = 0
    for chunk in _mapped(file).chunks:
        first, last = np.searchsorted(rows, [start, start + len(chunk)])
        yield from chunk.take(rows[first:last] - start).to_pylist()
        start += len(chunk)


def write_split(texts: Iterable[str], rows: np.ndarray, units: np.ndarray, file: Path) -> str:
    np.save(file.with_suffix(".npy"), np.stack([rows, units]))
    return write_texts(texts, file)


def open_split(file: Path) -> Split:
    """Its target is each document's length in bytes."""
    rows, units = np.load(file.with_suffix(".npy"))
    texts, spare = _series(file).set_axis(rows), file.with_suffix(".spare")
    sizes = pd.Series(byte_lengths(texts), rows, name=TEXT)
    return StoredSplit(
        texts.to_frame(TEXT), sizes, units, _series(spare) if spare.exists() else None, file
    )


def _series(file: Path) -> pd.Series:
    return pd.Series(_mapped(file), dtype=str)


def _mapped(file: Path) -> pa.ChunkedArray:
    return pa.ipc.open_file(pa.memory_map(str(file))).read_all()[TEXT]


def _batched(texts: Iterable[str]) -> Iterator[list[str]]:
    batch, length = [], 0
    for text in texts:
        batch.append(text)
        if (length := length + len(text)) > BATCH_CHARACTERS:
            yield batch
            batch, length = [], 0
    yield batch
