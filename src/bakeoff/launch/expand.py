"""Turns overrides into jobs: one resolved config for each combination of their values."""

import itertools
import math
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from bakeoff.errors import UserError, require, suggest
from bakeoff.launch.command import command_of
from bakeoff.launch.composer import Composer
from bakeoff.launch.job import HIDDEN, Job, Plan
from bakeoff.launch.limits import LIMITS
from bakeoff.launch.members import expand_members
from bakeoff.launch.overrides import BY_NAME, SECRET, Override
from bakeoff.launch.rivals import settle_among
from bakeoff.launch.search import is_closed, search_of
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


def expand_jobs(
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
        applied = [
            (o, value) for o, value in chosen if o.key in GROUPS or apply_override(config, o, value)
        ]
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
            own = [f"--config-dir={composer.config_dir}"] * bool(composer.config_dir)
            job = replace(job, command=command_of(data, applied) + own)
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


def apply_override(config: DictConfig, override: Override, value: Any) -> bool:
    """Whether this job has the setting."""
    key = override.key
    for table in BY_NAME:
        if key.startswith(f"{table}."):
            so_far = OmegaConf.select(config, table)
            kept = dict(so_far) if isinstance(so_far, DictConfig) else {}
            key, value = table, kept | {key.removeprefix(f"{table}."): value}
    parent, _, leaf = key.rpartition(".")
    node = OmegaConf.select(config, parent)
    open_ended = (
        isinstance(node, DictConfig) and "_target_" in node and not is_closed(node._target_)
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
