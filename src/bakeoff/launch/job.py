"""A job and a plan: all that is to be run, with no Hydra left in it."""

import json
import os
import secrets
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bakeoff.run_folder import RunFolder, step_files

# In a stored config, these stand for a secret and for rows that came from Python.
HIDDEN, FRAME = "<hidden>", "<DataFrame>"
RECORDED = (
    *("id", "name", "data_name", "group", "swept", "working_folder", "extends"),
    *("command", "search", "tuning"),
)


@dataclass(frozen=True)
class Job:
    name: str
    data_name: str
    config: dict[str, Any]
    # The config as it is stored and logged.
    public_config: dict[str, Any]
    folder: RunFolder
    # The swept settings that tell this job from others of its model.
    swept: dict[str, Any] = field(default_factory=dict)
    # What no YAML can hold, from the Python API: DataFrames by data key, and the "model".
    objects: Mapping[str, Any] = field(default_factory=dict)
    # Its sweep's name.
    group: str | None = None
    # Run again under the same id, a job goes on from its checkpoints, as the same W&B run.
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    working_folder: str = field(default_factory=os.getcwd)
    # The finished run that it trains further.
    extends: str | None = None
    # The arguments of `bakeoff` that would run it again.
    command: list[str] = field(default_factory=list)
    # Before tuning, the `space` with the most `trials` and `seconds`; after it, what was tried.
    search: dict[str, Any] | None = None
    tuning: dict[str, Any] | None = None
    # Optuna's, if this is only a trial.
    trial: Any = None
    # The time of day by which a network should have been trained and scored.
    deadline: float | None = None

    @property
    def title(self) -> str:
        return " ".join([self.name, *(f"{key}={value}" for key, value in self.swept.items())])

    @property
    def data_key(self) -> str:
        """Jobs that share it share their data set."""
        return json.dumps(self.config["data"], sort_keys=True, default=str)

    def record(self) -> dict[str, Any]:
        return {key: getattr(self, key) for key in RECORDED}

    def earlier(self) -> RunFolder | None:
        """The attempt to go on from."""
        began = self.folder.holds(self.id) and not self.folder.record().get("search")
        own = self.folder if began else None
        if self.extends and not (own and step_files(own.checkpoints)):
            return RunFolder(self.extends)
        return own


@dataclass(frozen=True)
class Launcher:
    """One of Hydra's launcher plugins, and the overrides that choose and set it."""

    name: str
    overrides: list[str]
    config_dir: str | None


@dataclass(frozen=True)
class TimeLimit:
    seconds: float
    start: float = field(default_factory=time.time)

    @property
    def left(self) -> float:
        return self.start + self.seconds - time.time()

    @property
    def end(self) -> float:
        """When a job is stopped. One that meant to end on time may need a little longer."""
        return self.start + 1.1 * self.seconds


@dataclass(frozen=True)
class Plan:
    jobs: list[Job]
    sweep_folder: Path | None
    launcher: Launcher | None = None
    resumes: bool = False
    time_limit: TimeLimit | None = None
    # Data that had to be read in order to plan, by its job's `data_key`.
    loaded: Mapping[str, Any] = field(default_factory=dict)
