"""Where the Evaluator's logs go. A tracker that fails is dropped; the run goes on."""

import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from bakeoff.console import never_fatal, say
from bakeoff.errors import require_choice

WANDB_TABLE_ROWS = 10_000
# Then a job goes on without the server. What it logged stays on disk, for `wandb sync`.
START_SECONDS, FINISH_SECONDS = 15, 60


class Identity(NamedTuple):
    # A resumed run has the same one.
    id: str
    name: str
    group: str | None


class Tracker:
    """`logger=none`, and the calls that every tracker takes."""

    name = ""
    # The library's own object, while it works.
    run: Any = None
    log_inputs = False
    # A URL, or the folder of an offline run.
    address: str | None = None

    def start(self, run: Identity, config: Mapping[str, Any], folder: Path) -> None:
        pass

    def samples(self, step: int, samples: Mapping[str, str]) -> None:
        pass

    def curve(self, step: int, values: Mapping[str, float]) -> None:
        pass

    def results(
        self, summary: Mapping[str, Any], charts: Mapping[str, Path], table: pd.DataFrame
    ) -> None:
        pass

    def finish(self, succeeded: bool) -> None:
        pass

    @contextmanager
    def _never_fatal(self) -> Iterator[None]:
        failed = True
        with never_fatal(self.name):
            yield
            failed = False
        if failed:
            self.run = None


class WandbTracker(Tracker):
    name = "W&B"

    def __init__(self, *, project: str, entity: str | None, mode: str, log_inputs: bool) -> None:
        require_choice("logger.mode", mode, ("auto", "online", "offline"))
        self.project, self.entity, self.mode, self.log_inputs = project, entity, mode, log_inputs
        self._samples: list[list[Any]] = []

    def start(self, run: Identity, config: Mapping[str, Any], folder: Path) -> None:
        mode = os.environ.get("WANDB_MODE") if self.mode == "auto" else self.mode
        if mode != "disabled":
            with self._never_fatal():
                self._start(mode, run, config, folder)

    def _start(
        self, mode: str | None, run: Identity, config: Mapping[str, Any], folder: Path
    ) -> None:
        os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
        os.environ.setdefault("WANDB_SILENT", "true")
        import wandb

        # The console, the code and the command line can all hold the user's rows or secrets.
        private = {
            "console": "off",
            "disable_git": True,
            "save_code": False,
            "x_disable_meta": True,
        }
        waits = {"init_timeout": START_SECONDS, "finish_timeout": FINISH_SECONDS}
        own = [key for key in waits if f"WANDB_{key.upper()}" in os.environ]
        init = partial(
            wandb.init,
            project=self.project,
            entity=self.entity,
            **run._asdict(),
            resume="allow",
            allow_val_change=True,
            config=dict(config),
            dir=folder,
            settings=private | {key: wait for key, wait in waits.items() if key not in own},
        )
        try:
            if mode in (None, "online") and wandb.login(prompt=False, verify=False):
                self.run = init(mode="online")
        except wandb.Error as error:
            say(f"  W&B can't be reached ({type(error).__name__}); logging offline.")
            wandb.teardown()
        self.run = self.run or init(mode="offline")
        self.run.define_metric("*", step_metric="step")
        self.address = self.run.url or self.run.settings.sync_dir

    def curve(self, step: int, values: Mapping[str, float]) -> None:
        if self.run:
            with self._never_fatal():
                self.run.log({"step": step, **values})

    def samples(self, step: int, samples: Mapping[str, str]) -> None:
        self._samples += [[step, *pair] for pair in samples.items()]
        if self.run:
            import wandb

            with self._never_fatal():
                table = wandb.Table(["step", "prompt", "continuation"], self._samples)
                self.run.log({"step": step, "samples": table})

    def results(
        self, summary: Mapping[str, Any], charts: Mapping[str, Path], table: pd.DataFrame
    ) -> None:
        if self.run:
            import wandb

            with self._never_fatal():
                self.run.summary.update(dict(summary))
                images = {f"charts/{name}": wandb.Image(str(file)) for name, file in charts.items()}
                rows = wandb.Table(dataframe=table.head(WANDB_TABLE_ROWS))
                self.run.log({**images, "predictions": rows})

    def finish(self, succeeded: bool) -> None:
        if wandb := sys.modules.get("wandb"):
            with self._never_fatal():
                wandb.teardown(exit_code=0 if succeeded else 1)


class Several(Tracker):
    """Passes every call on to each. The first gives the address, and says what may be logged."""

    def __init__(self, *trackers: Tracker) -> None:
        self.trackers, self.log_inputs = trackers, trackers[0].log_inputs

    def start(self, run: Identity, config: Mapping[str, Any], folder: Path) -> None:
        for tracker in self.trackers:
            tracker.start(run, config, folder)
        self.address = self.trackers[0].address

    def samples(self, step: int, samples: Mapping[str, str]) -> None:
        for tracker in self.trackers:
            tracker.samples(step, samples)

    def curve(self, step: int, values: Mapping[str, float]) -> None:
        for tracker in self.trackers:
            tracker.curve(step, values)

    def results(
        self, summary: Mapping[str, Any], charts: Mapping[str, Path], table: pd.DataFrame
    ) -> None:
        for tracker in self.trackers:
            tracker.results(summary, charts, table)

    def finish(self, succeeded: bool) -> None:
        for tracker in self.trackers:
            tracker.finish(succeeded)
