"""Composes the config of every job, and refuses mistakes before anything is read or written."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from bakeoff.errors import UserError, require, suggest
from bakeoff.launch.composer import Composer, composing
from bakeoff.launch.overrides import Override
from bakeoff.run_folder import RunFolder

GROUPS = ("experiment", "model", "data", "trainer", "logger")
# Keyed by the user's column names, which may hold dots.
BY_COLUMN = ("data.roles", "data.missing")
MOST_JOBS = 2000


@dataclass(frozen=True)
class Job:
    name: str
    data_name: str
    config: dict[str, Any]
    folder: RunFolder
    # The swept settings that tell this job from others of its model.
    swept: dict[str, Any] = field(default_factory=dict)
    # What no YAML can hold, from the Python API: DataFrames by data key, and the "model".
    objects: Mapping[str, Any] = field(default_factory=dict)

    @property
    def title(self) -> str:
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.swept.items())])


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    sweep_folder: Path | None


@dataclass(frozen=True)
class OwnModel:
    """A value for `model` that is an object, not a YAML's name."""

    name: str
    instance: Any


def make_plan(
    arguments: Sequence[str | Override], multirun: bool, config_dir: str | None = None
) -> Plan:
    with composing(config_dir) as composer:
        # An experiment can turn sweeping on, and holds overrides of its own.
        named = [a for a in arguments if str(a).lstrip("+").startswith("experiment=")]
        named += [a for a in arguments if isinstance(a, Override) and a.key == "experiment"]
        experiment = composer.compose({o.key: o.values[0] for o in composer.parse(named, False)})
        multirun |= str(experiment.hydra.mode).endswith("MULTIRUN")
        listed = [f"{key}={text}" for key, text in (experiment.hydra.sweeper.params or {}).items()]
        defaults = {o.key: o for o in composer.parse(listed if multirun else [], True)}
        typed = {o.key: o for o in composer.parse(arguments, multirun)}
        if (
            "data.path" in typed
            and "data" not in typed
            and experiment.hydra.runtime.choices.data == "demo"
        ):
            typed = {"data": Override("data", ["table"]), **typed}
        return _expand(composer, list((defaults | typed).values()), set(typed), multirun)


def _expand(composer: Composer, overrides: list[Override], typed: set[str], multirun: bool) -> Plan:
    combinations = list(
        itertools.islice(itertools.product(*(o.values for o in overrides)), MOST_JOBS + 1)
    )
    require(0 < len(combinations) <= MOST_JOBS, f"A sweep must have from 1 to {MOST_JOBS:,} jobs.")
    jobs: list[Job] = []
    used, known, root = set(GROUPS), set(), None
    for values in combinations:
        chosen = {o.key: value for o, value in zip(overrides, values, strict=True)}
        config, name, objects = _base_config(composer, chosen)
        known |= set(_keys(OmegaConf.to_container(config)))
        swept = {}
        for override, value in zip(overrides, values, strict=True):
            if override.key in GROUPS or _apply(config, override, value):
                used.add(override.key)
                if len(override.values) > 1 and override.key != "model":
                    swept[override.key] = value
        config.hydra.job.num = config.hydra.job.id = len(jobs)
        config.hydra.runtime.choices.model = name
        HydraConfig.instance().set_config(config)
        root = root or Path(config.hydra.sweep.dir if multirun else config.hydra.run.dir)
        folder = RunFolder(root / str(config.hydra.sweep.subdir) if multirun else root)
        job = Job(
            name, config.hydra.runtime.choices.data, _resolved(config), folder, swept, objects
        )
        # A setting that a model lacks must not run that model once for each of its values.
        if not any((j.name, j.config) == (job.name, job.config) for j in jobs):
            jobs.append(job)
    for key in sorted(typed - used):
        near = sorted(k for k in known if k.split(".")[0] == key.split(".")[0]) or sorted(
            k for k in known if not k.startswith("hydra")
        )
        owner = (
            f" of {', '.join(dict.fromkeys(job.name for job in jobs))}"
            if key.startswith("model.")
            else ""
        )
        raise UserError(
            f"{key} is not a setting{owner}. {suggest(key, near)} To add a new key, write +{key}=VALUE."
        )
    assert root is not None
    return Plan(_hide_prediction_columns(jobs), RunFolder(root).path if multirun else None)


def _base_config(composer: Composer, chosen: dict[str, Any]) -> tuple[Any, str, dict[str, Any]]:
    groups = {key: chosen[key] for key in GROUPS if key in chosen}
    own = groups.pop("model") if isinstance(groups.get("model"), OwnModel) else None
    config = composer.compose(groups)
    if own:
        config.model = {"_object_": " ".join(repr(own.instance).split(" at 0x")[0].split())}
        return config, own.name, {"model": own.instance}
    if "model._target_" in chosen and "model" not in groups:
        config.model = {"_target_": None}
        return config, str(chosen["model._target_"]).rpartition(".")[2], {}
    return config, config.hydra.runtime.choices.model, {}


def _apply(config: DictConfig, override: Override, value: Any) -> bool:
    """Whether this job has the setting."""
    key = override.key
    for table in BY_COLUMN:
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
    if not (override.add or open_ended or (isinstance(node, DictConfig) and leaf in list(node))):
        return False
    require(
        not key.startswith(("hydra/", "hydra.launcher")),
        "Sweep jobs run one after another on this machine; Hydra's launchers are not supported.",
    )
    OmegaConf.update(config, key, value, merge=False, force_add=True)
    return True


def _resolved(config: Any) -> dict[str, Any]:
    keys = [key for key in config if key != "hydra"]
    OmegaConf.set_readonly(config.hydra, False)
    values = {key: config[key] for key in keys}
    plain = {
        k: OmegaConf.to_container(v, resolve=True) if OmegaConf.is_config(v) else v
        for k, v in values.items()
    }
    seed = plain["seed"]
    require(type(seed) is int and 0 <= seed < 2**31, f"seed={seed} must be a whole number from 0.")
    require(type(plain["dry_run"]) is bool, "dry_run must be true or false.")
    for name, rate in plain["rates"].items():
        require(
            type(rate) in (int, float) and rate >= 0,
            f"rates.{name}={rate} must be dollars an hour.",
        )
    return plain


def _hide_prediction_columns(jobs: list[Job]) -> list[Job]:
    """A column that any job scores as predictions is an input to none. Its own job lists it first."""
    own = [job.config["model"].get("column") for job in jobs]
    for job, column in zip(jobs, own, strict=True):
        listed = job.config["data"].get("prediction_columns") or []
        names = [column, *(listed if isinstance(listed, list) else [listed]), *own]
        if names := [name for name in dict.fromkeys(names) if name is not None]:
            job.config["data"]["prediction_columns"] = names
    return jobs


def _keys(node: Any, prefix: str = "") -> Iterator[str]:
    for key, value in node.items():
        yield f"{prefix}{key}"
        if isinstance(value, dict):
            yield from _keys(value, f"{prefix}{key}.")
