"""Data of any size that no default was tuned on. Words follow Zipf's law, as real ones do."""

import json

import numpy as np
import pandas as pd

VOCABULARY = 200_000
_rng = np.random.default_rng(2027)
_syllables = np.array([a + b for a in "bdfghklmnprstvz" for b in "aeiou"])
WORDS = np.array(
    ["".join(_rng.choice(_syllables, 1 + min(at // 40, 1) + at % 3)) for at in range(VOCABULARY)],
    object,
)
WORTH = _rng.normal(size=VOCABULARY)
ODDS = np.cumsum(1 / np.arange(3, VOCABULARY + 3) ** 1.1)


def draw(rng: np.random.Generator, rows: int, words: int) -> np.ndarray:
    return ODDS.searchsorted(rng.random((rows, words)) * ODDS[-1]).astype(np.int32)


def spell(ids: np.ndarray) -> list[str]:
    return [" ".join(WORDS[row]) for row in ids]


def catalogue(rows: int, words: int = 60, seed: int = 0) -> pd.DataFrame:
    rng = np.random.default_rng(seed)
    title, text = draw(rng, rows, 12), draw(rng, rows, words)
    brand, pounds = draw(rng, rows, 1)[:, 0] % 500, rng.lognormal(0, 1, rows).round(2)
    worth = WORTH[title].mean(1) * 2 + WORTH[text[:, :20]].mean(1) + WORTH[brand] / 3
    price = (60 * np.exp(worth + rng.normal(0, 0.2, rows)) * pounds**0.3).round(2)
    details = [
        json.dumps({"Brand": WORDS[b], "Item Weight": f"{p} pounds", "Model": f"m{at}x{b}"})
        for at, (b, p) in enumerate(zip(brand, pounds, strict=True))
    ]
    return pd.DataFrame(
        {
            "title": spell(title),
            "text": spell(text),
            "category": WORDS[100 + brand % 12],
            "details": details,
            "rating": rng.uniform(1, 5, rows).round(1),
            "estimate": (price * rng.lognormal(0, 0.5, rows)).round(2),
            "price": price,
        }
    )


def searches(queries: int) -> pd.DataFrame:
    """Ten documents a query. A label counts the query's words that were put in the document."""
    rng = np.random.default_rng(0)
    asked, documents = draw(rng, queries, 3).repeat(10, 0) + 50, draw(rng, 10 * queries, 40)
    asked %= VOCABULARY
    planted = rng.random(asked.shape) < 0.2
    documents[:, :3] = np.where(planted, asked, documents[:, :3])
    columns = {"query": spell(asked), "document": spell(documents), "label": planted.sum(1)}
    return pd.DataFrame({"query_id": np.arange(queries).repeat(10), **columns})


def ratings(users: int) -> pd.DataFrame:
    """Fifty each, of 500 items."""
    rng = np.random.default_rng(0)
    names = np.array([name.title() for name in spell(draw(rng, 500, 3) // 2 + 50)])
    taste = rng.normal(size=(users, 4)) @ rng.normal(size=(4, 500)) / 2
    seen = np.argsort(-(taste + rng.gumbel(size=taste.shape)), axis=1)[:, :50]
    stars = (2.5 + np.take_along_axis(taste, seen, 1) + rng.normal(size=seen.shape)).round()
    rated = {"item": names[seen.ravel()], "rating": stars.clip(1, 5).ravel()}
    return pd.DataFrame({"user": np.arange(users).repeat(50), **rated})


def articles(count: int) -> pd.DataFrame:
    return pd.DataFrame({"text": spell(draw(np.random.default_rng(0), count, 100))})
