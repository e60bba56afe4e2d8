"""Finds a pretrained cross-encoder, and turns pairs of texts into its tokens."""

from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import AutoModelForSequenceClassification

from bakeoff.errors import require
from bakeoff.models.hub import Base, load_tokenizer
from bakeoff.models.ranking.pair_network import Pair
from bakeoff.schema import DOCUMENT, QUERY

USUAL_LENGTH, SHORTEST = 512, 8
# No token is longer, so the rest of a very long text need not be read.
CHARACTERS_A_TOKEN = 40
CHUNK_ROWS = 2000


class Reranker:
    def __init__(
        self, base: str, revision: str | None, max_length: Any, weights: bool = True
    ) -> None:
        wanted = "Name a cross-encoder saved by transformers, with .safetensors weights."
        self.base = Base.fetch(base, revision, weights, wanted)
        name, config = self.base.name, self.base.config
        require(
            "SequenceClassification" in str(config.architectures) and config.num_labels <= 2,
            f"model.base={name} gives no score for a pair of texts. {wanted}",
        )
        self.tokenizer = load_tokenizer(self.base.folder)
        positions = getattr(config, "max_position_embeddings", USUAL_LENGTH)
        longest = min(self.tokenizer.model_max_length, positions)
        self.length = min(USUAL_LENGTH, longest) if max_length == "auto" else max_length
        require(
            SHORTEST <= self.length <= longest,
            f"model.max_length must be from {SHORTEST} to {longest:,}, the most that {name} reads.",
        )
        self.source = {"base": name, "revision": self.base.revision, "max_length": self.length}

    def load(self) -> Any:
        return self.base.open(AutoModelForSequenceClassification, dtype=torch.float32)

    def encode(self, inputs: pd.DataFrame) -> list[Pair]:
        texts = [inputs[key].str[: self.length * CHARACTERS_A_TOKEN] for key in (QUERY, DOCUMENT)]
        pairs, sizes = list[Pair](), texts[1].str.len().tolist()
        for start in range(0, len(inputs), CHUNK_ROWS):
            encoded = self.tokenizer(
                *(each.iloc[start : start + CHUNK_ROWS].tolist() for each in texts),
                truncation=True,
                max_length=self.length,
                return_attention_mask=False,
            )
            types = encoded.get("token_type_ids")
            for i, ids in enumerate(encoded["input_ids"]):
                kinds = np.array(types[i], np.int8) if types else None
                pairs.append(Pair(np.array(ids, np.int32), kinds, sizes[start + i]))
        return pairs
