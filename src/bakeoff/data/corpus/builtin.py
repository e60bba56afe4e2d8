"""Corpora that need no file: CNN/DailyMail from the Hub, and generated shop notes."""

from dataclasses import replace
from typing import Any

import pandas as pd

from bakeoff.data.builtin import demo_products
from bakeoff.data.corpus.load import load_corpus
from bakeoff.errors import require, require_positive
from bakeoff.schema import Dataset

CNN_DAILYMAIL = "hf://abisee/cnn_dailymail:3.0.0"


def load_cnn_dailymail(
    *, train_articles: int | None, held_articles: int | None, **options: Any
) -> Dataset:
    require_positive("data", int, None, train_articles=train_articles, held_articles=held_articles)
    if options["path"] is None:
        splits = {"path": "train", "val_path": "validation", "test_path": "test"}
        options |= {key: options[key] or f"{CNN_DAILYMAIL}@{name}" for key, name in splits.items()}
    first = {"train": train_articles, "val": held_articles, "test": held_articles}
    return load_corpus(first, **options)


def load_demo_corpus(*, rows: int, path: None = None, **options: Any) -> Dataset:
    require(path is None, "data=demo_corpus is generated. For your own text, use data=corpus.")
    require_positive("data", rows=rows)
    notes = [
        f"The {p.title} costs ${p.price:.0f}. {p.text}\nIt weighs {p.details['Item Weight']}, and "
        f"you will find it under {p.category}, with the other goods from {p.details['Brand']}."
        for p in demo_products(rows).itertuples()
    ]
    return replace(load_corpus(path=pd.DataFrame({"text": notes}), **options), synthetic=True)
