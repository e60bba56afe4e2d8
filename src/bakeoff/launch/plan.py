"""Composes the config of every job, and refuses mistakes before anything is read or written."""

import itertools
import math
import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from bakeoff.errors import UserError, require, suggest
from bakeoff.launch.build import build_data
from bakeoff.launch.command import command_of
from bakeoff.launch.composer import Composer, composing
from bakeoff.launch.contenders import contenders_for
from bakeoff.launch.job import HIDDEN, Job, Plan
from bakeoff.launch.launchers import GROUP, choose_launcher, split_launcher
from bakeoff.launch.limits import LIMITS, check_limits, limited
from bakeoff.launch.members import expand_members
from bakeoff.launch.overrides import BY_NAME, SECRET, Override
from bakeoff.launch.processes import warm_up
from bakeoff.launch.rivals import settle_among
from bakeoff.launch.search import search_of
from bakeoff.run_folder import RunFolder

GROUPS = ("experiment", "model", "data", "trainer", "logger")
# These concern the whole plan, and are in no job's config.
PLAN_KEYS = (*LIMITS, "contenders")
MOST_JOBS = 2000
# With data.path, a task's built-in data gives way to the user's own.
OWN_DATA = {
    "demo": "table",
    "demo_corpus": "corpus",
    "demo_lists": "lists",
    "demo_ratings": "ratings",
}


@dataclass(frozen=True)
class OwnModel:
    """A value for `model` that is an object, not a YAML's name."""

    name: str
    instance: Any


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
        expand = partial(_expand, composer, multirun=multirun, frames=frames or {})
        loaded = {}
        if "contenders" in own and "model" not in overrides:
            # Which models suit depends on the data, so it is read first.
            some = [replace(o, values=o.values[:1]) for o in overrides.values()]
            (probe,) = expand(some, set()).jobs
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
            _apply(config, override, value),
            f"{key} is not a setting here. `contenders` is part of experiment=bakeoff, and a new "
            f"one is added by +contenders.table.MODEL=always.",
        )
    own: Any = OmegaConf.masked_copy(config, [key for key in PLAN_KEYS if key in config])
    return OmegaConf.to_container(own, resolve=True)  # type: ignore[return-value]


def _experiment_in(overrides: list[Override]) -> dict[str, Any]:
    named = [value for o in overrides if o.key == "experiment" for value in o.values]
    require(len(named) < 2, "Name one experiment at a time.")
    return {"experiment": named[0]} if named else {}


def _expand(
    composer: Composer,
    overrides: list[Override],
    typed: set[str],
    *,
    multirun: bool,
    frames: Mapping[str, Any],
    tunes: bool = False,
) -> Plan:
    count = math.prod(len(override.values) for override in overrides)
    require(
        0 < count <= MOST_JOBS, f"This sweep has {count:,} jobs; it may have 1 to {MOST_JOBS:,}."
    )
    jobs: list[Job] = []
    used, root = set(), None
    for values in itertools.product(*(override.values for override in overrides)):
        chosen = list(zip(overrides, values, strict=True))
        config, name, objects = _base_config(composer, {o.key: value for o, value in chosen})
        expand_members(composer, config)  # before too, so that a member's settings can be set
        applied = [(o, value) for o, value in chosen if o.key in GROUPS or _apply(config, o, value)]
        expand_members(composer, config)
        used |= {o.key for o, _ in applied}
        swept = {o.key: value for o, value in applied if len(o.values) > 1 and o.key != "model"}

        hydra = config.hydra
        hydra.job.num = hydra.job.id = len(jobs)
        hydra.runtime.choices.model = re.sub(r"[^\w.-]+", "_", name)
        HydraConfig.instance().set_config(config)
        root = root or RunFolder(hydra.sweep.dir if multirun else hydra.run.dir).path
        folder = RunFolder(root / str(hydra.sweep.subdir) if multirun else root)
        resolved = _resolved(config)
        block = resolved["model"].pop("search", None)
        public = _without_secrets(resolved, OmegaConf.to_container(config))
        data, group = hydra.runtime.choices.data, root.name if multirun else None
        job = Job(name, data, resolved, public, folder, swept, {**objects, **frames}, group)
        if tunes:
            space = search_of(name, resolved["model"], block, typed - set(GROUPS))
            job = replace(job, search={"space": space, "trials": None, "seconds": None})
        if not objects:
            job = replace(job, command=command_of(data, applied))
        # A setting that a model lacks must not run that model once for each of its values.
        if not any((other.name, other.config) == (job.name, job.config) for other in jobs):
            jobs.append(job)
    if unused := sorted(typed - used):
        raise UserError(_no_such_setting(unused[0], jobs))
    settle_among(jobs)
    return Plan(jobs, root if multirun else None)


def _no_such_setting(key: str, jobs: list[Job]) -> str:
    group, _, rest = key.partition(".")
    known = sorted({*GROUPS, *LIMITS, *(name for job in jobs for name in _keys(job.config))})
    if rest and (inside := [name for name in known if name.startswith(f"{group}.")]):
        near = suggest(rest, [name.removeprefix(f"{group}.") for name in inside])
    else:
        near = suggest(key, known)
    owners = ", ".join(dict.fromkeys(job.name for job in jobs)) if group == "model" else "bakeoff"
    return f"{key} is not a setting of {owners}. {near} To add a new key, write +{key}=VALUE."


def _base_config(composer: Composer, chosen: dict[str, Any]) -> tuple[Any, str, dict[str, Any]]:
    groups = {key: chosen[key] for key in GROUPS if key in chosen}
    own = groups.pop("model") if isinstance(groups.get("model"), OwnModel) else None
    config = composer.compose(groups)
    if "data.path" in chosen and "data" not in groups:
        usual = config.hydra.runtime.choices.data
        config = composer.compose(groups | {"data": OWN_DATA.get(usual, usual)})
    if own:
        # An estimator's repr lists its settings. Another object's could hold anything, keys too.
        shown = (
            repr(own.instance)
            if hasattr(own.instance, "get_params")
            else type(own.instance).__name__
        )
        config.model = {"_object_": " ".join(re.sub(r" at 0x\w+", "", shown).split())}
        return config, own.name, {"model": own.instance}
    if "model._target_" in chosen and "model" not in groups:
        config.model = {"_target_": None}
        return config, str(chosen["model._target_"]).rpartition(".")[2], {}
    return config, config.hydra.runtime.choices.model, {}


def _apply(config: DictConfig, override: Override, value: Any) -> bool:
    """Whether this job has the setting."""
    key = override.key
    for table in BY_NAME:
        if key.startswith(f"{table}."):
            so_far = OmegaConf.select(config, table)
            kept = dict(so_far) if isinstance(so_far, DictConfig) else {}
            key, value = table, kept | {key.removeprefix(f"{table}."): value}
    parent, _, leaf = key.rpartition(".")
    node = OmegaConf.select(config, parent)
    # A library's estimator has more settings than its YAML lists; its constructor checks them.
    open_ended = (
        isinstance(node, DictConfig)
        and "_target_" in node
        and not str(node._target_).startswith("bakeoff.")
    )
    open_ended |= key == "model.search"
    if not (override.add or open_ended or (isinstance(node, DictConfig) and leaf in list(node))):
        return False
    OmegaConf.update(config, key, value, merge=False, force_add=True)
    return True


def _resolved(config: Any) -> dict[str, Any]:
    own = OmegaConf.masked_copy(config, [key for key in config if key not in ("hydra", *PLAN_KEYS)])
    plain: Any = OmegaConf.to_container(own, resolve=True)
    seed = plain["seed"]
    require(type(seed) is int and 0 <= seed < 2**31, f"seed={seed} must be a whole number from 0.")
    require(type(plain["dry_run"]) is bool, "dry_run must be true or false.")
    for name, rate in plain["rates"].items():
        require(
            type(rate) in (int, float) and rate >= 0,
            f"rates.{name}={rate} must be dollars an hour.",
        )
    return plain


def _without_secrets(resolved: Any, typed: Any) -> Any:
    """A key read from the environment is stored as its `${oc.env:NAME}`, so the run still loads."""
    public = dict(resolved)
    for key, value in resolved.items():
        if isinstance(value, dict) and isinstance(typed[key], dict) and key != "roles":
            public[key] = _without_secrets(value, typed[key])
        elif isinstance(value, str) and SECRET.search(str(key)):
            public[key] = typed[key] if typed[key].startswith("${") else HIDDEN
    return public


def _keys(node: Any, prefix: str = "") -> Iterator[str]:
    for key, value in node.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
