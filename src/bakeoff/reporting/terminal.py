"""Results as plain text."""

import io
import shlex
import shutil
import sys
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from bakeoff.console import printable
from bakeoff.reporting import one_run, wording
from bakeoff.reporting.standings import Contest
from bakeoff.reporting.study import Study
from bakeoff.reporting.verdict import verdict_of
from bakeoff.reporting.wording import dollars, duration, figure
from bakeoff.run_folder import RunFolder

MOST_LINES = 30


def leaderboard(contests: Sequence[Contest], problems: Sequence[str]) -> str:
    parts = []
    for contest in contests:
        parts += ["", wording.title(contest), _table(*wording.table(contest), most=None)]
        if contest.passed_over:
            parts += ["", _table(*wording.passed_over(contest)), ""]
        verdict = verdict_of(contest)
        parts += [*wording.notes(contest), "", _wrapped(f"Verdict. {verdict.advice}", "")]
        parts += [_wrapped(finding, "- ") for finding in verdict.findings]
    return printable("\n".join([*parts, "", *problems]))


def study(found: Study) -> str:
    table, sentences = _table(*found.table, most=None), [_wrapped(s, "- ") for s in found.sentences]
    return printable("\n".join([found.title, table, "", *sentences, ""]))


def headline(result: Mapping[str, Any]) -> str:
    """By validation, as a sweep's jobs may be settings to choose among."""
    metric, seconds = result["metric"], result["cost"]["fit_seconds"]
    if not result["val_metrics"]:
        return f"cost of 1,000 predictions: {dollars(result['cost']['predict_usd_per_1000'])}"
    value = figure(result["val_metrics"].get(metric, float("nan")))
    return f"validation {metric} {value}, fitted in {duration(seconds)}"


def summary(run: RunFolder) -> str:
    result, cost, details = run.result, run.result["cost"], run.result["details"]
    parts = [
        f"\n{result['label']} on {wording.tested(result)} of "
        f"{result['source']}{' (synthetic)' * result['synthetic']}",
        _table(*one_run.scores(result)),
        *wording.caveats({result["label"]: result}, result["metric"]),
    ]
    if bands := result.get("hit_bands"):
        parts.append("Hits: " + ", ".join(f"{share:.0%} {name}" for name, share in bands.items()))
    parts += one_run.remarks(result)
    if "tuning" in result:
        parts += ["", _table(*one_run.trials(result))]
    if "coefficients" in details:
        parts += ["", _table(*one_run.coefficients(result))]
    if samples := one_run.samples(result):
        parts += ["", "Samples, after each [prompt]:", *(f"  {sample}" for sample in samples)]
    if result["worst_misses"]:
        parts += ["", _table(*one_run.misses(result, 5))]
    parts += [
        f"\nFit: {duration(cost['fit_seconds'])}, {dollars(cost['fit_usd'])}. 1,000 predictions: "
        f"{duration(cost['predict_seconds_per_1000'])}, {dollars(cost['predict_usd_per_1000'])}. "
        f"Peak memory: {wording.memory(cost)}. On {wording.tariff(result)}.",
        *tracker_lines([run]),
        f"Run: {run.path}",
    ]
    return printable("\n".join(parts))


def tracker_lines(runs: Sequence[RunFolder]) -> list[str]:
    addresses = [address for run in runs if (address := run.result["tracker"])]
    offline = [address for address in addresses if not address.startswith("http")]
    lines = [f"W&B: {address}" for address in addresses if address not in offline]
    if offline:
        # A resumed run has a folder for each attempt.
        where = [runs[0].path, ""] if len(runs) == 1 else [runs[0].path.parent, "/*"]
        folders = f"{shlex.quote(str(where[0]))}{where[1]}/wandb/offline-run-*"
        lines.append(f"W&B ran offline. To upload, run `wandb login`, then: wandb sync {folders}")
    return lines


def _wrapped(text: str, bullet: str) -> str:
    """Only on a terminal: in a log, a sentence is easier to find on one line."""
    width = min(shutil.get_terminal_size().columns, 100) if sys.stdout.isatty() else sys.maxsize
    indent = " " * len(bullet)
    return textwrap.fill(bullet + text, width, subsequent_indent=indent, break_on_hyphens=False)


def _table(header: list[str], rows: list[list[str]], most: int | None = MOST_LINES) -> str:
    table = Table(
        box=box.SIMPLE_HEAD,
        show_edge=False,
        pad_edge=False,
        padding=(0, 1, 0, 0),
    )
    for i, name in enumerate(header):
        table.add_column(name, justify="right" if i else "left", overflow="fold")
    for row in rows[:most]:
        table.add_row(*map(printable, row))
    if len(rows) > table.row_count:
        table.add_row(f"and {len(rows) - table.row_count:,} more")
    text, width = io.StringIO(), shutil.get_terminal_size((160, 24)).columns
    Console(
        file=text,
        width=width,
        markup=False,
        emoji=False,
        highlight=False,
        force_jupyter=False,
        color_system=None,
    ).print(table)
    return "\n".join(line.rstrip() for line in text.getvalue().splitlines())
