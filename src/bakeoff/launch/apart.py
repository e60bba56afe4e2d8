"""Runs one job in processes of its own."""

import tempfile
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.console import say
from bakeoff.errors import UserError
from bakeoff.launch.job import Job
from bakeoff.launch.processes import call_apart

if TYPE_CHECKING:
    from bakeoff.schema import Dataset


def run_apart(job: Job, dataset: Dataset, end: float | None = None) -> None:
    """At the time of day `end`, the job saves what it can and is stopped."""
    with tempfile.TemporaryDirectory() as private:
        work = partial(in_worker, "run_job", job, dataset, Path(private, "meeting").as_uri())
        # Only a process with torch can count the devices, so the first may just ask for more.
        try:
            (seats,) = call_apart(work, end=end)
            call_apart(*(partial(work, seat) for seat in seats), end=end)
        except UserError as error:
            if not job.folder.finished or not job.folder.holds(job.id):
                raise
            say(f"  Its result is stored, but its charts or logs may not be. {error}")


def in_worker(name: str, *arguments: Any) -> Any:
    """The worker imports torch, which this process never needs."""
    from bakeoff.launch import worker

    return getattr(worker, name)(*arguments)
