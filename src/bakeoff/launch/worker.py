"""What happens inside a job's process."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from bakeoff.console import log, send_chatter_to
from bakeoff.errors import UserError
from bakeoff.launch.build import build, build_model
from bakeoff.launch.plan import Job
from bakeoff.run import Run
from bakeoff.schema import Dataset, Task


def check_jobs(jobs: list[tuple[Job, Dataset]]) -> list[str | None]:
    """For each job, why it can't run."""
    reasons: list[str | None] = []
    for job, dataset in jobs:
        try:
            checked_run(job, dataset, None)
            reasons.append(None)
        except UserError as error:
            reasons.append(str(error))
    return reasons


def run_job(job: Job, dataset: Dataset, group: str | None) -> None:
    run = checked_run(job, dataset, group)
    with _explained(""):
        job.folder.begin(job.public_config)
        send_chatter_to(job.folder.log)
    with _explained(f" The traceback is in {job.folder.log}."):
        run.execute()


def checked_run(job: Job, dataset: Dataset, group: str | None) -> Run:
    with warnings.catch_warnings(action="ignore"), _explained(""):
        model = build_model(job.config["model"], job.objects.get("model"))
        task = dataset.schema.task
        if task not in model.tasks:
            raise UserError(
                f"{job.name} can't do {task} tasks. These can: {', '.join(_models_for(task))}."
            )
        tracker, trainer = (build(key, job.config[key]) for key in ("logger", "trainer"))
        run = Run(
            job.name,
            job.data_name,
            group,
            job.public_config,
            job.folder,
            dataset,
            model,
            tracker,
            trainer,
        )
        run.check()
    return run


def _models_for(task: Task) -> list[str]:
    from bakeoff.launch.composer import composing

    with composing(None) as composer:
        names = composer.loader.get_group_options("model")
        return [n for n in names if task in build_model(composer.compose({"model": n}).model).tasks]


@contextmanager
def _explained(where: str) -> Iterator[None]:
    try:
        yield
    except UserError as error:
        log.error(error)
        raise
    except Exception as error:
        log.exception("The job failed")
        raise UserError(f"{type(error).__name__}: {str(error).strip()[:500]}{where}") from error
