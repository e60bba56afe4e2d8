"""Muon (Jordan et al., 2024) for hidden matrices and AdamW for the rest, as one optimiser.

torch's own Muon always works in bfloat16, which many CPUs only emulate, and can't take shards.
"""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

from bakeoff.training.sharding import placed_like, whole

MOMENTUM, ROUNDS, QUINTIC = 0.95, 5, (3.4445, -4.7750, 2.0315)
# Small matrices of one shape are worked on together, up to this many values.
STACK_VALUES = 2**24


class Muon(torch.optim.AdamW):
    """Groups with `muon` set to a dtype get Muon's update, worked out in that dtype."""

    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        loss = closure() if closure else None
        for group in self.param_groups:
            if group.get("muon"):
                self._update(group)
        super().step()
        return loss

    @torch.no_grad()
    def _update(self, group: dict[str, Any]) -> None:
        alike = defaultdict(list)
        for weight in group["params"]:
            if weight.grad is not None:
                alike[weight.shape].append(weight)
        for (rows, columns), weights in alike.items():
            most = max(STACK_VALUES // (rows * columns), 1)
            for some in (weights[i : i + most] for i in range(0, len(weights), most)):
                pulls = torch.stack([whole(self._pull(weight)) for weight in some])
                for weight, update in zip(some, orthogonalise(pulls, group["muon"]), strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    rate = group["lr"] * max(1, rows / columns) ** 0.5
                    weight.sub_(placed_like(update.to(weight.dtype), weight), alpha=rate)
                    weight.grad = None  # so that AdamW passes it by

    def _pull(self, weight: Any) -> Tensor:
        """Nesterov's momentum."""
        state = self.state[weight]
        if not state:
            state["momentum"] = torch.zeros_like(weight)
        return weight.grad.lerp(state["momentum"].lerp_(weight.grad, 1 - MOMENTUM), MOMENTUM)


def orthogonalise(matrices: Tensor, dtype: torch.dtype) -> Tensor:
    """Draws each matrix's singular values towards 1, by Newton-Schulz iteration."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = (x / x.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)).to(dtype)
    a, b, c = QUINTIC
    for _ in range(ROUNDS):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=b, alpha=c), x, beta=a)
    return x.mT if tall else x
