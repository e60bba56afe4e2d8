"""A row as text for a language model, with the most telling fields first.

Prompts are cut to a token limit, so the order decides what the model gets to read.
"""

import re
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.linear_model import Ridge
from sklearn.model_selection import GroupKFold, cross_val_predict

from bakeoff.features.ngrams import WordNgrams
from bakeoff.features.text_score import ridge_targets
from bakeoff.json_fields import json_fields
from bakeoff.schema import Role, Schema, Split

# A column, and for a JSON column one of its keys; None stands for all keys not named elsewhere.
Field = tuple[str, str | None]
FIELD_ORDERS = ("informative", "table")
SAMPLE_ROWS, MOST_KEYS, MOST_RANKED, JUDGED_CHARACTERS = 5000, 30, 20, 300


def describe(inputs: pd.DataFrame, schema: Schema, fields: list[Field]) -> list[str]:
    """One line per field: free text as it is, anything else as "name: value"."""
    lines = _lines(inputs, schema, fields)
    return ["\n".join(filter(None, row)) for row in zip(*lines, strict=True)]


def ordered_fields(order: str, train: Split, schema: Schema) -> list[Field]:
    """`order` is one of FIELD_ORDERS."""
    return informative_order(train, schema) if order == "informative" else table_order(schema)


def table_order(schema: Schema) -> list[Field]:
    return [(name, None) for name in schema.columns]


def informative_order(train: Split, schema: Schema) -> list[Field]:
    """Next comes the field that explains most of what earlier ones don't, per character."""
    at = np.random.default_rng(0).permutation(len(train))[:SAMPLE_ROWS]
    sample = replace(
        train, inputs=train.inputs.iloc[at], target=train.target.iloc[at], units=train.units[at]
    )
    fields = table_order(schema)
    for name in schema.names(Role.JSON):
        keys = Counter(key for cell in sample.inputs[name] for key in json_fields(cell))
        fields += [(name, key) for key, _ in keys.most_common(MOST_KEYS)]
    if len(fields) == 1 or len(set(sample.units)) < 30:
        return table_order(schema)

    targets = ridge_targets(sample, schema)[1]
    targets = targets - targets.mean(0)
    guesses, costs = {}, {}
    for field, lines in zip(fields, _lines(sample.inputs, schema, fields), strict=True):
        lines = [line[:JUDGED_CHARACTERS] for line in lines]
        matrix = WordNgrams().fit_documents([_with_magnitudes(line) for line in lines])
        folds = {"groups": sample.units, "cv": GroupKFold(3)}
        guesses[field] = cross_val_predict(Ridge(2, tol=1e-2), matrix, targets, **folds).ravel()
        costs[field] = 20 + np.mean(list(map(len, lines)))

    order: list[Field] = []
    left = targets.ravel()
    while guesses and len(order) < MOST_RANKED:
        gains = {f: max(g @ left, 0) ** 2 / (g @ g + 1e-9) / costs[f] for f, g in guesses.items()}
        order.append(max(gains, key=gains.__getitem__))
        chosen = guesses.pop(order[-1])
        chosen /= np.linalg.norm(chosen) + 1e-9
        left = left - (left @ chosen) * chosen
        guesses = {field: guess - (guess @ chosen) * chosen for field, guess in guesses.items()}
    return order + list(guesses)


def _lines(inputs: pd.DataFrame, schema: Schema, fields: list[Field]) -> list[list[str]]:
    parsed = {name: [json_fields(c) for c in inputs[name]] for name in schema.names(Role.JSON)}
    named, lines = set(fields), []
    for name, key in fields:
        role, column = schema.columns[name], inputs[name]
        if role is Role.JSON:
            lines.append(
                [
                    "\n".join(
                        f"{k or name}: {value}"
                        for k, value in row.items()
                        if value and (k == key or (key is None and (name, k) not in named))
                    )
                    for row in parsed[name]
                ]
            )
        elif role is Role.TEXT:
            lines.append(column.tolist())
        else:
            cells = [_cell(value) for value in column.tolist()]
            # Spaces for underscores: the same words in half the tokens.
            lines.append([f"{name}: {cell}".replace("_", " ") if cell else "" for cell in cells])
    return lines


def _cell(value: object) -> str:
    if pd.isna(value):
        return ""
    if isinstance(value, float):
        return f"{value:.0f}" if abs(value) >= 1e5 else f"{value:.6g}"
    return str(value).removesuffix(" 00:00:00")


def _with_magnitudes(line: str) -> str:
    """Adds a copy in which figures are rounded, so that 2.6 and 2.7 pounds look alike."""

    def magnitude(figure: re.Match[str]) -> str:
        size = int(2 * np.log2(abs(float(figure[0])) + 1e-3) + 40)
        return f" e{size}{'m' * figure[0].count('-')} "

    return line + "\n" + re.sub(r"-?\d{1,15}(\.\d+)?", magnitude, line)
