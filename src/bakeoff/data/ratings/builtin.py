"""Generated ratings of the demo's products, which need no download."""

from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.builtin import BRANDS, GRADES, PRODUCTS
from bakeoff.data.ratings.load import load_ratings
from bakeoff.errors import require, require_positive
from bakeoff.schema import Dataset

RATINGS_EACH = 60


def demo_ratings(users: int) -> pd.DataFrame:
    """Each user favours one category and one brand, and all prefer better-made things."""
    rng = np.random.default_rng(0)
    items = pd.DataFrame(product(BRANDS, GRADES, PRODUCTS), columns=["brand", "grade", "kind"])
    names = items.agg(" ".join, axis=1).to_numpy()
    category = np.array([PRODUCTS[kind][0] for kind in items["kind"]])
    brand = items["brand"].to_numpy()
    quality = np.log(items["grade"].map(GRADES).to_numpy()) + rng.normal(0, 0.5, len(items))
    fame = quality + rng.normal(0, 0.5, len(items))
    parts = []
    for user in range(1, users + 1):
        taste = 1.2 * (category == rng.choice(category)) + 0.6 * (brand == rng.choice(brand))
        seen = np.argsort(-(fame + 1.5 * taste + rng.gumbel(size=len(items))))[:RATINGS_EACH]
        stars = 2.5 + (quality + taste)[seen] + rng.normal(0, 0.7, len(seen))
        parts.append(
            pd.DataFrame({"user": user, "item": names[seen], "rating": stars.round().clip(1, 5)})
        )
    return pd.concat(parts, ignore_index=True)


def load_demo_ratings(*, users: int, path: None = None, **options: Any) -> Dataset:
    require(path is None, "data=demo_ratings is generated. For your own file, use data=ratings.")
    require_positive("data", users=users)
    return replace(load_ratings(path=demo_ratings(users), **options), synthetic=True)
