"""How an answer is read from a language model, and the loss that teaches it."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bakeoff.models.llm.packing import hidden_states, logits_at, pack
from bakeoff.models.llm.sampling import Sampling, continue_rows

Rows = Sequence[Sequence[int]]
# The width of a label's bell curve, in bins. Near misses then cost less than far ones.
SMOOTHING = 1.5


class Classes(nn.Module):
    """One forward pass; a small head turns the last token into class probabilities."""

    def __init__(self, width: int, classes: int) -> None:
        super().__init__()
        self.head = nn.Linear(width, classes)
        nn.init.zeros_(self.head.weight)

    def start_from(self, y: np.ndarray) -> None:
        """Before any step, every row gets the training rows' own distribution."""
        shares = self._labels(torch.tensor(y[:100_000])).mean(0)
        self.head.bias.data.copy_((shares + 1e-4).log())

    def loss(self, network: Any, prompts: Rows, y: np.ndarray) -> Tensor:
        logits = self._logits(network, prompts)
        return F.cross_entropy(logits, self._labels(torch.tensor(y)).to(logits))

    def read(self, network: Any, prompts: Rows) -> np.ndarray:
        return self._logits(network, prompts).cpu().double().softmax(-1).numpy()

    def _logits(self, network: Any, prompts: Rows) -> Tensor:
        batch = pack(prompts, network.device)
        last = hidden_states(network, batch)[batch.last].float()
        with torch.autocast(last.device.type, enabled=False):
            return self.head(F.layer_norm(last, last.shape[1:]))

    def _labels(self, y: Tensor) -> Tensor:
        return F.one_hot(y, self.head.out_features).double()


class Distribution(Classes):
    """The classes are bins of the value, and the prediction is their median.

    Bins are even in asinh(value / unit): a log scale that also takes zero and negatives.
    """

    def __init__(self, width: int, bins: int, scale: dict[str, float]) -> None:
        super().__init__(width, bins)
        self.unit, self.limits = scale["unit"], (scale["least"], scale["most"])
        self.edges = np.linspace(scale["low"], scale["high"], bins + 1)

    @staticmethod
    def scale_for(y: np.ndarray) -> dict[str, float]:
        unit = float(np.quantile(np.abs(y[y != 0]), 0.05)) / 2
        scaled = np.arcsinh(y / unit)
        low, high = np.quantile(scaled, [0.002, 0.998])  # one typo must not stretch the bins
        margin = 0.08 * ((high - low) or np.ptp(scaled) or 1)  # room for the ends' bell curves
        ends = {"low": low - margin, "high": high + margin, "least": y.min(), "most": y.max()}
        return {"unit": unit} | {name: float(value) for name, value in ends.items()}

    def read(self, network: Any, prompts: Rows) -> np.ndarray:
        below = np.pad(super().read(network, prompts).cumsum(1), ((0, 0), (1, 0)))
        medians = np.array([np.interp(0.5, row, self.edges) for row in below])
        return np.where(np.isfinite(below[:, -1]), self.unit * np.sinh(medians), np.nan).clip(
            *self.limits
        )

    def _labels(self, y: Tensor) -> Tensor:
        edges = torch.tensor(self.edges)
        value = torch.asinh(y / self.unit).clamp(edges[0], edges[-1])
        below = torch.special.ndtr((edges - value[:, None]) / (SMOOTHING * (edges[1] - edges[0])))
        return F.normalize(below.diff(), p=1)


class Digits(nn.Module):
    """The model writes the number out. The loss is on the answer's tokens alone."""

    def __init__(self, tokenizer: Any, answer: Any, longest: int) -> None:
        super().__init__()
        self.tokenizer, self.answer, self.longest = tokenizer, answer, longest

    def answers(self, y: np.ndarray) -> list[list[int]]:
        texts = [self.answer(value) for value in y]
        tokens = self.tokenizer(texts, add_special_tokens=False).input_ids
        return [[*answer, self.tokenizer.eos_token_id] for answer in tokens]

    def loss(self, network: Any, prompts: Rows, y: np.ndarray) -> Tensor:
        answers = self.answers(y)
        # An answer's last token is only ever predicted, so it need not be read.
        batch = pack([[*p, *a[:-1]] for p, a in zip(prompts, answers, strict=True)], network.device)
        rows = [i for i, answer in enumerate(answers) for _ in answer]
        columns = [
            len(p) - 1 + j for p, a in zip(prompts, answers, strict=True) for j in range(len(a))
        ]
        logits = logits_at(network, batch, rows, columns).float()
        return F.cross_entropy(logits, torch.tensor(np.concatenate(answers), device=logits.device))

    def read(self, network: Any, prompts: Rows) -> np.ndarray:
        greedy = Sampling(self.longest, temperature=0)
        written = continue_rows(network, prompts, self.tokenizer.eos_token_id, greedy)
        texts = [self.tokenizer.decode(tokens) for tokens in written]
        found = (re.match(r"\s*(-?\d+(\.\d+)?)", text.replace(",", "")) for text in texts)
        return np.array([float(number[1]) if number else np.nan for number in found])
