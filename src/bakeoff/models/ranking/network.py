"""The network of `neural_ranker`: mean embeddings and features, into layers that give scores."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bakeoff.features.vocabulary import UNKNOWN, Bags


class Encoded(NamedTuple):
    numbers: np.ndarray
    texts: list[Bags]


class ScoringNetwork(nn.Module):
    def __init__(
        self,
        *,
        numbers: int,
        texts: int,
        tokens: int,
        dimensions: int,
        hidden: list[int],
        batch_norm: bool,
        dropout: float,
        group_size: int,
    ) -> None:
        super().__init__()
        self.group_size = group_size
        self.embeddings = nn.ModuleList(
            nn.EmbeddingBag(tokens, dimensions, mode="mean", padding_idx=UNKNOWN)
            for _ in range(texts)
        )
        for table in self.embeddings.parameters():
            nn.init.normal_(table, std=dimensions**-0.5)
        widths = [group_size * (numbers + texts * dimensions), *hidden]
        norm = _BatchNorm if batch_norm else nn.Identity
        self.layers = nn.Sequential(
            norm(widths[0]),
            *(
                layer
                for a, b in pairwise(widths)
                for layer in (nn.Linear(a, b), norm(b), nn.ReLU(), nn.Dropout(dropout))
            ),
            nn.Linear(widths[-1], group_size),
        )

    def forward(self, x: Encoded, rows: np.ndarray, sizes: np.ndarray) -> Tensor:
        """Each row is scored with those that follow it round its list (Ai et al., 2019), and so
        once in each seat of a group. Its score is the mean."""
        device = next(self.parameters()).device
        columns = [torch.from_numpy(x.numbers[rows]).to(device)]
        for table, bags in zip(self.embeddings, x.texts, strict=True):
            columns.append(table(*(torch.from_numpy(a).to(device) for a in bags.take(rows))))
        vectors = torch.cat(columns, 1)
        if self.group_size == 1:
            return self.layers(vectors)[:, 0]
        start, size = (each.repeat(sizes)[:, None] for each in (sizes.cumsum() - sizes, sizes))
        seats = np.arange(len(rows))[:, None] + np.arange(self.group_size)
        groups = torch.from_numpy(start + (seats - start) % size).to(device)
        scores = self.layers(vectors[groups].flatten(1)).flatten() / self.group_size
        return scores.new_zeros(len(rows)).index_add(0, groups.flatten(), scores)


class _BatchNorm(nn.BatchNorm1d):
    def forward(self, input: Tensor) -> Tensor:
        if len(input) > 1:
            return super().forward(input)
        # A batch of one document has no spread.
        return F.batch_norm(input, self.running_mean, self.running_var, self.weight, self.bias)
