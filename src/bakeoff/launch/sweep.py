"""Carries out a plan: reads the data once, checks every job, then runs each apart."""

import os
import time
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from bakeoff.console import fall_silent, say
from bakeoff.disk import write_json
from bakeoff.errors import UserError, require
from bakeoff.launch import cluster
from bakeoff.launch.apart import in_worker, run_apart
from bakeoff.launch.build import build_data, check_files
from bakeoff.launch.job import HIDDEN, Job, Plan, TimeLimit
from bakeoff.launch.processes import call_apart, stoppable, warm_up
from bakeoff.run_folder import SWEEP, RunFolder

if TYPE_CHECKING:
    from bakeoff.schema import Dataset


def leads(plan: Plan) -> bool:
    """Whether this copy of the command reports. torchrun and srun start several."""
    if plan.launcher or plan.jobs[0].config["dry_run"]:
        return True
    places = [cluster.place(job.config["trainer"].get("num_nodes", 1)) for job in plan.jobs]
    require(
        not plan.sweep_folder or all(place.copies == 1 for place in places),
        "A sweep can't be started by torchrun, by srun with several tasks, or on each machine. "
        "Start it once, with trainer.devices=N or hydra/launcher=submitit_slurm.",
    )
    require(
        all(place.copies == 1 for place in places) or not any(job.search for job in plan.jobs),
        "Tuning can't be started by torchrun or srun. Start it once, with trainer.devices=N.",
    )
    return places[0].number == 0


@stoppable()
def carry_out(plan: Plan) -> list[str]:
    """Returns why jobs failed. It raises if a lone job fails, or if none can start."""
    if not leads(plan):
        fall_silent()
    _check_folders(plan)
    todo = [job for job in plan.jobs if not job.folder.finished]
    if done := len(plan.jobs) - len(todo):
        say(f"{done} of {len(plan.jobs)} jobs have finished, and are skipped.")
    if not todo:
        return []
    for job in todo:
        check_files(job)
    jobs = list(zip(todo, _datasets(todo, plan), strict=True))
    dry = todo[0].config["dry_run"]
    if not (dry or plan.sweep_folder):
        say(f"{'Tuning' if todo[0].search else 'Training'} {todo[0].title}")
        _run(*jobs[0], plan.time_limit, True)
        return []

    # A cluster's devices can't be checked from the machine that submits to it.
    if plan.launcher and "slurm" in plan.launcher.name and not dry:
        reasons, notes = [None] * len(jobs), []
    else:
        (found,) = call_apart(partial(in_worker, "check_jobs", jobs))
        reasons = [why for why, _ in found]
        notes = [[job.title, *own] for job, (_, own) in zip(todo, found, strict=True) if own]
    require(done or not all(reasons), "\n".join(dict.fromkeys(filter(None, reasons))))
    failures = [f"{job.title}: {why}" for (job, _), why in zip(jobs, reasons, strict=True) if why]
    for failure in failures:
        say(f"Skipping {failure}")
    jobs = [pair for pair, why in zip(jobs, reasons, strict=True) if not why]
    if dry:
        for lines in notes:
            say("\n  ".join(lines))
        say(f"Dry run: ready to train {', '.join(job.title for job, _ in jobs)}.")
        return failures

    _record(plan)
    if plan.launcher and jobs:
        outcomes = _through_launcher(plan, [job for job, _ in jobs])
    else:
        outcomes = [
            _attempt(*pair, f"{i}/{len(jobs)}", plan.time_limit, i == len(jobs))
            for i, pair in enumerate(jobs, 1)
        ]
    failures += [f"{job.title}: {why}" for (job, _), why in zip(jobs, outcomes, strict=True) if why]
    require(
        any(job.folder.finished for job in plan.jobs), "\n".join([*failures, "Every job failed."])
    )
    return failures


def _attempt(
    job: Job, dataset: Dataset, turn: str, limit: TimeLimit | None, is_last: bool
) -> str | None:
    """Returns why it failed."""
    from bakeoff.reporting.terminal import headline

    say(f"[{turn}] {job.title}")
    try:
        _run(job, dataset, limit, is_last)
    except UserError as error:
        say(f"  failed: {error}")
        return str(error)
    if job.folder.finished:
        say(f"  {headline(job.folder.result)}")
    return None


def _run(job: Job, dataset: Dataset, limit: TimeLimit | None, is_last: bool) -> None:
    if job.search:  # which keeps its own time
        from bakeoff.launch.tuning import tuned

        job = tuned(job, dataset)
    elif limit:
        require(limit.left > 0, "The time limit came before its turn. `bakeoff resume` runs it.")
        job = replace(job, deadline=time.time() + limit.left / (1 if is_last else 2))
    run_apart(job, dataset, limit.end if limit and job.deadline else None)


def _through_launcher(plan: Plan, jobs: list[Job]) -> list[str | None]:
    from bakeoff.launch.launchers import launch

    assert plan.launcher and plan.sweep_folder
    # A launcher may write its jobs to disk, so they carry no secrets, only their variables' names.
    public = [replace(job, config=job.public_config) for job in jobs]
    require(
        HIDDEN not in repr([job.config for job in public]),
        "With a launcher, give a key as ${oc.env:NAME}: the launcher may write its jobs to disk.",
    )
    say(f"Handing {len(jobs)} jobs to {plan.launcher.name}")
    work = partial(_launched, public, plan.time_limit)
    return launch(plan.launcher, work, len(jobs), plan.sweep_folder)


@stoppable()
def _launched(jobs: list[Job], limit: TimeLimit | None, number: int) -> str | None:
    """In the launcher's process, perhaps on another machine, and again if it is requeued."""
    job = jobs[number]
    if job.folder.finished:
        return None
    warm_up()
    own = TimeLimit(limit.seconds) if limit else None  # from its own start, after any queue
    return _attempt(job, build_data(job), f"{number + 1}/{len(jobs)}", own, True)


def _record(plan: Plan) -> None:
    """So that `bakeoff resume` knows the jobs that never started."""
    assert plan.sweep_folder
    jobs = [
        job.record()
        | {
            "folder": os.path.relpath(job.folder.path, plan.sweep_folder),
            "config": job.public_config,
        }
        for job in plan.jobs
    ]
    launcher = plan.launcher and plan.launcher.name
    write_json({"launcher": launcher, "jobs": jobs}, plan.sweep_folder / SWEEP)


def _check_folders(plan: Plan) -> None:
    if plan.resumes:
        return
    paths = [job.folder.path for job in plan.jobs]
    require(len(set(paths)) == len(paths), "hydra.sweep.subdir must differ between jobs.")
    if root := plan.sweep_folder:
        require(
            not root.is_file() and not any(run.finished for run in RunFolder.under(root)),
            f"{root} already holds a result. Choose another with hydra.sweep.dir=FOLDER, "
            "or finish that sweep with `bakeoff resume`.",
        )
    for job in plan.jobs:
        job.folder.check_free()


def _datasets(jobs: list[Job], plan: Plan) -> list[Dataset]:
    warm_up()
    import pyarrow

    from bakeoff.data.summary import summarise
    from bakeoff.tasks.choice import scoring_for

    loaded: dict[str, Dataset] = {}
    keys = [job.data_key for job in jobs]
    summaries = set()
    for job, key in zip(jobs, keys, strict=True):
        if key not in loaded:
            loaded[key] = plan.loaded.get(key) or build_data(job)
            summary = summarise(job.data_name, loaded[key], in_full=job.config["dry_run"])
            if summary not in summaries:
                summaries.add(summary)
                say(summary)
        scoring_for(loaded[key].schema).headline(job.config["metric"])
    # This process lives on beside each job, and Arrow would keep all that reading took.
    pyarrow.default_memory_pool().release_unused()
    return [loaded[key] for key in keys]
