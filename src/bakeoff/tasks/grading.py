"""What a relevance label is worth."""

from dataclasses import dataclass

import numpy as np

from bakeoff.errors import require, require_choice
from bakeoff.schema import Schema

NO_RELEVANT = {"zero": "count as 0", "one": "count as 1", "skip": "are left out"}


@dataclass(frozen=True)
class Grading:
    """conf/data/lists.yaml explains each."""

    gain: str = "linear"
    zero: float = 0
    relevant: float = 1
    no_relevant: str = "zero"

    def __post_init__(self) -> None:
        require_choice("data.gain", self.gain, ("linear", "exponential"))
        require_choice("data.no_relevant", self.no_relevant, NO_RELEVANT)
        numbers = all(type(label) in (int, float) for label in (self.zero, self.relevant))
        require(
            numbers and self.zero < self.relevant,
            f"data.relevant={self.relevant} must be a label above data.zero={self.zero}.",
        )

    @classmethod
    def of(cls, schema: Schema) -> Grading:
        return cls(**schema.settings["grading"])

    def gains(self, labels: np.ndarray) -> np.ndarray:
        grades = (np.asarray(labels, float) - self.zero).clip(0)
        return grades if self.gain == "linear" else np.exp2(grades) - 1

    def __str__(self) -> str:
        grade = f"label - {self.zero:g}" if self.zero else "label"
        gain = grade if self.gain == "linear" else f"2^({grade}) - 1"
        return (
            f"Gain is {gain}; for mrr, map, precision and recall, labels from {self.relevant:g} "
            f"are relevant. Queries with nothing to find {NO_RELEVANT[self.no_relevant]}. "
            "Ties are averaged."
        )
