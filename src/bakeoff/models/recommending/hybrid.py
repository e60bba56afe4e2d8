"""`hybrid`: a weighted sum of the other recommenders, of item-to-item signals and of names.

The weights are fitted on lists drawn from the validation users, who are never trained on.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.errors import require, require_positive
from bakeoff.models.recommending.base import PRACTICE_LISTS, Learner, Training, matrix
from bakeoff.models.recommending.names import Fame
from bakeoff.models.recommending.signals import Signals
from bakeoff.models.recommending.weights import fit_weights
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
# A real user's whole history says more than the few likes of a test list, and has its own weights.
LONG = "long histories"
# A second stage weighs that sum against the language model's score after the history.
PROMPTED, PROMPTED_LISTS = "with prompts", 240


class Hybrid(Stored):
    """conf/model/hybrid.yaml explains each setting."""

    tasks = (Task.RECOMMENDING,)

    # `lm_zeroshot` itself, which is never stored.
    _reader: Any = None

    def __init__(
        self,
        *,
        base: str | None,
        revision: str | None,
        max_names: int,
        few_users: int,
        members: dict[str, Any],
    ) -> None:
        require_positive("model", max_names=max_names)
        require_positive("model", int, 0, few_users=few_users)
        self.few_users = few_users
        self.members = {name: member for name, member in (members or {}).items() if member}
        require(
            all(isinstance(member, Learner) for member in self.members.values()),
            "Each of model.members must be a recommender that learns, such as ease, or null.",
        )
        self.fame, self.max_names = None if base is None else Fame(base, revision), max_names

    def check_rows(self, train: Split, val: Split, context: FitContext) -> None:
        names = Catalogue.of(context.schema).names
        if self.fame and len(names) > self.max_names:
            context.notes.append(
                f"The language model is left out, as there are {len(names):,} items. "
                "To have it read their names once, raise model.max_names."
            )
        if self.fame and any(names) and len(names) <= self.max_names:
            self._reader = self.fame.check(context)
        else:
            self.fame = None
        is_paper = context.schema.settings["protocol"] == PAPER
        self.prompts = bool(self.fame) and is_paper and len(train) <= self.few_users
        if self.prompts:
            practice = val.inputs.iloc[np.arange(PROMPTED_LISTS) % len(val)]
            cost = self._reader.cost(pd.concat([practice, val.inputs, context.test_inputs]))[1]
            context.notes.append(f"As the training users are few, {cost}")

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema, ratings = context.schema, Training(train, val, context)
        names = Catalogue.of(self.schema).names
        fame = self.fame.of_catalogue(self._reader) if self.fame else np.full(len(names), np.nan)
        chosen = {name: member.study(ratings) for name, member in self.members.items()}
        self.signals = Signals(ratings, names, self.members, fame)
        # Telling a like from dislikes is not finding it in the catalogue, which `recommend` does.
        self.weights, shares = {}, {}
        for protocol in dict.fromkeys([self.schema.settings["protocol"], CATALOGUE, LONG]):
            paper = protocol == PAPER
            lists = ratings.lists(paper, PRACTICE_LISTS[paper], long=protocol == LONG)
            table = pd.concat(self._examples(lists, context.seed))
            self.weights[protocol], shares[protocol] = fit_weights(table, RIDGE / len(val))
        self._settle()
        if self.prompts:
            self._reader.wake()
            lists = ratings.lists(True, PROMPTED_LISTS)
            given = lists.inputs[HISTORY].tolist(), lists.inputs[CANDIDATES].tolist()
            liked = [np.isin(c, own.liked) for c, own in zip(given[1], lists.target, strict=True)]
            table = self._with_prompts(*given).set_axis(list(flat(liked)))
            self.weights[PROMPTED], shares[PROMPTED] = fit_weights(table, 1 / PROMPTED_LISTS)
        context.details.update(members=chosen, weights=shares)
        context.details.update(language_model=self.fame and self.fame.base)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        protocol = CATALOGUE if inputs[CANDIDATES].isna().all() else PAPER

        def score(histories: Lists, candidates: Lists) -> Lists:
            if not (self.prompts and protocol == PAPER):
                return self._weighted(protocol, histories, candidates)
            total = self._with_prompts(histories, candidates) @ pd.Series(self.weights[PROMPTED])
            return np.split(total.to_numpy(), np.cumsum(list(map(len, candidates)))[:-1])

        return shortlists(inputs, self.items, score, self._chunk)

    def _weighted(self, protocol: str, histories: Lists, candidates: Lists) -> Lists:
        long = np.array([len(own) for own in histories]) > 2 * self.schema.settings["history"]
        sets = pd.DataFrame({key: self.weights[key] for key in (protocol, LONG)})
        at = (long & (protocol == CATALOGUE)).astype(int)
        # Summed, not multiplied as matrices, whose rounding would part items that are alike.
        fixed = sum(np.outer(sets.loc[name], values) for name, values in self.of_items.items())
        total: Any = np.asarray(fixed)[at]
        for name, values in self.signals.of_users(matrix(histories, self.items)[:, :-1]):
            total += sets.loc[name].to_numpy()[at, None] * values
        return [row[items] for row, items in zip(total, candidates, strict=True)]

    def _with_prompts(self, histories: Lists, candidates: Lists) -> pd.DataFrame:
        """A row for each candidate. One that has no name gets its list's mean likelihood."""
        assert self.fame
        self._reader = self._reader or self.fame.reader(self.schema)
        users, read = flat(self._reader.score(histories, candidates))
        read = pd.Series(read).where(np.isfinite(read))
        read = (read - read.groupby(users).transform("mean")).fillna(0)
        parts = [slice(i, i + self._chunk) for i in range(0, len(histories), self._chunk)]
        rest = [own for at in parts for own in self._weighted(PAPER, histories[at], candidates[at])]
        return pd.DataFrame({"the other signals": np.concatenate(rest), "lm_zeroshot": read})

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
