"""`lm_zeroshot`: how likely a causal language model finds an item's name after the history."""

from typing import Any

import numpy as np

from bakeoff.errors import require_choice
from bakeoff.models.llm.bases import fetch_base, load_network
from bakeoff.models.llm.likelihood import BRANCHING, Likelihood, Row, shared_length, trees
from bakeoff.models.recommending.zero_shot import ZeroShot, operations_a_token


class CausalZeroShot(ZeroShot):
    """conf/model/lm_zeroshot.yaml explains each setting."""

    def __init__(self, *, normalise: str = "none", **settings: Any) -> None:
        super().__init__(**settings)
        require_choice("model.normalise", normalise, ("none", "tokens", "characters"))
        self.normalise = normalise

    def fetch(self, weights: bool) -> None:
        self._base = fetch_base(self.name, self.revision, weights)

    def open(self) -> None:
        self._network = load_network(self._base, False, self._hardware)
        self._likelihood = Likelihood(self._network)

    def read(self, prefixes: list[str], endings: list[list[str]]) -> np.ndarray:
        rows = self._rows(prefixes, endings)
        lengths = {
            "none": [1],
            "tokens": [len(row.tokens) - row.given for row in rows],
            "characters": [len(ending) for own in endings for ending in own],
        }
        return self._likelihood(rows) / np.maximum(lengths[self.normalise], 1)

    def work(self, prefixes: list[str], endings: list[list[str]]) -> float:
        base = self._base
        shares = base.config.model_type in BRANCHING
        (tree,) = trees(self._rows(prefixes, endings), 2**62, shares)
        asked = len({node for _, node, _ in tree.edges}) if shares else len(tree.tokens)
        head = 2 * base.width * base.config.get_text_config().vocab_size
        return len(tree.tokens) * operations_a_token(base) + asked * head

    def _rows(self, prefixes: list[str], endings: list[list[str]]) -> list[Row]:
        """Each whole prompt is tokenised, as a token may span the end of the prefix."""
        tokenizer, rows = self._tokenizer, []
        opening = tokenizer.bos_token_id
        opening = tokenizer.eos_token_id if opening is None else opening
        always = tokenizer("a")["input_ids"][0] == opening
        for prefix, own in zip(prefixes, endings, strict=True):
            if not own:
                continue
            texts = [prefix.rstrip(" "), *(prefix + ending for ending in own)]
            given, *prompts = tokenizer(texts, add_special_tokens=False)["input_ids"]
            common = min(shared_length(given, prompt) for prompt in prompts)
            # The first token has no probability unless something comes before it.
            start = [opening] * (always or not common)
            rows += [Row(start + prompt, len(start) + common) for prompt in prompts]
        self.require_room(max((len(row.tokens) for row in rows), default=0))
        return rows
