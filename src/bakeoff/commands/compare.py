"""`bakeoff compare`."""

from argparse import Namespace
from pathlib import Path
from typing import Any

from bakeoff.errors import require


def add_to(commands: Any) -> None:
    compare = commands.add_parser("compare", help="leaderboard and report.html from finished runs")
    compare.add_argument("folders", nargs="*", metavar="FOLDER", help="default: outputs")
    compare.add_argument("--metric", help="rank by this, not by the runs' own headline")
    compare.add_argument("-o", "--output", type=Path, metavar="FILE", help="where the report goes")
    compare.set_defaults(run=_compare)


def _compare(arguments: Namespace) -> None:
    folders = [Path(folder).expanduser() for folder in arguments.folders or ["outputs"]]
    home = folders[0] if len(folders) == 1 else Path()
    page = arguments.output or home / "report.html"
    require(page.suffix.lower() in (".html", ".htm"), f"--output {page} must end in .html.")
    report(folders, arguments.metric, page, [])


def report(folders: list[Path], metric: str | None, page: Path, failures: list[str]) -> None:
    from bakeoff.reporting.leaderboard import Leaderboard

    board = Leaderboard.of(folders, metric, failures)
    print(board)
    print(f"Report: {board.write_report(page)}")
