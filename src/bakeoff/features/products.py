"""Hand-made features of a product whose details are in Amazon's form."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.features.quantities import pounds
from bakeoff.json_fields import parse_json
from bakeoff.schema import Role, Schema

TOP_NAMES = 40


def details_column(inputs: pd.DataFrame, schema: Schema) -> str | None:
    """The JSON column that has Amazon's product details, if any does."""
    for name in schema.names(Role.JSON):
        if inputs[name].str.contains("item weight|best sellers rank", case=False).mean() > 0.2:
            return name
    return None


class ProductFacts:
    def __init__(self, train: pd.DataFrame, details: str, texts: list[str]) -> None:
        self.details, self.texts = details, texts
        products = self._products(train)
        self.top = {
            key: [
                name
                for name, _ in Counter(filter(None, (_name(p, key) for p in products))).most_common(
                    TOP_NAMES
                )
            ]
            for key in ("brand", "manufacturer")
        }

    def numbers(self, inputs: pd.DataFrame) -> pd.DataFrame:
        facts = pd.DataFrame(map(self._facts, self._products(inputs)), inputs.index, dtype=float)
        facts.insert(2, "text length", sum(inputs[name].str.len() for name in self.texts))
        return facts

    def _products(self, inputs: pd.DataFrame) -> list[dict[str, Any]]:
        return [
            {str(key).strip().lower(): value for key, value in details.items()}
            if isinstance(details, dict)
            else {}
            for details in map(parse_json, inputs[self.details].tolist())
        ]

    def _facts(self, product: dict[str, Any]) -> dict[str, float]:
        brand, manufacturer = _name(product, "brand"), _name(product, "manufacturer")
        discontinued = _name(product, "is discontinued by manufacturer")
        return {
            "weight in pounds": pounds(str(product.get("item weight"))),
            "best-seller rank": _mean_rank(product.get("best sellers rank")),
            "top brand": brand in self.top["brand"],
            "top manufacturer": manufacturer in self.top["manufacturer"],
            "brand is manufacturer": bool(brand) and brand == manufacturer,
            "discontinued": discontinued in ("yes", "true") if discontinued else np.nan,
        }


def _name(product: dict[str, Any], key: str) -> str:
    value = product.get(key)
    return "" if value is None else " ".join(str(value).replace("\u200e", "").casefold().split())


def _mean_rank(ranks: Any) -> float:
    """From {"Tools": 120, "Drills": 4} or "#120 in Tools #4 in Drills"."""
    if isinstance(ranks, dict):
        ranks = " ".join(f"#{rank}" for rank in ranks.values())
    found = re.findall(r"(?:#|^)(\d[\d,]*)", str(ranks))
    return float(np.mean([float(rank.replace(",", "")) for rank in found])) if found else np.nan
