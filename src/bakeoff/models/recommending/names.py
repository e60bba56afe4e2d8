"""What an item's name alone says about it. This is all that is known of a new item."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge

from bakeoff.cache import cached, holds
from bakeoff.digests import code_digest
from bakeoff.errors import UserError
from bakeoff.schema import Schema
from bakeoff.tasks.recommending_lists import Catalogue, users_frame
from bakeoff.training.context import FitContext

KIND, SLOTS = "names", 2**17
# Items of one word that it takes to be half believed.
RIDGE = 3.0


class Words:
    """Names as TF-IDF vectors, and what their words say of an item's ratings."""

    def __init__(self, names: Sequence[str], facts: np.ndarray, weights: np.ndarray) -> None:
        """`facts` are (items, kinds), each item's counting for its weight."""
        counts = _counts(names)
        self.idf = TfidfTransformer().fit(counts)
        self.vectors = self.idf.transform(counts)
        self.effects = Ridge(RIDGE, solver="lsqr").fit(self.vectors, facts, weights).coef_.T

    def add(self, names: Sequence[str]) -> None:
        self.vectors = sparse.vstack([self.vectors, self.idf.transform(_counts(names))], "csr")

    def guesses(self) -> np.ndarray:
        """Of each fact, above what a name with no known word would get."""
        return self.vectors @ self.effects

    def likeness(self, histories: sparse.csr_matrix) -> np.ndarray:
        """Of each item's name to the history's, as cosines: (users, items)."""
        return (self.vectors @ (histories @ self.vectors).T).T.toarray()


class Fame:
    """`lm_zeroshot`'s score for each name after an empty history, less the catalogue's mean.

    That is one pass over the names however many users there are, and none when recommending.
    """

    def __init__(self, base: str, revision: str | None) -> None:
        self.base, self.revision = str(base), revision

    def check(self, context: FitContext) -> Any:
        """Returns the `lm_zeroshot` that will read, not yet awake."""
        self._names, reader = Catalogue.of(context.schema).names, self._reader()
        try:
            reader.prepare(context)
            reader.fetch(weights=not context.dry_run)
        except UserError as error:
            raise UserError(f"{error} To do without it, set model.base=null.") from error
        self.base, self.revision, self.precision = reader.name, reader.revision, reader.precision
        kind = context.schema.settings["kind"]
        self._key = (
            code_digest("models"),
            self.base,
            self.revision,
            self.precision,
            kind,
            self._names,
        )
        if not holds(KIND, self._key):
            everything = users_frame([(np.zeros(0, int), None)])
            context.notes.append(f"Once for these names, {reader.cost(everything)[1]}")
        return reader

    def of_catalogue(self, reader: Any) -> np.ndarray:
        def fill(folder: Path) -> None:
            reader.wake()
            np.save(folder / "scores.npy", reader.score_names(self._names))

        scores = np.load(cached(KIND, self._key, fill) / "scores.npy")
        del self._names, self._key
        self.mean = float(scores[np.isfinite(scores)].mean())
        return scores - self.mean

    def of_new(self, names: Sequence[str], schema: Schema) -> np.ndarray:
        return self.reader(schema).score_names(names) - self.mean

    def reader(self, schema: Schema) -> Any:
        """For a saved run."""
        reader = self._reader()
        reader.schema, reader.precision = schema, self.precision
        reader.wake()
        return reader

    def _reader(self) -> Any:
        from bakeoff.models.recommending.causal import CausalZeroShot

        return CausalZeroShot(base=self.base, revision=self.revision)


def _counts(names: Sequence[str]) -> sparse.csr_matrix:
    hasher = HashingVectorizer(
        token_pattern=r"\w+",
        strip_accents="unicode",
        n_features=SLOTS,
        alternate_sign=False,
        norm=None,
        binary=True,
        dtype=np.float32,
    )
    return hasher.transform(names)
