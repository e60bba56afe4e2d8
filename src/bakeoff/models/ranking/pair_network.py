"""A pretrained cross-encoder's score for query and document pairs, with no wasted work.

BERT's layers see the tokens end to end with no padding, and the last one works out only each
pair's first token, which is all that the score reads. Other architectures run padded.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn


class Pair(NamedTuple):
    ids: np.ndarray
    # Which text each token is from, or None if the model is not told.
    types: np.ndarray | None
    document_characters: int


def logits_of(model: Any, pairs: Sequence[Pair]) -> Tensor:
    """(pairs,). Quickest with pairs in order of length."""
    config = model.config
    flat = config.model_type == "bert" and not config.is_decoder
    logits = (_flat_logits if flat else _padded_logits)(model, pairs).float()
    return logits[:, -1] - logits[:, 0] if logits.shape[1] == 2 else logits[:, 0]


def _padded_logits(model: Any, pairs: Sequence[Pair]) -> Tensor:
    def padded(rows: list[Any], value: int = 0) -> Tensor:
        tensors = [torch.from_numpy(row).long() for row in rows]
        return nn.utils.rnn.pad_sequence(tensors, True, value).to(model.device)

    inputs = {
        "input_ids": padded([pair.ids for pair in pairs], model.config.pad_token_id or 0),
        "attention_mask": padded([np.ones_like(pair.ids) for pair in pairs]),
    }
    if pairs[0].types is not None:
        inputs["token_type_ids"] = padded([pair.types for pair in pairs])
    return model(**inputs).logits


def _flat_logits(model: Any, pairs: Sequence[Pair]) -> Tensor:
    lengths = np.array([len(pair.ids) for pair in pairs])
    firsts = lengths.cumsum() - lengths
    arrays = (
        np.concatenate([pair.ids for pair in pairs]),
        np.concatenate([0 * pair.ids if pair.types is None else pair.types for pair in pairs]),
        np.arange(lengths.sum()) - firsts.repeat(lengths),
    )
    ids, types, positions = (torch.from_numpy(a).to(model.device, torch.long)[None] for a in arrays)
    states = model.bert.embeddings(ids, token_type_ids=types, position_ids=positions)[0]
    # Neighbours of one length attend as a batch.
    runs = [(len(list(same)), int(length)) for length, same in groupby(lengths)]
    *layers, last = model.bert.encoder.layer
    for layer in layers:
        states = _after_attention(layer, _attend(layer.attention.self, states, runs), states)
    first = states[firsts]
    first = _after_attention(last, _attend_from(last.attention.self, first, states, runs), first)
    return model.classifier(model.dropout(model.bert.pooler(first[:, None])))


def _attend(attention: Any, states: Tensor, runs: list[tuple[int, int]]) -> Tensor:
    heads, sizes = attention.num_attention_heads, [count * length for count, length in runs]
    parts = (
        projection(states).split(sizes)
        for projection in (attention.query, attention.key, attention.value)
    )
    mixed = [
        F.scaled_dot_product_attention(*(x.view(*run, heads, -1).transpose(1, 2) for x in qkv))
        for run, *qkv in zip(runs, *parts, strict=True)
    ]
    return torch.cat([x.transpose(1, 2).reshape(-1, states.shape[1]) for x in mixed])


def _attend_from(
    attention: Any, first: Tensor, states: Tensor, runs: list[tuple[int, int]]
) -> Tensor:
    """With one query a pair, the key and value weights are applied to it and not to each token.
    The keys' bias adds the same to every score, and drops out."""
    heads, width = attention.num_attention_heads, states.shape[1]
    keys, values = (each.weight.view(heads, -1, width) for each in (attention.key, attention.value))
    queries = attention.query(first).view(len(first), heads, -1)
    probes = torch.einsum("phd,hdw->phw", queries, keys) * keys.shape[1] ** -0.5
    tokens = states.split([count * length for count, length in runs])
    mixed = [
        (probe @ (x := own.view(*run, width)).mT).softmax(-1) @ x
        for run, probe, own in zip(runs, probes.split([n for n, _ in runs]), tokens, strict=True)
    ]
    return torch.einsum("phw,hdw->phd", torch.cat(mixed), values).flatten(1) + attention.value.bias


def _after_attention(layer: Any, mixed: Tensor, states: Tensor) -> Tensor:
    return layer.feed_forward_chunk(layer.attention.output(mixed, states))
