"""A row as tokens: the question, as much description as fits, and the start of the answer."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from bakeoff.errors import require
from bakeoff.schema import Schema

# No token is longer than this on average, so the rest of a long text need not be tokenised.
CHARACTERS_PER_TOKEN = 16
LEAST_DESCRIPTION = 4


@dataclass(frozen=True)
class Wording:
    question: str
    lead: str
    whole_dollars: bool = False

    @classmethod
    def of(cls, schema: Schema, question: str | None) -> "Wording":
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


class Prompter:
    def __init__(
        self, tokenizer: Any, wording: Wording, max_length: int, answer_length: int
    ) -> None:
        self.tokenizer = tokenizer
        self.start = [tokenizer.bos_token_id] * (tokenizer.encode("a")[0] == tokenizer.bos_token_id)
        self.head, self.tail = self.encode([f"{wording.question}\n\n", f"\n\n{wording.lead}"])
        self.head = self.start + self.head
        fixed = len(self.head) + len(self.tail) + answer_length
        self.room = max_length - fixed
        require(
            self.room >= LEAST_DESCRIPTION,
            f"model.max_length={max_length} leaves no room for the row: the question and answer "
            f"take {fixed} tokens. Set it to {fixed + 32} or more.",
        )

    def encode(self, texts: list[str]) -> list[list[int]]:
        return self.tokenizer(texts, add_special_tokens=False, verbose=False).input_ids

    def prompts(self, descriptions: list[str]) -> list[list[int]]:
        cut = [text[: CHARACTERS_PER_TOKEN * self.room] for text in descriptions]
        return [self.head + tokens[: self.room] + self.tail for tokens in self.encode(cut)]
