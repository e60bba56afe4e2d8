"""LoRA adapters on a frozen network, and the settings that make it train fast."""

import re
from collections.abc import Callable
from typing import Any

import psutil
import torch
from peft import LoraConfig, get_peft_model
from torch import nn
from transformers.modeling_layers import GradientCheckpointingLayer
from transformers.pytorch_utils import Conv1D

from bakeoff.errors import require
from bakeoff.training.devices import Hardware


def add_adapters(
    network: Any, rank: int, alpha: float, dropout: float, targets: list[str] | None
) -> Any:
    """In place. By default on every attention projection: in a Llama, q, k, v and o."""
    linear = {n: m for n, m in network.named_modules() if isinstance(m, nn.Linear | Conv1D)}
    pattern = "attn|attention" if targets is None else rf"\.({'|'.join(map(re.escape, targets))})$"
    chosen = [name for name in linear if re.search(pattern, name, re.IGNORECASE)]
    layers = sorted({name.rpartition(".")[2] for name in linear} - {"lm_head"})
    require(
        chosen and set(targets or ()) <= set(layers),
        f"model.target_modules must list some of this base's layers: {', '.join(layers)}.",
    )
    config = LoraConfig(
        r=rank,
        lora_alpha=alpha,
        lora_dropout=dropout,
        target_modules=chosen,
        fan_in_fan_out=isinstance(linear[chosen[0]], Conv1D),
        task_type="CAUSAL_LM",
    )
    return get_peft_model(network, config)


def needs_checkpointing(network: Any, tokens: int, hardware: Hardware) -> bool:
    """Whether a batch's activations could overfill memory. Recomputing them costs a third more."""
    config = network.config.get_text_config()
    inner = getattr(config, "intermediate_size", None) or 4 * config.hidden_size
    values = tokens * config.num_hidden_layers * (16 * config.hidden_size + 3 * inner)
    if hardware.device.type == "cuda":
        free = torch.cuda.mem_get_info(hardware.device)[0]
    else:
        free = psutil.virtual_memory().available
    return values * hardware.dtype.itemsize > 0.6 * free


def compile_blocks(network: Any) -> None:
    """Blocks are alike, so one graph serves them all. With no compiler they run as they are."""
    torch._dynamo.config.suppress_errors = True
    for block in network.modules():
        if isinstance(block, GradientCheckpointingLayer):
            block.forward = _compiled_for_training(block.forward)


def _compiled_for_training(forward: Callable[..., Any]) -> Callable[..., Any]:
    compiled = torch.compile(forward)

    def call(hidden: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        if not torch.is_grad_enabled() or "grid" not in kwargs:
            return forward(hidden, *args, **kwargs)
        # Only these sizes vary. With every size left open, the graph is no faster than eager.
        for tensor in (hidden, kwargs["position_ids"], *kwargs["position_embeddings"]):
            torch._dynamo.maybe_mark_dynamic(tensor, 1)
        torch._dynamo.maybe_mark_dynamic(kwargs["grid"], [0, 1])
        torch._dynamo.maybe_mark_dynamic(kwargs["cells"], 0)
        return compiled(hidden, *args, **kwargs)

    return call
