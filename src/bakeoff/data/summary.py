"""How a table was understood, for the user to check before any training."""

from collections import defaultdict

from bakeoff.schema import Dataset, Role, Task

MOST_NAMES = 20


def summarise(name: str, dataset: Dataset, in_full: bool = False) -> str:
    def few(names: list[str]) -> str:
        more = 0 if in_full else max(len(names) - MOST_NAMES, 0)
        return ", ".join(names[: len(names) - more]) + f" and {more:,} more" * bool(more)

    schema, heading = dataset.schema, f"Data: {name}{' (synthetic)' * dataset.synthetic}"
    if dataset.description:
        kind, *lines = dataset.description
        if schema.task is Task.RANKING:
            listed = {"features": schema.names(Role.NUMBER)} | _left_out(dataset)
            lines += [f"{label}: {few(columns)}" for label, columns in listed.items() if columns]
        return "\n  ".join([f"{heading}, {kind}", *lines, *dataset.notes])
    if schema.task is Task.LANGUAGE:
        splits = {"train": dataset.train, "validation": dataset.val, "test": dataset.test}
        sizes = [f"{len(s):,} {key} ({s.target.sum() / 1e6:,.2f} MB)" for key, s in splits.items()]
        return "\n  ".join([f"{heading}, text", f"documents: {', '.join(sizes)}", *dataset.notes])
    task = f"{schema.task} of {schema.target!r}"
    if schema.classes:
        shares = [f"{c} {p:.1%}" for c, p in zip(schema.classes, schema.fallback, strict=True)]
        positive = f"; positive: {schema.classes[-1]}" if schema.task is Task.BINARY else ""
        task = f"{schema.task} classification of {schema.target!r} ({few(shares)}{positive})"
    groups, sample = defaultdict(list), dataset.train.inputs[:: len(dataset.train) // 5000 + 1]
    for column, role in schema.columns.items():
        empty = (sample[column].isna() | (sample[column] == "")).mean()
        groups[str(role)].append(column + (f" ({empty:.0%} empty)" if empty >= 0.25 else ""))
    lines = [
        f"{heading}, {task}",
        f"rows: {len(dataset.train):,} train, {len(dataset.val):,} validation, "
        f"{len(dataset.test):,} test",
        *(f"{label}: {few(columns)}" for label, columns in (groups | _left_out(dataset)).items()),
        *dataset.notes,
    ]
    return "\n  ".join(lines)


def _left_out(dataset: Dataset) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for column, why in dataset.unused.items():
        groups[f"left out ({why})"].append(column)
    return groups
