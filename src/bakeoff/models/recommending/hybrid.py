"""`hybrid`: a weighted sum of the other recommenders, of item-to-item signals and of names.

The weights are fitted on lists drawn from the validation users, who are never trained on.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from scipy import optimize

from bakeoff.errors import require, require_positive
from bakeoff.models.recommending.base import PRACTICE_LISTS, Learner, Ratings, matrix
from bakeoff.models.recommending.names import Fame
from bakeoff.models.recommending.signals import Signals
from bakeoff.models.storage import Stored
from bakeoff.schema import Split, Task
from bakeoff.tasks.recommending_lists import (
    CANDIDATES,
    CATALOGUE,
    CHUNK_SCORES,
    HISTORY,
    PAPER,
    Catalogue,
    Lists,
    candidates_of,
    flat,
    shortlists,
)
from bakeoff.training.context import FitContext

# Of the whole catalogue, the weights are fitted on the likeliest items and a sample of the rest.
LIKELIEST, OTHERS = 200, 100
# The ridge on the weights, which is shared out among the validation users.
RIDGE = 4.0


class Hybrid(Stored):
    """conf/model/hybrid.yaml explains each setting."""

    tasks = (Task.RECOMMENDING,)

    def __init__(
        self, *, base: str | None, revision: str | None, max_names: int, members: dict[str, Any]
    ) -> None:
        require_positive("model", max_names=max_names)
        self.members = {name: member for name, member in (members or {}).items() if member}
        require(
            all(isinstance(member, Learner) for member in self.members.values()),
            "Each of model.members must be a recommender that learns, such as ease, or null.",
        )
        self.fame, self.max_names = None if base is None else Fame(base, revision), max_names

    def check(self, context: FitContext) -> None:
        names = Catalogue.of(context.schema).names
        if self.fame and len(names) > self.max_names:
            context.notes.append(
                f"The language model is left out, as there are {len(names):,} items. "
                "To have it read their names once, raise model.max_names."
            )
        if self.fame and any(names) and len(names) <= self.max_names:
            self.fame.check(context)
        else:
            self.fame = None

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema, ratings = context.schema, Ratings(train, val, context)
        names = Catalogue.of(self.schema).names
        fame = self.fame.of_catalogue() if self.fame else np.full(len(names), np.nan)
        chosen = {name: member.study(ratings) for name, member in self.members.items()}
        self.signals = Signals(ratings, names, self.members, fame)
        # Telling a like from dislikes is not finding it in the catalogue, which `recommend` does.
        self.weights, shares = {}, {}
        for protocol in {CATALOGUE, self.schema.settings["protocol"]}:
            lists = ratings.lists(protocol == PAPER, PRACTICE_LISTS[protocol == PAPER])
            table = pd.concat(self._examples(lists, context.seed))
            self.weights[protocol], shares[protocol] = fit_weights(table, RIDGE / len(val))
        self._settle()
        context.details.update(members=chosen, weights=shares)
        context.details.update(language_model=self.fame and self.fame.base)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        weights = self.weights[CATALOGUE if inputs[CANDIDATES].isna().all() else PAPER]
        fixed = sum(weights[name] * values for name, values in self.of_items.items())

        def score(histories: Lists, candidates: Lists) -> Lists:
            own = self.signals.of_users(matrix(histories, self.items)[:, :-1])
            total: Any = fixed + sum(np.float32(weights[name]) * values for name, values in own)
            return [row[items] for row, items in zip(total, candidates, strict=True)]

        return shortlists(inputs, self.items, score, self._chunk)

    def add_items(self, names: Sequence[str]) -> None:
        unread = np.full(len(names), np.nan)
        self.signals.add_items(names, self.fame.of_new(names, self.schema) if self.fame else unread)
        self._settle()

    def _settle(self) -> None:
        self.of_items = self.signals.of_items()

    @property
    def items(self) -> int:
        return self.signals.likes.shape[1]

    @property
    def _chunk(self) -> int:
        return max(CHUNK_SCORES // max(self.signals.likes.shape), 1)

    def _examples(self, lists: Split, seed: int) -> Iterator[pd.DataFrame]:
        """The signals of each list's items, indexed by the list and by whether they are liked."""
        rng, of_items = np.random.default_rng([seed, 4]), self.signals.of_items()
        for start in range(0, len(lists), self._chunk):
            inputs = lists.inputs.iloc[start : start + self._chunk]
            own = dict(self.signals.of_users(matrix(inputs[HISTORY].tolist(), self.items)[:, :-1]))
            chosen, liked = [], []
            for user, (history, items) in enumerate(inputs[[HISTORY, CANDIDATES]].to_numpy()):
                if items is None:
                    rough = sum((own[name][user] for name in self.members), of_items["popularity"])
                    items = candidates_of(history, None, self.items)
                    items = items[np.argsort(-rough[items], kind="stable")]
                    items = np.r_[items[:LIKELIEST], rng.permutation(items[LIKELIEST:])[:OTHERS]]
                chosen.append(items)
                liked.append(np.isin(items, lists.target.iloc[start + user].liked))
            users, items = flat(chosen)
            columns = {name: values[items] for name, values in of_items.items()}
            columns |= {name: values[users, items] for name, values in own.items()}
            yield pd.DataFrame(columns, [start + users, np.concatenate(liked)])


def fit_weights(table: pd.DataFrame, ridge: float) -> tuple[dict[str, float], dict[str, float]]:
    """By the softmax loss over each list. None is negative, which few users would overfit.

    Returns them, and each signal's share of their total once all are on one scale.
    """
    lists, liked = (table.index.get_level_values(i).to_numpy() for i in (0, 1))
    signals = (table - table.groupby(lists).transform("mean")).to_numpy(float)
    spread = np.where(signals.std(0) > 1e-6, signals.std(0), np.inf)
    signals, starts = signals / spread, np.flatnonzero(np.diff(lists, prepend=-1))
    found = np.bincount(lists, liked)
    counted = (found > 0) / (np.count_nonzero(found) or 1)
    wanted = liked * (counted / found.clip(1))[lists] @ signals

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        scores = signals @ weights
        norms = np.logaddexp.reduceat(scores, starts)
        expected = np.exp(scores - norms[lists]) * counted[lists] @ signals
        value = counted @ norms - wanted @ weights + ridge * weights @ weights / 2
        return value, expected - wanted + ridge * weights

    size = signals.shape[1]
    weights = optimize.minimize(loss, np.zeros(size), jac=True, bounds=[(0, None)] * size).x
    shares = pd.Series(weights / (weights.sum() or 1), table.columns).round(3)
    shown = shares[shares > 0].sort_values(ascending=False)
    return dict(zip(table.columns, (weights / spread).tolist(), strict=True)), shown.to_dict()
