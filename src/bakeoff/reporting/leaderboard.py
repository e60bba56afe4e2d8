"""Finished runs, grouped by their test rows and ranked."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from bakeoff.disk import atomic
from bakeoff.errors import UserError, require
from bakeoff.reporting import exports, page, terminal
from bakeoff.reporting.standings import Contest, contests_of
from bakeoff.reporting.study import Study, studies_of
from bakeoff.reporting.verdict import verdict_of
from bakeoff.run_folder import RESULT, RunFolder
from bakeoff.spreadsheets import write_delimited

FORMATS = (".html", ".htm", ".md", ".csv", ".tex")
CSV_START = b"model,metric,value,"


@dataclass(frozen=True, repr=False)
class Leaderboard:
    # By set of test rows, the one with most models first.
    contests: list[Contest]
    # Jobs that failed and folders that could not be read.
    problems: list[str]
    studies: Sequence[Study] = ()

    @classmethod
    def of(
        cls, folders: Sequence[Path], metric: str | None, problems: Sequence[str] = ()
    ) -> Leaderboard:
        for folder in folders:
            require(folder.is_dir(), f"There is no folder {folder}.")
        runs = {run.path.resolve(): run for folder in folders for run in RunFolder.under(folder)}
        groups, problems = defaultdict(list), list(problems)
        problems += [f"Skipped: {path} holds no bakeoff run." for path in _foreign(folders, runs)]
        for run in runs.values():
            try:
                _check(run)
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
        return cls(contests, problems, studies_of([run for own in groups.values() for run in own]))

    @property
    def table(self) -> pd.DataFrame:
        """A row for each ranked model, best first within each set of `test_rows`."""
        return pd.DataFrame(
            {
                "model": s.entry.name,
                "metric": contest.metric,
                **{key: getattr(s, key) for key in ("value", "low", "high", "behind", "margin")},
                **{key: s.entry.mean("cost", key) for key in s.entry.runs[0].result["cost"]},
                "runs": len(s.values),
                "seed_low": min(s.values),
                "seed_high": max(s.values),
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

    @property
    def verdict(self) -> str:
        """A paragraph for each leaderboard."""
        return "\n\n".join(str(verdict_of(contest)) for contest in self.contests)

    def write_report(self, file: str | Path) -> Path:
        """The page; or, by the name's ending, the leaderboards as Markdown, CSV or LaTeX."""
        file = Path(file).expanduser().absolute()
        kind = check_format(file)
        with atomic(file) as draft:
            if kind == ".csv":
                write_delimited(self.table.astype({"run": "str"}), draft, ",")
            else:
                draft.write_text(self._text(kind), "utf-8", "replace")
        return file

    def write_study_charts(self, folder: Path) -> list[Path]:
        return [
            study.write_chart(folder / f"study{f'-{number}' * (number > 1)}.png")
            for number, study in enumerate(self.studies, 1)
        ]

    def _text(self, kind: str) -> str:
        if kind == ".tex":
            return exports.latex(self.contests, self.problems)
        if kind == ".md":
            return exports.markdown(self.contests, self.problems, self.studies)
        return page.render(self.contests, self.problems, whole=True, studies=self.studies)

    def _repr_html_(self) -> str:
        return page.render(self.contests, self.problems, whole=False)

    def __repr__(self) -> str:
        return "\n".join(
            [terminal.leaderboard(self.contests, self.problems), *map(terminal.study, self.studies)]
        )


def check_format(file: Path) -> str:
    kind = file.suffix.lower()
    require(kind in FORMATS, f"Can't write {file}: it must end in .html, .md, .csv or .tex.")
    require(not file.is_dir(), f"{file} is a folder. Name a file.")
    if kind == ".csv" and file.is_file():
        with file.open("rb") as earlier:
            is_ours = earlier.read(len(CSV_START)) in (CSV_START, b"")
        require(is_ours, f"{file} holds data that is no leaderboard. Name another file.")
    return kind


def _check(run: RunFolder) -> None:
    """Raises unless it can be shown, so that one damaged run does not end the whole report."""
    run.check_whole()
    with run.reading(RESULT):
        result = run.result
        texts = ("label", "model_class", "metric", "train_fingerprint", "fingerprint")
        if not all(isinstance(result[key], str) for key in texts):
            raise TypeError(f"{', '.join(texts)} must be text")
        terminal.summary(run)
        page.command(run)


def _foreign(folders: Sequence[Path], runs: Collection[Path]) -> list[Path]:
    """The folders that were named, or lie beside a run, and have no run in them."""
    roots = [folder.resolve() for folder in folders]
    leading = {path for run in runs for path in (run, *run.parents)}
    among = {run.parent for run in runs if any(map(run.parent.is_relative_to, roots))}
    beside = [
        path
        for parent in sorted(among.difference(runs))
        for path in sorted(parent.iterdir())
        if path.is_dir() and not path.name.startswith(".")
    ]
    return [path for path in (*roots, *beside) if runs and path.resolve() not in leading]
