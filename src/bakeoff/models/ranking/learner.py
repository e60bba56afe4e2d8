"""The one Lightning module for every ranking network and loss."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from bakeoff.errors import require, require_choice, require_positive
from bakeoff.features.lists import Lists
from bakeoff.models.ranking.losses import LOSSES
from bakeoff.schema import QUERY_ID, Split
from bakeoff.tasks.grading import Grading
from bakeoff.training.context import FitContext
from bakeoff.training.devices import Hardware
from bakeoff.training.fit import fit
from bakeoff.training.learner import Learner
from bakeoff.training.recipe import Recipe

# Pairwise losses hold the square of this for each list.
MAX_LIST_SIZE = 2000


@dataclass(frozen=True)
class Lesson:
    """What a ranking network is taught with."""

    loss: str
    list_size: int
    negatives: int

    def __post_init__(self) -> None:
        require_choice("model.loss", self.loss, LOSSES)
        require_positive("model", int, 0, negatives=self.negatives)
        require(
            type(self.list_size) is int and 2 <= self.list_size <= MAX_LIST_SIZE,
            f"model.list_size={self.list_size} must be from 2 to {MAX_LIST_SIZE:,}. It limits "
            "training lists only: evaluation ranks every document.",
        )


class ListLearner(Learner):
    """A batch is an array of list numbers. `network(x, rows, sizes)` scores the `rows` of `x`,
    which are lists of these `sizes` end to end, so it never sees padding."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def study(
        self,
        x: Any,
        train: Split,
        val: Split,
        score_val: Callable[[], np.ndarray],
        lesson: Lesson,
        recipe: Recipe,
        optimiser: torch.optim.Optimizer,
        hardware: Hardware,
        context: FitContext,
    ) -> None:
        self.x, self.lesson, self.score_val, self._optimiser = x, lesson, score_val, optimiser
        self.lists, gains = (
            Lists(train.inputs[QUERY_ID]),
            Grading.of(context.schema).gains(train.target),
        )
        self.gains = torch.tensor(gains / (gains.max() if lesson.loss == "sigmoid" else 1)).float()
        # Counted in lists, as batches are.
        steps, val_lists = (
            recipe.steps(len(self.lists), context.trainer),
            val.inputs[QUERY_ID].nunique(),
        )
        recipe = replace(recipe, validate_every=recipe.steps_between_validations(steps, val_lists))
        fit(self, recipe, len(self.lists), [np.arange(len(val))], hardware, context)

    def loss(self, rows: np.ndarray) -> Tensor:
        chosen = [self._sample(number) for number in rows]
        sizes, flat = np.array([len(each) for each in chosen]), np.concatenate(chosen)
        mask = torch.from_numpy(np.arange(sizes.max()) < sizes[:, None]).to(self.device)
        scores, gains = (
            torch.zeros(mask.shape, device=self.device).masked_scatter(mask, values)
            for values in (
                self.network(self.x, flat, sizes).float(),
                self.gains[flat].to(self.device),
            )
        )
        return LOSSES[self.lesson.loss](scores, gains, mask=mask)

    def val_outputs(self, rows: np.ndarray) -> np.ndarray:
        return self.score_val()

    def optimiser(self) -> torch.optim.Optimizer:
        return self._optimiser

    def running_state(self) -> dict[str, Tensor]:
        return {name: kept for name, kept in self.named_buffers() if ".running_" in name}

    def _sample(self, number: int) -> np.ndarray:
        """In random order, and with one of the list's best documents among them."""
        rows = self.lists.starts[number] + torch.randperm(int(self.lists.sizes[number])).numpy()
        if len(rows) > (size := self.lesson.list_size):
            best = int(self.gains[rows].argmax())
            if best >= size:
                rows[int(torch.randint(size, ()))] = rows[best]
        return rows[:size]
