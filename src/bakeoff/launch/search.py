"""What `bakeoff tune` may vary: the `search` block of a model's YAML, checked."""

import copy
from collections.abc import Collection, Mapping
from typing import Any

from bakeoff.errors import require, require_choice, suggest

USUAL_TRIALS = 30
FORMS = "a list of values, or {low: 0.1, high: 10.0, log: true}"


def search_of(
    name: str, model: Mapping[str, Any], block: Any, fixed: Collection[str]
) -> dict[str, dict[str, Any]]:
    """Each setting's `choices`, or its `low`, `high` and `log`. `fixed` settings are left out."""
    require(
        "budget_usd" not in model,
        f"{name} pays for every trial, so it is not tuned. Sweep its settings with train -m, "
        "where each job has its own budget and validation chooses.",
    )
    require(isinstance(block, dict | None), f"model.search must map each setting to {FORMS}.")
    space = {
        key: _checked(key, {"choices": span} if isinstance(span, list) else span, model)
        for key, span in (block or {}).items()
        if span is not None and not any(f"model.{key}.".startswith(f"{own}.") for own in fixed)
    }
    require(
        space,
        f"{name} has no setting left to tune. Name some, such as 'model.search.SETTING=[1,2,4]'.",
    )
    return space


def is_closed(target: object) -> bool:
    """Whether its YAML lists every setting. An estimator has more, which its constructor checks."""
    return str(target).startswith("bakeoff.") and not str(target).endswith(".SparseRidge")


def with_settings(config: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    changed = copy.deepcopy(dict(config))
    for key, value in settings.items():
        *parents, leaf = key.split(".")
        node = changed["model"]
        for parent in parents:
            node = node[parent]
        node[leaf] = value
    return changed


def _checked(key: str, span: Any, model: Mapping[str, Any]) -> dict[str, Any]:
    where, node = f"model.search.{key}", model
    *parents, leaf = key.split(".")
    for parent in parents:
        node = node.get(parent)  # type: ignore[assignment]
        require(isinstance(node, dict), f"{where}: the model has no group of settings {parent!r}.")
    require(
        leaf in node or not is_closed(node.get("_target_")),
        f"{where} is not a setting of the model. {suggest(leaf, node)}",
    )
    require(isinstance(span, dict), f"{where} must be {FORMS}.")
    for part in span:
        require_choice(where, part, ("choices", "low", "high", "log", "tasks"))
    if "choices" in span:
        require(isinstance(span["choices"], list) and span["choices"], f"{where} lists no values.")
        return span
    low, high = span.get("low"), span.get("high")
    require(
        type(low) in (int, float) and type(high) in (int, float) and low < high,
        f"{where} must be {FORMS}, with low under high.",
    )
    require(low > 0 or not span.get("log"), f"{where}: with log, low must be above 0.")
    return span
