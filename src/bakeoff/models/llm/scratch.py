"""`tiny_llama`: a Llama trained from random weights, with a tokenizer learnt from the corpus."""

import math
from typing import Any

import torch
from transformers import LlamaConfig, LlamaForCausalLM

from bakeoff.disk import atomic
from bakeoff.errors import require, require_choice, require_positive
from bakeoff.models.hub import fetch_tokenizer
from bakeoff.models.llm.text_model import TextModel
from bakeoff.models.llm.tokens import as_pretrained, train_tokenizer
from bakeoff.schema import Split
from bakeoff.training import team
from bakeoff.training.context import FitContext
from bakeoff.training.devices import Hardware

LEARNT = "tokenizer.json"
# Every byte, and the end mark.
SMALLEST_VOCABULARY = 257
# Large, so that what the blocks add does not drown out which token it is.
EMBEDDING_SCALE = 0.5


class ScratchLlama(TextModel):
    """conf/model/tiny_llama.yaml explains each setting."""

    def __init__(
        self,
        *,
        hidden_size: int,
        intermediate_size: int,
        layers: int,
        heads: int,
        kv_heads: int | None,
        tied: bool,
        zero_init: bool,
        tokenizer: str | None,
        vocab_size: int | str,
        **training: Any,
    ) -> None:
        super().__init__(**training)
        require_positive("model", hidden_size=hidden_size, intermediate_size=intermediate_size)
        require_positive("model", layers=layers, heads=heads, max_length=self.max_length)
        require_positive("model", int, None, kv_heads=kv_heads)
        require_positive("model", int, "auto", vocab_size=vocab_size)
        require_choice("model.tied", tied, (True, False))
        require(
            hidden_size % (2 * heads) == 0 and heads % (kv_heads or heads) == 0,
            f"model.heads={heads} must cut model.hidden_size={hidden_size} into parts of even "
            "width, and be a multiple of model.kv_heads.",
        )
        require(
            vocab_size == "auto" or int(vocab_size) >= SMALLEST_VOCABULARY,
            f"model.vocab_size must be {SMALLEST_VOCABULARY} or more, to hold every byte.",
        )
        self.named, self.vocab_size, self.zero_init = tokenizer, vocab_size, zero_init
        self.shape = {
            "hidden_size": hidden_size,
            "intermediate_size": intermediate_size,
            "num_hidden_layers": layers,
            "num_attention_heads": heads,
            "num_key_value_heads": kv_heads or heads,
            "tie_word_embeddings": tied,
        }

    def check_rows(self, train: Split, val: Split, context: FitContext) -> None:
        if self.named is None:
            self.learnt = team.from_leader(lambda: self._learn(train, context))
            self.use_tokenizer(as_pretrained(self.learnt, self.max_length, self.packed))
        else:
            self.use_tokenizer(fetch_tokenizer(str(self.named)))
        rows = 0 if self.vocab_size == "auto" else int(self.vocab_size)
        self.config = LlamaConfig(
            vocab_size=max(rows, len(self.tokenizer)),
            max_position_embeddings=self.max_length,
            bos_token_id=self.encoder.start,
            eos_token_id=self.encoder.end,
            **self.shape,
        )
        self.plan_training(train, context)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        if self.named is None and team.leads():
            # The checkpoints mean nothing without it, and the cache may be gone by then.
            context.checkpoints.mkdir(parents=True, exist_ok=True)
            with atomic(context.checkpoints / LEARNT) as draft:
                draft.write_text(self.learnt, "utf-8")
        super().fit(train, val, context)

    def network_to_train(self, home: Hardware) -> Any:
        network = LlamaForCausalLM(self.config)
        if self.zero_init:  # each block starts by passing its input on unchanged
            for block in network.model.layers:
                torch.nn.init.zeros_(block.self_attn.o_proj.weight)
                torch.nn.init.zeros_(block.mlp.down_proj.weight)
            if not self.config.tie_word_embeddings:
                torch.nn.init.zeros_(network.lm_head.weight)
                torch.nn.init.normal_(network.model.embed_tokens.weight, std=EMBEDDING_SCALE)
        return network.to(home.device)

    def _learn(self, train: Split, context: FitContext) -> str:
        if context.earlier and (context.earlier / LEARNT).is_file():
            return (context.earlier / LEARNT).read_text("utf-8")
        size = self.vocab_size
        if size == "auto":
            # Distinct words grow as the root of a text's length; a narrow model can use fewer.
            fitting = min(2 * math.sqrt(train.target.sum()), 32 * self.shape["hidden_size"])
            size = 2 ** max(round(math.log2(fitting)), 9)
        return train_tokenizer(train, context.train_fingerprint, int(size))
