"""A contest as cells and sentences, the same in the terminal and on the page."""

import math
from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import Any

from bakeoff.reporting.standings import Contest, Standing
from bakeoff.tasks.choice import scoring_class
from bakeoff.tasks.scoring import Words

# A header and rows.
Grid = tuple[list[str], list[list[str]]]
FEW_ROWS = 20


def figure(value: float, like: float | None = None) -> str:
    """To four significant digits of `like`, so that a column's decimals line up."""
    if not math.isfinite(value):
        return "-"
    size = abs(value if like is None else like) or 1
    decimals = 3 - math.floor(math.log10(size))
    return f"{value:,.{max(decimals, 0)}f}" if decimals < 9 else f"{value:.3g}"


def duration(seconds: float) -> str:
    if seconds >= 120:
        return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
    if seconds < 0.1:
        return f"{max(seconds * 1000, 1):.0f} ms"
    return f"{seconds:.{1 if seconds < 10 else 0}f} s"


def dollars(amount: float | None) -> str:
    if amount is None or math.isnan(amount):
        return "unknown"
    if amount < 0.0001:
        return "<$0.0001" if amount else "$0"
    return f"${amount:,.{2 if amount >= 0.1 else 4}f}"


def fine_dollars(amount: float) -> str:
    """To two digits however small, where costs are set against each other."""
    if math.isnan(amount):
        return "an unknown amount"
    if not 0 < amount < 0.01:
        return dollars(amount)
    return f"${amount:.{1 - math.floor(math.log10(amount))}f}".rstrip("0")


def memory(cost: Mapping[str, float]) -> str:
    gpu = cost.get("peak_gpu_memory_gb")
    return f"{cost['peak_memory_gb']:.1f} GB" + (f" + {gpu:.1f} on GPU" if gpu else "")


def machine(hardware: Mapping[str, Any]) -> str:
    cores, devices = hardware["cores"] * hardware.get("nodes", 1), hardware.get("devices", 1)
    if hardware["gpu"]:
        return f"{devices} x " * (devices > 1) + hardware["gpu"]
    split = f" in {devices} processes" * (devices > 1)
    return f"{cores} core{'s' * (cores > 1)} of {hardware['cpu']}{split}"


def words(result: Mapping[str, Any]) -> Words:
    return scoring_class(result["task"]).words


def test_size(result: Mapping[str, Any]) -> int:
    return result.get("units", result["rows"]["test"])


def tested(result: Mapping[str, Any], count: int | None = None) -> str:
    """Such as "200 test queries"."""
    return f"{count or test_size(result):,} test {words(result).units}"


def title(contest: Contest) -> str:
    facts = contest.facts
    return (
        f"{facts['schema']['target']} in {facts['source']}{' (synthetic)' * facts['synthetic']}: "
        f"{tested(facts)} [{facts['fingerprint'][:6]}], "
        f"{contest.metric} ({'higher' if contest.higher_is_better else 'lower'} is better)"
    )


def score(contest: Contest, value: float) -> str:
    """A value of its metric, or a difference of two, with the decimals of the leader's."""
    return figure(value, _scale(contest))


def gap(contest: Contest, standing: Standing) -> str:
    return f"{score(contest, standing.behind)} ± {score(contest, standing.margin)}"


def table(contest: Contest) -> Grid:
    columns = [_columns(contest, standing) for standing in contest.standings]
    return [name for name, _, _ in columns[0]], [[text for _, text, _ in row] for row in columns]


def sort_keys(contest: Contest, standing: Standing) -> list[float | str]:
    """For each of its cells in the `table`."""
    return [key for _, _, key in _columns(contest, standing)]


def _columns(contest: Contest, standing: Standing) -> list[tuple[str, str, float | str]]:
    entry, values, shown = standing.entry, standing.values, partial(score, contest)
    keys = ("fit_seconds", "fit_usd", "predict_seconds_per_1000", "peak_memory_gb")
    fit, fit_usd, predict, peak = (entry.mean("cost", key) for key in keys)
    pooled = len(values) > 1
    spread = f"{shown(min(values))} to {shown(max(values))}" if pooled else "-"
    return [
        ("model", entry.name + f", mean of {len(values)} runs" * pooled, entry.name),
        (contest.metric, shown(standing.value), standing.value),
        ("95% interval", f"{shown(standing.low)} to {shown(standing.high)}", standing.low),
        *[("over seeds", spread, max(values) - min(values))]
        * any(len(other.values) > 1 for other in contest.standings),
        ("behind leader", gap(contest, standing) if standing.place else "leader", standing.place),
        ("fit", duration(fit), fit),
        ("fit cost", dollars(fit_usd), fit_usd),
        (f"1k {words(contest.facts).rows}", duration(predict), predict),
        ("1k cost", dollars(entry.price), entry.price),
        ("memory", memory(entry.runs[0].result["cost"]), peak),
    ]


def passed_over(contest: Contest) -> Grid:
    """Validation scores alone: showing their test scores would invite choosing by them."""
    labels = {entry.label for entry in contest.passed_over}
    chosen = [s.entry for s in contest.standings if s.entry.label in labels]
    rows = [
        [
            entry.name + " (chosen)" * (i < len(chosen)),
            figure(entry.mean("val_metrics", contest.metric), _scale(contest)),
        ]
        for i, entry in enumerate([*chosen, *contest.passed_over])
    ]
    return ["settings tried", f"validation {contest.metric}"], rows


def notes(contest: Contest) -> list[str]:
    results = {
        s.entry.name: max((run.result for run in s.entry.runs), key=lambda r: r["fallback_rows"])
        for s in contest.standings
    }
    places = {tariff(run.result) for standing in contest.standings for run in standing.entry.runs}
    paired = "The ± is paired, and holds for all pairs at once. " * (len(results) > 1)
    return [*caveats(results, contest.metric), f"{paired}Costs: {'; '.join(sorted(places))}."]


def tariff(result: Mapping[str, Any]) -> str:
    if name := result["details"].get("api_model"):
        return f"{name} at {result['details']['price']}"
    return f"{machine(result['hardware'])} at ${result['cost']['usd_per_hour']:.3g} an hour"


def caveats(results: Mapping[str, Mapping[str, Any]], metric: str) -> list[str]:
    """What must be read beside the scores of these named results."""
    found, fresh = [], defaultdict(list)
    for name, result in results.items():
        if failed := result["fallback_rows"]:
            got = words(result).fallback
            whys = ", ".join(
                f"{n:,} {why}" for why, n in result["details"].get("unusable", {}).items()
            )
            rows = f"{failed:,} test {words(result).rows}"
            found.append(f"{name}: {rows} had no answer{f' ({whys})' * bool(whys)} and got {got}.")
        if result["schema"]["classes"] and "log_loss" not in result["metrics"]:
            found.append(
                f"{name} gives no probabilities, so it has no roc_auc, pr_auc or log_loss."
            )
        if overlap := result.get("overlap"):
            without = figure(overlap["metrics_without"].get(metric, math.nan))
            fresh[overlap["rows"]].append(f"{name} {without}")
    if terms := result.get("terms"):
        found.append(terms)
    if test_size(result) < FEW_ROWS:
        found.append(f"With only {tested(result)}, every interval is rough.")
    return found + [
        f"Without the {rows:,} test rows seen in training, {metric} is: {', '.join(scores)}."
        for rows, scores in fresh.items()
    ]


def _scale(contest: Contest) -> float:
    value = abs(contest.standings[0].value) or max(abs(s.value) for s in contest.standings)
    return min(max(value, 0.1), 0.9) if contest.higher_is_better else value


def cell(value: Any) -> str:
    return figure(value) if isinstance(value, float) else str(value)
