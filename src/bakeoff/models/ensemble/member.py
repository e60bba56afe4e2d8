"""Trains one member, by folds or in its own quicker way."""

import time
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bakeoff.errors import require
from bakeoff.features.parts import Parts
from bakeoff.models.ensemble.folded import Folded
from bakeoff.models.on_parts import OnParts
from bakeoff.schema import Split
from bakeoff.training.context import FitContext

# With these details of a member, reports count the ensemble as an LLM.
OF_AN_LLM = ("base", "api_model", "max_length")


class Trained(NamedTuple):
    member: Folded | OnParts
    guess: np.ndarray  # for each training row, out of fold
    score: float
    seconds: float


def train_member(
    model: Any, train: Split, parts: Parts, folds: np.ndarray, context: FitContext
) -> Trained:
    start, own, schema = time.perf_counter(), replace(context, details={}), context.schema
    member, y = model, schema.encode(train.target)
    if isinstance(model, OnParts):
        guess = model.learn(parts, y, train.units, folds, own)
    else:
        member = Folded([], schema)
        guess = member.learn(model, train, parts, folds, own)
    require(np.isfinite(guess).all(), "It predicted values that are not finite.")
    context.details.update({key: own.details[key] for key in OF_AN_LLM if key in own.details})
    score = context.evaluator.judge(y, guess[:, : len(schema.outputs)]).value
    return Trained(member, guess, score, time.perf_counter() - start)
