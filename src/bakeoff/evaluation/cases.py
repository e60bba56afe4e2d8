"""What a run keeps of its test inputs for reports: an excerpt of each case, and its segments.

A case is what has one influence on a metric: a row, a query or a user.
"""

import numpy as np
import pandas as pd

from bakeoff.schema import Role, Split
from bakeoff.tasks.scoring import Scoring, excerpt

EXCERPT, SEGMENT = "input", "by "
MOST_COLUMNS, MOST_VALUES, RANGES = 3, 8, 4


def describe_cases(scoring: Scoring, test: Split) -> pd.DataFrame:
    cases, schema = scoring.cases(test).reset_index(drop=True), scoring.schema
    roles = {n: schema.columns.get(n) for n in cases if n not in schema.prediction_columns}
    categories = [commonest(cases[name]) for name in roles if roles[name] is Role.CATEGORY]
    # Those whose common values cover most cases, and of equals, the finest.
    categories = [labels for labels in categories if labels.nunique() > 1]
    categories.sort(key=lambda labels: (round(labels.isna().mean(), 1), -labels.nunique()))
    segments = {labels.name: labels for labels in categories[:MOST_COLUMNS]}
    if texts := [name for name in roles if roles[name] is Role.TEXT]:
        segments["text length in characters"] = ranges(sum(cases[t].str.len() for t in texts))
    # A task may count things of its own, such as a user's ratings.
    counted = [name for name in cases.select_dtypes("number") if roles.get(name, True) is None]
    segments |= {name: ranges(cases[name]) for name in counted[:MOST_COLUMNS]}
    columns = {SEGMENT + str(name): labels for name, labels in segments.items()}
    return pd.DataFrame({EXCERPT: scoring.excerpts(cases) or "", **columns}, cases.index)


def commonest(values: pd.Series) -> pd.Series:
    """As categories, the commonest first. The rest are missing."""
    names = values.astype(str).replace("", "(empty)")
    kept = names.value_counts().index[:MOST_VALUES]
    short = names.map({name: excerpt(name) for name in kept})
    return short.astype(pd.CategoricalDtype(pd.unique(kept.map(excerpt)), ordered=True))


def ranges(values: pd.Series) -> pd.Series:
    """As categories in rising order: quarters, or each value if there are few."""
    if values.nunique() <= RANGES:
        part = values.rank(method="dense")
    else:
        edges = values.quantile(np.arange(1, RANGES) / RANGES, interpolation="lower").unique()
        part = pd.Series(np.searchsorted(edges, values), values.index).where(values.notna())
    ends = values.groupby(part).agg(["min", "max"]).map(_number)
    names = ends["min"].where(ends["min"] == ends["max"], ends["min"] + " to " + ends["max"])
    return part.map(names).astype(pd.CategoricalDtype(names.unique(), ordered=True))


def _number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"
