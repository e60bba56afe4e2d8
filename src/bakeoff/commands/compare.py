"""`bakeoff compare`."""

from argparse import Namespace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.disk import require_writable
from bakeoff.errors import require

if TYPE_CHECKING:
    from bakeoff.reporting.leaderboard import Leaderboard


def add_to(commands: Any) -> None:
    compare = commands.add_parser("compare", help="verdict and report.html from finished runs")
    compare.add_argument("folders", nargs="*", metavar="FOLDER", help="default: outputs")
    compare.add_argument("--metric", help="rank by this, not by the runs' own headline")
    compare.add_argument(
        "-o",
        "--output",
        type=Path,
        action="append",
        metavar="FILE",
        help="ending in .html, .md, .csv or .tex; may be repeated. Default: report.html",
    )
    compare.set_defaults(run=_compare)


def _compare(arguments: Namespace) -> None:
    folders = [Path(folder).expanduser() for folder in arguments.folders or ["outputs"]]
    for folder in folders:
        require(folder.is_dir(), f"There is no folder {folder}.")
    from bakeoff.reporting.leaderboard import check_format

    home = folders[0] if len(folders) == 1 else Path()
    files = arguments.output or [home / "report.html"]
    for file in files:
        check_format(file)
    report(folders, arguments.metric, files[0], [], *files[1:])


def report(
    folders: list[Path], metric: str | None, page: Path, failures: list[str], *more: Path
) -> Leaderboard:
    from bakeoff.reporting.leaderboard import Leaderboard

    board = Leaderboard.of(folders, metric, failures)
    print(board)
    for file in (page, *more):
        require_writable(
            file.expanduser().parent, "Name another place: bakeoff compare FOLDER -o FILE."
        )
        print(f"Report: {board.write_report(file)}")
    return board
