"""What the benchmarks share."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch

from bakeoff.evaluation.cost import hardware
from bakeoff.launch.build import build
from bakeoff.launch.plan import make_plan
from bakeoff.launch.worker import checked_run
from bakeoff.reporting.wording import machine
from bakeoff.run import Run

DATA = Path(__file__).parents[2] / "shared" / "data"
BAKEOFF = (sys.executable, "-m", "bakeoff")
_scratch = tempfile.TemporaryDirectory()
# Every fit is timed cold, and downloaded models stay where they are.
os.environ["BAKEOFF_CACHE_GB"] = "0"
os.environ.setdefault("HF_HOME", f"{os.environ.get('XDG_CACHE_HOME', '~/.cache')}/huggingface")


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


def command(*arguments: Any, program: Sequence[Any] = BAKEOFF, fails: bool = False) -> float:
    """Its seconds from start to end, with its output piped."""
    words = [str(word) for word in (*program, *arguments)]
    seconds, done = timed(lambda: subprocess.run(words, capture_output=True, text=True))
    assert bool(done.returncode) == fails, done.stderr
    return seconds


def empty_the_cache() -> None:
    os.environ["XDG_CACHE_HOME"] = str(scratch())


def result_of(folder: Path) -> dict[str, Any]:
    return json.loads((folder / "result.json").read_text("utf-8"))


def say_machine() -> None:
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else None
    print(f"On {machine(hardware() | {'gpu': gpu})}", flush=True)
