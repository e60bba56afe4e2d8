"""A sweep whose experiment names a setting in `study.x`: one chart, a table and what they show."""

import textwrap
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

from bakeoff.reporting import wording
from bakeoff.reporting.curves import SIZE, Curve, Curves, are_numbers, curves_of
from bakeoff.reporting.findings import Findings
from bakeoff.run_folder import RunFolder

# Okabe and Ito's colours. Markers and dashes tell curves apart without them.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000", "#777777")
MARKERS = "osD^vPX*<>"


@dataclass(frozen=True)
class Study:
    title: str
    sentences: list[str]
    # A header and rows.
    table: wording.Grid
    curves: Curves
    # What the chart's x axis is, and whether it is logarithmic.
    axis: str
    is_size: bool

    def pictures(self) -> dict[str, bytes]:
        from bakeoff.tasks.pictures import pictures

        return pictures(self._chart)

    def write_chart(self, png: Path) -> Path:
        from bakeoff.tasks.pictures import write_chart

        return write_chart(self._chart, png)

    def _chart(self) -> Any:
        from bakeoff.tasks import charts

        figure, xs = charts.titled(textwrap.fill(self.title, 100)), self.curves.xs
        figure.set_size_inches(9.5, 5.2)
        axes = figure.subplots()
        styles: dict[str, Any] = defaultdict(zip(cycle(COLOURS), cycle(MARKERS)).__next__)
        for turn, curve in enumerate(self.curves.curves):
            shift = (turn + 0.5) / len(self.curves.curves) - 0.5
            self._draw(axes, curve, shift, *styles[curve.name.replace(", no history", "")])
        score = f"{self.curves.metric}, with 95% interval"
        if are_numbers(xs):
            axes.set(xscale="log" if self.is_size else "linear", xlabel=self.axis, ylabel=score)
            axes.set_xticks(xs, [f"{x:,}" for x in xs])
            axes.minorticks_off()
        else:
            axes.set_yticks(range(len(xs)), [textwrap.fill(str(x)[:90], 36) for x in xs])
            axes.set(xlabel=score, ylim=(len(xs) - 0.5, -0.5))
        axes.grid(color="#eee")
        axes.legend(loc="upper left", bbox_to_anchor=(1, 1), frameon=False, handlelength=3)
        return figure

    def _draw(self, axes: Any, curve: Curve, shift: float, colour: str, marker: str) -> None:
        """`shift` keeps the curves' intervals from hiding each other."""
        xs, numbers = self.curves.xs, are_numbers(self.curves.xs)
        style = {"color": colour, "label": textwrap.fill(curve.name[:90], 30), "linewidth": 1.3}
        dashes = ":" if curve.is_control else "-" if curve.learns else "--"
        if not curve.learns:
            point = curve.points[...]
            (axes.axhline if numbers else axes.axvline)(point.value, linestyle=dashes, **style)
            if not curve.is_control:
                band = axes.axhspan if numbers else axes.axvspan
                band(point.low, point.high, color=colour, alpha=0.08, linewidth=0)
            return
        own = [x for x in xs if x in curve.points]
        low, value, high = np.array(
            [(p.low, p.value, p.high) for p in map(curve.points.__getitem__, own)]
        ).T
        reach = np.abs([value - low, high - value])
        style |= {"marker": marker, "markersize": 5, "elinewidth": 0.7}
        style |= {"markerfacecolor": "white"} if curve.is_control else {}
        if not numbers:
            at = np.array([xs.index(x) for x in own]) + shift / 2
            axes.errorbar(value, at, xerr=reach, linestyle="", **style)
            return
        at = np.array(own, float)
        at = at * (xs[-1] / xs[0]) ** (shift / 25) if self.is_size else at + np.ptp(xs) * shift / 40
        axes.errorbar(at, value, reach, linestyle=dashes, **style)


def studies_of(runs: Sequence[RunFolder]) -> list[Study]:
    """One for each sweep, data set and metric among these whole runs that names a `study.x`."""
    groups = defaultdict(list)
    for run in runs:
        if x := (run.config.get("study") or {}).get("x"):
            facts = run.result["source"], run.schema.target, run.result["metric"]
            groups[run.path.parent, str(x), *facts].append(run)
    studies = (_study(own, key[1]) for key, own in groups.items())
    return [study for study in studies if study]


def _study(runs: list[RunFolder], x: str) -> Study | None:
    curves = curves_of(runs, x)
    if len(curves.xs) < 2:
        return None
    facts, name = runs[0].result, x.rpartition(".")[2]
    unit = wording.words(facts).rows
    axis = runs[0].config["study"].get("label") or (f"training {unit}" if x == SIZE else name)
    points = [point for curve in curves.curves for point in curve.points.values()]
    # A digit fewer than on the leaderboard.
    smallest = min(abs(point.value) for point in points)
    number = partial(wording.figure, like=1 if curves.measure.higher_is_better else 10 * smallest)
    findings = Findings(curves, number, unit)
    splits = len({run.config["data"].get("split_seed") for run in runs})
    tested = wording.tested(facts) + f" in each of {splits} splits" * (splits > 1)
    source = facts["source"] + " (synthetic)" * facts["synthetic"]
    title = f"{curves.metric} by {axis}: {source}, {tested}"

    def cell(curve: Curve, at: Any) -> str:
        point = curve.at(at)
        return f"{number(point.value)} ± {number((point.high - point.low) / 2)}" if point else "-"

    labels = [f"{at:,}" if type(at) is int else str(at) for at in curves.xs]
    grid = [
        ["model", *labels],
        *([c.name, *(cell(c, at) for at in curves.xs)] for c in curves.curves),
    ]
    if len(curves.curves) < 4:
        grid = [list(row) for row in zip([axis, *labels], *grid[1:], strict=True)]
    sentences = findings.of_sizes() if x == SIZE else findings.of_setting(name)
    if x == SIZE and (held := max(run.result["rows"]["val"] for run in runs)):
        least = min(run.result["rows"]["val"] for run in runs)
        count = f"{least:,}" + f" to {held:,}" * (held > least)
        sentences.append(f"Besides the training {unit}, {count} others chose settings and weights.")
    return Study(title, sentences, (grid[0], grid[1:]), curves, axis, x == SIZE)
