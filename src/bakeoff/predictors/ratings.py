"""Recommendations from a saved run, for one user's likes or a file of users."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.console import say
from bakeoff.data.files.read import Source
from bakeoff.data.ratings.options import RatingsOptions
from bakeoff.data.ratings.read import read_ratings
from bakeoff.data.ratings.titles import parse_title
from bakeoff.errors import UserError, examples, require
from bakeoff.predictors.base import Predictor
from bakeoff.tasks.choice import scoring_for
from bakeoff.tasks.recommending_lists import TOP, WANTED, Catalogue, flat, users_frame


class Recommender(Predictor):
    def __init__(self, *run_and_model: Any) -> None:
        super().__init__(*run_and_model)
        self.items = Finder(Catalogue.of(self.run.schema))

    def recommend(self, *liked: Any, top_k: int = TOP) -> pd.DataFrame:
        """The best items for someone who liked these, which are names or ids, or a list of them."""
        lone_list = len(liked) == 1 and pd.api.types.is_list_like(liked[0])
        given = [self.items.one(str(item)) for item in (liked[0] if lone_list else liked)]
        history = pd.unique(np.array(given, int))
        return self._lists([history], [history], top_k).drop(columns="user")

    def add_items(self, names: str | Iterable[str]) -> None:
        """Items that nobody has rated, by name. They last as long as this object."""
        names = [" ".join(name.split()) for name in ([names] if isinstance(names, str) else names)]
        names = [name for name in dict.fromkeys(names) if name and not self.items.find(name)]
        model: Any = self.model
        require(hasattr(model, "add_items"), f"{self.run.result['model']} can't take new items.")
        if names:
            model.add_items(names)
            self.items.add(names)

    def predict(
        self,
        source: Source,
        *,
        top_k: int = TOP,
        keep_inputs: bool = False,
        encoding: str | None = None,
        sheet: str | None = None,
        decimal: str | None = None,
        day_first: bool | None = None,
    ) -> pd.DataFrame:
        """`top_k` rows for each user of a table of ratings, without the items that they rated."""
        settings = self.run.schema.settings
        reading: Any = {
            "encoding": encoding,
            "sheet": sheet,
            "decimal": decimal,
            "day_first": day_first,
        }
        rating = None if settings["liked"] is None else "auto"
        known = {key: name for key, name in settings["file_columns"].items() if key != "name"}
        ratings = read_ratings(RatingsOptions(source, name=None, rating=rating, **reading), known)
        rows, notes = ratings.rows, ratings.notes
        liked = np.ones(len(rows), bool)
        if "rating" in rows:
            require(
                rows["rating"].max() <= np.ceil(settings["highest"]),
                f"These ratings reach {rows['rating'].max():g}, and the run's reached "
                f"{settings['highest']:g}. Put them on its scale.",
            )
            liked = (rows["rating"] >= settings["liked"]).to_numpy()

        found = self.items.find_all(rows["item"].unique().tolist())
        items = (
            rows["item"].map({t: f[0] if len(f) == 1 else -1 for t, f in found.items()}).to_numpy()
        )
        require(
            (items >= 0).any(),
            f"No row names one item of the run's catalogue: {examples(rows['item'])}. "
            "Use the training file's ids or names.",
        )
        matches = rows["item"].map({text: len(own) for text, own in found.items()})
        for odd, why in ((matches == 0, "not in the catalogue"), (matches > 1, "one of several")):
            if odd.any():
                some = examples(rows["item"][odd])
                notes.append(f"Rows whose item is {why}, ignored: {odd.sum():,} ({some}).")
        users = rows.groupby("user", sort=False).indices
        names = rows["user"].unique()
        seen = [users[name][items[users[name]] >= 0] for name in names]
        histories = [pd.unique(items[own[liked[own]]]) for own in seen]
        if blank := sum(not len(history) for history in histories):
            notes.append(f"Users with no known like, who get the list for a stranger: {blank:,}.")
        for note in notes:
            say(note)
        lists = self._lists(histories, [items[own] for own in seen], top_k)
        return lists.assign(user=names[lists["user"].to_numpy()])

    def _lists(self, histories: Sequence[Any], seen: Sequence[Any], top_k: int) -> pd.DataFrame:
        require(type(top_k) is int and top_k > 0, f"top_k={top_k} must be a whole number above 0.")
        inputs = users_frame((history, None) for history in histories)
        inputs[WANTED] = [top_k + len(own) for own in seen]
        if announce := getattr(self.model, "announce", None):
            announce(inputs)
        best = scoring_for(self.run.schema).finish(self.model.predict(inputs), inputs.index)
        if failed := len(inputs) - best["user"].nunique():
            say(f"The model gave no answer for {failed:,} users, who get no list.")
        (users, rated), size = flat(seen), len(self.items.by_id)
        best = best[~(best["user"] * size + best["item"]).isin(users * size + rated)]
        best = best.groupby("user").head(top_k).reset_index(drop=True)
        catalogue, items = self.items.catalogue, best.pop("item")
        best.insert(1, "rank", best.groupby("user").cumcount() + 1)
        best.insert(2, "item", items.map(catalogue.ids.__getitem__).astype(str))
        best.insert(3, "name", items.map(catalogue.label).astype(str))
        return best


class Finder:
    """Finds items by id, or by name whatever its case, accents and punctuation."""

    def __init__(self, catalogue: Catalogue) -> None:
        self.catalogue = Catalogue([], [], catalogue.marks)
        self.by_id: dict[str, int] = {}
        self.by_name: dict[str, list[int]] = defaultdict(list)
        # Without years and brackets, as "Matrix, The (1999)" is "The Matrix".
        self.by_title: dict[str, list[int]] = defaultdict(list)
        self.add(catalogue.names, catalogue.ids)

    def add(self, names: Sequence[str], ids: Sequence[str] = ()) -> None:
        for key, name in zip(ids or names, names, strict=True):
            item = self.by_id[key] = len(self.catalogue.ids)
            self.catalogue.ids.append(key)
            self.catalogue.names.append(name)
            for spelling in {_plain(name), _plain(self.catalogue.label(item))} if name else ():
                self.by_name[spelling].append(item)
            self.by_title[_plain(parse_title(name)[0])] += [item] * bool(name)

    def find(self, text: str) -> list[int]:
        """By name, and else by id: "300" is the film of that name."""
        found = self.by_name.get(_plain(text), [])
        by_id = [self.by_id[text]] if text in self.by_id else []
        return [i for i in found if self.catalogue.label(i) == text] or found or by_id

    def find_all(self, texts: list[str]) -> dict[str, list[int]]:
        """What could be an id or a name is whichever more of the file is."""
        ids = {text: [self.by_id[text]] if text in self.by_id else [] for text in texts}
        names = {text: self._by_title(text) for text in texts}
        named = sum(bool(found) and found != ids[text] for text, found in names.items())
        first, second = (ids, names) if sum(map(len, ids.values())) > named else (names, ids)
        return {text: first[text] or second[text] for text in texts}

    def _by_title(self, text: str) -> list[int]:
        name, year = parse_title(text)
        titled = self.by_title.get(_plain(name), [])
        dated = [item for item in titled if year and year in self.catalogue.label(item)]
        return self.find(text) or dated or self.find(name) or titled

    def one(self, text: str) -> int:
        found, name = self._by_title(text), parse_title(text)[0]
        if len(found) == 1:
            return found[0]
        near = found or self._near(_plain(name))
        labels = examples(map(self.catalogue.label, near), 8)
        if found:
            raise UserError(f"Several items are called {text!r}. Choose from: {labels}.")
        some = examples(map(self.catalogue.label, range(min(len(self.by_id), 4))))
        hint = f"Did you mean {labels}?" if near else f"Its items are such as {some}."
        raise UserError(f"The run's catalogue has no item {text!r}. {hint}")

    def _near(self, plain: str) -> list[int]:
        known = self.by_name | self.by_title
        within = sorted((name for name in known if f" {plain} " in f" {name} "), key=len)
        return [
            i for name in (*within[:4], *get_close_matches(plain, known, 5)) for i in known[name]
        ]


def _plain(text: str) -> str:
    bare = re.sub(r"[\u0300-\u036f'’]", "", unicodedata.normalize("NFKD", text).casefold())
    return " ".join(re.findall(r"\w+", bare)) or bare
