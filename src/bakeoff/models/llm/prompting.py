"""A row as tokens: the question, as much description as fits, and the start of the answer."""

from typing import Any

from bakeoff.errors import require
from bakeoff.features.wording import Wording

# No token is longer than this on average, so the rest of a long text need not be tokenised.
CHARACTERS_PER_TOKEN = 16
LEAST_DESCRIPTION = 4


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
