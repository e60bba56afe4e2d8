"""Reads the user's files into typed rows with labels, in an order that owes nothing to theirs."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bakeoff.data.cells.columns import Typed, given_spelling, type_columns
from bakeoff.data.cells.text import fold, read_ids
from bakeoff.data.files.read import Table
from bakeoff.data.labelled import missing_by_column, with_columns
from bakeoff.data.lists.columns import (
    Names,
    named_columns,
    refuse_ranks,
    sort_features,
    with_flags_as_figures,
)
from bakeoff.data.lists.elwc import RECORD_ID
from bakeoff.data.lists.files import read_lists
from bakeoff.data.lists.options import ListOptions
from bakeoff.data.options import listed
from bakeoff.errors import examples, require
from bakeoff.features.lists import content_order
from bakeoff.schema import DOCUMENT, QUERY, QUERY_ID, Role, Spelling


class Rows(NamedTuple):
    """Of one file, indexed by position in it. Rows with one `key` are for the same question."""

    inputs: pd.DataFrame
    labels: pd.Series
    keys: pd.Series
    # Each document's id, or else its text, or else "".
    documents: pd.Series
    name: str

    def take(self, kept: np.ndarray | pd.Series) -> Rows:
        inputs, labels, keys, documents = (part[kept] for part in self[:4])
        return Rows(inputs, labels, keys, documents, self.name)


@dataclass(frozen=True)
class Judgments:
    # By part: train, and val or test where a file is given.
    files: dict[str, Rows]
    names: Names
    features: list[str]
    unused: dict[str, str]
    missing: dict[str, list[str]]
    spelling: Spelling
    notes: list[str]


def read_judgments(options: ListOptions) -> Judgments:
    hints = [*listed(options.target or "label"), *listed(options.query or QUERY)]
    train = read_lists(options.path, options, hints)
    names, targets = Names.of(train, options), named_columns("target", train, options)
    require(
        targets,
        f"Name the relevance label: data.target=COLUMN, one of {examples(train.cells, 12)}.",
    )
    target, missing = targets[0], missing_by_column(options.missing, list(train.cells))
    require(target not in names.columns, f"{target!r} can't be both data.target and an input.")
    ids = names.read(train)[QUERY_ID]
    refuse_ranks(train, target, ids)
    features, unused = sort_features(train, ids, [target, *names.columns], options, missing)
    unused |= dict.fromkeys(listed(names.document_id), "an identifier")

    files, notes, known = {}, list[str](), None
    given = given_spelling(options.decimal, None)
    for part, source in (("train", train), ("val", options.val_path), ("test", options.test_path)):
        if source is None:
            continue
        table = train if part == "train" else read_lists(source, options, hints, features)
        own = names.within(table)
        if usual := named_columns("target", table, replace(options, target=None)):
            table = _renamed(table, usual[0], target) if options.target is None else table
        inputs, typed = read_inputs(table, own, [*features, target], missing, given, known, target)
        known, labels = known or typed.spelling, inputs.pop(target)
        require(
            target not in typed.strays,
            f"The labels in {target!r} of {table.name} must be numbers, such as 0 to 3, and not "
            f"{examples(typed.strays.get(target, []))}. Give each grade a number.",
        )
        notes += typed.notes()
        files[part] = _judged(table, own, inputs, labels, notes)
    missing = {name: values for name, values in missing.items() if name in features}
    return Judgments(files, names, features, unused, missing, known or given, notes)


def read_inputs(
    table: Table,
    names: Names,
    numbers: list[str],
    missing: dict[str, list[str]],
    given: Spelling,
    known: Spelling | None,
    target: str | None = None,
) -> tuple[pd.DataFrame, Typed]:
    """For training and `predict` alike."""
    roles = dict.fromkeys(numbers, Role.NUMBER)
    figures = with_flags_as_figures(with_columns(table, numbers), numbers)
    typed = type_columns(figures, roles, missing, given, known, judged=roles.keys() - {target})
    return pd.concat([names.read(table), typed.columns], axis=1), typed


def _judged(
    table: Table, names: Names, inputs: pd.DataFrame, labels: pd.Series, notes: list[str]
) -> Rows:
    # In ELWC, as in TF-Ranking, a negative label marks padding.
    judged = labels >= 0 if RECORD_ID in table.cells else labels.notna()
    require(judged.any(), f"No row of {table.name} has a label in {labels.name!r}.")
    if not judged.all():
        notes.append(f"Rows of {table.name} with no label, set aside: {(~judged).sum():,}.")
    # Only rows that are alike in every input are ordered by label, and those score the same.
    inputs = inputs.loc[labels[judged].sort_values(kind="stable").index]
    inputs = inputs.iloc[content_order(inputs)]
    labels, documents = labels[inputs.index], inputs.get(DOCUMENT, pd.Series("", inputs.index))
    again = pd.Series(False, inputs.index)
    if names.document_id:
        documents = read_ids(table.cells[names.document_id])[inputs.index]
        pairs = pd.concat([inputs[QUERY_ID], documents], axis=1, ignore_index=True)
        best_first = pairs.iloc[np.argsort(-labels.to_numpy(), kind="stable")]
        again = best_first.duplicated()[inputs.index] & (documents != "")
    if again.any():
        notes.append(
            f"Rows of {table.name} that judge a document again, set aside: {again.sum():,}. "
            "The highest label holds."
        )
    return Rows(inputs, labels, _keys(inputs, names), documents, table.name).take(~again)


def _keys(inputs: pd.DataFrame, names: Names) -> pd.Series:
    ids = inputs[QUERY_ID]
    if names.query_id == RECORD_ID:  # copies of a record differ after the dash
        ids = ids.str.replace(r"-\d+$", "", regex=True)
    if QUERY not in inputs:
        return ids
    texts = fold(inputs[QUERY].str.rstrip("?!. "))
    return texts.mask(texts == "", ids)


def _renamed(table: Table, name: str, target: str) -> Table:
    if target in table.cells:
        return table
    return replace(table, cells=table.cells.rename(columns={name: target}))
