"""report.html: one file that loads nothing and runs no script."""

import base64
from collections.abc import Sequence
from importlib.resources import files

import jinja2

from bakeoff.reporting import wording
from bakeoff.reporting.standings import Contest
from bakeoff.run_folder import RunFolder

# Charts are most of the page's size.
MOST_WITH_CHARTS = 20


def render(contests: Sequence[Contest], problems: Sequence[str], whole: bool) -> str:
    """The whole page, or just its leaderboards, for a notebook."""
    source = (files("bakeoff.reporting") / "report.html").read_text("utf-8")
    template = jinja2.Template(source, autoescape=True, undefined=jinja2.StrictUndefined)
    return template.render(
        contests=contests,
        problems=problems,
        whole=whole,
        wording=wording,
        charts=_charts,
        most_with_charts=MOST_WITH_CHARTS,
    )


def _charts(run: RunFolder) -> dict[str, str]:
    pictures = sorted(run.charts.glob("*.png"), key=lambda file: file.stem != "predictions")
    return {file.stem: base64.b64encode(file.read_bytes()).decode() for file in pictures}
