"""`data=corpus`: the user's text, split by document with copies together."""

import json
from array import array
from collections.abc import Iterator, Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.cache import cached
from bakeoff.console import progress
from bakeoff.data.corpus import duplicates, store
from bakeoff.data.corpus.documents import Reader
from bakeoff.data.corpus.options import CorpusOptions
from bakeoff.data.corpus.sources import find_sources
from bakeoff.data.files.hub import open_hub
from bakeoff.data.files.read import Source
from bakeoff.data.splits import hold_out, sample_rows
from bakeoff.digests import code_digest, digest
from bakeoff.errors import require
from bakeoff.schema import TEXT, Dataset, Role, Schema, Task

LEAST_DOCUMENTS, MOST_DOCUMENTS = 10, 50_000_000
# For `auto`. More held-out text would judge no better, and would slow every pass.
HELD_SHARE, MOST_HELD_BYTES = 0.05, {"test": 4_000_000, "val": 1_000_000}
# A document that a model fails on costs its 8 bits a byte.
SCHEMA = Schema(Task.LANGUAGE, TEXT, {TEXT: Role.TEXT}, fallback=[8.0, 1.0])


def load_corpus(first: Mapping[str, int | None] | None = None, **settings: Any) -> Dataset:
    """`first` keeps only so many documents from the start of each split."""
    options = CorpusOptions(**settings)
    sources, notes = find_sources(options)
    key = [
        code_digest("data"),
        first,
        {part: list(map(_identity, listed)) for part, listed in sources.items()},
        {f.name: getattr(options, f.name) for f in fields(options) if not f.name.endswith("path")},
    ]
    folder = cached("corpora", key, partial(_build, sources, options, first or {}))
    facts = json.loads((folder / "facts.json").read_text("utf-8"))
    train, val, test = (store.open_split(folder / f"{p}.arrow") for p in ("train", "val", "test"))
    overlap = np.isin(test.units, np.r_[train.units, val.units])
    if overlap.any():
        notes.append(
            f"{overlap.sum():,} test documents are copies of training documents. "
            "The score without them is reported too."
        )
    digests = facts["train"], facts["val"], facts["test"]
    return Dataset(SCHEMA, train, val, test, *digests, overlap, notes=facts["notes"] + notes)


def _identity(source: Source) -> Any:
    if isinstance(source, pd.DataFrame):
        cells = pd.util.hash_pandas_object(source.astype(str), index=False)
        return [list(source), digest(cells.tolist())]
    if isinstance(source, str):
        return [source, open_hub(source)._fingerprint]
    status = source.stat()
    return [source.resolve(), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _build(
    sources: dict[str, list[Source]],
    options: CorpusOptions,
    first: Mapping[str, int | None],
    folder: Path,
) -> None:
    reader, whole = Reader(options, sum(map(len, sources.values()))), folder / "whole.arrow"
    sketches, sizes, parts = array("Q"), array("Q"), {}

    def documents() -> Iterator[str]:
        for part, listed in sources.items():
            start = len(sizes)
            texts = (text for source in listed for text in reader.documents(source))
            for text in progress("reading documents", texts):
                require(len(sizes) < MOST_DOCUMENTS, f"The limit is {MOST_DOCUMENTS:,} documents.")
                sketches.extend(duplicates.sketch(text))
                sizes.append(len(text))
                yield text
            key = "data.path" if part == "train" else f"data.{part}_path"
            require(len(sizes) > start, f"The corpus is empty: {key} holds no text.")
            parts[part] = np.arange(start, len(sizes))

    store.write_texts(documents(), whole)
    units = duplicates.find_units(np.asarray(sketches).reshape(-1, duplicates.WIDTH))
    _split(parts, units, np.asarray(sizes), options)

    facts: dict[str, Any] = {"notes": [f"A document is a {' or '.join(reader.kinds)}."]}
    if copies := len(units) - units.max() - 1:
        facts["notes"].append(
            f"Documents that repeat another, and count as one with it: {copies:,}."
        )
    most = options.max_train_rows
    limits = {"train": most, "val": most and max(most // 10, 10), "test": options.max_test_rows}
    for part, rows in parts.items():
        file, head = folder / f"{part}.arrow", rows[: first.get(part)]
        kept = sample_rows(head, limits[part], np.zeros(len(units), int), options.split_seed)
        facts[part] = store.write_split(store.read_texts(whole, kept), kept, units[kept], file)
        if part == "train" and not most and len(spare := rows[len(head) :]):
            more = store.write_texts(store.read_texts(whole, spare), file.with_suffix(".spare"))
            facts[part] = digest([facts[part], more])[:16]
    (folder / "facts.json").write_text(json.dumps(facts), "utf-8")
    whole.unlink()


def _split(
    parts: dict[str, np.ndarray], units: np.ndarray, sizes: np.ndarray, options: CorpusOptions
) -> None:
    """Takes the splits that `parts` lacks from its training documents."""
    for part, share in (("test", options.test_size), ("val", options.val_size)):
        if part in parts:
            continue
        rows = parts["train"]
        distinct, length = len(np.unique(units[rows])), int(sizes[rows].sum())
        require(
            distinct >= LEAST_DOCUMENTS or (part == "val" and distinct > 2),
            f"The corpus is too short: {length:,} characters in {distinct} distinct "
            f"document{'s' * (distinct > 1)}. Training, validating and testing need "
            f"{LEAST_DOCUMENTS}. Add text, or cut text files finer with data.document=line.",
        )
        if share == "auto":
            share = max(min(HELD_SHARE, MOST_HELD_BYTES[part] / length), 2 / distinct)
        parts["train"], parts[part] = hold_out(
            rows, float(share), units, np.zeros(len(units), int), options.split_seed
        )
