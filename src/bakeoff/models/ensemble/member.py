"""Trains one member, by folds or in its own quicker way."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from bakeoff.cache import cold
from bakeoff.errors import require
from bakeoff.features.parts import Parts
from bakeoff.models.ensemble.folded import Folded
from bakeoff.models.on_parts import OnParts
from bakeoff.schema import Split
from bakeoff.training.context import FitContext

# With these details of a member, reports count the ensemble as an LLM.
OF_AN_LLM = ("base", "api_model", "price", "max_length", "parameters")


class Trained(NamedTuple):
    member: Folded | OnParts
    guess: np.ndarray  # for each training row, out of fold
    score: float
    seconds: float
    details: dict[str, Any]
    cost: dict[str, Any]


def train_member(
    model: Any, train: Split, parts: Parts, folds: np.ndarray, context: FitContext
) -> Trained:
    start, own, schema = cold.now(), replace(context, details={}, cost={}), context.schema
    member, y = model, schema.encode(train.target)
    if isinstance(model, OnParts):
        guess = model.learn(parts, y, train.units, folds, own)
    else:
        member = Folded([], schema)
        guess = member.learn(model, train, parts, folds, own)
    require(np.isfinite(guess).all(), "It predicted values that are not finite.")
    score = context.evaluator.judge(y, guess[:, : len(schema.outputs)]).value
    return Trained(member, guess, score, cold.now() - start, own.details, own.cost)


def account_for(trained: list[Trained], kept: list[Trained], context: FitContext) -> None:
    """Every member was paid for. Only those that are kept make it an LLM, or cost more."""
    for each in kept:
        context.details.update({key: each.details[key] for key in OF_AN_LLM if key in each.details})
    if any(each.details.get("cut_short") for each in trained):
        context.details["cut_short"] = True
    for key, own, members in (
        ("fit_api_usd", "spent", trained),
        ("predict_usd_per_1000", "price", kept),
    ):
        if usd := sum(each.cost.get(own, 0) for each in members):
            context.cost[key] = None if np.isnan(usd) else usd
