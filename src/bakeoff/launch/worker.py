"""What happens inside a job's process."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from bakeoff.console import fall_silent, log, say, send_chatter_to
from bakeoff.disk import lacks_room
from bakeoff.errors import USE_LESS, UserError, require
from bakeoff.evaluation.trackers import Identity, Tracker
from bakeoff.launch import cluster
from bakeoff.launch.build import build, build_model
from bakeoff.launch.job import Job
from bakeoff.launch.trial import try_out
from bakeoff.run import Run
from bakeoff.run_folder import RunFolder
from bakeoff.schema import Dataset, Task
from bakeoff.training import team
from bakeoff.training.context import Seat
from bakeoff.training.devices import count_devices, imagines_gpu, uses_gpu

FREE_ROOM = "Checkpoints are kept. Make room, then give its folder to `bakeoff resume`."


def check_jobs(jobs: list[tuple[Job, Dataset]]) -> list[tuple[str | None, list[str]]]:
    """For each job, why it can't run, and its notes."""
    found: list[tuple[str | None, list[str]]] = []
    for job, dataset in jobs:
        try:
            dry, trainer = job.config["dry_run"], build("trainer", job.config["trainer"])
            if imagines_gpu(trainer, dry):
                each = 1 if trainer.devices == "auto" else trainer.devices
            else:
                each = count_devices(trainer) if _distributes(job) else 1
            with team.rehearsing(Seat(size=each * trainer.num_nodes, local_size=each)):
                found.append((None, checked_run(job, dataset).context.notes))
        except UserError as error:
            found.append((str(error), []))
    return found


def has_gpu(job: Job) -> bool:
    trainer = build("trainer", job.config["trainer"])
    return uses_gpu(trainer) or imagines_gpu(trainer, job.config["dry_run"])


def run_job(job: Job, dataset: Dataset, meeting: str, seat: Seat | None = None) -> list[Seat]:
    """If the job takes several processes on this machine, it only returns their seats."""
    trainer = build("trainer", job.config["trainer"])
    if seat is None:
        if len(seats := cluster.seats(trainer, _distributes(job), meeting)) != 1:
            return seats
        (seat,) = seats
    if seat.rank:
        fall_silent()
    with _explained(""):
        team.join(seat, seat.size > 1 and uses_gpu(trainer))
        # Each machine has made its own plan, with its own id and time of day.
        job_id, path = team.from_leader(lambda: (job.id, job.folder.path))
    job = replace(job, id=job_id, folder=RunFolder(path))
    run = checked_run(job, dataset)
    with _explained(""):
        team.from_leader(lambda: _begin(job, run))
    with _explained(f" The traceback is in {job.folder.log}." * team.leads()):
        if job.trial:
            try_out(run, job.trial)
        else:
            run.execute()
        team.leave()
    return []


def checked_run(job: Job, dataset: Dataset) -> Run:
    with warnings.catch_warnings(action="ignore"), _explained(""):
        earlier = team.from_leader(job.earlier)
        known: Any = team.from_leader(lambda: earlier.record() if earlier else {})
        require(
            all(
                each == known.get("data", dataset.digests) for each in team.gather(dataset.digests)
            ),
            "The data is not what this run began with. Put the files back as they were, name "
            "their new place in data.path, or train anew."
            if earlier
            else "The machines have different data. Give each the same files.",
        )
        model = _model(job, known.get("settled", {}))
        if (task := dataset.schema.task) not in model.tasks:
            raise UserError(
                f"{job.name} can't do {task} tasks. These can: {', '.join(_models_for(task))}."
                + " For a table's text, use data=corpus." * (Task.LANGUAGE in model.tasks)
            )
        tracker, trainer = (build(key, job.config[key]) for key in ("logger", "trainer"))
        run = Run(
            Identity(job.id, job.name, job.group),
            job.data_name,
            job.public_config,
            job.folder,
            dataset,
            model,
            tracker if team.leads() else Tracker(),
            trainer,
            earlier.checkpoints if earlier else None,
            job.deadline,
            {"command": job.command} | ({"tuning": job.tuning} if job.tuning else {}),
        )
        run.check()
    return run


def _begin(job: Job, run: Run) -> None:
    found = {"data": run.dataset.digests, "settled": getattr(run.model, "settled", {})}
    job.folder.begin(job.public_config, job.record() | found)
    send_chatter_to(job.folder.log)
    for note in [] if job.trial else run.context.notes:
        say(f"  {note}")


def _model(job: Job, settled: dict[str, Any]) -> Any:
    return build_model(job.config["model"] | settled, job.objects.get("model"))


def _distributes(job: Job) -> bool:
    with warnings.catch_warnings(action="ignore"), _explained(""):
        return getattr(_model(job, {}), "distributes", False)


def _models_for(task: Task) -> list[str]:
    from bakeoff.launch.composer import composing

    with composing(None) as composer:

        def tasks(name: str) -> Any:
            fixed = resolve_name(composer.model(name)._target_).tasks
            if isinstance(fixed, property):  # they depend on its settings
                return build_model(composer.compose({"model": name}).model).tasks
            return fixed

        return [name for name in composer.loader.get_group_options("model") if task in tasks(name)]


@contextmanager
def _explained(where: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        log.error(error)
        raise
    except Exception as error:
        log.exception("The job failed")
        cause = f"{type(error).__name__}: {str(error).strip()[:500]}"
        if lacks_room(error):
            raise UserError(f"The disk is full ({cause}). {FREE_ROOM}") from error
        if isinstance(error, MemoryError) or "out of memory" in str(error):
            raise UserError(f"It ran out of memory ({cause[:150]}). {USE_LESS}") from error
        if team.seat.size > 1:
            lost = "gloo" in str(error) and "onnection" in str(error)
            cause = (
                "Another of its processes has gone." if lost else f"Rank {team.seat.rank}: {cause}"
            )
        raise UserError(cause + where) from error
