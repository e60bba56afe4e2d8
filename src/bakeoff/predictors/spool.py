"""Holds a large result on disk until all of it is known to be good."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path

import pandas as pd


def spooled(pieces: Iterable[pd.DataFrame], near: Path | None) -> Iterator[pd.DataFrame]:
    """The first comes after the last has been made, so that an error leaves no half of a result."""
    with tempfile.TemporaryFile(dir=near) as file:  # which has no name, and goes with the process
        count = 0
        for piece in pieces:
            pickle.dump(piece, file)
            count += 1
        file.seek(0)
        yield from (pickle.load(file) for _ in range(count))
