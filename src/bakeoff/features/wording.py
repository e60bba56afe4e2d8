"""The question that a language model is asked about a row, and how its answer is written."""

import re
from dataclasses import dataclass

import numpy as np

from bakeoff.schema import Schema


@dataclass(frozen=True)
class Wording:
    question: str
    lead: str
    whole_dollars: bool = False

    @classmethod
    def of(cls, schema: Schema, question: str | None) -> Wording:
        # Rounding to the dollar would erase small prices.
        if schema.target.lower() == "price" and not schema.classes and schema.fallback[0] >= 10:
            return cls(
                question or "How much does this cost to the nearest dollar?", "Price is $", True
            )
        name = " ".join(re.sub(r"(?<=[a-z])(?=[A-Z])|_", " ", schema.target).split())
        return cls(question or f"What is the {name} of this?", f"{name[:1].upper()}{name[1:]} is:")

    def answer(self, value: float) -> str:
        if self.whole_dollars:
            return f"{round(value)}.00"
        whole = abs(value) >= 1000
        return " " + np.format_float_positional(
            value, 0 if whole else 4, fractional=whole, trim="-"
        )
