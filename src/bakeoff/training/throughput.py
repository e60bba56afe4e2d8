"""Times whole steps. The first one and any that compile are not steady state."""

import time

import numpy as np
import torch
from torch._dynamo.utils import cumulative_time_spent_ns as spent


class Stopwatch:
    def __init__(self) -> None:
        self.steps: list[tuple[float, int, int]] = []
        self.compiling: list[float] = []

    def begin(self) -> None:
        self.start, self.compiled = time.perf_counter(), _seconds_compiling()

    def end(self, rows: int, tokens: int) -> None:
        if torch.cuda.is_initialized():
            torch.cuda.synchronize()
        self.compiling.append(_seconds_compiling() - self.compiled)
        self.steps.append((time.perf_counter() - self.start - self.compiling[-1], rows, tokens))

    def cost(self) -> dict[str, float]:
        if not self.steps:
            return {}
        steady = [step for i, step in enumerate(self.steps) if i and not self.compiling[i]]
        seconds, rows, tokens = np.sum(steady or self.steps, axis=0).tolist()
        cost = {"train_rows_per_s": rows / seconds}
        if tokens:
            cost |= {"train_tokens_per_s": tokens / seconds, "compile_seconds": sum(self.compiling)}
        return cost


def _seconds_compiling() -> float:
    return sum(spent.get(f"entire_{part}_compile", 0) for part in ("frame", "backward")) / 1e9
