"""The next-token loss, a few hundred tokens at a time, so that all logits never exist at once."""

from typing import Any

import torch
import torch.nn.functional as F
from scipy.linalg.blas import sgemm
from torch import Tensor

# Tokens at a time, for each byte of a value.
CHUNK = {"cpu": 2048, "cuda": 8192}
# The weights' gradient is summed in the working precision, so the terms are few.
MOST_CHUNKS = 8
# Below this many multiplications, changing thread pools costs more than OpenBLAS gains.
LARGE_PRODUCT = 2**32


def working_dtype(dtype: torch.dtype) -> torch.dtype:
    """Long sums would overflow float16."""
    return torch.float32 if dtype == torch.float16 else dtype


def chunk_size(tokens: int, device: str, dtype: torch.dtype) -> int:
    return min(tokens, max(CHUNK[device] // dtype.itemsize, -(-tokens // MOST_CHUNKS)))


def head_loss(hidden: Tensor, weight: Tensor, targets: Tensor, dtype: torch.dtype) -> Tensor:
    """cross_entropy(hidden @ weight.T, targets), with its products in `dtype`."""
    with torch.autocast(hidden.device.type, enabled=False):
        return _HeadLoss.apply(hidden, weight, targets, working_dtype(dtype))


def token_losses(hidden: Tensor, weight: Tensor, targets: Tensor) -> Tensor:
    """In nats, for scoring."""
    size = CHUNK[hidden.device.type] // 8
    pairs = zip(hidden.split(size), targets.split(size), strict=True)
    return torch.cat(
        [F.cross_entropy(F.linear(h, weight).float(), t, reduction="none") for h, t in pairs]
    )


class _HeadLoss(torch.autograd.Function):
    """Takes the gradients while a chunk's logits are at hand, so none is stored or made twice."""

    @staticmethod
    def forward(
        saved: Any, hidden: Tensor, weight: Tensor, targets: Tensor, dtype: torch.dtype
    ) -> Tensor:
        h, w = hidden.detach().to(dtype).contiguous(), weight.detach().to(dtype)
        size = chunk_size(len(h), h.device.type, dtype)
        d_hidden, d_weight = torch.empty_like(h), torch.empty_like(w)
        room, total = h.new_empty(size, len(w)), torch.zeros((), device=h.device)
        for start in range(0, len(h), size):
            rows = slice(start, start + size)
            target = targets[rows, None]
            p = room[: len(target)]
            _product(h[rows], w.T, p)
            torch.softmax(p, 1, out=p)
            right = p.gather(1, target)
            total -= right.float().clamp(min=1e-38).log().sum()
            p.scatter_(1, target, right - 1)
            _product(p, w, d_hidden[rows])
            _product(p.T, h[rows], d_weight, keep=min(start, 1))
        saved.gradients = d_hidden, d_weight
        saved.dtypes = hidden.dtype, weight.dtype
        return total / len(h)

    @staticmethod
    def backward(saved: Any, d_loss: Tensor) -> tuple[Tensor | None, ...]:
        gradients, saved.gradients = saved.gradients, None
        scale = d_loss / len(gradients[0])
        scaled = (g.to(dtype).mul_(scale) for g, dtype in zip(gradients, saved.dtypes, strict=True))
        return *scaled, None, None


def _product(a: Tensor, b: Tensor, out: Tensor, keep: int = 0) -> None:
    """out = a @ b + keep * out. On AMD processors SciPy's OpenBLAS outruns torch's MKL."""
    if not (a.is_cpu and a.dtype == torch.float32 and a.numel() * b.shape[1] >= LARGE_PRODUCT):
        out.addmm_(a, b, beta=keep)
        return
    # BLAS is column-major: it is given out.T = b.T @ a.T, with nothing copied.
    (x, flip_x), (y, flip_y) = ((m.T, 0) if m.is_contiguous() else (m, 1) for m in (b, a))
    sgemm(1, x.numpy(), y.numpy(), keep, out.numpy().T, flip_x, flip_y, overwrite_c=True)
