"""Texts as numbered tokens, for embedding."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from bakeoff.errors import UserError, require
from bakeoff.features.terms import Terms
from bakeoff.features.words import WORD

# Also word pieces and marks, which a vocabulary file may list.
TOKEN = rf"(?:##)?(?:{WORD})|[^\w\s]"
UNKNOWN, MOST_TOKENS = 0, 100_000


class Bags(NamedTuple):
    ids: np.ndarray
    # Of each row's tokens in `ids`.
    starts: np.ndarray
    lengths: np.ndarray

    def take(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """These rows' ids end to end, and where each row's begin."""
        lengths = self.lengths[rows]
        offsets = lengths.cumsum() - lengths
        at = np.arange(lengths.sum()) + (self.starts[rows] - offsets).repeat(lengths)
        return self.ids[at], offsets


class Vocabulary:
    def __init__(self, tokens: Sequence[str]) -> None:
        distinct = dict.fromkeys(token.lower() for token in tokens)
        self.tokens, self.size = " ".join(distinct), len(distinct) + 1

    @classmethod
    def learnt(cls, texts: pd.Series, least: int) -> Vocabulary:
        """The tokens that are in at least so many distinct texts."""
        terms = Terms(texts, TOKEN)
        holding = pd.Series(terms.texts_holding(), terms.names).sort_index()
        return cls(holding[holding >= least].nlargest(MOST_TOKENS).index)

    @classmethod
    def read(cls, file: str) -> Vocabulary:
        """A token at the start of each line."""
        try:
            lines = Path(file).expanduser().read_text("utf-8-sig").split("\n")
        except (OSError, ValueError) as error:
            raise UserError(f"model.vocabulary={file} can't be read as UTF-8: {error}") from error
        tokens = [line.split()[0] for line in lines if line.strip()]
        require(tokens, f"model.vocabulary={file} is empty. List a token on each line.")
        return cls(tokens)

    def __call__(self, texts: pd.Series) -> Bags:
        terms = Terms(texts, TOKEN)
        ids = pd.Index(self.tokens.split(), object).get_indexer(terms.names) + 1
        starts = terms.lengths.cumsum() - terms.lengths
        return Bags(ids[terms.ids], starts[terms.text_of_row], terms.lengths[terms.text_of_row])
