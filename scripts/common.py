"""What the benchmarks share."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from bakeoff.evaluation.cost import hardware
from bakeoff.launch.build import build
from bakeoff.launch.plan import make_plan
from bakeoff.launch.worker import checked_run
from bakeoff.reporting.wording import machine
from bakeoff.run import Run

DATA = Path(__file__).parents[2] / "shared" / "data"
_scratch = tempfile.TemporaryDirectory()


def scratch() -> Path:
    return Path(tempfile.mkdtemp(dir=_scratch.name))


def prepare(*overrides: str) -> Run:
    """A run as `train.py` builds it, ready to fit in this process."""
    (job,) = make_plan(["logger=none", f"hydra.run.dir={scratch()}", *overrides], False).jobs
    return checked_run(job, build("data", job.config["data"]))


def fit(run: Run) -> None:
    run.model.fit(run.dataset.train, run.dataset.val, run.context)


def timed(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def say_machine() -> None:
    print(f"On {machine(hardware())}", flush=True)
