"""`logger=tensorboard`, alone or beside W&B."""

import shlex
import textwrap
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from bakeoff.console import say
from bakeoff.evaluation.trackers import Identity, Several, Tracker, WandbTracker


class TensorBoardTracker(Tracker):
    name = "TensorBoard"

    def start(self, run: Identity, config: Mapping[str, Any], folder: Path) -> None:
        with self._never_fatal():
            from tensorboardX import SummaryWriter

            self.run = SummaryWriter(str(folder / "tensorboard"), flush_secs=10)
            settings = yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)
            self.run.add_text("config", _verbatim(settings), 0)
            where = folder.parent if run.group else folder
            say(f"  To watch: tensorboard --logdir {shlex.quote(str(where))}")

    def curve(self, step: int, values: Mapping[str, float]) -> None:
        if self.run:
            with self._never_fatal():
                for name, value in values.items():
                    self.run.add_scalar(name, value, step)

    def samples(self, step: int, samples: Mapping[str, str]) -> None:
        if self.run and samples:
            with self._never_fatal():
                text = "\n".join(f"[{prompt}]{text}" for prompt, text in samples.items())
                self.run.add_text("samples", _verbatim(text), step)

    def results(
        self, summary: Mapping[str, Any], charts: Mapping[str, Path], table: pd.DataFrame
    ) -> None:
        from matplotlib.image import imread

        # Apart from the curves, where a last point at step 0 would draw a line back.
        figures = {f"final/{k}": v for k, v in summary.items() if isinstance(v, int | float)}
        self.curve(0, figures)
        if self.run:
            with self._never_fatal():
                for name, file in charts.items():
                    self.run.add_image(f"charts/{name}", imread(file), 0, dataformats="HWC")

    def finish(self, succeeded: bool) -> None:
        if self.run:
            with self._never_fatal():
                self.run.close()


def beside_wandb(**settings: Any) -> Tracker:
    return Several(WandbTracker(**settings), TensorBoardTracker())


def _verbatim(text: str) -> str:
    """TensorBoard reads Markdown."""
    return textwrap.indent(text, "    ", lambda _: True)
