"""Ranks the runs that share test rows. Validation chooses a model's settings; seeds are pooled."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.errors import require
from bakeoff.evaluation.intervals import interval, paired_margins
from bakeoff.run_folder import RunFolder
from bakeoff.tasks.choice import scoring_for
from bakeoff.tasks.classification import NEED_PROBABILITIES
from bakeoff.tasks.language import PER_TOKEN
from bakeoff.tasks.metric import Estimate, average
from bakeoff.tasks.scoring import Scoring

SIZE = "data.max_train_rows"
# These change no prediction, or are told by the fingerprints and the label.
NOT_SETTINGS = re.compile(
    r"seed|dry_run|(logger|rates)\..*|trainer\.(checkpoint\w*|compile|memory_gb)"
    r"|model\.(column|prompts|budget_\w+|price\.\w+|concurrency|timeout|validate)"
    r"|data\.(\w*path|_target_|target|hit_absolute|encoding|sheet)"
)


@dataclass
class Entry:
    """One model with one set of settings, over one or more seeds."""

    label: str
    settings: dict[str, Any]
    runs: list[RunFolder]
    # The settings in which it differs from others of its model.
    varied: dict[str, Any] = field(default_factory=dict)

    @property
    def name(self) -> str:
        spelt = {key: "null" if value is None else value for key, value in self.varied.items()}
        return " ".join([self.label, *(f"{key}={value}" for key, value in spelt.items())])

    @property
    def ignores_inputs(self) -> bool:
        return self.runs[0].result["model_class"].endswith(("naive.Constant", "naive.Random"))

    @property
    def is_given(self) -> bool:
        """Whether it is a column of predictions that the user already had."""
        return self.runs[0].result["model_class"].endswith("naive.Column")

    @cached_property
    def price(self) -> float:
        """Of 1,000 predictions. NaN where it is unknown."""
        return np.nan if self.is_given else self.mean("cost", "predict_usd_per_1000")

    def mean(self, section: str, key: str) -> float:
        """NaN where it is unknown."""
        return float(np.array([run.result[section].get(key) for run in self.runs], float).mean())


@dataclass(frozen=True, eq=False)
class Standing:
    entry: Entry
    # From 0, for the leader.
    place: int
    value: float
    low: float
    high: float
    # How much worse than the leader it is, and the ± on that.
    behind: float
    margin: float
    # Each seed's own score.
    values: list[float]

    @property
    def name(self) -> str:
        return self.entry.name


@dataclass(frozen=True)
class Contest:
    metric: str
    higher_is_better: bool
    standings: list[Standing]
    # Settings that lost on validation, best first.
    passed_over: list[Entry]
    # The ± on the difference of each pair, by their places.
    margins: np.ndarray

    def margin(self, one: Standing, other: Standing) -> float:
        return float(self.margins[one.place, other.place])

    def short_name(self, standing: Standing) -> str:
        """Without an LLM's base, unless that tells it from another."""
        names = [each.name.partition(" (")[0] for each in self.standings]
        own = names[standing.place]
        return own if names.count(own) == 1 else standing.name

    @cached_property
    def close(self) -> list[Standing]:
        """The leader, and those not shown to be worse."""
        return [s for s in self.standings if s.behind <= s.margin + 1e-12 * abs(s.value)]

    @property
    def facts(self) -> dict[str, Any]:
        return self.standings[0].entry.runs[0].result


def contests_of(runs: list[RunFolder], metric: str | None) -> list[Contest]:
    """One; or, if some runs lack the probabilities that its metric needs, one for all beside it."""
    scoring = scoring_for(runs[0].schema, runs[0].result["hit_absolute"])
    able = [run for run in runs if not run.lacks_probabilities]
    usual = Counter(run.result["metric"] for run in able or runs).most_common(1)[0][0]
    metric = scoring.headline(metric or usual)
    if metric not in NEED_PROBABILITIES or able == runs:
        return [rank(runs, scoring, metric)]
    return [rank(some, scoring, by) for some, by in ((able, metric), (runs, "accuracy")) if some]


def rank(runs: list[RunFolder], scoring: Scoring, metric: str) -> Contest:
    measure = scoring.metrics[metric]
    require(
        metric not in PER_TOKEN or len({r.result["details"].get("tokenizer") for r in runs}) == 1,
        f"{metric} is per token, and these runs have different tokenizers. Use bits_per_byte.",
    )

    chosen, passed_over = [], []
    for rivals in _rivals(_at_full_size(runs)):
        rivals.sort(
            key=lambda e: np.nan_to_num(measure.sign * e.mean("val_metrics", metric), nan=np.inf)
        )
        chosen.append(rivals[0])
        passed_over += rivals[1:]

    # The margins come from random draws, which must not depend on the folders' order.
    chosen.sort(key=lambda entry: entry.name)
    estimates: list[Estimate] = []
    groupings, by_seed = [], []
    for entry in chosen:
        tests = [run.predictions() for run in entry.runs]
        seeds = [scoring.estimate(metric, rows) for rows in tests]
        estimates.append(average(seeds))
        by_seed.append([seed.value for seed in seeds])
        groupings.append(scoring.units(tests[0]))
    # Should the runs disagree on which rows belong together, the warier view holds.
    units = min(groupings, key=lambda unit: len(pd.unique(unit)))
    require(
        all(np.isfinite(estimate.value) for estimate in estimates),
        f"{metric} is undefined on the test rows of {runs[0].path}. Choose another metric.",
    )
    margins = paired_margins(estimates, units)
    losses = [measure.sign * estimate.value for estimate in estimates]
    order = np.argsort(losses, kind="stable")
    standings = [
        Standing(
            chosen[i],
            place,
            estimates[i].value,
            *interval(estimates[i], measure, units),
            behind=losses[i] - losses[order[0]],
            margin=float(margins[i, order[0]]),
            values=by_seed[i],
        )
        for place, i in enumerate(order)
    ]
    by_place = margins[np.ix_(order, order)]
    return Contest(metric, measure.higher_is_better, standings, passed_over, by_place)


def _at_full_size(runs: list[RunFolder]) -> list[RunFolder]:
    """The smaller runs of a study of sizes are points on its curves, and no contenders."""
    most: dict[str, int] = defaultdict(int)
    for run in runs:
        most[run.result["label"]] = max(most[run.result["label"]], run.result["rows"]["train"])
    return [
        run
        for run in runs
        if (run.config.get("study") or {}).get("x") != SIZE
        or run.result["rows"]["train"] == most[run.result["label"]]
    ]


def _rivals(runs: list[RunFolder]) -> Iterator[list[Entry]]:
    """The entries of each model that were validated on the same rows."""
    entries: dict[tuple[str, str, str], Entry] = {}
    for run in runs:
        settings = {k: v for k, v in flat_settings(run.config) if not NOT_SETTINGS.fullmatch(k)}
        details = run.result["details"]  # has what `auto` came to
        settings |= {
            f"model.{k}": details[k]
            for k in ("base", "revision", "max_length", "server")
            if k in details
        }
        for trial in run.result.get("tuning", {}).get("trials", ()):
            # What a search found is its outcome, and is pooled over seeds like any other.
            settings |= {f"model.{key}": "tuned" for key in trial["settings"]}
        settings["cut short"] = bool(details.get("cut_short"))
        settings["metric"] = run.result["metric"]
        settings["training data"] = run.result["train_fingerprint"][:6]
        key = run.result["label"], run.result["val_fingerprint"], repr(sorted(settings.items()))
        entries.setdefault(key, Entry(key[0], settings, [])).runs.append(run)

    families = defaultdict(list)
    for (label, validation, _), entry in entries.items():
        # With no validation score to choose by, every setting is ranked.
        apart = None if all(run.result["val_metrics"] for run in entry.runs) else id(entry)
        source = entry.settings.get("model.base"), entry.settings.get("model.server")
        families[label, validation, source, apart].append(entry)
        others = [other.settings for other in entries.values() if other.label == label]
        differs = {k: v for k, v in entry.settings.items() if any(o.get(k) != v for o in others)}
        if len(differs) > 1:
            differs.pop("training data", None)
        entry.varied = {key.removeprefix("model."): value for key, value in differs.items()}
    yield from families.values()


def flat_settings(config: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in config.items():
        if isinstance(value, dict):
            yield from flat_settings(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
