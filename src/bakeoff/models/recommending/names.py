"""What an item's name alone says about it. This is all that is known of a new item."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer
from sklearn.linear_model import Ridge

from bakeoff.cache import cached
from bakeoff.tasks.recommending_lists import users_frame
from bakeoff.training.context import FitContext

SLOTS = 2**18
# Items of one word that it takes to be half believed.
RIDGE = 3.0


class Words:
    """Names as TF-IDF vectors, and what their words say of an item's ratings."""

    def __init__(self, names: Sequence[str], facts: np.ndarray, weights: np.ndarray) -> None:
        """`facts` are (items, kinds), each item's counting for its weight."""
        counts = _counts(names)
        self.idf = TfidfTransformer().fit(counts)
        self.vectors = self.idf.transform(counts)
        self.ridge = Ridge(RIDGE, solver="lsqr").fit(self.vectors, facts, weights)

    def add(self, names: Sequence[str]) -> None:
        self.vectors = sparse.vstack([self.vectors, self.idf.transform(_counts(names))], "csr")

    def guesses(self) -> np.ndarray:
        return self.ridge.predict(self.vectors)

    def likeness(self, histories: sparse.csr_matrix) -> np.ndarray:
        """Of each item's name to the history's: the mean cosine, (users, items)."""
        mean = sparse.diags(1 / histories.getnnz(1).clip(1), dtype=np.float32) @ histories
        return (self.vectors @ (mean @ self.vectors).T).T.toarray()


class Fame:
    """`lm_zeroshot`'s score for each name after an empty history: one pass, whatever the users."""

    def __init__(self, base: str, revision: str | None) -> None:
        self.base, self.revision = str(base), revision

    def check(self, context: FitContext, items: int) -> None:
        self._model = self._reader()
        self._model.prepare(context)
        self.base, self.revision = self._model.name, self._model.revision
        note = self._model.cost(users_frame([(np.zeros(0, int), np.arange(items))]))[1]
        context.notes.append(f"The first time with these names, {note}")
        if not context.dry_run:
            self._model.open(weights=True)

    def of_catalogue(self, names: Sequence[str], kind: str) -> np.ndarray:
        def fill(folder: Path) -> None:
            np.save(folder / "scores.npy", self._model.score_names(names))

        # A folder has no revision, and may be trained again.
        stamps = [file.stat().st_mtime_ns for file in sorted(Path(self.base).rglob("*.safetensors"))]
        key = self.base, self.revision, stamps, self._model.precision, kind, list(names)
        scores = np.load(cached("names", key, fill) / "scores.npy")
        del self._model
        return scores

    def of_new(self, names: Sequence[str], schema: Any) -> np.ndarray:
        model = self._reader()
        model.schema, model.precision = schema, "auto"
        model.wake()
        return model.score_names(names)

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
