"""A study's runs as curves: a score for each model at each value of one setting."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from bakeoff.evaluation.intervals import LEVEL, interval, paired_margins
from bakeoff.reporting.standings import SIZE, flat_settings
from bakeoff.run_folder import RunFolder
from bakeoff.tasks.choice import scoring_for
from bakeoff.tasks.metric import Estimate, Metric

LEAST_SPLITS = 3
# Runs that differ in these are repeats, and are pooled.
REPEATS = ("seed", "data.split_seed", "model.validate")


@dataclass(frozen=True)
class Point:
    value: float
    low: float
    high: float
    # Summed by unit, which keeps its number over splits: one that is tested twice counts once.
    influence: pd.Series
    validation: float
    # By data.split_seed.
    splits: pd.Series


class Gap(NamedTuple):
    """Positive is better."""

    gain: float
    margin: float

    @property
    def shown(self) -> bool:
        return abs(self.gain) > self.margin


@dataclass(frozen=True)
class Curve:
    name: str
    points: dict[Any, Point]
    # False for a model that uses no training rows.
    learns: bool
    is_control: bool

    def at(self, x: Any) -> Point | None:
        return self.points.get(x) if self.learns else next(iter(self.points.values()))


@dataclass(frozen=True)
class Curves:
    curves: list[Curve]
    xs: list[Any]
    metric: str
    measure: Metric

    def gaps(self, points: Sequence[Point], reference: Point) -> list[Gap]:
        """Each point's lead over `reference`. The margins hold for all pairs at once."""
        every = [reference, *points]
        table = pd.concat([point.influence for point in every], axis=1).fillna(0)
        estimates = [
            Estimate(p.value, own) for p, own in zip(every, table.to_numpy().T, strict=True)
        ]
        margins = paired_margins(estimates, table.index.to_numpy())[0, 1:]
        gains = [self.measure.sign * (reference.value - point.value) for point in points]
        over_splits = [_over_splits(point.splits - reference.splits) for point in points]
        return list(map(Gap, gains, np.maximum(margins, over_splits), strict=True))

    def loss(self, point: Point, by_validation: bool = False) -> float:
        return self.measure.sign * (point.validation if by_validation else point.value)


def curves_of(runs: Sequence[RunFolder], x: str) -> Curves:
    metric = runs[0].result["metric"]
    measure = scoring_for(runs[0].schema, runs[0].result["hit_absolute"]).metrics[metric]
    configs = [dict(flat_settings(run.config)) for run in runs]
    sizes = _sizes(runs, configs)
    grouped: dict[str, dict[Any, list[RunFolder]]] = defaultdict(lambda: defaultdict(list))
    controls = set()
    for run, config in zip(runs, configs, strict=True):
        label = run.result["label"]
        own = [c for c, other in zip(configs, runs, strict=True) if other.result["label"] == label]
        varied = [key for key in config if any(c.get(key) != config[key] for c in own)]
        words = [_setting(key, config[key]) for key in varied if key not in (x, *REPEATS)]
        name = ", ".join(filter(None, [label, *words]))
        if x != "model.history" and config.get("model.history") == 0:
            controls.add(name)
        learns = x != SIZE or run.result["details"].get("learns", True)
        # A model that lacks the setting is the same at every value of it.
        value = (sizes[config[x]] if x == SIZE else config[x]) if learns and x in config else ...
        if value is None and x == "model.history":
            value = config["data.history"]
        if isinstance(value, str) and "data.kind" in config:
            value = value.replace("{kind}", config["data.kind"])
        grouped[name][str(value) if isinstance(value, list | None) else value].append(run)

    curves = [
        Curve(
            name,
            {at: _point(own, metric) for at, own in points.items()},
            ... not in points,
            name in controls,
        )
        for name, points in grouped.items()
    ]
    xs = list(dict.fromkeys(at for curve in curves if curve.learns for at in curve.points))
    return Curves(curves, sorted(xs) if are_numbers(xs) else xs, metric, measure)


def are_numbers(xs: Sequence[Any]) -> bool:
    return all(type(x) in (int, float) for x in xs)


def _sizes(runs: Sequence[RunFolder], configs: Sequence[Mapping[str, Any]]) -> dict[Any, int]:
    """The training rows that each limit came to. Splits may differ by a few."""
    found = defaultdict(list)
    for run, config in zip(runs, configs, strict=True):
        found[config.get(SIZE)].append(run.result["rows"]["train"])
    return {limit: round(np.mean(rows)) for limit, rows in found.items()}


def _setting(key: str, value: Any) -> str:
    if key == "model.history" and not value:
        return "no history" if value == 0 else ""
    return f"{key.removeprefix('model.')}={value}"


def _point(runs: Sequence[RunFolder], metric: str) -> Point:
    values, influences = [], []
    for run in runs:
        scoring, rows = scoring_for(run.schema, run.result["hit_absolute"]), run.predictions()
        estimate = scoring.estimate(metric, rows)
        values.append(estimate.value)
        influences.append(pd.Series(estimate.influence / len(runs), scoring.units(rows)))
    influence, value = pd.concat(influences).groupby(level=0).sum(), float(np.mean(values))
    pooled = Estimate(value, influence.to_numpy())
    low, high = interval(pooled, scoring.metrics[metric], influence.index.to_numpy())
    splits = (
        pd.Series(values).groupby([run.config["data"].get("split_seed", 0) for run in runs]).mean()
    )
    ends = min(low, value - _over_splits(splits)), max(high, value + _over_splits(splits))
    validation = np.mean([run.result["val_metrics"].get(metric, np.nan) for run in runs])
    return Point(value, *ends, influence, float(validation), splits)


def _over_splits(values: pd.Series) -> float:
    """The ± on their mean. It covers the draw of the training rows, which matters when few."""
    count = values.count()
    return float(stdtrit(count - 1, (1 + LEVEL) / 2) * values.sem()) if count >= LEAST_SPLITS else 0
