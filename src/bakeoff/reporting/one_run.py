"""One run's result as cells and sentences, the same in the terminal and on the page."""

import math
from collections import Counter
from collections.abc import Mapping
from typing import Any

from bakeoff.reporting.wording import Grid, cell, duration, figure, words


def remarks(result: Mapping[str, Any]) -> list[str]:
    """On one run's time limit, prediction intervals and tuning."""
    found, details = [], result["details"]
    if details.get("cut_short"):
        found.append(
            "The time limit cut its training short. With none, its command trains in full."
        )
    if interval := result.get("prediction_interval"):
        found.append(
            f"Its {interval['level']:.0%} prediction intervals (predict --interval "
            f"{interval['level']}) hold {interval['coverage']:.1%} of the test rows, with a median "
            f"width of {figure(interval['median_width'])}."
        )
    if tuning := result.get("tuning"):
        tried, counts = tuning["trials"], Counter(trial["outcome"] for trial in tuning["trials"])
        own, best = (figure(_or_nan(tried[i]["value"])) for i in (0, tuning["best"]))
        found.append(
            f"Tuned in {len(tried)} trials ({counts['pruned']} pruned, {counts['failed']} failed) "
            f"and {duration(tuning['seconds'])}: validation {tuning['metric']} {best}, against "
            f"{own} untuned. Being the best of many, that score flatters; the test score does not."
        )
    return found


def trials(result: Mapping[str, Any], most: int = 5) -> Grid:
    tuning = result["tuning"]
    best = tuning["trials"][tuning["best"]]["value"]
    scored = [(i, t) for i, t in enumerate(tuning["trials"], 1) if t["outcome"] == "complete"]
    rows = [
        [
            " ".join(f"{k}={v}" for k, v in trial["settings"].items()) or "its own settings",
            str(number),
            figure(trial["value"], best),
        ]
        for number, trial in sorted(scored, key=lambda pair: abs(pair[1]["value"] - best))[:most]
    ]
    return ["settings", "trial", f"validation {tuning['metric']}"], rows


def _or_nan(value: float | None) -> float:
    return math.nan if value is None else value


def misses(result: Mapping[str, Any], most: int) -> Grid:
    keys = ("input", "row", "truth", "prediction")
    rows = [[cell(miss[key]) for key in keys] for miss in result["worst_misses"][:most]]
    return list(words(result).misses), rows


def samples(result: Mapping[str, Any]) -> list[str]:
    """Each prompt in brackets, and how the model went on."""
    pairs = result["details"].get("samples", {}).items()
    return [" ".join(f"[{prompt}]{text}".split()) for prompt, text in pairs]


def scores(result: Mapping[str, Any]) -> Grid:
    rows = [
        [
            name,
            figure(value),
            " to ".join(figure(end, value) for end in result["intervals"][name]),
            figure(result["val_metrics"].get(name, math.nan), value),
        ]
        for name, value in result["metrics"].items()
    ]
    return ["metric", "test", "95% interval", "validation"], rows


def coefficients(result: Mapping[str, Any]) -> Grid:
    details = result["details"]
    terms = [("(intercept)", details["intercept"]), *details["coefficients"].items()]
    return ["column", "coefficient"], [[name, f"{value:.6g}"] for name, value in terms]
