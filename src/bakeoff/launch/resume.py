"""Plans the rest of a stopped run or sweep, or more steps for a finished run."""

import copy
import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

from bakeoff.errors import UserError, distrust, examples, require, suggest
from bakeoff.launch.command import as_override
from bakeoff.launch.composer import Composer, composing
from bakeoff.launch.job import FRAME, HIDDEN, RECORDED, Job, Plan
from bakeoff.launch.launchers import choose_launcher, split_launcher
from bakeoff.launch.limits import LIMITS, limited
from bakeoff.launch.overrides import SECRET, Override
from bakeoff.run_folder import JOB, SWEEP, RunFolder, step_files

# Where and for how long a run trains may change. What it learns from, and how, may not.
CHANGEABLE = re.compile(
    r"(trainer|logger|rates)\..*|data\.\w*path|model\.(micro_batch_size|gradient_checkpointing)"
    r"|model\.(budget_\w+|concurrency|timeout|job|tuned)"
)
PATHS = re.compile(r"data\.\w*path|model\.(base|tokenizer|vocabulary)")


def resume_plan(
    folder: str | Path,
    arguments: Sequence[str | Override],
    trust: bool,
    frames: Mapping[str, Any] | None = None,
) -> Plan:
    root = RunFolder(folder)
    require(root.path.is_dir(), f"There is no folder {root.path}.")
    with composing(None) as composer:
        for_launcher, arguments = split_launcher(arguments)
        launcher = choose_launcher(composer, for_launcher)
        changes = _changes(composer, composer.parse(arguments, False))
        limits = {key: changes.pop(key) for key in LIMITS if key in changes}
        new_folder = changes.pop("hydra.run.dir", None)
        if not root.started and (sweep := root.record(SWEEP)):
            with root.reading(SWEEP):
                jobs = [_sweep_job(root, entry) for entry in sweep["jobs"]]
            require(
                for_launcher or not sweep["launcher"] or all(j.folder.finished for j in jobs),
                f"This sweep ran through hydra/launcher={sweep['launcher']}. Name it again with "
                "its settings, or hydra/launcher=basic to run the rest here.",
            )
        else:
            require(not launcher, "hydra/launcher is for a sweep's folder, and this is one run's.")
            jobs, sweep = [_stored_job(root)], None
        extends = not sweep and root.finished
        require(
            extends or not new_folder,
            "A stopped run goes on in its own folder: leave out hydra.run.dir.",
        )
        if extends:
            fresh = RunFolder(new_folder or composer.compose({}).hydra.run.dir)
            jobs = [_extension(jobs[0], changes, fresh)]
    for key in changes:
        group, _, leaf = key.partition(".")
        known = {name for job in jobs for name in job.config.get(group, ())}
        require(
            leaf in known or group == "logger",
            f"{key} is not a setting here. {suggest(leaf, known)}",
        )
    jobs = [j if j.folder.finished else _ready(j, changes, trust, frames or {}) for j in jobs]
    return limited(Plan(jobs, root.path if sweep else None, launcher, not extends), limits)


def _changes(composer: Composer, overrides: list[Override]) -> dict[str, Any]:
    changes: dict[str, Any] = {}
    for override in sorted(overrides, key=lambda o: "." in o.key):
        key, (value,) = override.key, override.values
        if key == "trainer":
            chosen = composer.compose({key: value}).trainer
            changes |= {f"trainer.{k}": chosen[k] for k in ("accelerator", "strategy", "devices")}
            changes["trainer.num_nodes"] = chosen.num_nodes
            continue
        require(
            key in ("hydra.run.dir", *LIMITS)
            or CHANGEABLE.fullmatch(key)
            or (SECRET.search(key) and "." in key),
            f"{key} can't change when a run resumes. These can: trainer, trainer.*, logger.*, "
            "rates.*, data.path, time_limit, trials, model.micro_batch_size, "
            "model.gradient_checkpointing, and an API model's budget, concurrency and timeout.",
        )
        changes[key] = value
    return changes


def _stored_job(run: RunFolder) -> Job:
    if not (record := run.record()):
        inside = [found.path for found in RunFolder.under(run.path) if found.path != run.path]
        raise UserError(
            f"{run.path} has no {JOB} or {SWEEP}, so it can't be resumed."
            + f" Name a run in it: {', '.join(map(str, inside[-8:]))}." * bool(inside)
        )
    with run.reading(JOB):
        return _job(record, run.config, run)


def _sweep_job(root: RunFolder, entry: dict[str, Any]) -> Job:
    run = RunFolder((root.path / entry["folder"]).resolve())
    require(
        run.path.is_relative_to(root.path.resolve()),
        f"A job of this sweep lies outside it. Resume that one by its own folder, {run.path}.",
    )
    return _stored_job(run) if run.record() else _job(entry, entry["config"], run)


def _job(record: dict[str, Any], config: dict[str, Any], run: RunFolder) -> Job:
    recorded = {key: record[key] for key in RECORDED}
    return Job(config=config, public_config=config, folder=run, **recorded)


def _extension(job: Job, changes: dict[str, Any], folder: RunFolder) -> Job:
    run, details = job.folder, job.folder.result["details"]
    require(
        "steps" in details and step_files(run.checkpoints),
        f"{run.path} has finished, and has no checkpoints to train further from.",
    )
    done, limits = (
        details["steps"],
        {"trainer.max_steps": 1, "trainer.max_epochs": details["steps_per_epoch"]},
    )
    asked = [changes[key] * each for key, each in limits.items() if type(changes.get(key)) is int]
    require(
        asked and min(asked) > done,
        f"{run.path} finished at step {done:,}. To train it further into a new folder, name a "
        f"higher total, such as trainer.max_steps={2 * done}.",
    )
    fresh = replace(job, id=secrets.token_hex(6), group=None, command=["resume", str(run.path)])
    for key in limits:
        changes.setdefault(key, None)
    return replace(fresh, folder=folder, extends=str(run.path), tuning=None)


def _ready(job: Job, changes: dict[str, Any], trust: bool, frames: Mapping[str, Any]) -> Job:
    foreign = sorted(set(_code_named([job.config, job.search])) - _our_targets())
    require(trust or not foreign, distrust(job.folder.path, examples(foreign)))
    require("_target_" in job.config["model"], f"{job.name} was a Python object: train it anew.")
    config = copy.deepcopy(job.config)
    for group in ("data", "model"):
        for key, value in config[group].items():
            if PATHS.fullmatch(f"{group}.{key}"):
                config[group][key] = _as_typed_in(job.working_folder, value)
    public, command = copy.deepcopy(config), list(job.command)
    for key, value in changes.items():
        group, _, leaf = key.partition(".")
        if leaf in config.get(group, ()):
            config[group][leaf] = value
            if not SECRET.search(leaf):
                public[group][leaf] = value
                command += [as_override(key, value)] if command else []
    for key, value in config["data"].items():
        require(
            value != FRAME or key in frames,
            f"{job.folder.path} was trained on a DataFrame. Pass it to bakeoff.resume, or save "
            f"it as Parquet and name that file in data.{key}.",
        )
    for key, value in config["model"].items():
        require(value != HIDDEN, f"model.{key} was not stored. Give it again: model.{key}=VALUE.")
    job = replace(job, command=command, working_folder=str(Path.cwd()))
    return replace(job, config=config, public_config=public, objects=frames)


def _as_typed_in(folder: str, value: Any) -> Any:
    """A relative path means what it meant where the run was started."""
    if isinstance(value, list):
        return [_as_typed_in(folder, each) for each in value]
    if not isinstance(value, str) or Path(folder) == Path.cwd():
        return value
    there = Path(folder, value)
    return str(there) if there.exists() or ("*" in value and Path(folder).is_dir()) else value


def _code_named(node: Any, key: str = "") -> Iterator[str]:
    """Whatever building this config would import or look up."""
    if isinstance(node, dict):
        for name, value in node.items():
            yield from _code_named(value, name)
    elif isinstance(node, list):
        for value in node:
            yield from _code_named(value, key)
    elif key == "_target_" or "${" in str(node):
        yield str(node)


@cache
def _our_targets() -> set[str]:
    groups = [group for group in files("bakeoff.conf").iterdir() if group.is_dir()]
    texts = [f.read_text("utf-8") for g in groups for f in g.iterdir() if f.name.endswith(".yaml")]
    return set(re.findall(r"_target_: *([\w.]+)", "\n".join(texts)))
