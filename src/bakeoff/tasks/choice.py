"""Which Scoring a task has."""

from collections.abc import Sequence
from pkgutil import resolve_name

from bakeoff.schema import Schema, Task
from bakeoff.tasks.regression import RegressionScoring
from bakeoff.tasks.scoring import Scoring

SCORINGS = {
    Task.REGRESSION: "regression:RegressionScoring",
    Task.BINARY: "classification:ClassScoring",
    Task.MULTICLASS: "classification:ClassScoring",
    Task.LANGUAGE: "language:LanguageScoring",
    Task.RANKING: "ranking:RankingScoring",
    Task.RECOMMENDING: "recommending:RecommendingScoring",
}


def scoring_class(task: str) -> type[Scoring]:
    return resolve_name(f"bakeoff.tasks.{SCORINGS[Task(task)]}")


def scoring_for(schema: Schema, hit_absolute: Sequence[float] | None = None) -> Scoring:
    if schema.task is Task.REGRESSION:
        return RegressionScoring(schema, hit_absolute)
    return scoring_class(schema.task)(schema)
