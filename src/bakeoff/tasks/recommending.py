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
    cells,
)
from bakeoff.tasks.scoring import Scoring, Words, excerpt


class Shown(NamedTuple):
    """The items in each user's best ten."""

    users: np.ndarray
    items: np.ndarray
    catalogue: int


class RecommendingScoring(Scoring):
    words = Words(
        "users", "users", "a tie of all items", ("worst misses, by history", "row", "liked", "put first")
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
        """Each user's items, best first. A user with a score that is NaN falls back to a tie."""
        require(
            isinstance(predicted, pd.DataFrame)
            and predicted.index.equals(index)
            and {"items", "prediction"} <= set(predicted),
            "The model's predict must return a DataFrame on its inputs' index, with each user's "
            "best candidates in `items` and their scores in `prediction`.",
        )
        ordered, scored, failed = [], [], []
        for items, scores in zip(predicted["items"], predicted["prediction"], strict=True):
            items, scores = np.asarray(items, np.int32), np.asarray(scores, float)
            failed.append(bool(np.isnan(scores).any()))
            order = np.argsort(-scores, kind="stable")[: 0 if failed[-1] else None]
            ordered.append(items[order])
            scored.append(scores[order])
        columns = {"items": cells(ordered), "prediction": cells(scored), "fallback": failed}
        return pd.DataFrame(columns, index)

    def rows(self, split: Split, predicted: pd.DataFrame) -> pd.DataFrame:
        finished = self.finish(predicted, split.inputs.index)
        given = split.inputs[HISTORY], split.inputs[CANDIDATES], split.target
        users = zip(*given, finished["items"], finished["prediction"], strict=True)
        parts = [self._placed(*user) for user in users]
        sizes = np.array([len(part["item"]) for part in parts])
        # On a user's first row alone, so that its sum counts users.
        fallback = np.zeros(sizes.sum(), bool)
        fallback[sizes.cumsum() - sizes] = finished["fallback"]
        known = {"row": split.target.index.repeat(sizes), "unit": split.units.repeat(sizes)}
        columns = {key: np.concatenate([part[key] for part in parts]) for key in parts[0]}
        return pd.DataFrame(known | columns | {"fallback": fallback})

    def _placed(
        self, history: Any, candidates: Any, verdicts: Any, items: np.ndarray, scores: np.ndarray
    ) -> dict[str, np.ndarray]:
        """Candidates that the model left out tie below those it kept."""
        whole, liked = candidates is None, set(verdicts.liked.tolist())
        liked = liked - set(history.tolist()) if whole else liked & set(candidates.tolist())
        count = len(self.catalogue.ids) - len(history) if whole else len(candidates)
        listed = items.tolist()
        kept = [i for i, item in enumerate(listed) if i < TOP or item in liked]
        rest = sorted(liked.difference(listed))
        above, through = (np.searchsorted(-scores, -scores[kept], s) for s in ("left", "right"))
        stored = [listed[i] for i in kept] + rest
        return {
            "item": np.array(stored),
            "truth": np.array([item in liked for item in stored], float),
            "prediction": np.append(scores[kept], np.full(len(rest), np.nan)),
            "above": np.append(above, np.full(len(rest), len(items))),
            "tied": np.append(through - above, np.full(len(rest), count - len(items))),
            "shown": np.arange(len(stored)) < min(TOP, len(items)),
        }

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
