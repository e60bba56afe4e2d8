"""A leaderboard as a W&B Report: the verdict, the table, and panels on the same runs."""

import os
from collections.abc import Sequence
from typing import Any

from bakeoff.errors import UserError, examples, require
from bakeoff.reporting import exports, wording
from bakeoff.reporting.standings import Contest
from bakeoff.reporting.verdict import verdict_of
from bakeoff.run_folder import RunFolder

LONGEST_TITLE = 128
PRICE = "cost/predict_usd_per_1000"


def destination(
    runs: Sequence[RunFolder], project: str | None, entity: str | None
) -> tuple[str, str | None]:
    """The project and entity that the runs were logged to, unless others are named."""
    loggers = [run.config["logger"] for run in runs if "project" in run.config["logger"]]
    projects = {project} if project else {logger["project"] for logger in loggers} or {"bakeoff"}
    require(
        len(projects) == 1,
        f"These runs are in several W&B projects: {examples(sorted(projects))}. "
        "Name the report's with --project.",
    )
    return projects.pop(), entity or next(filter(None, (x.get("entity") for x in loggers)), None)


def build(contests: Sequence[Contest], project: str, entity: str | None) -> Any:
    """It contacts no server."""
    wr, blocks = _library(), []
    for contest in contests:
        verdict = verdict_of(contest)
        blocks += [
            wr.H1(wording.title(contest)),
            wr.CalloutBlock(verdict.advice),
            wr.UnorderedList(verdict.findings),
            wr.MarkdownBlock(exports.markdown_table(*wording.table(contest))),
            *map(wr.P, wording.notes(contest)),
        ]
        runs = [run for standing in contest.standings for run in standing.entry.runs]
        if ids := [run.record()["id"] for run in runs if in_wandb(run) and run.record()]:
            ranked = wr.Runset(name="Ranked runs", filters=f"Metric('ID') in {ids!r}")
            blocks.append(wr.PanelGrid(runsets=[ranked], panels=_panels(contest.metric)))
    facts = contests[0].facts
    title = f"bakeoff: {facts['schema']['target']} in {facts['source']}"[:LONGEST_TITLE]
    return wr.Report(project, entity or "", title, verdict_of(contests[0]).advice, blocks)


def in_wandb(run: RunFolder) -> bool:
    return bool(run.result["tracker"]) and "project" in run.config["logger"]


def specification(report: Any) -> str:
    """The JSON that publishing would send."""
    return report._to_model().spec.model_dump_json(by_alias=True, exclude_none=True, indent=1)


def can_publish() -> bool:
    import wandb

    is_online = os.environ.get("WANDB_MODE", "online") == "online"
    return is_online and wandb.login(prompt=False, verify=False)


def publish(report: Any) -> str:
    """Returns its address."""
    import wandb

    try:
        report.entity = report.entity or wandb.Api().default_entity
        return report.save().url
    except Exception as error:  # the client raises its transport's errors too
        raise UserError(
            f"W&B did not take the report ({type(error).__name__}: {str(error)[:300]}). "
            "Check your connection, `wandb login`, --project and --entity."
        ) from error


def _panels(metric: str) -> list[Any]:
    wr = _library()
    test, price = wr.SummaryMetric(f"test/{metric}"), wr.SummaryMetric(PRICE)
    panels = [
        wr.BarPlot(title=f"Test {metric}", metrics=[test]),
        wr.ScatterPlot(title="Quality against dollars per 1,000", x=price, y=test, log_x=True),
        wr.LinePlot(title=f"Validation {metric} in training", x="step", y=[f"val/{metric}"]),
        wr.BarPlot(title="Seconds to fit", metrics=[wr.SummaryMetric("cost/fit_seconds")]),
        wr.MediaBrowser(title="Predictions", media_keys=["charts/predictions"], num_columns=2),
    ]
    for i, panel in enumerate(panels):
        width = 24 if panel is panels[-1] else 12
        panel.layout = wr.Layout(x=12 * (i % 2), y=8 * (i // 2), w=width, h=8)
    return panels


def _library() -> Any:
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")
    os.environ.setdefault("WANDB_SILENT", "true")
    import wandb_workspaces.reports.v2

    return wandb_workspaces.reports.v2
