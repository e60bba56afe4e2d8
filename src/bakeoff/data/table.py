"""`data=table`: the user's own files, split and checked."""

from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.copies import find_units, identical_rows
from bakeoff.data.fingerprints import fingerprint
from bakeoff.data.labelled import Labelled, read_labelled
from bakeoff.data.leaks import refuse_leaks
from bakeoff.data.options import TableOptions
from bakeoff.data.splits import hold_out, hold_out_latest, sample_rows
from bakeoff.data.target import order_classes
from bakeoff.errors import examples, require
from bakeoff.schema import Dataset, Role, Schema, Split, Task

MIN_ROWS = {"train": 10, "val": 2, "test": 2}
# More would choose no better, and would slow every validation pass.
MAX_VAL_ROWS = 10_000


def load_table(**settings: Any) -> Dataset:
    options = TableOptions(**settings)
    data = read_labelled(options)
    name, own = str(data.target.name), (data.file == "train").to_numpy()
    require(
        own.sum() >= 20,
        f"{data.tables['train'].name} has {own.sum()} rows with a target. "
        "At least 20 are needed to train, validate and test.",
    )
    named = options.named_columns(list(data.tables["train"].cells), name)
    task, classes = _task(data, own, options)
    strata = pd.Index(classes).get_indexer(data.target) if classes else np.zeros(len(own), int)

    units = find_units(data.inputs, data.target, data.roles, next(iter(named["group"]), None))
    parts, notes = _split(data, options, named["time"], units, strata)
    _check_parts(parts, strata, classes)

    train_inputs, train_target = data.inputs.iloc[parts["train"]], data.target.iloc[parts["train"]]
    unused = _unused(data, train_inputs, named)
    columns = {column: role for column, role in data.roles.items() if column not in unused}
    existing = {column: data.roles[column] for column in named["prediction_columns"]}
    reasons = "; ".join(f"{column!r} is {why}" for column, why in list(unused.items())[:5])
    require(columns or existing, f"No column is left to predict {name!r} from. {reasons}")
    shares = np.bincount(strata[parts["train"]]) / len(train_target)
    schema = Schema(
        task=task,
        target=name,
        columns=columns,
        fallback=shares.tolist() if classes else [float(train_target.median())],
        classes=classes,
        nonnegative=not classes and bool(train_target.min() >= 0),
        prediction_columns=existing,
        missing=data.missing,
        spelling=data.spelling,
        settings={"by_time": True} if named["time"] else {},
    )
    inputs = data.inputs[[*columns, *existing]]
    train, val, test = (
        Split(inputs.iloc[parts[part]], data.target.iloc[parts[part]], units[parts[part]])
        for part in ("train", "val", "test")
    )
    refuse_leaks(train, schema, named["keep"])

    seen = np.isin(np.arange(len(units)), np.r_[parts["train"], parts["val"]])
    overlap = np.isin(test.units, units[seen])
    if options.test_path is not None and Role.TEXT not in data.roles.values():
        overlap |= identical_rows(inputs, seen)[parts["test"]]
    if copies := len(units) - len(pd.unique(units)):
        notes.append(
            f"{copies:,} rows repeat another's text, record or group, and count as one with it."
        )
    if overlap.any():
        notes.append(
            f"{overlap.sum():,} test rows are copies of training rows. "
            "The score without them is reported too."
        )
    cells = {part: data.tables.get(part, data.tables["train"]).cells for part in parts}
    return Dataset(
        schema=schema,
        train=train,
        val=val,
        test=test,
        train_fingerprint=fingerprint(cells["train"], train.target),
        val_fingerprint=fingerprint(cells["val"], val.target),
        fingerprint=fingerprint(cells["test"], test.target),
        overlap=overlap,
        unused=unused,
        notes=data.notes + notes,
        hit_absolute=options.hit_absolute,
    )


def _task(data: Labelled, own: np.ndarray, options: TableOptions) -> tuple[Task, list[Any]]:
    name = str(data.target.name)
    if data.regression:
        require(
            data.target[own].nunique() > 1,
            f"The target {name!r} is {data.target.iloc[0]:g} in every row: nothing to learn.",
        )
        return Task.REGRESSION, []
    classes = order_classes(name, data.target[own], options.positive)
    unknown = data.target[~data.target.isin(classes)]
    require(
        unknown.empty,
        f"The validation or test file has classes that the training file lacks: "
        f"{examples(unknown)}. Correct them, or set their rows aside with data.missing=[CLASS].",
    )
    task = Task.BINARY if len(classes) == 2 else Task.MULTICLASS
    require(
        options.task in (None, "classification", task),
        f"data.task={options.task}, but {name!r} has {len(classes)} classes: {examples(classes)}.",
    )
    return task, classes


def _split(
    data: Labelled, options: TableOptions, time: list[str], units: np.ndarray, strata: np.ndarray
) -> tuple[dict[str, np.ndarray], list[str]]:
    parts = {part: np.flatnonzero(data.file == part) for part in ("train", "test", "val")}
    if time:
        require(
            data.roles[time[0]] in (Role.DATE, Role.NUMBER) and data.inputs[time[0]].notna().all(),
            f"data.time: {time[0]!r} must hold a date or a number in every row.",
        )
    for part, share in (("test", options.test_size), ("val", options.val_size)):
        if len(parts[part]) or not len(rows := parts["train"]):
            continue
        share = min(share, MAX_VAL_ROWS / len(rows)) if part == "val" else share
        if time:
            times = data.inputs[time[0]].to_numpy()
            parts["train"], parts[part] = hold_out_latest(rows, share, units, times)
        else:
            parts["train"], parts[part] = hold_out(rows, share, units, strata, options.split_seed)

    notes = []
    if lost := len(units) - sum(map(len, parts.values())):
        notes.append(f"{lost:,} later rows share a text or group with earlier ones: set aside.")
    most = options.max_train_rows
    limits = {"train": most, "val": most and max(most, 100), "test": options.max_test_rows}
    for part, limit in limits.items():
        parts[part] = sample_rows(parts[part], limit, strata, options.split_seed)
    return parts, notes


def _check_parts(parts: dict[str, np.ndarray], strata: np.ndarray, classes: list[Any]) -> None:
    sizes = ", ".join(f"{len(rows)} {part}" for part, rows in parts.items())
    require(
        all(len(parts[part]) >= least for part, least in MIN_ROWS.items()),
        f"Too few rows: the split gives {sizes}; training needs {MIN_ROWS['train']} and the "
        "others 2. Copies and groups stay on one side. Add rows or change the split's settings.",
    )
    for part, rows in parts.items():
        absent = [classes[i] for i in np.setdiff1d(np.arange(len(classes)), strata[rows])]
        require(
            not absent or (part != "train" and len(classes) > 2),
            f"The {part} rows have no example of {examples(absent)}. "
            "Add rows of that class or change the split's settings.",
        )


def _unused(data: Labelled, train: pd.DataFrame, named: dict[str, list[str]]) -> dict[str, str]:
    """Why each column that is no model's input is left out."""
    unused = {}
    for name in data.tables["train"].cells.columns.drop(data.target.name):
        if name in named["prediction_columns"]:
            unused[name] = "existing predictions"
        elif name in named["drop"]:
            unused[name] = "dropped"
        elif name in named["keep"]:
            continue
        elif name in named["group"]:
            unused[name] = "the group"
        elif data.roles.get(name, Role.IDENTIFIER) is Role.IDENTIFIER:
            unused[name] = "an identifier"
        elif train[name].isna().all() or (train[name] == train[name].iloc[0]).all():
            unused[name] = "constant"
    return unused
