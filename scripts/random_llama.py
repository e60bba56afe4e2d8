"""A base with Llama-3.1-8B's shape and random weights, for tests that need no download.

`python scripts/random_llama.py FOLDER` saves a whole one, for a benchmark's `--base`.
"""

import sys
from pathlib import Path
from typing import Any

import pandas as pd
import torch
import transformers

from bakeoff.data.builtin import demo_products
from bakeoff.models.llm.tokens import as_pretrained, train_tokenizer
from bakeoff.schema import TEXT, Split

LLAMA_8B = {
    "vocab_size": 128256,
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "max_position_embeddings": 131072,
    "bos_token_id": 0,
    "eos_token_id": 0,
}


def save_random_llama(folder: Path, weights: bool = True, **changes: Any) -> Path:
    """Its tokenizer has bytes alone, so any row fills the longest prompt."""
    config = transformers.LlamaConfig(**LLAMA_8B | changes)
    config.save_pretrained(folder)
    texts = demo_products(2)[[TEXT]]
    learnt = train_tokenizer(Split(texts, pd.Series(), texts.index.to_numpy()), "bytes", 257)
    as_pretrained(learnt, config.max_position_embeddings, True).save_pretrained(folder)
    if weights:
        with torch.device("cuda" if torch.cuda.is_available() else "cpu"):
            network = transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16)
        network.save_pretrained(folder)
    return folder


if __name__ == "__main__":
    save_random_llama(Path(sys.argv[1]))
