"""`bakeoff train` and `resume`."""

import argparse
import shlex
import sys
from argparse import Namespace
from typing import TYPE_CHECKING, Any

from bakeoff.commands.compare import report
from bakeoff.errors import Stopped

if TYPE_CHECKING:
    from bakeoff.launch.job import Plan

SOME_JOBS_FAILED = 3
TRAIN_HELP = """\
examples:
  python train.py model=llama_qlora
  python train.py -m data=table data.path=FILE data.target=COLUMN model=lightgbm,llama_qlora
  python train.py -m experiment=price
  python train.py model=tiny_llama data.path=TEXT trainer=ddp
  python train.py model=lightgbm --cfg job      show every setting

groups:
"""


def add_to(commands: Any) -> None:
    train = commands.add_parser(
        "train",
        help="train and score a model, or sweep several",
        epilog=TRAIN_HELP + _groups(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    train.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    train.add_argument("-m", "--multirun", action="store_true", help="sweep every KEY=A,B,C")
    train.add_argument("-cd", "--config-dir", metavar="FOLDER", help="your own config groups")
    train.set_defaults(run=_train)

    resume = commands.add_parser("resume", help="finish a stopped run or sweep, or train further")
    resume.add_argument("folder", metavar="RUN", help="a run's or a sweep's folder")
    resume.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="such as trainer.max_steps=TOTAL"
    )
    resume.add_argument("--trust", action="store_true", help="let the run load others' code")
    resume.set_defaults(run=_resume)


def _groups() -> str:
    from importlib.resources import files
    from textwrap import fill

    lines = []
    for group in ("model", "data", "trainer", "logger", "experiment"):
        names = sorted(
            file.name.removesuffix(".yaml") for file in (files("bakeoff.conf") / group).iterdir()
        )
        lines.append(
            fill(", ".join(names), 90, initial_indent=f"  {group:12}", subsequent_indent=" " * 14)
        )
    return "\n".join(lines)


def _train(arguments: Namespace) -> None:
    from bakeoff.launch.plan import make_plan
    from bakeoff.launch.studies import refined

    def planned(*more: Any) -> Plan:
        return make_plan([*arguments.overrides, *more], arguments.multirun, arguments.config_dir)

    carry_out_and_report(refined(planned(), planned))


def _resume(arguments: Namespace) -> None:
    from bakeoff.launch.resume import resume_plan

    carry_out_and_report(resume_plan(arguments.folder, arguments.overrides, arguments.trust))


def carry_out_and_report(plan: Plan) -> None:
    from bakeoff.launch.sweep import carry_out, leads

    try:
        failures = carry_out(plan)
    except Stopped as stop:
        if (folder := plan.sweep_folder or plan.jobs[0].folder.path).exists():
            stop.add_note(f"To go on: bakeoff resume {shlex.quote(str(folder))}")
        raise
    if not leads(plan):
        return
    from bakeoff.reporting import terminal

    if plan.sweep_folder and not plan.jobs[0].config["dry_run"]:
        runs = [job.folder for job in plan.jobs if job.folder.finished]
        board = report(
            [run.path for run in runs], None, plan.sweep_folder / "report.html", failures
        )
        for chart in board.write_study_charts(plan.sweep_folder):
            print(f"Chart: {chart}")
        for line in terminal.tracker_lines(runs):
            print(line)
    elif plan.jobs[0].folder.finished:
        print(terminal.summary(plan.jobs[0].folder))
    if failures:
        sys.exit(SOME_JOBS_FAILED)
