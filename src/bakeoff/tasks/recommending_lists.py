"""What recommending data and models share. A row is a user, and an item is its catalogue position.

A user's inputs are a `history` of liked items and the `candidates` to rank. Without candidates,
it is the whole catalogue but the history. The target is all of the user's `Verdicts`.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bakeoff.console import progress
from bakeoff.schema import Schema

HISTORY, CANDIDATES = INPUTS = "history", "candidates"
# An optional input: how many of the best items are wanted, if not TOP.
WANTED, TOP = "wanted", 10
PAPER, CATALOGUE = "paper", "catalogue"
# Scores held at once, so that memory does not grow with the number of users.
CHUNK_SCORES = 1_000_000
Lists = Sequence[np.ndarray]


@dataclass(frozen=True)
class Verdicts:
    liked: np.ndarray
    disliked: np.ndarray
    # The ratings of the liked items, then of the disliked. Without ratings, zeros.
    stars: np.ndarray


class Catalogue(NamedTuple):
    ids: list[str]
    # "" for an item that has none.
    names: list[str]
    # By id, what tells an item from others of its name, such as a year.
    marks: dict[str, str]

    @classmethod
    def of(cls, schema: Schema) -> Catalogue:
        return cls(**schema.settings["catalogue"])

    def label(self, item: int) -> str:
        key, name = self.ids[item], self.names[item]
        return f"{name} ({self.marks[key]})" if key in self.marks else name or key


def draw(
    verdicts: Verdicts, history: int, negatives: int | None, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray | None]:
    """A history and, with `negatives`, one other liked item among that many disliked ones.

    The candidates do not depend on `history`, and a shorter history begins a longer one.
    """
    liked = rng.permutation(verdicts.liked)
    if negatives is None:
        return liked[1 : 1 + history], None
    disliked = rng.permutation(verdicts.disliked)[:negatives]
    return liked[1 : 1 + history], np.sort(np.concatenate([liked[:1], disliked]))


def users_frame(drawn: Iterable[tuple[Any, Any]], index: Any = None) -> pd.DataFrame:
    """Inputs from each user's history and candidates."""
    pairs = list(drawn)
    columns = {name: cells([pair[i] for pair in pairs]) for i, name in enumerate(INPUTS)}
    return pd.DataFrame(columns, index)


def cells(values: Sequence[Any]) -> np.ndarray:
    """One object a row, even if they are arrays of one length."""
    return np.fromiter(values, object, len(values))


def flat(lists: Iterable[Any]) -> tuple[np.ndarray, np.ndarray]:
    """Which list each value is from, and the values."""
    lists = list(lists)
    return np.arange(len(lists)).repeat(list(map(len, lists))), np.concatenate(lists)


def candidates_of(history: np.ndarray, candidates: np.ndarray | None, items: int) -> np.ndarray:
    return np.delete(np.arange(items), history) if candidates is None else candidates


def shortlists(
    inputs: pd.DataFrame, items: int, score: Callable[[Lists, Lists], Lists], chunk: int = 0
) -> pd.DataFrame:
    """A model's `predict`, from its `score(histories, candidates)` for a chunk of users.

    It keeps each user's best `items` and all that tie with them, with scores in `prediction`.
    """
    histories, given = inputs[HISTORY].tolist(), inputs[CANDIDATES].tolist()
    wanted = np.broadcast_to(inputs.get(WANTED, TOP), len(inputs))
    chunk, kept, scored = chunk or max(CHUNK_SCORES // items, 1), [], []
    for start in progress("scoring", range(0, len(inputs), chunk)):
        at = slice(start, start + chunk)
        lists = [candidates_of(*own, items) for own in zip(histories[at], given[at], strict=True)]
        for own, scores, k in zip(lists, score(histories[at], lists), wanted[at], strict=True):
            best = _best(scores, k, WANTED in inputs)
            kept.append(own[best].astype(np.int32))
            scored.append(scores[best])
    return pd.DataFrame({"items": cells(kept), "prediction": cells(scored)}, inputs.index)


def _best(scores: np.ndarray, k: int, exactly: bool) -> np.ndarray | slice:
    if k >= len(scores):
        return slice(None)
    last = np.partition(scores, -k)[-k]
    above, tied = np.flatnonzero(~(scores <= last)), np.flatnonzero(scores == last)
    if exactly:
        tied = tied[: max(k - len(above), 0)]
    elif len(above) and len(above) + len(tied) == len(scores):
        tied = tied[:0]  # that may be most of the catalogue, and what is left out ties anyway
    return np.sort(np.r_[above, tied])
