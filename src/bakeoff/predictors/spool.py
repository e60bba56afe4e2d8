"""Holds a large result on disk until all of it is known to be good."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd


def spooled(pieces: Iterable[pd.DataFrame], near: Path | None) -> Iterator[pd.DataFrame]:
    """The same pieces, each with the columns and types of them all. The first comes after the last
    has been made, so that an error part of the way leaves no half of a result.
    """
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=near) as folder:
        shapes, last = [], None
        for piece in pieces:
            if last is not None:
                last.to_pickle(Path(folder, str(len(shapes) - 1)))
            last = piece
            shapes.append(
                pd.DataFrame({name: pd.Series(dtype=t) for name, t in piece.dtypes.items()})
            )
        assert last is not None
        types = {
            name: "str" if t == "object" else t for name, t in pd.concat(shapes).dtypes.items()
        }
        for at in range(len(shapes) - 1):
            yield _as(pd.read_pickle(file := Path(folder, str(at))), types)
            file.unlink()
        yield _as(last, types) if len(shapes) > 1 else last


def _as(piece: pd.DataFrame, types: dict) -> pd.DataFrame:
    return piece.reindex(columns=list(types)).astype(types)
