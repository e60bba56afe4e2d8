"""LoRA adapters on a frozen network."""

import re
from typing import Any

from torch import nn
from transformers.pytorch_utils import Conv1D

from bakeoff.errors import require


def linear_layers(network: Any) -> dict[str, Any]:
    return {n: m for n, m in network.named_modules() if isinstance(m, nn.Linear | Conv1D)}


def adapted_layers(network: Any, targets: list[str] | None) -> dict[str, Any]:
    """By default every attention projection: in a Llama, q, k, v and o."""
    linear = linear_layers(network)
    pattern = "attn|attention" if targets is None else rf"\.({'|'.join(map(re.escape, targets))})$"
    chosen = {name: m for name, m in linear.items() if re.search(pattern, name, re.IGNORECASE)}
    layers = sorted({name.rpartition(".")[2] for name in linear} - {"lm_head"})
    require(
        chosen and set(targets or ()) <= set(layers),
        f"model.target_modules must list some of this base's layers: {', '.join(layers)}.",
    )
    return chosen


def add_adapters(
    network: Any, rank: int, alpha: float, dropout: float, targets: list[str] | None
) -> Any:
    """In place."""
    from peft import LoraConfig, get_peft_model  # seconds that pretraining need not spend

    chosen = adapted_layers(network, targets)
    config = LoraConfig(
        r=rank,
        lora_alpha=alpha,
        lora_dropout=dropout,
        target_modules=list(chosen),
        fan_in_fan_out=isinstance(next(iter(chosen.values())), Conv1D),
        task_type="CAUSAL_LM",
    )
    return get_peft_model(network, config)
