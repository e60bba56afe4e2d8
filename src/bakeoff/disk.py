"""Finding and writing files: whole or not at all, and with a cause and a fix where that fails."""

import errno
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bakeoff.errors import UserError, require, suggest

NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def existing_file(source: str | Path) -> Path:
    path = Path(source).expanduser()
    require(not path.is_dir(), f"{path} is a folder. Name the file in it.")
    if not path.exists():
        beside = [file.name for file in path.parent.glob("*") if file.is_file()]
        raise UserError(f"There is no file {path}. {suggest(path.name, sorted(beside))}".strip())
    return path


def require_writable(folder: Path, fix: str) -> None:
    """Tries it, as permissions tell little of a read-only mount or a network's disk."""
    folder = folder.absolute()
    try:
        nearest = next(path for path in (folder, *folder.parents) if path.exists())
        with tempfile.TemporaryFile(dir=nearest, buffering=0) as probe:
            probe.write(b".")
    except OSError as error:
        raise UserError(f"Nothing can be written in {folder}: {error.strerror}. {fix}") from error


def lacks_room(error: BaseException) -> bool:
    """By its text, as compiled libraries raise errors of their own."""
    return any(os.strerror(code) in str(error) for code in NO_ROOM)


@contextmanager
def atomic(path: Path) -> Iterator[Path]:
    """A path for a file or a folder, which becomes `path` only when it is whole and on disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    drafts = Path(tempfile.mkdtemp(prefix=".draft-", dir=path.parent))
    try:
        yield drafts / path.name
        flush(drafts)
        if path.exists():
            shutil.copymode(path, drafts / path.name)
        (drafts / path.name).replace(path)
    finally:
        shutil.rmtree(drafts, ignore_errors=True)


def flush(folder: Path) -> None:
    """After this, a power cut leaves its files whole."""
    for file in filter(Path.is_file, folder.rglob("*")):
        with file.open("r+b") as stream:
            os.fsync(stream.fileno())


def write_json(content: Any, file: Path) -> None:
    with atomic(file) as draft:
        draft.write_text(json.dumps(content, indent=2, ensure_ascii=False, default=str), "utf-8")
