"""The readout for text: every token predicts the next."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bakeoff.models.llm.head_loss import head_loss, token_losses
from bakeoff.models.llm.packing import even_states

# Architectures whose logits are the output layer's product and nothing more.
PLAIN_HEADS = frozenset(
    {"llama", "mistral", "qwen2", "qwen3", "olmo2", "smollm3", "gpt2", "gpt_neox"}
)


@dataclass(frozen=True, order=True)
class Window:
    """A stretch of a document. Its last `scored` tokens are predicted, and the rest only read."""

    document: int
    scored: int
    tokens: np.ndarray = field(compare=False)

    def __len__(self) -> int:
        return len(self.tokens)


def windows(documents: Sequence[np.ndarray], start: int, length: int) -> Iterator[Window]:
    """They score every token once, the first from the `start` mark, as lm-evaluation-harness does.

    Windows don't overlap, except that a document's last one reaches back to be full.
    """
    for number, document in enumerate(documents):
        tokens = np.insert(document, 0, start)
        for first in range(1, len(tokens), length):
            end = min(first + length, len(tokens))
            yield Window(number, end - first, tokens[max(end - length - 1, 0) : end])


def by_document(cut: Sequence[Window], nats: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Each document's bits per byte and tokens."""
    owners = [window.document for window in cut]
    tokens = np.bincount(owners, [window.scored for window in cut], len(sizes))
    with np.errstate(invalid="ignore"):  # an empty document has no score
        return np.c_[np.bincount(owners, nats, len(sizes)) / np.log(2) / sizes, tokens]


class NextToken(nn.Module):
    def __init__(self, dtype: torch.dtype) -> None:
        super().__init__()
        self.working = dtype

    def loss(self, network: Any, rows: Sequence[np.ndarray], y: None) -> Tensor:
        ids = torch.from_numpy(np.array(rows, np.int64)).to(network.device)
        targets = ids[:, 1:].flatten()
        if network.config.model_type not in PLAIN_HEADS:
            return F.cross_entropy(_logits(network, ids).flatten(0, 1).float(), targets)
        hidden = even_states(network, ids[:, :-1]).flatten(0, 1)
        return head_loss(hidden, network.get_output_embeddings().weight, targets, self.working)

    def read(self, network: Any, cut: Sequence[Window]) -> np.ndarray:
        """The nats of each window."""
        rows = [torch.from_numpy(window.tokens.astype(np.int64)) for window in cut]
        # Padding is on the right, where causal attention never looks.
        ids = nn.utils.rnn.pad_sequence(rows, batch_first=True).to(network.device)
        ends, counts = np.array([(len(window) - 1, window.scored) for window in cut]).T
        column = np.arange(ids.shape[1] - 1)
        scored = (column < ends[:, None]) & (column >= (ends - counts)[:, None])
        at = torch.from_numpy(scored).to(ids.device)
        if network.config.model_type in PLAIN_HEADS:
            hidden, head = even_states(network, ids[:, :-1]), network.get_output_embeddings()
            nats = token_losses(hidden[at], head.weight.to(self.working), ids[:, 1:][at])
        else:
            logits = _logits(network, ids)[at].float()
            nats = F.cross_entropy(logits, ids[:, 1:][at], reduction="none")
        return np.add.reduceat(nats.cpu().double().numpy(), counts.cumsum() - counts)


def _logits(network: Any, ids: Tensor) -> Tensor:
    return network(input_ids=ids[:, :-1], use_cache=False).logits
