"""Sizes, weights, pack counts and other figures, parsed from text and JSON columns."""

import re
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pandas as pd

from bakeoff.features.quantities import FIGURE
from bakeoff.json_fields import json_fields
from bakeoff.schema import Role, Schema

# What each spelling is worth in its kind's first unit.
KINDS: dict[str, dict[str, float]] = {
    "grams": {
        "g gm gms gram grams": 1,
        "mg milligrams": 1e-3,
        "kg kgs kilogram kilograms": 1e3,
        "oz ounce ounces": 28.3495,
        "lb lbs pound pounds": 453.592,
        "hundredths": 4.53592,
    },
    "centimetres": {
        "cm cms centimeter centimeters centimetre centimetres": 1,
        "mm millimeter millimeters millimetre millimetres": 0.1,
        "m meter meters metre metres": 100,
        'inch inches " ” ″': 2.54,
        "ft foot feet": 30.48,
        "yd yard yards": 91.44,
    },
    "litres": {
        "l liter liters litre litres": 1,
        "ml milliliters millilitres": 1e-3,
        "cl": 1e-2,
        "fl": 0.0295735,
        "qt quart quarts": 0.946353,
        "gal gallon gallons": 3.78541,
    },
    "watts": {"w watt watts": 1, "kw": 1e3, "hp": 745.7},
    "volts": {"v volt volts": 1},
    "gigabytes": {"gb": 1, "mb": 1e-3, "tb": 1e3},
    "pieces": {"pack packs pk pc pcs piece pieces count ct": 1, "pair pairs": 2},
}
UNITS = {
    spelling: (kind, worth)
    for kind, units in KINDS.items()
    for spellings, worth in units.items()
    for spelling in spellings.split()
}
# A comma before one or two last digits can only be a decimal one.
DECIMAL_COMMA = re.compile(r",(?<=\d,)(?=\d\d?(?![\d,]))")
NUMBER = re.compile(rf"(?<![\w.,])({FIGURE})")
AMOUNT = re.compile(rf'{NUMBER.pattern}[ -]?([^\W\d]+|["”″%])')
PACK = re.compile(r" of (?:(?<=pack of )|(?<=case of )|(?<=set of )|(?<=box of ))(\d+)")
SIDE = rf'({FIGURE}) ?(["”″]|[cm]m)? ?[dlwh]?'
BOX = re.compile(rf"(?<![\w.,]){SIDE} ?[x×] ?{SIDE} ?[x×] ?{SIDE}\b ?([a-z]*)")
YEAR = re.compile(r"\b(?:19|20)\d\d\b")
MOST_MEASURES, SAMPLE_ROWS, LEAST_SHARE, MOST_CHARACTERS = 80, 2000, 0.01, 4000


class Measures:
    """Keeps the measures that the most training rows have. No label is read."""

    def __init__(self, train: pd.DataFrame, schema: Schema) -> None:
        self.texts, self.jsons = schema.names(Role.TEXT), schema.names(Role.JSON)
        sample = train.sample(min(len(train), SAMPLE_ROWS), random_state=0)
        counts = Counter(name for row in self._rows(sample) for name in row)
        least = max(5, LEAST_SHARE * len(sample))
        self.names = [name for name, count in counts.most_common(MOST_MEASURES) if count >= least]

    def numbers(self, inputs: pd.DataFrame) -> pd.DataFrame:
        """NaN where a row lacks a measure."""
        values = np.full((len(inputs), len(self.names)), np.nan, np.float32)
        for at, row in enumerate(self._rows(inputs) if self.names else ()):
            values[at] = [min(row.get(name, np.nan), 1e30) for name in self.names]
        return pd.DataFrame(values, inputs.index, self.names)

    def _rows(self, inputs: pd.DataFrame) -> Iterator[dict[str, float]]:
        names = self.texts + self.jsons
        for cells in zip(*(inputs[name].tolist() for name in names), strict=True):
            row: dict[str, float] = {}
            for name, cell in zip(names, cells, strict=True):
                found = in_json(cell) if name in self.jsons else in_text(cell)
                row |= {f"{name} ({kind})": value for kind, value in found.items()}
                # One seller gives the weight in the title, and another among the details.
                for kind in found.keys() & {*KINDS, "box volume"} if len(names) > 1 else ():
                    row[f"({kind})"] = found[kind]
            yield dict(sorted(row.items()))


def in_text(text: str) -> dict[str, float]:
    """The largest amount of each kind. A word that is no known unit is a kind of its own."""
    found: dict[str, float]
    text, found = DECIMAL_COMMA.sub(".", text[:MOST_CHARACTERS].lower()), {}
    for figure, word in [*AMOUNT.findall(text), *((n, "pack") for n in PACK.findall(text))]:
        kind, worth = UNITS.get(word, (f"before {word}", 1))
        found[kind] = max(found.get(kind, 0.0), _value(figure) * worth)
    if box := BOX.search(text):
        kind, worth = UNITS.get(box[6] or box[7] or box[2], ("", 1))
        sides = sorted(_value(box[i]) * (worth if kind == "centimetres" else 1) for i in (1, 3, 5))
        found["box volume"] = sides[0] * sides[1] * sides[2]
        found["shortest side"], found["longest side"] = sides[0], sides[2]
    return found


def in_json(cell: str) -> dict[str, float]:
    """The amounts in all fields together, and the figure that each field holds."""
    fields = {
        key.lower(): DECIMAL_COMMA.sub(".", text[:200].lower())
        for key, text in json_fields(cell).items()
    }
    found = in_text("\n".join(fields.values())) | {"fields": float(len(fields))}
    for key, text in fields.items():
        if not (figures := NUMBER.findall(text)):
            continue
        if (amount := AMOUNT.match(text)) and amount[2] in UNITS:
            found[f"{key}: figure"] = _value(amount[1]) * UNITS[amount[2]][1]
        elif year := YEAR.search(text[-5:] if len(text) < 20 else ""):
            found[f"{key}: figure"] = float(year[0])
        else:
            found[f"{key}: figure"] = _value(figures[0])
            if len(figures) > 1:
                found[f"{key}: least"] = min(map(_value, figures))
    return found


def _value(figure: str) -> float:
    return float(figure.replace(",", ""))
