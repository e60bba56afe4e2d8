"""Work that is done once and kept under the user's cache folder. All of it can be made again."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path
from typing import Any

from filelock import FileLock


def cache_folder(kind: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "bakeoff"
    home.mkdir(0o700, parents=True, exist_ok=True)  # it holds the user's text
    (home / kind).mkdir(exist_ok=True)
    return home / kind


def digest(key: Any) -> str:
    return hashlib.sha256(json.dumps(key, sort_keys=True, default=str).encode()).hexdigest()[:32]


def cached(kind: str, key: Any, fill: Callable[[Path], object]) -> Path:
    """A folder that `fill` has filled. If several processes ask at once, one does the work."""
    folder = cache_folder(kind) / digest(key)
    draft = folder.with_suffix(".draft")
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                fill(draft)
                for file in draft.iterdir():
                    with file.open("r+b") as stream:
                        os.fsync(stream.fileno())
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder
