"""Finds a corpus's files, and tells which split each belongs to."""

import glob
import re
from collections import defaultdict
from pathlib import Path

import pandas as pd

from bakeoff.data.corpus.options import CorpusOptions
from bakeoff.data.files.hub import HUB_PREFIX
from bakeoff.data.files.read import WORKBOOKS, Source
from bakeoff.data.files.streams import format_of
from bakeoff.disk import existing_file
from bakeoff.errors import examples, require

TABLES = (".csv", ".tsv", ".json", ".jsonl", ".ndjson", ".parquet", ".pq", *WORKBOOKS)
TEXTS = (".txt", ".text", ".md", ".rst", ".raw", ".tokens")
ABOUT = re.compile(r"(?i)readme|licen[cs]e|copying|notice|dataset_\w+")
# As in train.txt, wiki.valid.raw, test/0001.txt and validation-00000-of-00001.parquet.
SPLIT_NAME = re.compile(r"(?i)(?:^|[/._-])(train|val|dev|test)(?:ing|id|idation)?(?=[/._-])")


def find_sources(options: CorpusOptions) -> tuple[dict[str, list[Source]], list[str]]:
    """The sources of each split that has its own, and notes for the user."""
    notes: list[str] = []
    parts = {"train": _sources(options.path, notes)}
    given = {"val": options.val_path, "test": options.test_path}
    if isinstance(options.path, str | Path) and (root := Path(options.path).expanduser()).is_dir():
        parts = _by_name(parts["train"], root) or parts
    parts |= {part: _sources(path, notes) for part, path in given.items() if path is not None}
    held = {
        file.resolve() for part in given for file in parts.get(part, []) if isinstance(file, Path)
    }
    parts["train"] = [
        s for s in parts["train"] if not (isinstance(s, Path) and s.resolve() in held)
    ]
    return parts, notes


def _sources(path: Source | list[str], notes: list[str]) -> list[Source]:
    if isinstance(path, list):
        return [source for each in path for source in _sources(each, notes)]
    if isinstance(path, pd.DataFrame) or str(path).startswith(HUB_PREFIX):
        return [path]
    root = Path(path).expanduser()
    if root.is_dir():
        files = [
            file
            for file in sorted(root.rglob("*"))
            if file.is_file() and not re.search(r"(^|/)\.", file.relative_to(root).as_posix())
        ]
        return _texts_among(files, root, notes)
    matches = [] if root.exists() else sorted(glob.glob(str(root), recursive=True))
    return [Path(name) for name in matches if Path(name).is_file()] or [existing_file(root)]


def _texts_among(files: list[Path], root: Path, notes: list[str]) -> list[Source]:
    """Tables or text files, whichever hold more."""
    own = [file for file in files if file.parent != root or not ABOUT.fullmatch(file.stem)]
    kinds = [[file for file in own if format_of(file) in kind] for kind in (TEXTS, TABLES)]
    chosen = max(kinds, key=lambda kind: (sum(file.stat().st_size for file in kind), len(kind)))
    require(
        chosen,
        f"{root} has no text files ({', '.join(TEXTS)}) or tables. "
        f"Name other files by a pattern, as in 'data.path={root}/**/*.py'.",
    )
    if others := sorted(set(files) - set(chosen)):
        notes.append(f"Other files left out: {len(others):,}, such as {others[0].name}.")
    return list(chosen)


def _by_name(files: list[Source], root: Path) -> dict[str, list[Source]] | None:
    parts = defaultdict(list)
    for file in files:
        named = SPLIT_NAME.search(Path(file).relative_to(root).as_posix())
        parts[named[1].lower().replace("dev", "val") if named else ""].append(file)
    strays = parts.pop("", [])
    # Among many files, a few such as train-times.txt are just documents.
    if "train" not in parts or len(strays) > len(files) / 2 or (strays and len(parts) == 1):
        return None
    require(
        not strays,
        f"{root} has files named for their split, and others: "
        f"{examples(Path(file).name for file in strays)}. Move those out, or name the splits in "
        "data.path, data.val_path and data.test_path.",
    )
    return dict(parts)
