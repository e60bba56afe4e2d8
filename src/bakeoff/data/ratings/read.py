"""Reads a table of ratings, for training and `predict` alike."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from bakeoff.data.cells.columns import given_spelling, type_columns
from bakeoff.data.cells.dates import looks_like_date
from bakeoff.data.cells.text import MISSING, as_text, by_distinct, read_ids, read_text, without
from bakeoff.data.files.names import find_column, match_column
from bakeoff.data.files.read import Source, Table, read_table
from bakeoff.data.ratings.options import RatingsOptions
from bakeoff.errors import examples, require
from bakeoff.schema import Role

NAMES = ("name", "title", "item name", "product name", "product title", "movie title")
THINGS = ("item", "movie", "product", "book", "track", "song", "article")
PEOPLE = ("user", "customer", "reviewer", "member", "visitor")
# What `auto` looks for, in this order.
USUAL = {
    "user": (*(f"{who} id" for who in PEOPLE), *PEOPLE, "uid"),
    "item": (
        *(f"{what} id" for what in THINGS),
        "parent asin",
        "asin",
        "isbn",
        "sku",
        *THINGS,
        *NAMES,
    ),
    "name": (*NAMES, *THINGS),
    "rating": ("rating", "stars", "score", "overall", "liked", "like"),
    "time": ("timestamp", "time", "date", "datetime", "rated at", "created at", "order date"),
}
THUMBS = {
    **dict.fromkeys(("true", "yes", "like", "liked", "up"), "1"),
    **dict.fromkeys(("false", "no", "dislike", "disliked", "down"), "0"),
}
# Films are called "None" and "?", so only a cell that a program left empty has no name.
NO_NAME = ("", "nan", "null", "n/a", "#n/a", "\\n")


@dataclass(frozen=True)
class Ratings:
    # `user`, `item` and `rating`, one row for each pair. Without ratings, the last is absent.
    rows: pd.DataFrame
    # By item id.
    names: pd.Series
    # The file's own name for each column that was found.
    columns: dict[str, str]
    notes: list[str]


def read_ratings(options: RatingsOptions, known: Mapping[str, str] | None = None) -> Ratings:
    """`known` are the training file's columns, which count where this file has them."""
    table = _table(options.path, replace(options, **known or {}), options.sheet)  # type: ignore[arg-type]
    same: Any = {
        key: name for key, name in (known or {}).items() if match_column(name, table.cells)
    }
    options = replace(options, **same)
    found = {key: _column(key, getattr(options, key), table) for key in USUAL if key != "name"}
    if options.items_path is None:
        found["name"] = _column("name", options.name, table, found["item"])
    columns = {key: column for key, column in found.items() if column}
    for key in ("user", "item"):
        require(
            key in columns,
            f"Which column of {table.name} is the {key}? It has {examples(table.cells, 12)}. "
            + (
                f"It needs a row for each user and liked item, with a column {known[key]!r}."
                if known
                else f"Name it, as in data.{key}=COLUMN."
            ),
        )
    require(columns["user"] != columns["item"], "data.user and data.item name the same column.")

    rows = pd.DataFrame({key: identifiers(table.cells[columns[key]]) for key in ("user", "item")})
    notes: list[str] = []
    if "rating" in columns:
        rows["rating"] = _typed(table, columns["rating"], options, notes)
    elif options.rating is not None:
        others = [name for name in table.cells if name not in columns.values()]
        if not known:
            _refuse_likely_rating(table, others)
        hint = f" If one of {examples(others, 6)} is a rating, set data.rating=COLUMN."
        notes.append(
            "There is no rating column, so every row is a like." + hint * bool(others and not known)
        )
    whole = (rows["user"] != "") & (rows["item"] != "") & rows.notna().all(axis=1)
    require(whole.any(), f"No row of {table.name} has a user, an item and a rating.")
    if not whole.all():
        notes.append(f"{(~whole).sum():,} rows lack a user, an item or a rating: set aside.")
    names = _names(table, columns, rows["item"], options, notes)
    rows = rows[whole]

    if repeats := rows.duplicated(["user", "item"]).sum():
        if "time" in columns:
            times = _typed(table, columns["time"], options, notes)[rows.index]
            rows = rows.loc[times.sort_values(kind="stable", na_position="first").index]
        rows = rows.drop_duplicates(["user", "item"], keep="last").sort_index()
        latest = f"latest by {columns['time']!r}" if "time" in columns else "last in the file"
        notes.append(f"{repeats:,} ratings repeat a user and an item. The {latest} is kept.")
    return Ratings(rows, names, columns, notes)


def identifiers(column: pd.Series) -> pd.Series:
    return by_distinct(column, lambda ids: read_ids(_tidy(ids)))


def _tidy(column: pd.Series) -> pd.Series:
    return read_text(without(as_text(column), NO_NAME)).str.split().str.join(" ").astype(str)


def _table(source: Source, options: RatingsOptions, sheet: str | None) -> Table:
    require(
        not isinstance(source, str)
        or not (Path(source).is_dir() or source.endswith("ratings.dat")),
        f"{source} is no table. Name one, or for MovieLens' own layout use data=movielens.",
    )
    named = [str(getattr(options, key)) for key in USUAL]
    wanted = [*named, *(name for names in USUAL.values() for name in names)]
    return read_table(source, wanted, options.encoding, sheet)


def _column(key: str, setting: str | None, table: Table, taken: str | None = None) -> str | None:
    if setting != "auto":
        return None if setting is None else find_column(setting, table.cells, f"data.{key}")
    matches = (match_column(name, table.cells) for name in USUAL[key])
    return next((column for column in matches if column and column != taken), None)


def _refuse_likely_rating(table: Table, columns: list[str]) -> None:
    """Taken for likes, one-star ratings would give a wrong result without a sign of it."""
    for name in columns:
        values = set(as_text(table.cells[name].drop_duplicates().head(20))) - {""}
        are_stars = len(values) > 3 and all(re.fullmatch(r"[0-5]([.,][05])?", v) for v in values)
        require(
            not (are_stars or re.search(r"(?i)rating|stars|score", name)),
            f"Is {name!r} the user's rating? Then set 'data.rating={name}'. "
            "If every row is a like, set data.rating=null.",
        )


def _typed(table: Table, column: str, options: RatingsOptions, notes: list[str]) -> pd.Series:
    """Numbers, or dates if that is what the column holds."""
    cells = table.cells[column]
    distinct = without(as_text(cells.drop_duplicates().head(1000)), MISSING)
    distinct = distinct[distinct != ""]
    if len(distinct) and distinct.str.lower().isin(THUMBS).all():
        cells = as_text(cells).str.lower().map(THUMBS).astype(str).fillna("")
    is_date = cells.dtype.kind == "M" or looks_like_date(distinct).mean() > 0.5
    typed = type_columns(
        Table(cells.to_frame(column), table.name, table.separator),
        {column: Role.DATE if is_date else Role.NUMBER},
        {},
        given_spelling(options.decimal, options.day_first),
    )
    notes += typed.notes()
    return typed.columns[column]


def _names(
    table: Table, columns: dict[str, str], ids: pd.Series, options: RatingsOptions, notes: list[str]
) -> pd.Series:
    name = columns.get("name")
    if options.items_path is not None:
        rated, table = ids, _table(options.items_path, options, None)
        key = match_column(columns["item"], table.cells) or match_column("id", table.cells)
        key = key or _column("item", "auto", table)
        name = _column("name", options.name, table, key)
        require(
            key and name,
            f"{table.name} has {examples(table.cells, 12)}. "
            + (
                "Name the items' names in data.name."
                if key
                else f"It needs a column {columns['item']!r} too."
            ),
        )
        ids = identifiers(table.cells[key])
        require(
            rated.isin(ids[ids != ""]).any(),
            f"No rated item ({examples(rated)}) is in {table.name}, whose {key!r} has "
            f"{examples(ids)}. The two files must use the same ids.",
        )
    if name is None:
        # The items stand for their names, unless they are codes.
        distinct = pd.Series(ids.unique(), dtype=str)
        are_words = distinct.str.contains(r"\s|^\D+$").mean() > 0.5
        return distinct.set_axis(distinct)[(distinct != "").to_numpy() & are_words]
    pairs = pd.DataFrame({"id": ids, "name": by_distinct(table.cells[name], _tidy)})
    counted = pairs[(pairs != "").all(axis=1)].groupby(["id", "name"]).size()
    pairs = counted.sort_values(ascending=False, kind="stable").reset_index()
    if len(several := pairs["id"][pairs["id"].duplicated()].unique()):
        notes.append(
            f"{len(several):,} items have several names, such as {examples(several)}. "
            "Each keeps its commonest."
        )
    return pairs.drop_duplicates("id").set_index("id")["name"]
