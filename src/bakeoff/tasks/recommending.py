"""Metrics for recommending. Users are the independent unit, and tied items share their places.

A stored row is one of a user's liked candidates or best ten, with its place among all candidates.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from bakeoff.errors import require
from bakeoff.schema import Schema, Split
from bakeoff.tasks.metric import Estimate, Metric, mean_of
from bakeoff.tasks.places import Places, discounts
from bakeoff.tasks.recommending_lists import (
    CANDIDATES,
    HISTORY,
    PAPER,
    TOP,
    Catalogue,
    flat,
)
from bakeoff.tasks.scoring import Scoring, Words, excerpt


class Shown(NamedTuple):
    """The items in each user's best ten."""

    users: np.ndarray
    items: np.ndarray
    catalogue: int


class RecommendingScoring(Scoring):
    words = Words(
        "users",
        "users",
        "a tie of all items",
        ("worst misses, by history", "row", "liked", "put first"),
    )

    def __init__(self, schema: Schema) -> None:
        super().__init__(schema)
        self.catalogue = Catalogue.of(schema)
        self.is_paper = schema.settings["protocol"] == PAPER
        self.usual_metric = "map@1" if self.is_paper else "ndcg@10"
        listed = {"map@1": first_is_liked, "ndcg@10": ndcg}
        if not self.is_paper:
            listed = {"ndcg@10": ndcg, "recall@10": recall, "coverage": coverage} | listed
        self.metrics = {
            name: Metric(compute, higher_is_better=True, is_share=compute is first_is_liked)
            for name, compute in listed.items()
        }

    def finish(self, predicted: pd.DataFrame, index: pd.Index) -> pd.DataFrame:
        """A row for each `user`, by position, and `item`, best first. A user with a score that is
        NaN has none, and so falls back to a tie of all candidates."""
        require(
            isinstance(predicted, pd.DataFrame)
            and predicted.index.equals(index)
            and {"items", "prediction"} <= set(predicted),
            "The model's predict must return a DataFrame on its inputs' index, with each user's "
            "best candidates in `items` and their scores in `prediction`.",
        )
        (users, items), (_, scores) = flat(predicted["items"]), flat(predicted["prediction"])
        kept = np.flatnonzero(~np.isin(users, users[np.isnan(scores)]))
        kept = kept[np.lexsort((-scores[kept], users[kept]))]
        columns = {"user": users, "item": items.astype(int), "prediction": scores.astype(float)}
        return pd.DataFrame({name: values[kept] for name, values in columns.items()})

    def rows(self, split: Split, predicted: pd.DataFrame) -> pd.DataFrame:
        listed, size = self.finish(predicted, split.inputs.index), len(self.catalogue.ids)
        users, items, scores = (listed[name].to_numpy() for name in listed)
        places = Places.of_sorted(users, scores, len(split))
        wanted, candidates = self._wanted(split)
        keys = users * size + items
        shown = np.arange(len(users)) - np.searchsorted(users, users) < TOP
        listed = listed.assign(
            truth=np.isin(keys, wanted), above=places.above, tied=places.tied, shown=shown
        )
        # Candidates that the model left out tie below those it kept.
        user, item = np.divmod(wanted[~np.isin(wanted, keys)], size)
        above = places.total()[user]
        rest = pd.DataFrame({"user": user, "item": item, "prediction": np.nan, "truth": True})
        rest = rest.assign(above=above, tied=candidates[user] - above, shown=False)
        rows = pd.concat([listed[listed["truth"] | shown], rest])
        rows = rows.sort_values("user", kind="stable", ignore_index=True)
        user = rows.pop("user")
        # On a user's first row alone, so that its sum counts users.
        fallback = (rows["above"] == 0) & rows["prediction"].isna() & ~user.duplicated()
        known = pd.DataFrame({"row": split.target.index[user], "unit": split.units[user]})
        return known.join(rows.assign(truth=rows["truth"].astype(float), fallback=fallback))

    def _wanted(self, split: Split) -> tuple[np.ndarray, np.ndarray]:
        """The liked candidates, as user x catalogue size + item, and each user's candidates."""
        size = len(self.catalogue.ids)
        users, items = flat(split.inputs[CANDIDATES if self.is_paper else HISTORY])
        likers, liked = flat([own.liked for own in split.target])
        keys, counts = likers * size + liked, np.bincount(users, minlength=len(split))
        given = np.isin(keys, users * size + items)
        return (keys[given], counts) if self.is_paper else (keys[~given], size - counts)

    def arrays(self, rows: pd.DataFrame) -> tuple[Places, Shown]:
        """The places of the liked items, and what was shown."""
        users, distinct = pd.factorize(rows["row"])
        places = Places(users, rows["above"].to_numpy(), rows["tied"].to_numpy(), len(distinct))
        shown = rows["shown"].to_numpy()
        best = Shown(users[shown], rows["item"].to_numpy()[shown], len(self.catalogue.ids))
        return places.only(rows["truth"].to_numpy() > 0), best

    def validator(self, val: Split) -> Callable[[Any], tuple[Any, ...]]:
        """Here a model's outputs are its `predict`'s."""
        return lambda predicted: self.arrays(self.rows(val, predicted))

    def units(self, rows: pd.DataFrame) -> np.ndarray:
        return rows.drop_duplicates("row")["unit"].to_numpy()

    def extras(self, rows: pd.DataFrame) -> dict[str, Any]:
        settings = self.schema.settings
        given = f"Given up to {settings['history']} of a user's likes, each model ranks"
        if self.is_paper:
            chance = 1 / (1 + settings["negatives"])
            ranked = f"1 liked and {settings['negatives']} disliked items; chance is {chance:.2g}"
            ranked += ". To judge lists from the whole catalogue, set data.protocol=catalogue"
        else:
            ranked = f"all {len(self.catalogue.ids):,} items, to find the user's other likes"
        return {"units": int(rows["row"].nunique()), "terms": f"{given} {ranked}."}

    def cases(self, split: Split) -> pd.DataFrame:
        label = self.catalogue.label
        histories = [", ".join(map(label, own)) for own in split.inputs[HISTORY]]
        likes = [len(own.liked) for own in split.target]
        return pd.DataFrame({HISTORY: histories, "the user's likes": likes})

    def case_rows(self, rows: pd.DataFrame, metric: str) -> pd.DataFrame:
        """Each user's best-placed like, and the item put first. The miss is what nDCG lost."""
        liked = rows[rows["truth"] > 0].drop_duplicates("row")
        first = rows[rows["shown"]].drop_duplicates("row").set_index("row")["item"]
        label = self.catalogue.label
        return pd.DataFrame(
            {
                "row": liked["row"].to_numpy(),
                "truth": list(map(label, liked["item"])),
                "prediction": first.map(label).reindex(liked["row"], fill_value="").to_numpy(),
                "miss": (1 - _ndcgs(self.arrays(rows)[0])).round(12),
            }
        )

    def excerpts(self, inputs: pd.DataFrame) -> list[str]:
        return list(map(excerpt, inputs[HISTORY]))

    def chart(self, rows: pd.DataFrame, title: str) -> Any:
        from bakeoff.tasks import charts

        liked, _ = self.arrays(rows)
        settings, figure = self.schema.settings, charts.titled(title)
        places = min(1 + settings["negatives"], TOP) if self.is_paper else TOP
        shares = [liked.earned(1, np.eye(places)[i]).mean() for i in range(places)]
        chance = liked.total().mean() / (
            1 + settings["negatives"] if self.is_paper else len(self.catalogue.ids)
        )
        axes = figure.subplots()
        axes.bar(range(1, places + 1), shares, color=charts.BLUE)
        axes.axhline(chance, color="#555", linestyle=":", label=f"chance: {chance:.2g}")
        axes.set(xlabel="place in the list", ylabel="share of users who liked the item there")
        axes.set_xticks(range(1, places + 1))
        axes.legend(loc="upper right")
        return figure


def first_is_liked(liked: Places, shown: Shown) -> Estimate:
    return mean_of(liked.earned(1, np.ones(1)))


def ndcg(liked: Places, shown: Shown) -> Estimate:
    return mean_of(_ndcgs(liked))


def _ndcgs(liked: Places) -> np.ndarray:
    worth = discounts(TOP)
    return liked.earned(1, worth) / worth.cumsum()[liked.total().clip(max=TOP) - 1]


def recall(liked: Places, shown: Shown) -> Estimate:
    return mean_of(liked.earned(1, np.ones(TOP)) / liked.total())


def coverage(liked: Places, shown: Shown) -> Estimate:
    """The share of the catalogue in anyone's best ten. A user moves it by what only they got."""
    times = np.bincount(shown.items, minlength=shown.catalogue)
    own = np.bincount(shown.users, times[shown.items] == 1, liked.count) / shown.catalogue
    return Estimate(float(np.mean(times > 0)), own - own.mean())
