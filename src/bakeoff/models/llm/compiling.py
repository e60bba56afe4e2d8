"""Compiles a network's blocks for training. They are alike, so one graph serves them all."""

import os
import shutil
import sys
from collections.abc import Callable
from typing import Any

import torch

from bakeoff.training import team
from bakeoff.training.context import FitContext

# With fewer training tokens than this, compiling takes longer than it saves.
WORTH_COMPILING = {"cpu": 200_000, "cuda": 2_000_000}
COMPILERS = {"linux": "g++", "darwin": "clang++", "win32": "cl"}


def will_compile(context: FitContext, tokens: float, device: str) -> bool:
    setting = context.trainer.compile
    if not (tokens > WORTH_COMPILING[device] if setting == "auto" else setting):
        return False
    compiler = os.environ.get("CXX") or COMPILERS.get(sys.platform, "c++")
    if not (found := all(team.gather(shutil.which(compiler)))):
        context.notes.append(f"There is no C++ compiler ({compiler}), so training runs uncompiled.")
    return found


def compile_blocks(blocks: list[Any], usual_rows: int, lean: bool) -> None:
    """`lean` keeps only products for the backward pass. With adapters that would cost a fifth."""
    torch._dynamo.config.suppress_errors = True  # a block that can't be compiled runs as it is
    torch._dynamo.config.optimize_ddp = False  # blocks are small enough to overlap with DDP's sums
    torch._functorch.config.aggressive_recomputation = lean
    for block in blocks:
        block.forward = _compiled_for_training(block.forward, usual_rows)


def _compiled_for_training(forward: Callable[..., Any], usual_rows: int) -> Callable[..., Any]:
    compiled = torch.compile(forward)

    def call(hidden: torch.Tensor, *args: Any, **kwargs: Any) -> Any:
        if not torch.is_grad_enabled():
            return forward(hidden, *args, **kwargs)
        if "grid" not in kwargs:
            # An epoch's one short batch is not worth a graph of its own.
            usual = kwargs.get("even") and len(hidden) >= usual_rows - 1
            return (compiled if usual else forward)(hidden, *args, **kwargs)
        # Only these sizes vary. With every size left open, the graph is no faster than eager.
        for tensor in (hidden, kwargs["position_ids"], *kwargs["position_embeddings"]):
            torch._dynamo.maybe_mark_dynamic(tensor, 1)
        torch._dynamo.maybe_mark_dynamic(kwargs["grid"], [0, 1])
        torch._dynamo.maybe_mark_dynamic(kwargs["cells"], 0)
        return compiled(hidden, *args, **kwargs)

    return call
