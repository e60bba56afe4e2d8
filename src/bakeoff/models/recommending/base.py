"""What the recommenders that learn from ratings share."""

import copy
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from bakeoff.models.storage import Stored
from bakeoff.schema import Split, Task
from bakeoff.tasks.choice import scoring_for
from bakeoff.tasks.recommending_lists import (
    CANDIDATES,
    CATALOGUE,
    PAPER,
    Catalogue,
    Lists,
    draw,
    shortlists,
    users_frame,
)
from bakeoff.training.context import FitContext

# Lists drawn from the validation users to choose settings on. Five candidates tell little each.
PRACTICE_LISTS = {True: 2000, False: 400}


class Training:
    """Training users by items, and the validation users' lists to practise on."""

    def __init__(self, train: Split, val: Split, context: FitContext, serves: bool = False) -> None:
        """A model that `serves` is used on its own, and not as a part of another."""
        self.context, self.val = context, val
        self.settings = context.schema.settings
        self.items = len(Catalogue.of(context.schema).ids)
        self.likes = matrix([own.liked for own in train.target], self.items)
        self.dislikes = matrix([own.disliked for own in train.target], self.items)
        rated = matrix([np.r_[own.liked, own.disliked] for own in train.target], self.items)
        rated.data = np.concatenate([own.stars for own in train.target])
        self.stars = rated
        self.is_paper, self.serves = self.settings["protocol"] == PAPER, serves
        self._practice = cache(lambda paper: self.lists(paper, PRACTICE_LISTS[paper]))

    def lists(self, paper: bool, count: int, long: bool = False) -> Split:
        """Drawn as the test lists are, but several from each user if there are few.

        A `long` history is half of a user's likes.
        """
        rng, settings = np.random.default_rng([self.context.seed, 3]), self.settings
        users = np.resize(rng.permutation(len(self.val)), count)
        target = self.val.target.iloc[users].reset_index(drop=True)
        negatives = settings["negatives"] if paper else None
        sizes = [len(own.liked) // 2 if long else settings["history"] for own in target]
        drawn = (draw(own, size, negatives, rng) for own, size in zip(target, sizes, strict=True))
        return Split(users_frame(drawn), target, users)

    def best(self, model: Any, options: Sequence[Any], adopt: Callable[[Any], object]) -> Any:
        """Adopts the option with which `model` does best on the headline metric, and returns it."""
        chosen = self._best_for(self.is_paper, model, options, adopt)
        if self.is_paper and self.serves:  # `recommend` ranks the catalogue, which is another task
            adopt(self._best_for(False, model, options, adopt))
            model.for_catalogue = copy.copy(model)
        adopt(chosen)
        return chosen

    def _best_for(
        self, paper: bool, model: Any, options: Sequence[Any], adopt: Callable[[Any], object]
    ) -> Any:
        settings = self.settings | {"protocol": PAPER if paper else CATALOGUE}
        scoring, values = scoring_for(replace(self.context.schema, settings=settings)), []
        metric = self.context.metric if paper == self.is_paper else scoring.usual_metric
        for option in options if len(options) > 1 else ():
            adopt(option)
            lists = self._practice(paper)
            values.append(
                scoring.estimate(metric, scoring.rows(lists, model.predict(lists.inputs))).value
            )
        return options[int(np.argmax(values or [0]))]


class Learner(Stored):
    """A subclass learns from `Training`, and scores every item for a matrix of histories."""

    tasks = (Task.RECOMMENDING,)
    # Itself, with the settings that suit the whole catalogue, if it was tuned for another protocol.
    for_catalogue: Learner | None = None

    def learn(self, ratings: Training) -> dict[str, Any]:
        """Returns what it chose."""
        raise NotImplementedError

    def scores(self, histories: sparse.csr_matrix) -> np.ndarray:
        """(users, items + 1). The last column is for an item that nobody has rated."""
        raise NotImplementedError

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        context.details.update(self.study(Training(train, val, context, serves=True)))
        self.schema = context.schema

    def study(self, ratings: Training) -> dict[str, Any]:
        self.items = self.known = ratings.items
        return self.learn(ratings)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        other = self.for_catalogue if inputs[CANDIDATES].isna().all() else None
        return shortlists(inputs, self.items, (other or self).score)

    def score(self, histories: Lists, candidates: Lists) -> Lists:
        scores = self.scores(matrix(histories, self.known))
        return [row[own.clip(max=self.known)] for row, own in zip(scores, candidates, strict=True)]

    def wide_scores(self, histories: sparse.csr_matrix) -> np.ndarray:
        """For histories with a column for each item, added ones too. Of the same shape."""
        narrow = histories[:, : self.known]
        narrow.resize(narrow.shape[0], self.known + 1)
        return self.scores(narrow)[:, np.arange(histories.shape[1]).clip(max=self.known)]

    def add_items(self, names: Sequence[str]) -> None:
        self.items += len(names)


def matrix(lists: Lists, items: int) -> sparse.csr_matrix:
    """With a last, empty column, which stands for any item added since."""
    columns = np.concatenate(lists).astype(np.int32).clip(max=items)
    starts = np.r_[0, np.cumsum([len(own) for own in lists])]
    ones = (columns < items).astype(np.float32)
    return sparse.csr_matrix((ones, columns, starts), (len(lists), items + 1))


def totals(ratings: sparse.csr_matrix) -> np.ndarray:
    """For each item."""
    return np.asarray(ratings.sum(0), np.float32)[0]


def choices(setting: Any, usual: Sequence[Any]) -> Sequence[Any]:
    return usual if setting == "auto" else [setting]
