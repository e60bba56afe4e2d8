"""Reads the user's files into one typed frame, with a target for every row."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import pandas as pd

from bakeoff.data.cells.columns import given_spelling, type_columns
from bakeoff.data.cells.roles import infer_role
from bakeoff.data.files.names import find_column, match_column
from bakeoff.data.files.read import Source, Table, read_table
from bakeoff.data.options import TableOptions
from bakeoff.data.target import check_numeric, name_classes, read_labels, wants_regression
from bakeoff.data.totals import total_rows
from bakeoff.errors import UserError, require, require_choice, suggest
from bakeoff.schema import Role, Spelling


@dataclass(frozen=True)
class Labelled:
    """All files' rows, indexed by position in their file. `file` is train, val or test."""

    inputs: pd.DataFrame
    target: pd.Series
    file: pd.Series
    tables: dict[str, Table]
    regression: bool
    roles: dict[str, Role]
    missing: dict[str, list[str]]
    spelling: Spelling
    notes: list[str]


def read_labelled(options: TableOptions) -> Labelled:
    def read(source: Source, wanted: list[str]) -> Table:
        return read_table(source, wanted, options.encoding, options.sheet)

    train = read(options.path, [options.target])
    names = list(train.cells)
    target = find_column(options.target, names, "data.target")
    missing = missing_by_column(options.missing, names)
    regression = wants_regression(
        target, train.cells[target], options.task, missing.get(target, [])
    )
    roles = _roles(train, target, options, missing)

    tables = {"train": train}
    for part, source in (("val", options.val_path), ("test", options.test_path)):
        if source is not None:
            tables[part] = with_columns(read(source, names), [*roles, target])

    given, known = given_spelling(options.decimal, options.day_first), None
    typed_roles = roles | ({target: Role.NUMBER} if regression else {})
    frames, notes = [], []
    for table in tables.values():
        typed = type_columns(table, typed_roles, missing, given, known, judged=roles)
        check_numeric(target, typed.strays.get(target))
        known, frame = known or typed.spelling, typed.columns
        for name, cells in typed.strays.items():  # so that predict takes the same words
            missing[name] = [*missing.get(name, []), *cells.unique()[:100]]
        if not regression:
            labels = read_labels(
                target, table.cells[target], missing.get(target, []), options.classes
            )
            frame = pd.concat([frame, labels.mask(labels == "").rename(target)], axis=1)
        notes += typed.notes()
        if blank := frame[target].isna().sum():
            require(blank < len(frame), f"The target {target!r} is empty in {table.name}.")
            notes.append(f"Rows of {table.name} with no target, set aside: {blank:,}.")
            frame = frame[frame[target].notna()]
        if regression and (totals := total_rows(frame[target], table.cells)):
            notes.append(
                f"Rows of {table.name} that are totals of others, set aside: {len(totals):,}."
            )
            frame = frame.drop(index=totals)
        frames.append(frame)

    rows = pd.concat(frames) if len(frames) > 1 else frames[0]
    file = pd.Series(list(tables), dtype="category").repeat(list(map(len, frames)))
    y = rows.pop(target)
    y = y if regression else name_classes(y, train.cells[target].dtype.kind == "b")
    missing = {name: values for name, values in missing.items() if name in roles}
    spelling = known or given
    return Labelled(
        rows, y.rename(target), file, tables, regression, roles, missing, spelling, notes
    )


def with_columns(table: Table, names: list[str]) -> Table:
    """Just these columns, under these names, however the file spells and orders them."""
    found = {name: match_column(name, table.cells) for name in names}
    if absent := [name for name in names if found[name] is None]:
        spare = [column for column in table.cells if column not in found.values()]
        hint = suggest(absent[0], spare)
        raise UserError(
            f"{table.name} has no column {', '.join(map(repr, absent[:10]))}, which the training "
            f"table has. {hint if hint.startswith('Did') else 'Add it, or train without it.'}"
        )
    return replace(table, cells=table.cells[list(found.values())].set_axis(names, axis=1))


def _roles(
    table: Table, target: str, options: TableOptions, missing: Mapping[str, list[str]]
) -> dict[str, Role]:
    """The role of each column that must be read.

    Identifiers are not. Free text is, even if the user drops it: it shows which rows are copies.
    """
    names = [name for name in table.cells if name != target]
    named = options.named_columns(list(table.cells), target)
    forced = {find_column(name, names, "data.roles"): role for name, role in options.roles.items()}
    roles = {}
    for name in names:
        if name in forced:
            require_choice(f"data.roles.{name}", forced[name], map(str, Role))
        role = Role(forced.get(name) or infer_role(name, table.cells[name], missing.get(name, [])))
        if name in named["prediction_columns"] and role is not Role.NUMBER:
            role = Role.CATEGORY
        if name in named["keep"] and role is Role.IDENTIFIER:
            role = (
                Role.NUMBER
                if table.cells[name].astype(str).str.fullmatch(r"[1-9]\d*|0").all()
                else Role.CATEGORY
            )
        unwanted = name in named["drop"] or role is Role.IDENTIFIER
        needed = not unwanted or any(
            name in named[key] for key in ("group", "time", "prediction_columns")
        )
        if needed or role is Role.TEXT:
            roles[name] = role
    return roles


def missing_by_column(missing: list | dict, names: list[str]) -> dict[str, list[str]]:
    """`data.missing` is one list for all columns, or a value or a list for each column named."""
    if not isinstance(missing, dict):
        missing = dict.fromkeys(names, missing) if missing not in ([], None) else {}
    return {
        find_column(name, names, "data.missing"): [
            str(value) for value in (values if isinstance(values, list) else [values])
        ]
        for name, values in missing.items()
    }
