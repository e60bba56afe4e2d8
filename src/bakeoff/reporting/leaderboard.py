"""Finished runs, grouped by their test rows and ranked."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bakeoff.errors import UserError, require
from bakeoff.reporting import page, terminal
from bakeoff.reporting.standings import Contest, contests_of
from bakeoff.run_folder import RunFolder, atomic


@dataclass(frozen=True, repr=False)
class Leaderboard:
    # By set of test rows, the one with most models first.
    contests: list[Contest]
    # Jobs that failed and folders that could not be read.
    problems: list[str]

    @classmethod
    def of(
        cls, folders: Sequence[Path], metric: str | None, problems: Sequence[str] = ()
    ) -> "Leaderboard":
        for folder in folders:
            require(folder.is_dir(), f"There is no folder {folder}.")
        runs = {run.path.resolve(): run for folder in folders for run in RunFolder.under(folder)}
        groups, problems = defaultdict(list), list(problems)
        for run in runs.values():
            try:
                run.check_whole()
                facts = run.result["fingerprint"], run.schema.classes, run.result["hit_absolute"]
                groups[repr(facts)].append(run)
            except UserError as error:
                problems.append(f"Skipped: {error}")
        contests = []
        for group in sorted(groups.values(), key=lambda g: -len({r.result["label"] for r in g})):
            try:
                contests += contests_of(group, metric)
            except UserError as error:
                problems.append(f"Skipped {len(group)} runs on {group[0].result['data']}: {error}")
        where = ", ".join(map(str, folders))
        require(contests, "\n".join([*problems, f"There is no run to rank in {where}."]))
        return cls(contests, problems)

    @property
    def table(self) -> pd.DataFrame:
        """A row for each ranked model, best first within each set of `test_rows`."""
        return pd.DataFrame(
            {
                "model": s.entry.name,
                "metric": contest.metric,
                **{key: getattr(s, key) for key in ("value", "low", "high", "behind", "margin")},
                **{key: s.entry.mean("cost", key) for key in s.entry.runs[0].result["cost"]},
                "test_rows": contest.facts["fingerprint"],
                "run": s.entry.runs[0].path,
            }
            for contest in self.contests
            for s in contest.standings
        )

    @property
    def best(self) -> Path:
        """The leader's run folder."""
        tests = {contest.facts["fingerprint"] for contest in self.contests}
        require(len(tests) == 1, "These runs have different test rows. Choose from .table.")
        return self.contests[0].standings[0].entry.runs[0].path

    def write_report(self, file: str | Path) -> Path:
        file = Path(file).absolute()
        file.parent.mkdir(parents=True, exist_ok=True)
        with atomic(file) as draft:
            draft.write_text(page.render(self.contests, self.problems, whole=True), "utf-8")
        return file

    def _repr_html_(self) -> str:
        return page.render(self.contests, self.problems, whole=False)

    def __repr__(self) -> str:
        return terminal.leaderboard(self.contests, self.problems)
