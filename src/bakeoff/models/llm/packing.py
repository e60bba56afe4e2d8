"""Runs a batch of token rows through a decoder with no padding and their shared start once.

The layers see one flat sequence. Only attention lays it out as rows again, so no row sees another.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AttentionInterface, PreTrainedModel

ATTENTION = "bakeoff_rows"
# Architectures in which tokens meet in plain causal attention and nowhere else.
PACKABLE = frozenset({"llama", "mistral", "qwen2", "qwen3", "olmo2", "granite", "smollm3"})
# Past this length the score matrix costs more memory than its speed is worth.
LONGEST_PLAIN_ATTENTION = 512
# Matrix kernels are built and kept per shape, so shapes come from a short list.
TOKEN_MULTIPLE, LENGTH_MULTIPLE = 16, 4


class Packed(NamedTuple):
    input_ids: Tensor  # (tokens,)
    position_ids: Tensor  # (tokens,)
    grid: Tensor  # (rows, length): the token in each cell; padding repeats a row's last token
    cells: Tensor  # (tokens,): a cell of the flattened grid that holds each token

    @property
    def last(self) -> Tensor:
        return self.grid[:, -1]


def pack(rows: Sequence[Sequence[int]], device: torch.device) -> Packed:
    lengths = np.array([len(row) for row in rows])
    starts = np.array([row[: int(lengths.min()) - 1] for row in rows])
    shared = int((starts == starts[0]).all(0).cumprod().sum())
    own = lengths - shared
    length = _round_up(int(lengths.max()), LENGTH_MULTIPLE)

    column = np.minimum(np.arange(length), lengths[:, None] - 1)
    grid = np.where(column < shared, column, column + (own.cumsum() - own)[:, None])
    ids = np.concatenate([rows[0], *(row[shared:] for row in rows[1:])])
    cells = np.unique(grid, return_index=True)[1]
    spare = (0, _round_up(len(ids), TOKEN_MULTIPLE) - len(ids))
    ids, cells = np.pad(ids, spare), np.pad(cells, spare)
    arrays = ids, cells % length, grid, cells
    return Packed(*(torch.from_numpy(array).to(device, torch.long) for array in arrays))


def enable_packing(network: PreTrainedModel, max_length: int) -> None:
    """Switches to row attention where that is exact. Other architectures run padded."""
    window = getattr(network.config, "sliding_window", None) or max_length
    if network.config.model_type in PACKABLE and window >= max_length:
        network.set_attn_implementation(ATTENTION)


@contextmanager
def plain_rows(network: PreTrainedModel) -> Iterator[None]:
    """For transformers' own code, such as `generate`, which passes padded rows."""
    before = network.config._attn_implementation
    network.set_attn_implementation("sdpa" if before == ATTENTION else before)
    try:
        yield
    finally:
        network.set_attn_implementation(before)


def hidden_states(network: PreTrainedModel, batch: Packed) -> Tensor:
    """The last layer's output for each token, (tokens, hidden)."""
    states = network.base_model(**_inputs(network, batch)).last_hidden_state
    return states[0] if _is_packed(network) else states.flatten(0, 1)[batch.cells]


def even_states(network: PreTrainedModel, ids: Tensor) -> Tensor:
    """The same for rows of one length, which need no packing: (rows, length, hidden)."""
    even = {"even": True} if _is_packed(network) else {}
    return network.base_model(input_ids=ids, use_cache=False, **even).last_hidden_state


def logits_at(
    network: PreTrainedModel, batch: Packed, rows: list[int], columns: list[int]
) -> Tensor:
    """Next-token logits at these cells of the grid alone, (cells, vocabulary)."""
    if _is_packed(network):
        return network(**_inputs(network, batch), logits_to_keep=batch.grid[rows, columns]).logits[
            0
        ]
    kept, at = torch.tensor(columns, device=network.device).unique(return_inverse=True)
    return network(**_inputs(network, batch), logits_to_keep=kept).logits[rows, at]


def _is_packed(network: PreTrainedModel) -> bool:
    return network.config._attn_implementation == ATTENTION


def _inputs(network: PreTrainedModel, batch: Packed) -> dict[str, Any]:
    if not _is_packed(network):
        # Padding is on the right, where causal attention never looks: no mask is needed.
        return {"input_ids": batch.input_ids[batch.grid], "use_cache": False}
    embeddings = network.get_input_embeddings()(batch.input_ids[None])
    # With this the first block looks like the others, and one compiled graph serves them all.
    embeddings.requires_grad_(torch.is_grad_enabled())
    return {
        "inputs_embeds": embeddings,
        "position_ids": batch.position_ids[None],
        "use_cache": False,
        "grid": batch.grid,
        "cells": batch.cells,
    }


def _row_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    grid: Any = None,
    cells: Any = None,
    dropout: float = 0.0,
    **_: Any,
) -> tuple[Tensor, None]:
    q, k, v = (  # each (rows, heads, length, width)
        x if grid is None else _as_rows(x, grid) for x in (query, key, value)
    )
    if q.is_cpu and not dropout and q.shape[2] <= LONGEST_PLAIN_ATTENTION:
        out = _plain_attention(q, k, v, scaling)
    else:
        if q.is_cuda:  # of the fused kernels, only the one for recent GPUs takes shared keys
            k, v = (x.repeat_interleave(q.shape[1] // x.shape[1], 1) for x in (k, v))
        out = F.scaled_dot_product_attention(
            q, k, v, dropout_p=dropout, is_causal=True, scale=scaling, enable_gqa=q.is_cpu
        )
    out = out.transpose(1, 2)
    return (out if grid is None else out.flatten(0, 1).index_select(0, cells)[None]), None


def _as_rows(flat: Tensor, grid: Tensor) -> Tensor:
    tokens = flat[0].transpose(0, 1).index_select(0, grid.flatten())
    return tokens.unflatten(0, grid.shape).transpose(1, 2)


def _plain_attention(q: Tensor, k: Tensor, v: Tensor, scaling: float) -> Tensor:
    """Two matrix products: on a CPU, with the backward pass, 3x as fast as the fused kernel."""
    rows, heads, length, width = q.shape
    groups = heads // k.shape[1]
    position = torch.arange(length, device=q.device)
    future = position.repeat(groups)[:, None] < position
    # Added by the product itself, the mask costs no pass of its own, forward or backward.
    mask = torch.where(future, -torch.inf, 0).to(v.dtype)
    queries, keys = q.reshape(-1, groups * length, width), k.flatten(0, 1).transpose(1, 2)
    weights = torch.baddbmm(mask, queries, keys, alpha=scaling).softmax(-1)
    return (weights.to(v.dtype) @ v.flatten(0, 1)).view(rows, heads, length, width)


def _round_up(number: int, multiple: int) -> int:
    return int(-(-number // multiple) * multiple)


AttentionInterface.register(ATTENTION, _row_attention)
