"""Quantities written in a product's details."""

import re

import numpy as np

POUNDS = {
    r"hundredths?[ -](of a )?(pounds?|lbs?)": 0.01,
    r"pounds?|lbs?": 1.0,
    r"ounces?|oz": 1 / 16,
    r"milligrams?|mg": 1 / 453_592.37,
    r"kilograms?|kgs?": 1 / 0.45359237,
    r"grams?|g": 1 / 453.59237,
}
FIGURE = r"\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+(?:\.\d+)?|\.\d+"
WEIGHT = re.compile(
    rf"\W*?(?P<figure>{FIGURE})\s*(?:"
    + "|".join(f"(?P<unit{i}>{unit})" for i, unit in enumerate(POUNDS))
    + r")\b",
    re.IGNORECASE,
)


def pounds(text: str) -> float:
    """The weight that `text` starts with, in pounds; NaN if it starts with none."""
    if not (match := WEIGHT.match(text)):
        return np.nan
    factor = next(factor for i, factor in enumerate(POUNDS.values()) if match[f"unit{i}"])
    return float(match["figure"].replace(",", "")) * factor


def quantity(text: str) -> float:
    """A bare number, or a weight in pounds; else NaN."""
    try:
        number = float(text)
    except ValueError:
        return pounds(text)
    return number if np.isfinite(number) else np.nan
