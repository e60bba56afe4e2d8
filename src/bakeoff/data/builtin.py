"""Tables that need no download: generated products, and sklearn's breast cancer set."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.table import load_table
from bakeoff.errors import require, require_positive
from bakeoff.schema import Dataset

# Each product's category, usual price and usual weight in pounds.
PRODUCTS = {
    "phone case": ("Electronics", 14, 0.1),
    "headphones": ("Electronics", 70, 0.6),
    "monitor": ("Electronics", 210, 11),
    "laptop": ("Electronics", 480, 4),
    "water filter": ("Kitchen", 25, 0.8),
    "blender": ("Kitchen", 65, 7),
    "espresso machine": ("Kitchen", 260, 18),
    "guitar strings": ("Music", 9, 0.1),
    "microphone": ("Music", 85, 1.2),
    "digital piano": ("Music", 420, 26),
    "screwdriver set": ("Tools", 18, 1.5),
    "cordless drill": ("Tools", 95, 4),
    "table saw": ("Tools", 330, 48),
}
BRANDS = {"Aldren": 1.5, "Bexo": 0.7, "Corvane": 1.2, "Dunmo": 0.8, "Elvik": 1.0}
GRADES = {"basic": 0.6, "compact": 0.85, "classic": 1.0, "deluxe": 1.3, "professional": 1.7}
CONDITIONS = {"Brand new": 1.0, "Factory sealed": 1.0, "Refurbished": 0.7, "Lightly used": 0.55}
COLOURS = ("black", "white", "silver", "red", "blue", "green", "grey")
USES = ("home", "travel", "the office", "the studio", "beginners", "daily use")


def demo_products(rows: int) -> pd.DataFrame:
    """Made-up products whose price follows from their words, with noise. Always the same."""
    rng = np.random.default_rng(0)
    products = []
    for _ in range(rows):
        kind, brand, grade, condition, colour, use = (
            str(rng.choice(list(choices)))
            for choices in (PRODUCTS, BRANDS, GRADES, CONDITIONS, COLOURS, USES)
        )
        category, usual, pounds = PRODUCTS[kind]
        worth = usual * BRANDS[brand] * GRADES[grade] * CONDITIONS[condition]
        pounds *= rng.lognormal(0, 0.2)
        weight = f"{pounds:.1f} pounds" if pounds >= 1 else f"{16 * pounds:.1f} ounces"
        warranty = rng.integers(1, 37)
        products.append(
            {
                "title": f"{brand} {grade} {kind}, {colour}",
                "text": f"{condition}. Made for {use}, with a {warranty}-month warranty.",
                "category": category,
                "details": {"Brand": brand, "Item Weight": weight},
                "current_estimate": round(usual * BRANDS[brand] * rng.lognormal(0, 0.1), 2),
                "price": round(worth * rng.lognormal(0, 0.12), 2),
                "returned": "yes" if rng.random() < 1.4 * (1.05 - CONDITIONS[condition]) else "no",
            }
        )
    return pd.DataFrame(products)


def load_demo(*, rows: int, path: None = None, **options: Any) -> Dataset:
    require(path is None, "data=demo is generated. For your own file, use data=table.")
    require_positive("data", rows=rows)
    products = demo_products(rows)
    if options["target"] == "price":
        products = products.drop(columns="returned")
    dataset = load_table(path=products, **options)
    return replace(dataset, synthetic=True)


def load_breast_cancer(*, path: str | None, **options: Any) -> Dataset:
    from sklearn import datasets

    bunch = datasets.load_breast_cancer(as_frame=True)
    table = bunch.data.assign(diagnosis=bunch.target_names[bunch.target])
    return load_table(path=path or table, **options)
