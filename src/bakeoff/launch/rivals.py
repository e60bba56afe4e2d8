"""The settings that a job gets from the other jobs of its sweep."""

from collections import defaultdict

from bakeoff.launch.command import as_override
from bakeoff.launch.job import Job


def settle_among(jobs: list[Job]) -> None:
    _validate_rivals(jobs)
    _hide_prediction_columns(jobs)


def _validate_rivals(jobs: list[Job]) -> None:
    """An API model pays for validation rows only if they must choose among its settings."""
    rivals = defaultdict(list)
    for job in jobs:
        if (model := job.config["model"]).get("validate") == "auto":
            rivals[job.name, model.get("name")].append(job)
    for group in rivals.values():
        if any(job.config["model"] != group[0].config["model"] for job in group):
            for job in group:
                _set(job, "model", "validate", True)


def _hide_prediction_columns(jobs: list[Job]) -> None:
    """A column that one job scores as predictions is no job's input. That job lists it first."""
    models = [job.config["model"] for job in jobs]
    own = [m["column"] if str(m.get("_target_")).endswith("naive.Column") else None for m in models]
    for job, column in zip(jobs, own, strict=True):
        listed = job.config["data"].get("prediction_columns") or []
        names = [column, *(listed if isinstance(listed, list) else [listed]), *own]
        if names := [name for name in dict.fromkeys(names) if name is not None]:
            _set(job, "data", "prediction_columns", names)


def _set(job: Job, group: str, key: str, value: object) -> None:
    if job.config[group].get(key) != value:
        job.config[group][key] = job.public_config[group][key] = value
        job.command.extend([as_override(f"{group}.{key}", value)] if job.command else [])
