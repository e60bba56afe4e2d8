"""Reads the target: which task it makes, and its values or classes."""

from collections.abc import Sequence

import pandas as pd

from bakeoff.data.cells.numbers import looks_numeric, read_plain
from bakeoff.data.cells.roles import are_codes, sample_of
from bakeoff.data.cells.text import (
    MISSING,
    NO_FIGURE,
    as_text,
    by_distinct,
    fold,
    read_text,
    without,
)
from bakeoff.errors import examples, require, require_choice, suggest
from bakeoff.schema import TABLE_TASKS, Task

Label = str | int | bool
MAX_CLASSES = 1000
# One each to validate and test on, and three to learn from.
MIN_CLASS_ROWS = 5
MOST_NUMBERED_CLASSES = 10
POSITIVE = ("1", "true", "yes", "y", "t", "positive", "pos")
# "None" is a common class, as in None, Low, High.
NO_LABEL = MISSING - {"none", "nil"}


def wants_regression(name: str, column: pd.Series, task: str | None, missing: list[str]) -> bool:
    # A sample shows that there are many values; only a few need counting in full.
    for part in (sample_of(column), column):
        counts = without(as_text(part), NO_FIGURE | set(missing)).value_counts()
        if len(counts := counts.drop("", errors="ignore")) > 2 * MOST_NUMBERED_CLASSES:
            break
    require(len(counts), f"The target {name!r} is empty. Name a column with values in data.target.")
    if task is not None:
        require_choice("data.task", task, [*map(str, TABLE_TASKS), "classification"])
        return task == Task.REGRESSION
    cells = pd.Series(counts.index)
    sample = sample_of(cells)
    numeric = looks_numeric(sample)
    if are_codes(sample):
        return False
    if len(cells) > 2 * MOST_NUMBERED_CLASSES:
        return bool(numeric.mean() > 0.5)
    # A few numbers are classes if they are two, or count up as class numbers do.
    values = read_plain(fold(cells))
    if values is None or values.nunique() <= 2:
        return bool(values is None and numeric.sum() > 2 and numeric.mean() > 0.7)
    numbered = (values % 1 == 0).all() and values.max() - values.min() < MOST_NUMBERED_CLASSES
    return not (numbered and values.min() in (-1, 0, 1) and counts.min() >= MIN_CLASS_ROWS)


def check_numeric(name: str, strays: pd.Series | None) -> None:
    require(
        strays is None,
        f"The target {name!r} must be numbers, but {0 if strays is None else len(strays):,} cells "
        f"are text: {examples([] if strays is None else strays)}. Correct them, set those rows "
        "aside with data.missing=[TEXT], or use data.task=classification if they are classes.",
    )


def read_labels(name: str, column: pd.Series, missing: list[str], classes: list[str]) -> pd.Series:
    """Labels as typed, with "" for none. `classes` are classes however missing they look."""

    def read(values: pd.Series) -> pd.Series:
        text = as_text(values)
        kept = {str(label).lower() for label in classes} | ({"-"} if (text == "+").any() else set())
        labels = without(text, (NO_LABEL - kept) | set(missing))
        others = labels[labels != ""]
        codes = (
            others.str.fullmatch("[A-Z]{2,5}").all() and not others.str.lower().isin(POSITIVE).any()
        )
        require(
            not (codes and (text == "NA").any()) or "na" in kept | set(map(str.lower, missing)),
            f"In the target {name!r}, 'NA' could be a class like {examples(others)}, or missing. "
            "Say which: 'data.classes=[NA]' or 'data.missing=[NA]'.",
        )
        return read_text(labels)

    return by_distinct(column, read)


def name_classes(labels: pd.Series, stored_as_bool: bool) -> pd.Series:
    """Each label as its class's commonest spelling; as whole numbers if they all are."""
    keys = fold(labels)
    if stored_as_bool:
        return keys == "true"
    if pd.Series(keys.unique()).str.fullmatch(r"0|-?[1-9]\d{0,17}").all():
        return keys.astype(int)
    spellings = pd.DataFrame({"key": keys, "label": labels}).value_counts().reset_index()
    return keys.map(spellings.drop_duplicates("key").set_index("key")["label"])


def order_classes(name: str, labels: pd.Series, positive: Label | None) -> list[Label]:
    """The classes, sorted; of two, the positive one last: a "yes", or else the rarer."""
    counts = labels.value_counts().sort_index()
    classes = counts.index.tolist()
    require(
        len(classes) > 1,
        f"The target {name!r} has a single class, {examples(classes)}: nothing to learn.",
    )
    require(
        len(classes) <= min(MAX_CLASSES, max(10, len(labels) / 2)),
        f"The target {name!r} is not numeric, and with {len(classes):,} different values in "
        f"{len(labels):,} rows ({examples(labels)}) it is no set of classes either. "
        f"Name a column of numbers, or of at most {MAX_CLASSES:,} classes, in data.target.",
    )
    rare = counts.index[counts < MIN_CLASS_ROWS]
    require(
        rare.empty,
        f"In the target {name!r}, {len(rare)} classes have under {MIN_CLASS_ROWS} rows: "
        f"{examples(rare, 5)}. Correct or merge them, or set their rows aside with "
        "data.missing=[CLASS]. If the target is a quantity, use data.task=regression.",
    )
    if len(classes) > 2:
        require(positive is None, f"data.positive is for two classes; {name!r} has {len(classes)}.")
        return classes
    last = _positive_class(classes, counts.idxmin(), positive)
    return sorted(classes, key=lambda label: label == last)


def _positive_class(classes: Sequence[Label], rarer: Label, given: Label | None) -> Label:
    by_word = {str(label).lower().strip("'\""): label for label in classes}
    if given is None:
        return next((by_word[word] for word in POSITIVE if word in by_word), rarer)
    word = str(given).lower().strip("'\"")
    require(word in by_word, f"data.positive={given} is no class. {suggest(word, by_word)}")
    return by_word[word]
