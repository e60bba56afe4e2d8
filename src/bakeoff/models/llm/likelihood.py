"""Log-likelihoods of many endings of prompts, computing each shared start once.

Sorted rows are the paths of a tree. The layers see its nodes as one flat sequence, with no padding,
and attention lets each node see its ancestors alone.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn
from transformers import AttentionInterface, PreTrainedModel
from transformers.activations import NewGELUActivation

from bakeoff.models.llm.next_token import PLAIN_HEADS
from bakeoff.models.llm.packing import PACKABLE

ATTENTION = "bakeoff_tree"
BRANCHING = (PACKABLE & PLAIN_HEADS) | {"gpt2"}
BLOCK, WORDS = 32, 2048
# For one pass: nodes on a CPU, where more would leave the cache, and on a GPU; and logits.
NODES, MOST_LOGITS = {"cpu": 1024, "cuda": 8192}, 2**27


class Row(NamedTuple):
    tokens: Sequence[int]
    # How many of them are given, not scored. At least one.
    given: int


class Likelihood:
    def __init__(self, network: PreTrainedModel) -> None:
        self.network, config = network.eval(), network.config.get_text_config()
        fitting = MOST_LOGITS // config.vocab_size
        self.nodes = min(NODES.get(network.device.type, NODES["cpu"]), fitting)
        self.window = getattr(config, "sliding_window", None) or np.inf
        self.branches = network.config.model_type in BRANCHING
        self.plain = network.config._attn_implementation
        for layer in list(network.modules()):
            if isinstance(getattr(layer, "act", None), NewGELUActivation):
                layer.act = _QuickTanhGelu()

    @torch.inference_mode()
    def __call__(self, rows: Sequence[Row]) -> np.ndarray:
        """For each row, the log probability of its scored tokens, in nats."""
        branches = self.branches and max(len(row.tokens) for row in rows) <= self.window
        if self.branches:
            self.network.set_attn_implementation(ATTENTION if branches else self.plain)
        totals = np.zeros(len(rows))
        for tree in trees(rows, self.nodes, share=branches):
            if not tree.edges:
                continue
            owners, nodes, following = np.transpose(tree.edges)
            asked, at = np.unique(nodes, return_inverse=True)
            read = self._branched if branches else self._padded
            nats = read(tree, asked, self._tensor(at), self._tensor(following))
            totals += np.bincount(owners, nats.cpu(), len(rows))
        return totals

    def _branched(self, tree: Tree, asked: np.ndarray, at: Tensor, following: Tensor) -> Tensor:
        """The log probability of each `following` token, after the node `asked[at]`."""
        keys, seen = tree.blocks()
        wanted = self._tensor(asked)
        # Nothing reads the last layer's output at the other nodes.
        last = [layer.mlp for layer in self.network.modules() if hasattr(layer, "mlp")][-1]

        def spread(_: Any, __: Any, out: Tensor) -> Tensor:
            return out.new_zeros(1, len(tree.tokens), out.shape[2]).index_copy_(1, wanted, out)

        with (
            last.register_forward_pre_hook(lambda _, given: given[0][:, wanted]),
            last.register_forward_hook(spread),
        ):
            states = self.network.base_model(
                input_ids=self._tensor([tree.tokens]),
                position_ids=self._tensor([tree.depths]),
                use_cache=False,
                tree=(self._tensor(keys), self._tensor(seen)),
            ).last_hidden_state[0, wanted]
        # A slice of the vocabulary at a time, so that its logits stay in the cache.
        head = self.network.get_output_embeddings().weight
        norms = [F.linear(states, part).float().logsumexp(1) for part in head.split(WORDS)]
        chosen = (states[at].float() * head[following]).sum(1)
        return chosen - torch.stack(norms).logsumexp(0)[at]

    def _padded(self, tree: Tree, asked: np.ndarray, at: Tensor, following: Tensor) -> Tensor:
        """The same for any architecture. Padding is on the right, where none of them looks."""
        depths = np.array(tree.depths)
        lines = (depths == 0).cumsum() - 1
        ids = np.zeros((lines[-1] + 1, depths.max() + 1), int)
        ids[lines, depths] = tree.tokens
        logits = self.network(input_ids=self._tensor(ids), use_cache=False).logits
        logits = logits[self._tensor(lines[asked]), self._tensor(depths[asked])]
        return logits.float().log_softmax(1)[at, following]

    def _tensor(self, values: Any) -> Tensor:
        return torch.as_tensor(values, device=self.network.device)


class Tree:
    """Nodes in depth-first order. A row's last token needs none, as nothing follows it."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.depths: list[int] = []
        # The row, the node and the token that follows it, for each scored token.
        self.edges: list[tuple[int, int, int]] = []
        self._path: list[int] = []

    def add(self, number: int, row: Row, share: bool) -> None:
        read, path = row.tokens[:-1], self._path
        del path[shared_length([self.tokens[node] for node in path], read) * share :]
        for token in read[len(path) :]:
            self.depths.append(len(path))
            path.append(len(self.tokens))
            self.tokens.append(token)
        self.edges += [
            (number, path[i - 1], row.tokens[i]) for i in range(row.given, len(read) + 1)
        ]

    def blocks(self) -> tuple[np.ndarray, np.ndarray]:
        """For each block of nodes, those it may attend to, and which of its nodes sees which.

        In depth-first order, all of a block's earlier ancestors are its first node's.
        """
        count, deepest = len(self.tokens), max(self.depths)
        nodes = np.minimum(np.arange(-(-count // BLOCK) * BLOCK), count - 1)
        depths = np.array(self.depths)[nodes]
        # A node's ancestor at each depth is the latest node of that depth.
        at_depth = np.where(depths[:, None] == np.arange(deepest + 1), nodes[:, None], -1)
        paths = np.maximum.accumulate(at_depth)
        paths[depths[:, None] < np.arange(deepest + 1)] = -1
        own = np.arange(len(nodes)).reshape(-1, BLOCK)
        earlier = np.where(paths[::BLOCK] < own[:, :1], paths[::BLOCK], -1)
        keys = np.c_[earlier, np.where(own < count, own, -1)]
        levels = np.broadcast_to(depths[keys][:, None], (*own.shape, keys.shape[1]))
        ancestors = np.take_along_axis(paths.reshape(*own.shape, -1), levels, 2)
        return keys.clip(0), ((ancestors == keys[:, None]) & (keys[:, None] >= 0))[:, None]


def trees(rows: Sequence[Row], nodes: int, share: bool = True) -> Iterator[Tree]:
    """Each with about `nodes` nodes. Unshared rows go by length, to need little padding."""
    tree = Tree()
    keys: list[Any] = [row.tokens if share else len(row.tokens) for row in rows]
    for i in sorted(range(len(rows)), key=keys.__getitem__):
        if len(tree.tokens) >= nodes:
            yield tree
            tree = Tree()
        tree.add(i, rows[i], share)
    yield tree


def shared_length(first: Sequence[int], second: Sequence[int]) -> int:
    pairs = enumerate(zip(first, second, strict=False))
    return next((i for i, (a, b) in pairs if a != b), min(len(first), len(second)))


def _tree_attention(
    module: nn.Module,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attention_mask: None,
    *,
    scaling: float,
    tree: tuple[Tensor, Tensor],
    **_: Any,
) -> tuple[Tensor, None]:
    (keys, seen), count = tree, query.shape[2]
    own = torch.arange(len(keys) * BLOCK, device=keys.device).clamp(max=count - 1).view(-1, BLOCK)
    q, k, v = (  # each (blocks, heads, nodes, width)
        x[0].transpose(0, 1).index_select(0, at.flatten()).unflatten(0, at.shape).transpose(1, 2)
        for x, at in ((query, own), (key, keys), (value, keys))
    )
    out = F.scaled_dot_product_attention(q, k, v, seen, scale=scaling, enable_gqa=True)
    return out.transpose(1, 2).flatten(0, 1)[None, :count], None


class _QuickTanhGelu(nn.Module):
    """GPT-2's own function, through (1 + tanh z) / 2 = sigmoid 2z: a sigmoid is much cheaper."""

    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cpu or x.dtype != torch.float32:
            return F.gelu(x, approximate="tanh")
        scale = 2 * (2 / np.pi) ** 0.5
        for part in x.flatten(0, -2).split(64):  # stays in the cache
            part.mul_(part.square().mul_(0.044715 * scale).add_(scale).mul_(part).sigmoid_())
        return x


AttentionInterface.register(ATTENTION, _tree_attention)
