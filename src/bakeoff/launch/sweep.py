"""Carries out a plan: reads the data once, checks every job, then runs each in its own process."""

import json
from typing import TYPE_CHECKING, Any

from bakeoff.console import say
from bakeoff.errors import UserError, require
from bakeoff.launch.build import build
from bakeoff.launch.plan import Job, Plan
from bakeoff.launch.processes import call_apart, warm_up
from bakeoff.run_folder import RunFolder

if TYPE_CHECKING:
    from bakeoff.schema import Dataset


def carry_out(plan: Plan) -> list[str]:
    """Returns why jobs failed. It raises if a lone job fails, or if none can start."""
    _check_folders(plan)
    jobs = list(zip(plan.jobs, _datasets(plan.jobs), strict=True))
    dry = plan.jobs[0].config["dry_run"]
    if not (dry or plan.sweep_folder):
        say(f"Training {plan.jobs[0].title}")
        call_apart(_in_worker, "run_job", *jobs[0], None)
        return []

    reasons = call_apart(_in_worker, "check_jobs", jobs)
    require(not all(reasons), "\n".join(dict.fromkeys(filter(None, reasons))))
    failures = [f"{job.title}: {why}" for (job, _), why in zip(jobs, reasons, strict=True) if why]
    for failure in failures:
        say(f"Skipping {failure}")
    jobs = [pair for pair, why in zip(jobs, reasons, strict=True) if not why]
    if dry:
        say(f"Dry run: ready to train {', '.join(job.title for job, _ in jobs)}.")
        return failures

    from bakeoff.reporting.terminal import headline

    assert plan.sweep_folder
    for number, (job, dataset) in enumerate(jobs, 1):
        say(f"[{number}/{len(jobs)}] {job.title}")
        try:
            call_apart(_in_worker, "run_job", job, dataset, plan.sweep_folder.name)
            say(f"  {headline(job.folder.result)}")
        except UserError as error:
            say(f"  failed: {error}")
            failures.append(f"{job.title}: {error}")
    require(any(job.folder.finished for job, _ in jobs), "Every job failed.")
    return failures


def _in_worker(name: str, *arguments: Any) -> Any:
    """The worker imports torch, which this process never needs."""
    from bakeoff.launch import worker

    return getattr(worker, name)(*arguments)


def _check_folders(plan: Plan) -> None:
    paths = [job.folder.path for job in plan.jobs]
    require(len(set(paths)) == len(paths), "hydra.sweep.subdir must differ between jobs.")
    if root := plan.sweep_folder:
        require(
            not root.is_file() and not any(run.finished for run in RunFolder.under(root)),
            f"{root} already holds a result. Choose another with hydra.sweep.dir=FOLDER.",
        )
    for job in plan.jobs:
        job.folder.check_free()


def _datasets(jobs: list[Job]) -> list["Dataset"]:
    from bakeoff.data.summary import summarise
    from bakeoff.tasks.scoring import Scoring

    warm_up()
    loaded: dict[str, Dataset] = {}
    keys = [json.dumps(job.config["data"], sort_keys=True, default=str) for job in jobs]
    summaries = set()
    for job, key in zip(jobs, keys, strict=True):
        if key not in loaded:
            frames = {name: value for name, value in job.objects.items() if name != "model"}
            loaded[key] = build("data", job.config["data"], **frames)
            summary = summarise(job.data_name, loaded[key], in_full=job.config["dry_run"])
            if summary not in summaries:
                summaries.add(summary)
                say(summary)
        Scoring(loaded[key].schema).headline(job.config["metric"])
    return [loaded[key] for key in keys]
