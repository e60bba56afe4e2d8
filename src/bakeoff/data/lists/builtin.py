"""Ranking data by name: ANTIQUE, and generated product searches."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.builtin import demo_products
from bakeoff.data.download import download
from bakeoff.data.lists.load import load_lists
from bakeoff.errors import require, require_positive
from bakeoff.schema import Dataset

ANTIQUE = "https://ciir.cs.umass.edu/downloads/Antique/"
ANTIQUE_FILES = {
    "path": ["antique-train.qrel"],
    "test_path": ["antique-test.qrel"],
    "queries_path": ["antique-train-queries.txt", "antique-test-queries.txt"],
    "documents_path": ["antique-collection.txt"],
}


def load_antique(**options: Any) -> Dataset:
    if options["path"] is None:
        fix = "Or put its files in a folder, and name that in data.path."
        for key, names in ANTIQUE_FILES.items():
            options[key] = options[key] or [download(ANTIQUE + name, fix) for name in names]
    return load_lists(**options)


def demo_searches(queries: int) -> pd.DataFrame:
    """Made-up searches. The right kind of product is relevant; the right brand or colour too,
    more so. Always the same."""
    rng, products = np.random.default_rng(0), demo_products(600)
    facts = products.title.str.extract(r"(?P<brand>\S+) \S+ (?P<kind>.+), (?P<colour>\S+)")
    lists = []
    for number in range(queries):
        wanted = facts.iloc[rng.integers(len(facts))]
        matches = facts == wanted
        odds = 1 + 6 * matches.kind + matches.brand + matches.colour
        shown = rng.choice(len(facts), rng.integers(6, 16), replace=False, p=odds / odds.sum())
        label = (matches.kind * matches.sum(axis=1)).to_numpy()[shown]
        found = {
            "query_id": f"q{number}",
            "query": f"{wanted.colour} {wanted.brand} {wanted.kind}".lower(),
            "document_id": [f"p{i}" for i in shown],
            "document": (products.title + ". " + products.text).to_numpy()[shown],
            "label": label,
        }
        lists.append(pd.DataFrame(found))
    return pd.concat(lists, ignore_index=True)


def load_demo_lists(*, queries: int, path: None = None, **options: Any) -> Dataset:
    require(path is None, "data=demo_lists is generated. For your own file, use data=lists.")
    require_positive("data", queries=queries)
    return replace(load_lists(path=demo_searches(queries), **options), synthetic=True)
