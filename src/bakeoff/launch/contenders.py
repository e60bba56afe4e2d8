"""Picks the models of `experiment=bakeoff` that suit the data and the hardware."""

from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING, Any

from bakeoff.console import say
from bakeoff.errors import require, require_choice
from bakeoff.launch.apart import in_worker
from bakeoff.launch.job import Job
from bakeoff.launch.overrides import Override
from bakeoff.launch.processes import call_apart

if TYPE_CHECKING:
    from bakeoff.schema import Dataset

# Of the sweep's time limit, for a model that has a limit of its own.
OWN_LIMIT_SHARE = 0.2


def contenders_for(
    listed: Mapping[str, Any], probe: Job, dataset: Dataset, seconds: float | None
) -> list[Override]:
    """The overrides that name them, and that hold each to the data and the time."""
    (gpu,) = call_apart(partial(in_worker, "has_gpu", probe))
    names = suited(listed, dataset, gpu)
    say(f"Contenders, {'with a' if gpu else 'with no'} GPU: {', '.join(names)}")
    settings: dict[str, list[Any]] = {"data": [probe.data_name], "model": names}
    if "column" in names:
        settings["model.column"] = list(dataset.schema.prediction_columns)
    if seconds:
        settings["model.time_limit"] = [max(round(seconds * OWN_LIMIT_SHARE), 1)]
    return [Override(key, values) for key, values in settings.items()]


def suited(listed: Mapping[str, Any], dataset: Dataset, gpu: bool) -> list[str]:
    from bakeoff.schema import TABLE_TASKS, Role

    schema = dataset.schema
    item_names = schema.settings.get("catalogue", {}).get("names", ())
    text = any(schema.names(Role.TEXT)) or any(item_names)
    holds = {
        "always": True,
        "never": False,
        "text": text,
        "no_text": not text,
        "gpu": gpu,
        "text_or_gpu": text or gpu,
        "predictions": bool(schema.prediction_columns),
    }
    kind = "table" if schema.task in TABLE_TASKS else str(schema.task)
    for name, when in listed[kind].items():
        require_choice(f"contenders.{kind}.{name}", when, holds)
    also = listed["also"] if isinstance(listed["also"], list) else [listed["also"]]
    names = [name for name, when in listed[kind].items() if holds[when]] + also
    require(names, f"No model in contenders.{kind} suits this data.")
    return list(dict.fromkeys(names))
