"""Plans a command's jobs, and refuses mistakes before anything is read or written."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from omegaconf import OmegaConf

from bakeoff.errors import require
from bakeoff.launch.build import build_data, check_files
from bakeoff.launch.composer import composing
from bakeoff.launch.contenders import contenders_for
from bakeoff.launch.expand import PLAN_KEYS, apply_override, expand_jobs
from bakeoff.launch.job import Plan
from bakeoff.launch.launchers import GROUP, choose_launcher, split_launcher
from bakeoff.launch.limits import check_limits, limited
from bakeoff.launch.overrides import Override
from bakeoff.launch.processes import warm_up


def make_plan(
    arguments: Sequence[str | Override],
    multirun: bool,
    config_dir: str | None = None,
    *,
    tunes: bool = False,
    frames: Mapping[str, Any] | None = None,
) -> Plan:
    """`frames` are the Python API's DataFrames, by data key."""
    start = time.time()
    with composing(config_dir) as composer:
        # An experiment can turn sweeping on, and holds overrides of its own.
        for_launcher, arguments = split_launcher(arguments)
        named = _experiment_in(composer.parse(arguments, True))
        whole = composer.compose(named)
        experiment = whole.hydra
        if experiment.runtime.choices[GROUP] != "basic":
            for_launcher.insert(0, f"experiment={named['experiment']}")
        launcher = choose_launcher(composer, for_launcher)
        multirun |= str(experiment.mode).endswith("MULTIRUN")
        listed = [f"{key}={text}" for key, text in (experiment.sweeper.params or {}).items()]
        typed = {override.key: override for override in composer.parse(arguments, multirun)}
        overrides = {o.key: o for o in composer.parse(listed * multirun, True)} | typed
        require(multirun or not launcher, "hydra/launcher runs a sweep's jobs. Add -m.")
        own = _take_plan_settings(whole, overrides)
        check_limits(own)
        expand = partial(expand_jobs, composer, multirun=multirun, frames=frames or {})
        loaded = {}
        if "contenders" in own and "model" not in overrides:
            # Which models suit depends on the data, so it is read first.
            some = [replace(o, values=o.values[:1]) for o in overrides.values()]
            (probe,) = expand(some, set()).jobs
            check_files(probe)
            warm_up()
            loaded[probe.data_key] = dataset = build_data(probe)
            picked = contenders_for(own["contenders"], probe, dataset, own["time_limit"])
            overrides = {o.key: o for o in picked} | overrides
        plan = expand(list(overrides.values()), typed.keys() & overrides.keys(), tunes=tunes)
        return limited(replace(plan, launcher=launcher, loaded=loaded), own, start)


def _take_plan_settings(config: Any, overrides: dict[str, Override]) -> dict[str, Any]:
    for key in [key for key in overrides if key.partition(".")[0] in PLAN_KEYS]:
        override = overrides.pop(key)
        values = override.values
        value = values[0] if len(values) == 1 else values
        require(
            apply_override(config, override, value),
            f"{key} is not a setting here. `contenders` is part of experiment=bakeoff, and a new "
            f"one is added by +contenders.table.MODEL=always.",
        )
    own: Any = OmegaConf.masked_copy(config, [key for key in PLAN_KEYS if key in config])
    return OmegaConf.to_container(own, resolve=True)  # type: ignore[return-value]


def _experiment_in(overrides: list[Override]) -> dict[str, Any]:
    named = [value for o in overrides if o.key == "experiment" for value in o.values]
    require(len(named) < 2, "Name one experiment at a time.")
    return {"experiment": named[0]} if named else {}
