"""`bert_nsp`: BERT's probability that an item's name is the sentence after the history."""

from typing import Any

import numpy as np
import torch
from transformers import AutoModelForNextSentencePrediction
from transformers.models.auto.modeling_auto import MODEL_FOR_NEXT_SENTENCE_PREDICTION_MAPPING

from bakeoff.errors import require
from bakeoff.models.hub import Base
from bakeoff.models.recommending.zero_shot import ZeroShot, operations_a_token

BATCH_TOKENS = {"cpu": 1024, "cuda": 16_384}
WANTED = "Name a BERT with a next-sentence head, such as google-bert/bert-base-uncased."
UNFIT = "model.base={} has no trained next-sentence head. " + WANTED


class NextSentence(ZeroShot):
    """conf/model/bert_nsp.yaml explains each setting."""

    def fetch(self, weights: bool) -> None:
        self._base = base = Base.fetch(self.name, self.revision, weights, WANTED)
        has_head = type(base.config) in MODEL_FOR_NEXT_SENTENCE_PREDICTION_MAPPING
        require(has_head, UNFIT.format(base.name))

    def open(self) -> None:
        network, loading = self._base.open(
            AutoModelForNextSentencePrediction, dtype=self._hardware.dtype, output_loading_info=True
        )
        require(not loading["missing_keys"], UNFIT.format(self.name))
        self._network = network.to(self._hardware.device).eval()

    @torch.inference_mode()
    def read(self, prefixes: list[str], endings: list[list[str]]) -> np.ndarray:
        """As log odds: the probabilities themselves are so near 1 that they would tie."""
        pairs, device = self._pairs(prefixes, endings), self._hardware.device
        lengths = np.array([len(ids) for ids in pairs["input_ids"]])
        scores = np.zeros(len(lengths))
        for length in np.unique(lengths):  # so that nothing is padded
            rows = np.flatnonzero(lengths == length)
            for at in np.array_split(rows, -(-len(rows) * length // BATCH_TOKENS[device.type])):
                batch = {
                    k: torch.tensor([v[i] for i in at], device=device) for k, v in pairs.items()
                }
                logits = self._network(**batch).logits.float()
                scores[at] = (logits[:, 0] - logits[:, 1]).cpu()
        return scores

    def work(self, prefixes: list[str], endings: list[list[str]]) -> float:
        tokens = sum(map(len, self._pairs(prefixes, endings)["input_ids"]))
        return tokens * operations_a_token(self._base)

    def _pairs(self, prefixes: list[str], endings: list[list[str]]) -> Any:
        firsts = [prefix for prefix, own in zip(prefixes, endings, strict=True) for _ in own]
        seconds = [ending for own in endings for ending in own]
        pairs = self._tokenizer(firsts, seconds, return_attention_mask=False)
        self.require_room(max(map(len, pairs["input_ids"])))
        return pairs
