"""How much memory training takes on one device, worked out from a model's config alone."""

import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import torch
from transformers import AutoModelForCausalLM

from bakeoff.models.llm.adapters import adapted_layers, linear_layers
from bakeoff.models.llm.head_loss import chunk_size, working_dtype
from bakeoff.models.llm.next_token import PLAIN_HEADS
from bakeoff.models.llm.packing import LONGEST_PLAIN_ATTENTION
from bakeoff.training import team
from bakeoff.training.devices import Hardware

# Four bits, and the scales of double quantisation.
NF4_BYTES = 0.516
# On a CPU, a block's short-lived tensors leave holes in the heap, even if it is checkpointed.
# This is their size beside what the block keeps, by whether it has adapters and is compiled.
HOLES = {(True, False): 0.7, (True, True): 0.25, (False, False): 0.35, (False, True): 0.1}


@dataclass(frozen=True)
class Footprint:
    config: Any
    hardware: Hardware
    # Tokens a row.
    length: int
    # LoRA's settings. None trains every weight.
    adapters: dict[str, Any] | None = None
    quantised: bool = False
    muon: bool = False
    # Over how many devices the weights are sharded.
    shards: int = 1
    compiled: bool = False

    @property
    def home(self) -> Hardware:
        """Where to load it. To be sharded it starts on the host, as one device may not hold it."""
        host = self.hardware._replace(device=torch.device("cpu"))
        return host if self.shards > 1 else self.hardware

    @cached_property
    def skeleton(self) -> Any:
        """The network's shape, with no memory behind it."""
        with torch.device("meta"):
            # Never the config's own attention, which can name code on the Hub.
            return AutoModelForCausalLM.from_config(
                copy.deepcopy(self.config), attn_implementation="eager", trust_remote_code=False
            )

    @cached_property
    def parameters(self) -> int:
        return sum(weight.numel() for weight in self.skeleton.parameters())

    @cached_property
    def trained(self) -> int:
        if self.adapters is None:
            return self.parameters
        layers = adapted_layers(self.skeleton, self.adapters["targets"]).values()
        return self.adapters["rank"] * sum(sum(layer.weight.shape) for layer in layers)

    @cached_property
    def _matrices(self) -> list[int]:
        """The sizes of the blocks' linear layers."""
        head = self.skeleton.get_output_embeddings()
        return [m.weight.numel() for m in linear_layers(self.skeleton).values() if m is not head]

    def fixed_bytes(self) -> float:
        """Weights, gradients and the optimiser's state."""
        size, inner = self.hardware.dtype.itemsize, sum(self._matrices)
        state: float = 16 * self.trained - 4 * inner * self.muon
        if self.adapters is not None:
            state += (self.parameters - inner) * size
            state += inner * (NF4_BYTES if self.quantised else size)
        if self.shards == 1:
            # DDP sums gradients in buffers of its own.
            return state + 4 * self.trained * (team.seat.size > 1)
        # Whole at any moment: the layers outside the blocks, and two blocks, with their gradients.
        whole = self.parameters - inner + 2 * inner / self._text.num_hidden_layers
        return state / self.shards + whole * (size if self.adapters else 8)

    def loading_bytes(self) -> float:
        """On a CPU the 16-bit file is mapped while it is read, and quantising needs room too."""
        if self.hardware.device.type != "cpu" or self.adapters is None:
            return 0
        return 2 * self.parameters + 15 * max(self._matrices) * self.quantised

    def pass_bytes(self, rows: int, checkpointing: bool) -> float:
        """What a forward and backward pass over so many rows adds."""
        text, tokens, size = self._text, rows * self.length, self.hardware.dtype.itemsize
        layers, block = text.num_hidden_layers, self._block_bytes()
        kept = layers * text.hidden_size * size + block if checkpointing else layers * block
        if self.hardware.device.type == "cpu":
            kept += layers * block * HOLES[self.adapters is not None, self.compiled]
        working = 3 * self._inner * size  # one block's gradients, on their way back
        if self.adapters is not None:
            unpacked = 2 * max(self._matrices) * size * self.quantised
            return tokens * (kept + working) + unpacked
        # Autocast keeps a copy of each matrix in the working precision.
        copies = sum(self._matrices) * size * (size < 4)
        return tokens * kept + copies + max(tokens * working, self._head_bytes(tokens))

    @property
    def _text(self) -> Any:
        return self.config.get_text_config()

    @property
    def _inner(self) -> int:
        return getattr(self._text, "intermediate_size", None) or 4 * self._text.hidden_size

    def _block_bytes(self) -> float:
        """What a Llama's block keeps of each token for the backward pass."""
        text, size, full = self._text, self.hardware.dtype.itemsize, self.adapters is None
        width, heads = text.hidden_size, getattr(text, "num_attention_heads", 1)
        keys = width * (getattr(text, "num_key_value_heads", None) or heads) / heads
        norms = 2 * width * (8 if full else 4)
        # Autocast gives each layer that learns a copy of its input.
        copies = (3 if full else 2) if size == 4 else (6 if full else 4)
        attention = (width + 2 * keys) * size
        if self.hardware.device.type == "cpu" and self.length <= LONGEST_PLAIN_ATTENTION:
            attention += heads * self.length * size
        else:  # its output, and on a GPU each head's own copy of the keys and values
            attention += size * (
                width if self.hardware.device.type == "cpu" else 3 * width - 2 * keys
            )
        if self.compiled and full:  # it keeps the products, and works the rest out again
            return norms / 2 + attention + 2 * (width + self._inner) * size
        return norms + copies * width * size + attention + (3 + full) * self._inner * size

    def _head_bytes(self, tokens: int) -> float:
        text, (device, dtype) = self._text, self.hardware
        if self.config.model_type not in PLAIN_HEADS:
            return 14 * tokens * text.vocab_size
        dtype = working_dtype(dtype)
        logits = chunk_size(tokens, device.type, dtype) * dtype.itemsize
        return text.vocab_size * (logits + 4 * text.hidden_size)
