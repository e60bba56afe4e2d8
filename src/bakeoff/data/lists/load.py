"""`data=lists`: the user's own queries and documents, split by query and checked."""

import hashlib
from dataclasses import asdict
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.lists.files import in_folder
from bakeoff.data.lists.judgments import Judgments, Rows, read_judgments
from bakeoff.data.lists.options import ListOptions
from bakeoff.data.options import listed
from bakeoff.data.splits import hold_out
from bakeoff.errors import examples, require
from bakeoff.features.lists import row_hashes
from bakeoff.schema import DOCUMENT, QUERY, QUERY_ID, Dataset, Role, Schema, Split, Task
from bakeoff.tasks.ranking import LAST

PARTS = {"train": "train", "val": "validation", "test": "test"}
# More would choose no better, and would slow every validation pass.
MAX_VAL_QUERIES = 2000
MAX_EXPONENT = 30
MIN_LEAK_ROWS = 100


def load_lists(**settings: Any) -> Dataset:
    options = in_folder(ListOptions(**settings))
    data = read_judgments(options)
    notes = list(data.notes)
    files = _apart(data.files, options, notes)
    keys = files["train"].keys
    if repeats := keys.nunique() < 3 <= files["train"].inputs[QUERY_ID].nunique():
        files["train"] = files["train"]._replace(keys=files["train"].inputs[QUERY_ID])
        notes.append(
            "The lists are for only one or two distinct queries, so the split is by list, "
            "and the scores say nothing about new queries."
        )
    parts = _split(files, options)
    _check_labels(parts, options)

    train = parts["train"]
    constant = [name for name in data.features if train.inputs[name].nunique(dropna=False) == 1]
    features = [name for name in data.features if name not in constant]
    texts = [name for name in (QUERY, DOCUMENT) if name in train.inputs]
    require(
        features or DOCUMENT in texts,
        f"{train.name} has nothing to rank by. Name the documents' text in data.document, or add "
        f"numeric features. Its other columns are {examples([*data.unused, *constant], 12)}.",
    )
    _refuse_leaks(train, [name for name in features if name not in listed(options.keep)])
    columns = {QUERY_ID: Role.IDENTIFIER} | dict.fromkeys(texts, Role.TEXT)
    schema = Schema(
        task=Task.RANKING,
        target=str(train.labels.name),
        columns=columns | dict.fromkeys(features, Role.NUMBER),
        fallback=[LAST],
        missing=data.missing,
        spelling=data.spelling,
        settings={"grading": asdict(options.grading), "names": asdict(data.names)},
    )
    splits = {
        part: Split(rows.inputs[list(schema.columns)], rows.labels, pd.factorize(rows.keys)[0])
        for part, rows in parts.items()
    }
    unused = data.unused | dict.fromkeys(constant, "constant")
    return Dataset(
        schema=schema,
        train=splits["train"],
        val=splits["val"],
        test=splits["test"],
        train_fingerprint=_fingerprint(splits["train"].inputs, train.labels, options),
        # Without the features, so that runs on other columns of these lists can be compared.
        val_fingerprint=_fingerprint(_identities(parts["val"]), parts["val"].labels, options),
        fingerprint=_fingerprint(_identities(parts["test"]), parts["test"].labels, options),
        overlap=np.full(len(splits["test"]), repeats and options.test_path is None),
        unused=unused,
        notes=notes,
        description=_describe(data, parts),
    )


def _apart(files: dict[str, Rows], options: ListOptions, notes: list[str]) -> dict[str, Rows]:
    """With no query in two files."""
    files = dict(files)
    for earlier, later in combinations(files, 2) if options.shared_queries != "distinct" else ():
        first, second = files[earlier], files[later]
        shared = first.keys.isin(second.keys)
        which = first.keys[shared].unique()
        require(
            not len(which) or options.shared_queries == "drop",
            f"{len(which):,} queries are in both {first.name} and {second.name}: "
            f"{examples(which)}. A model would be scored on what it has seen. Leave them out of "
            "the first with data.shared_queries=drop; or, if each file numbers its own queries, "
            "set data.shared_queries=distinct.",
        )
        require(not shared.all(), f"Every query of {first.name} is in {second.name} too.")
        if len(which):
            files[earlier] = first.take(~shared)
            notes.append(
                f"Queries of {first.name} also in {second.name}, set aside: {len(which):,}."
            )
    return files


def _split(files: dict[str, Rows], options: ListOptions) -> dict[str, Rows]:
    parts = dict(files)
    for part, share in (("test", options.test_size), ("val", options.val_size)):
        if part not in parts:
            rows = parts["train"]
            unit, keys = pd.factorize(rows.keys, sort=True)
            require(
                len(keys) > 1,
                f"{rows.name} has too few queries to train, validate and test on. It needs three, "
                "and hundreds to tell models apart. Is data.query the right column?",
            )
            share = min(share, MAX_VAL_QUERIES / len(keys)) if part == "val" else share
            each = np.arange(len(keys))
            held = np.isin(unit, hold_out(each, share, each, 0 * each, options.split_seed)[1])
            parts["train"], parts[part] = rows.take(~held), rows.take(held)
    most = options.max_train_rows
    limits = {"train": most, "val": most, "test": options.max_test_rows}
    return {part: _sample(parts[part], limits[part], options.split_seed) for part in PARTS}


def _sample(rows: Rows, most: int | None, seed: int) -> Rows:
    """Whole queries, and at least one. A smaller sample is part of a larger one."""
    if most is None:
        return rows
    unit = pd.factorize(rows.keys, sort=True)[0]
    order = np.random.default_rng([seed, 1]).permutation(unit.max() + 1)
    count = max(np.count_nonzero(np.bincount(unit)[order].cumsum() <= most), 1)
    return rows.take(np.isin(unit, order[:count]))


def _check_labels(parts: dict[str, Rows], options: ListOptions) -> None:
    grading = options.grading
    for part, rows in parts.items():
        seen = examples(f"{label:g}" for label in np.unique(rows.labels))
        require(
            grading.gain == "linear" or rows.labels.max() - grading.zero <= MAX_EXPONENT,
            f"Labels up to {rows.labels.max():g} are too large for data.gain=exponential.",
        )
        gains = pd.Series(grading.gains(rows.labels), rows.labels.index)
        require(
            (gains.groupby(rows.inputs[QUERY_ID]).nunique() > 1).any(),
            f"No {PARTS[part]} query has documents of different relevance, so there is nothing to "
            f"rank; the labels are {seen}, and the most documents in a list is "
            f"{rows.inputs[QUERY_ID].value_counts().max():,}. Check "
            "data.query, data.target and data.zero, and that "
            "irrelevant documents are listed too (for qrels, in data.candidates_path).",
        )
    top = max(rows.labels.max() for rows in parts.values())
    require(
        top >= grading.relevant,
        f"No label reaches {grading.relevant:g}; the highest is {top:g}. Set data.relevant to the "
        "lowest label that counts as relevant.",
    )


def _refuse_leaks(train: Rows, features: list[str]) -> None:
    if len(train.labels) < MIN_LEAK_ROWS or train.labels.nunique() > len(train.labels) / 10:
        return
    by_label = train.inputs[features].groupby(train.labels)
    low, high = by_label.min(), by_label.max()
    for name in features:
        require(
            not ((low[name] == high[name]).all() and train.inputs[name].notna().all()),
            f"Column {name!r} restates the label: it has one value for each. Drop it with "
            f"'data.drop=[{name}]', or keep it with 'data.keep=[{name}]' if it really is known "
            "when you rank.",
        )


def _identities(rows: Rows) -> pd.DataFrame:
    return pd.DataFrame({"id": rows.inputs[QUERY_ID], "key": rows.keys, "document": rows.documents})


def _fingerprint(inputs: pd.DataFrame, labels: pd.Series, options: ListOptions) -> str:
    hashes = np.sort(row_hashes(pd.concat([inputs, labels.rename("(label)")], axis=1)))
    return hashlib.sha256(hashes.tobytes() + repr(options.grading).encode()).hexdigest()[:16]


def _describe(data: Judgments, parts: dict[str, Rows]) -> list[str]:
    sizes = [
        f"{rows.inputs[QUERY_ID].nunique():,} {PARTS[part]} ({len(rows.labels):,} rows)"
        for part, rows in parts.items()
    ]
    labels = parts["train"].labels
    shares = labels.value_counts(normalize=True).sort_index()
    grades = ", ".join(f"{label:g} {share:.0%}" for label, share in shares.items())
    names = data.names
    return [
        f"ranking by {labels.name!r} "
        f"({grades if len(shares) <= 10 else f'{labels.min():g} to {labels.max():g}'})",
        f"queries: {', '.join(sizes)}",
        f"a list for each: {names.query_id or names.query}",
        *([f"text: {', '.join(text)}"] if (text := listed(names.query) + names.document) else []),
    ]
