"""Where the main models do well and badly: by segment, and case by case."""

from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from bakeoff.errors import UserError
from bakeoff.evaluation.cases import EXCERPT, SEGMENT, commonest, ranges
from bakeoff.reporting import llms
from bakeoff.reporting.standings import Contest, Standing
from bakeoff.reporting.wording import Grid, cell, figure, score
from bakeoff.tasks.choice import scoring_for

MOST_MODELS, DISAGREEMENTS_EACH_WAY = 4, 5


class Breakdown:
    def __init__(self, contest: Contest, ship: Standing | None) -> None:
        self.contest, leader = contest, contest.standings[0]
        self.scoring = scoring_for(leader.entry.runs[0].schema, contest.facts["hit_absolute"])
        llm_pair = llms.best_pair(contest) or ()
        self.pair = llm_pair or contest.standings[:2]
        wanted = dict.fromkeys([leader, ship or leader, *llm_pair, *contest.standings])
        self.shown = [s for s in contest.standings if s in list(wanted)[:MOST_MODELS]]
        self.rows = {s: [run.predictions() for run in s.entry.runs] for s in self.shown}
        self.cases = {
            s: [
                self.scoring.case_rows(rows, contest.metric).reset_index(drop=True) for rows in each
            ]
            for s, each in self.rows.items()
        }

    @cached_property
    def inputs(self) -> pd.DataFrame:
        """From any run that stored them."""
        count = len(self.cases[self.shown[0]][0])
        for run in (run for standing in self.contest.standings for run in standing.entry.runs):
            with suppress(UserError):
                if (cases := run.cases()) is not None and len(cases) == count and EXCERPT in cases:
                    return cases
        return pd.DataFrame({EXCERPT: [""] * count})

    def segments(self) -> list[tuple[str, Grid]]:
        """A caption and a table for each way of parting the cases."""
        truth, schema = self.cases[self.shown[0]][0]["truth"], self.scoring.schema
        heading = self.scoring.words.misses[2]
        name = f"true {schema.target}" if heading == "truth" else heading
        found = []
        if schema.classes:  # within one class, most of their metrics are undefined
            found.append((f"Share wrong, by {name}", self._table(name, commonest(truth), True)))
        parts = {name: ranges(truth)} if truth.dtype.kind in "fi" and not schema.classes else {}
        parts |= {key.removeprefix(SEGMENT): self.inputs[key] for key in self.inputs.columns[1:]}
        return found + [
            (f"{self.contest.metric} by {name}", self._table(name, labels, False))
            for name, labels in parts.items()
            if labels.nunique() > 1
        ]

    def disagreements(self) -> Grid | None:
        """The cases on which each of two models gained most on the other."""
        if len(self.pair) < 2:
            return None
        one, other = (self.cases[standing][0] for standing in self.pair)
        lead = (other["miss"] - one["miss"])[one["prediction"] != other["prediction"]]
        most = [gain[gain > 0].nlargest(DISAGREEMENTS_EACH_WAY).index for gain in (lead, -lead)]
        rows = [
            [
                self.inputs[EXCERPT][i],
                *map(cell, (one["row"][i], one["truth"][i])),
                *(cell(cases["prediction"][i]) for cases in (one, other)),
                better.name,
            ]
            for better, positions in zip(self.pair, most, strict=True)
            for i in positions
        ]
        header = ["input", *self.scoring.words.misses[1:3], *(s.name for s in self.pair), "closer"]
        return (header, rows) if rows else None

    def _table(self, name: str, labels: pd.Series, share_wrong: bool) -> Grid:
        masks = {str(label): labels == label for label in labels.cat.categories}
        masks["(the rest)"] = labels.isna()
        masks = {label: mask.to_numpy() for label, mask in masks.items() if mask.any()}
        columns = [self._column(s, list(masks.values()), share_wrong) for s in self.shown]
        rows = [
            [label, f"{mask.sum():,}", *cells]
            for (label, mask), *cells in zip(masks.items(), *columns, strict=True)
        ]
        return [name, self.scoring.words.units, *(s.name for s in self.shown)], rows

    def _column(self, standing: Standing, masks: list[np.ndarray], share_wrong: bool) -> list[str]:
        if share_wrong:
            wrong = np.mean([cases["miss"] > 0 for cases in self.cases[standing]], axis=0)
            return [f"{figure(100 * wrong[mask].mean(), 100)}%" for mask in masks]
        values = np.mean([self._measured(rows, masks) for rows in self.rows[standing]], axis=0)
        return [score(self.contest, value) for value in values]

    def _measured(self, rows: pd.DataFrame, masks: list[np.ndarray]) -> list[float]:
        metric = self.contest.metric
        if len(rows) == len(masks[0]):
            return [self.scoring.estimate(metric, rows[mask]).value for mask in masks]
        # A case of several rows. A mean's influences give back each case's own value.
        value, influence = self.scoring.estimate(metric, rows)
        return [value + len(influence) * influence[mask].mean() for mask in masks]
