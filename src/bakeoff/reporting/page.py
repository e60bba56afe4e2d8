"""report.html: one file that loads nothing. Its only script sorts the leaderboard."""

import base64
import hashlib
import shlex
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from bakeoff.reporting import llms, one_run, plots, wording
from bakeoff.reporting.breakdown import Breakdown
from bakeoff.reporting.standings import Contest
from bakeoff.reporting.study import Study
from bakeoff.reporting.verdict import verdict_of
from bakeoff.run_folder import RunFolder

# The runs' own charts are most of the page's size. The best runs' come first.
CHART_BYTES = 5_000_000


def render(
    contests: Sequence[Contest], problems: Sequence[str], whole: bool, studies: Sequence[Study] = ()
) -> str:
    """The whole page, or just its verdicts and leaderboards, for a notebook."""
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("bakeoff.reporting"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    templates.filters["address"] = _address
    templates.globals.update(
        wording=wording, one_run=one_run, plots=plots, llms=llms, verdict_of=verdict_of
    )
    script = (files("bakeoff.reporting") / "templates" / "sort.js").read_text("utf-8")
    return templates.get_template("report.html" if whole else "notebook.html").render(
        contests=contests,
        problems=problems,
        studies=studies,
        Breakdown=Breakdown,
        charts=_Charts(),
        command=command,
        script=script,
        script_digest=_base64(hashlib.sha256(script.encode()).digest()),
    )


def command(run: RunFolder) -> str | None:
    """None if the run stored none: its model was a Python object."""
    arguments = run.result.get("command")
    return shlex.join(["bakeoff", *arguments]) if arguments else None


class _Charts:
    def __init__(self) -> None:
        self.room = CHART_BYTES

    def of(self, run: RunFolder) -> dict[str, dict[str, bytes]] | None:
        """By name and ending. None if the page has no room left for them."""
        found = [*run.charts.glob("*.png"), *run.charts.glob("*.svg")]
        # A link could put any file of the reader's into a page that they forward.
        best = {f.stem: f for f in found if f.is_file() and not f.is_symlink()}.values()
        if (size := sum(file.stat().st_size for file in best)) > self.room:
            return None
        self.room -= size
        ordered = sorted(best, key=lambda file: (file.stem != "predictions", file.stem))
        return {file.stem: {file.suffix[1:]: file.read_bytes()} for file in ordered}


def _address(picture: dict[str, bytes]) -> str:
    """For an <img>, in which an SVG can run no script and load nothing."""
    if "svg" in picture:
        return f"data:image/svg+xml;base64,{_base64(picture['svg'])}"
    return f"data:image/png;base64,{_base64(picture['png'])}"


def _base64(content: bytes) -> str:
    return base64.b64encode(content).decode()
