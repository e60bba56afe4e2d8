"""Stops a run whose inputs restate the target. A column that is merely strong passes."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bakeoff.errors import UserError
from bakeoff.json_fields import json_fields
from bakeoff.schema import Role, Schema, Split

MIN_ROWS, SAMPLE_ROWS, TEXT_SAMPLE_ROWS = 30, 5000, 300
RANK_CORRELATION = 0.9995
# The share of rows that must agree: an export's stray error should not hide a leak.
NEARLY_ALL = 0.99


def refuse_leaks(train: Split, schema: Schema, kept: list[str]) -> None:
    target = train.target.sample(frac=1, random_state=0)
    if schema.classes:  # class by class, or a rare one would be missed
        target = target.groupby(target).head(max(SAMPLE_ROWS // len(schema.classes), MIN_ROWS))
        target = target.sample(frac=1, random_state=0)
    else:
        target = target.head(SAMPLE_ROWS)
    rows = train.inputs.loc[target.index]
    y = pd.Series(schema.encode(target), rows.index)
    for name, role in schema.columns.items():
        if name in kept:
            continue
        for part, values in _parts(name, role, rows[name]):
            if role in (Role.TEXT, Role.JSON) and values.dtype.kind != "f":
                how = _spells_out(values, target)
            else:
                how = _gives_class(values, y) if schema.classes else _gives_value(values, y)
            if how:
                raise UserError(
                    f"{part} restates the target {schema.target!r}: {how}. Every model would look "
                    f"perfect. Drop it with 'data.drop=[{name}]', or keep it with "
                    f"'data.keep=[{name}]' if it really is known when you predict."
                )


def _parts(name: str, role: Role, column: pd.Series) -> Iterator[tuple[str, pd.Series]]:
    yield f"Column {name!r}", column.rank() if role is Role.DATE else column
    if role is Role.JSON:
        cells = column.head(TEXT_SAMPLE_ROWS)
        fields = pd.DataFrame([json_fields(cell) for cell in cells], cells.index)
        for key in fields.columns[fields.count() >= MIN_ROWS]:
            yield f"Field {key!r} of column {name!r}", pd.to_numeric(fields[key], "coerce") * 1.0


def _gives_value(values: pd.Series, y: pd.Series) -> str | None:
    y = y[values.index]
    present = values.notna() & (values != "")
    values, y = values[present], y[present]
    if len(y) < MIN_ROWS or values.nunique() < 3 or y.nunique() < 3:
        return None
    if values.dtype.kind == "f":
        if np.isclose(values, y).mean() >= NEARLY_ALL:
            return "the two are equal"
        ranks, wanted = values.rank(), y.rank()
        ranks = ranks if ranks.corr(wanted) > 0 else len(y) + 1 - ranks
        usual = (ranks - wanted).abs().rank(method="first", pct=True) <= NEARLY_ALL
        if ranks[usual].rank().corr(wanted[usual].rank()) >= RANK_CORRELATION:
            return "it puts the rows in the same order"
    bands = y.groupby(values).agg(["min", "max"]).sort_values(["min", "max"]).to_numpy()
    if len(bands) <= len(y) / 10 and (bands[1:, 0] >= bands[:-1, 1]).all():
        return "each of its values is a band of the target"
    return None


def _gives_class(values: pd.Series, y: pd.Series) -> str | None:
    """Reads each row's class off the other rows with its value, or in its range of values."""
    y = y[values.index]
    # With few rows, classes can fall apart by chance.
    if len(y) < MIN_ROWS or y.value_counts().iloc[1:].sum() < 10:
        return None
    keys = pd.factorize(values, use_na_sentinel=False)[0]
    classes = y.to_numpy()
    counts = y.value_counts()
    strays = (1 - NEARLY_ALL) * (len(y) - counts.max())
    if keys.max() < len(y) / 10:
        table = np.zeros((keys.max() + 1, classes.max() + 1))
        np.add.at(table, (keys, classes), 1)
        if len(y) - table.max(1).sum() <= strays:
            return "each of its values belongs to one class"
    elif values.dtype.kind == "f" and len(y) >= 200:
        rising = values.fillna(np.inf).groupby(y).median().sort_values().index
        in_ranges = np.repeat(rising, counts[rising])
        # Ties are ordered both ways, so that tied rows of two classes can't pass as a boundary.
        orders = (np.lexsort((sign * classes, values.to_numpy())) for sign in (1, -1))
        if max(np.count_nonzero(classes[order] != in_ranges) for order in orders) <= strays:
            return "the classes are ranges of it"
    return None


def _spells_out(text: pd.Series, target: pd.Series) -> str | None:
    """Whether nearly every row's text holds its own answer, and seldom another row's."""
    text = text[text != ""].head(TEXT_SAMPLE_ROWS).str.lower()
    if len(text) < MIN_ROWS:
        return None
    answers = target[text.index].to_numpy()
    others = np.roll(answers, 1)
    differ = others != answers
    if np.mean(list(map(_holds, text, answers, strict=True))) < NEARLY_ALL or not differ.any():
        return None
    by_chance = np.mean(list(map(_holds, text[differ], others[differ], strict=True)))
    return "its text contains the answer" if by_chance < 0.25 else None


def _holds(text: str, answer: object) -> bool:
    if not isinstance(answer, float):
        return bool(re.search(rf"(?<!\w){re.escape(str(answer).lower())}(?!\w)", text))
    figures = map(float, re.findall(r"\d+(?:\.\d+)?", text.replace(",", "")))
    return any(
        figure in (abs(answer), round(abs(answer)), round(abs(answer), 2)) for figure in figures
    )
