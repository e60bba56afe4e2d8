"""`bakeoff report`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

SPECIFICATION = "wandb-report.json"


def add_to(commands: Any) -> None:
    report = commands.add_parser("report", help="a W&B Report; published if you are logged in")
    report.add_argument(
        "folder", metavar="FOLDER", type=Path, help="a sweep, or any folder of runs"
    )
    report.add_argument("--metric", help="rank by this, not by the runs' own headline")
    report.add_argument("--project", help="default: the one that the runs were logged to")
    report.add_argument("--entity", help="default: the runs', or else your own")
    report.add_argument("--offline", action="store_true", help="build it, and publish nothing")
    report.set_defaults(run=_report)


def _report(arguments: Namespace) -> None:
    from bakeoff.console import say
    from bakeoff.disk import atomic
    from bakeoff.reporting import terminal, wandb_report
    from bakeoff.reporting.leaderboard import Leaderboard

    folder = arguments.folder.expanduser()
    board = Leaderboard.of([folder], arguments.metric)
    runs = [run for c in board.contests for s in c.standings for run in s.entry.runs]
    where = wandb_report.destination(runs, arguments.project, arguments.entity)
    report = wandb_report.build(board.contests, *where)
    with atomic(folder / SPECIFICATION) as draft:
        draft.write_text(wandb_report.specification(report), "utf-8")

    logged = [run for run in runs if wandb_report.in_wandb(run)]
    for line in board.problems:
        say(line)
    if len(logged) < len(runs):
        say(f"{len(runs) - len(logged)} runs were not logged to W&B, so no panel shows them.")
    if offline := [run for run in logged if not run.result["tracker"].startswith("http")]:
        say(f"Panels show a run once it is uploaded. {terminal.tracker_lines(offline)[-1]}")
    if arguments.offline or not wandb_report.can_publish():
        print(f"Built {folder / SPECIFICATION}, and published nothing.")
        print("To publish, run `wandb login`, then this command without --offline or WANDB_MODE.")
    else:
        print(f"W&B Report: {wandb_report.publish(report)}")
