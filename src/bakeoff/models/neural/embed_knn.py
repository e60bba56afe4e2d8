"""`model=embed_knn`: a row gets the answer of the training rows nearest to it."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from scipy import sparse

from bakeoff.errors import require, require_positive
from bakeoff.features.parts import Parts
from bakeoff.features.prompts import describe
from bakeoff.models.classical.kernels import Products, Weighing, closeness, nearest, neighbour_hints
from bakeoff.models.on_parts import OnParts
from bakeoff.schema import Role
from bakeoff.tasks.choice import scoring_for
from bakeoff.training.context import FitContext, TrainerSettings

COUNTS, COLUMN_WEIGHTS = (1, 3, 5, 10, 20, 40), (0.0, 0.05, 0.2, 1.0)
TRIAL_ROWS, CHUNK_CELLS = 2000, 10_000_000


class EmbedKnn(OnParts):
    """Distance is that of the texts' embeddings, plus `column_weight` times that of the numbers,
    parsed measures and categories. A table with no text needs no embedding model."""

    reads_ngrams = False

    def __init__(
        self,
        *,
        base: str,
        max_length: int,
        neighbours: int | str,
        column_weight: float | str,
        revision: str | None = None,
    ) -> None:
        require_positive("model", max_length=max_length)
        require_positive("model", int, "auto", neighbours=neighbours)
        require_positive("model", float, "auto", 0, column_weight=column_weight)
        self.base, self.revision, self.max_length = str(base), revision, max_length
        self._counts = COUNTS if neighbours == "auto" else [int(neighbours)]
        self._weights = COLUMN_WEIGHTS if column_weight == "auto" else [float(column_weight)]

    def check(self, context: FitContext) -> None:
        self.schema = context.schema
        if not context.dry_run:
            self._open(context.trainer)

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self._open(TrainerSettings())

    def learn(
        self,
        parts: Parts,
        y: np.ndarray,
        units: np.ndarray,
        folds: np.ndarray | None,
        context: FitContext,
    ) -> np.ndarray:
        targets = self._targets(y, context)
        self.weighing, self.y, self.values = Weighing(parts, targets), y, targets[:, -1].copy()
        self.known, self.rows = self._place(parts, training=True), parts.table.index.to_numpy()
        # As one array of bytes, which is stored far faster than a list of strings.
        excerpts = [
            text.replace("\0", " ") for text in scoring_for(self.schema).excerpts(parts.table)
        ]
        self.excerpts = np.frombuffer("\0".join(excerpts).encode(), np.uint8)

        trial, losses = np.random.default_rng(context.seed).permutation(len(y))[:TRIAL_ROWS], {}
        for weight in self._weights if self._embedder else [1.0]:
            sample = [part[trial] for part in self.known]
            at, near = self._nearest(sample, weight, max(self._counts), (units[trial], units))
            for count in self._counts:
                outputs = self._vote(at[:, :count], near[:, :count])
                losses[weight, count] = context.evaluator.judge(y[trial], outputs).loss
        self.column_weight, self.count = min(losses, key=losses.__getitem__)
        context.details.update(neighbours=self.count, column_weight=self.column_weight)
        if self._embedder:
            context.details.update(embeddings=self.base, revision=self.revision)
        if folds is None:
            return np.empty((0, 0))
        return self._guess(
            *self._nearest(self.known, self.column_weight, self.count, (units, units))
        )

    def guess(self, parts: Parts) -> np.ndarray:
        return self._guess(*self._nearest(self._place(parts), self.column_weight, self.count))

    def explain(self, inputs: pd.DataFrame, count: int) -> pd.DataFrame:
        """The predictions, and each row's `count` nearest training rows."""
        require(
            type(count) is int and 0 < count <= 100, f"neighbours={count} must be from 1 to 100."
        )
        place = self._place(self.reader.transform(inputs))
        at, near = self._nearest(place, self.column_weight, max(count, self.count))
        voters = at[:, : self.count], near[:, : self.count]
        shares = np.zeros(at.shape)
        shares[:, : self.count] = _shares(voters[1])
        truths = np.array(self.schema.classes, object)[self.y] if self.schema.classes else self.y
        texts = np.array(self.excerpts.tobytes().decode().split("\0"), object)
        shown: dict[str, np.ndarray] = {}
        for rank, found in enumerate(at.T[:count]):
            own = {"row": self.rows[found], "truth": truths[found], "weight": shares[:, rank]}
            own |= {"similarity": near[:, rank].round(6), "input": texts[found]}
            shown |= {f"neighbour_{rank + 1}_{name}": cells for name, cells in own.items()}
        predicted = self.schema.frame(self._vote(*voters), inputs.index)
        return pd.concat([predicted, pd.DataFrame(shown, inputs.index)], axis=1)

    def _open(self, trainer: TrainerSettings) -> None:
        self._embedder = None
        if self.schema.names(Role.TEXT, Role.JSON):
            from bakeoff.models.neural.sentences import Embedder

            self._embedder = Embedder(self.base, self.revision, self.max_length, trainer)
            self.base, self.revision = self._embedder.name, self._embedder.revision

    def _place(self, parts: Parts, training: bool = False) -> list:
        """The rows' embeddings, numbers and categories."""
        points, vectors = self.weighing.points(parts), np.zeros((len(parts), 0), np.float32)
        if self._embedder:
            names = [*self.schema.names(Role.TEXT), *self.schema.names(Role.JSON)]
            texts = describe(parts.table, self.schema, [(name, None) for name in names])
            vectors = self._embedder.once(texts) if training else self._embedder(texts)
        return [vectors, points.numbers, sparse.csr_matrix(points.categories)]

    def _nearest(
        self, place: list, weight: float, count: int, units: tuple[np.ndarray, ...] | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """`units` are those of the rows and of the training rows: none is its own neighbour."""
        found = [
            nearest(near if units is None else near * (units[0][rows, None] != units[1]), count)
            for rows, near in self._similarities(place, weight)
        ]
        at, near = zip(*found, strict=True)
        return np.concatenate(at), np.concatenate(near)

    def _similarities(self, place: list, weight: float) -> Iterator[tuple[slice, np.ndarray]]:
        """exp(-distance² / 2), where unlike categories are at distance 1."""
        own, known = (np.c_[each[0], each[1] * weight**0.5] for each in (place, self.known))
        products, step = Products(self.known[2]), CHUNK_CELLS // len(known) + 1
        # Or which of several equal rows are chosen would depend on how many are asked for.
        earlier_first = np.linspace(1, 1 - 1e-8, len(known))
        for rows in (slice(start, start + step) for start in range(0, len(own), step)):
            near = closeness(own[rows], known, 0.5)
            if weight and self.known[2].nnz:
                near *= np.exp(weight / 2 * (products(place[2][rows]) - 1))
            yield rows, near.clip(1e-30, 1) * earlier_first

    def _guess(self, at: np.ndarray, near: np.ndarray) -> np.ndarray:
        return np.c_[self._vote(at, near), neighbour_hints(at, near, self.values)]

    def _vote(self, at: np.ndarray, near: np.ndarray) -> np.ndarray:
        """The neighbours' weighted class shares, mean or median."""
        shares, found = _shares(near), self.y[at]
        if classes := len(self.schema.classes):
            votes = np.zeros((len(at), classes))
            np.add.at(votes, (np.arange(len(at))[:, None], found), shares)
            # No class is ruled out just because no neighbour has it.
            prior = 0.5 / (at.shape[1] + 10)
            return (1 - prior) * votes + prior * np.array(self.schema.fallback)
        if self.wants_mean:
            return (shares * found).sum(1, keepdims=True)
        return np.quantile(found, 0.5, axis=1, weights=shares, method="inverted_cdf")[:, None]


def _shares(near: np.ndarray) -> np.ndarray:
    """Inversely as the squared distance. One that is ruled out, at 0, gets next to nothing."""
    weights = np.where(near > 0, 1 / (1.01 - near), 1e-12)
    return weights / weights.sum(1, keepdims=True)
