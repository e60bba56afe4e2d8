"""How a table was understood, for the user to check before any training."""

from collections import defaultdict

from bakeoff.schema import Dataset, Task

MOST_NAMES = 8


def summarise(name: str, dataset: Dataset) -> str:
    schema = dataset.schema
    task = f"{schema.task} of {schema.target!r}"
    if schema.classes:
        shares = [f"{c} {p:.1%}" for c, p in zip(schema.classes, schema.fallback, strict=True)]
        positive = f"; positive: {schema.classes[-1]}" if schema.task is Task.BINARY else ""
        task = f"{schema.task} classification of {schema.target!r} ({_few(shares)}{positive})"
    groups = defaultdict(list)
    for column, role in schema.columns.items():
        groups[str(role)].append(column)
    for column, why in dataset.unused.items():
        groups[f"left out ({why})"].append(column)
    lines = [
        f"Data: {name}{' (synthetic)' if dataset.synthetic else ''}, {task}",
        f"rows: {len(dataset.train):,} train, {len(dataset.val):,} validation, "
        f"{len(dataset.test):,} test",
        *(f"{label}: {_few(columns)}" for label, columns in groups.items()),
        *dataset.notes,
    ]
    return "\n  ".join(lines)


def _few(names: list[str]) -> str:
    more = f" and {len(names) - MOST_NAMES:,} more" if len(names) > MOST_NAMES else ""
    return ", ".join(names[:MOST_NAMES]) + more
