"""Work that is done once and kept under the user's cache folder, up to a size limit."""

import json
import os
import platform
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
from filelock import BaseFileLock, FileLock, Timeout

from bakeoff.console import log
from bakeoff.digests import digest
from bakeoff.disk import flush, lacks_room, require_writable
from bakeoff.errors import UserError, require
from bakeoff.memory import memory_gb, peak_memory_gb

USUAL_LIMIT_GB = "20"
# In each entry: what it took to make, and an empty file for each process that is using it.
COST, USERS = ".cost.json", ".users"
# Quicker work is not worth an entry.
LEAST_SECONDS = 0.1
LONGEST_JOB_SECONDS = 7 * 24 * 3600
ELSEWHERE = "Set XDG_CACHE_HOME to a folder with room for bakeoff's cache."


@dataclass
class Cold:
    """What this process would have taken with no cache. Runs report that as their cost."""

    spared_seconds: float = 0.0
    peak_gb: float = 0.0

    def now(self) -> float:
        return time.perf_counter() + self.spared_seconds


cold = Cold()


def cache_folder(kind: str) -> Path:
    home = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "bakeoff"
    if not (home / kind).is_dir():
        require_writable(home, ELSEWHERE)
        home.mkdir(0o700, parents=True, exist_ok=True)  # it holds the user's text
        (home / kind).mkdir(exist_ok=True)
    return home / kind


def holds(kind: str, key: Any) -> bool:
    return (cache_folder(kind) / digest(key) / COST).exists()


def cached(kind: str, key: Any, fill: Callable[[Path], object]) -> Path:
    """A folder that `fill` has filled. It stays for as long as this process lives."""
    try:
        with _entry(kind, key) as folder:
            if not folder.exists():
                with _draft(folder) as draft:
                    (draft / COST).write_text(_measured(lambda: fill(draft))[1])
            else:
                _count_as_done(folder, memory_gb())
            return folder
    except Exception as error:
        require(not lacks_room(error), f"The cache's disk is full. {ELSEWHERE}")
        raise


def remembered[T](kind: str, key: Any, make: Callable[[], T]) -> T:
    """What `make` returns. A cache that is full, read-only or damaged only costs time.

    Entries are pickles, so they are used only where no one else can write.
    """
    import joblib

    if not _limit_bytes():
        return make()
    with ExitStack() as locked:
        try:
            require(_is_private(cache_folder(kind).parent), "Others can write in it.")
            folder = locked.enter_context(_entry(kind, key))
        except (OSError, UserError) as error:
            log.warning("The cache is not used: %s", error)
            return make()
        with suppress(Exception):  # absent or damaged
            before_gb, value = memory_gb(), joblib.load(folder / "value")
            _count_as_done(folder, before_gb)
            return value
        shutil.rmtree(folder, ignore_errors=True)
        value, cost = _measured(make)
        took, free_gb = json.loads(cost), shutil.disk_usage(folder.parent).free / 1e9
        # Never into the room that the run's own files may need.
        if took["seconds"] >= LEAST_SECONDS and free_gb > 1 + 2 * took["more_gb"]:
            with suppress(OSError), _draft(folder) as draft:
                joblib.dump(value, draft / "value")
                (draft / COST).write_text(cost)
        return value


@contextmanager
def _entry(kind: str, key: Any) -> Iterator[Path]:
    """If several processes ask at once, one does the work. Waiting and storing cost no time."""
    start, folder, limit = time.perf_counter(), cache_folder(kind) / digest(key), _limit_bytes()
    try:
        with _lock(folder):
            if is_new := not (folder / COST).exists():
                shutil.rmtree(folder, ignore_errors=True)
            yield folder
            with suppress(OSError):  # it was not worth keeping, or the disk is full
                os.utime(folder / COST)
                (folder / USERS).mkdir(exist_ok=True)
                _is_in_use(folder)
                (folder / USERS / f"{os.getpid()}@{platform.node()}").touch()
        if is_new and folder.exists():
            with suppress(OSError):
                _trim(folder.parents[1], limit)
    finally:
        cold.spared_seconds -= time.perf_counter() - start


def _lock(folder: Path) -> BaseFileLock:
    """Entries share 4,096 lock files, as none can safely be deleted."""
    return FileLock(folder.with_name(f"{folder.name[:3]}.lock"))


@contextmanager
def _draft(folder: Path) -> Iterator[Path]:
    draft = folder.with_suffix(".draft")
    shutil.rmtree(draft, ignore_errors=True)
    draft.mkdir()
    try:
        yield draft
        flush(draft)
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _measured[T](work: Callable[[], T]) -> tuple[T, str]:
    """Its value, and its cost as JSON."""
    start, spared, before, peak = cold.now(), cold.spared_seconds, memory_gb(), peak_memory_gb()
    value = work()
    seconds = cold.now() - start
    cold.spared_seconds = spared + seconds
    more_gb = (peak_memory_gb() if peak_memory_gb() > peak else memory_gb()) - before
    return value, json.dumps({"seconds": seconds, "more_gb": more_gb})


def _count_as_done(folder: Path, before_gb: float) -> None:
    cost = json.loads((folder / COST).read_text())
    cold.spared_seconds += cost["seconds"]
    cold.peak_gb = max(cold.peak_gb, before_gb + cost["more_gb"])


def _trim(home: Path, limit: float) -> None:
    """Removes what a killed process left, then the entries used longest ago."""
    entries = []
    for folder in {*home.glob("*/*.draft"), *(cost.parent for cost in home.glob(f"*/*/{COST}"))}:
        with suppress(FileNotFoundError):  # another process is trimming too
            used = 0 if folder.suffix else (folder / COST).stat().st_mtime
            entries.append((used, sum(file.stat().st_size for file in folder.iterdir()), folder))
    total = sum(size for _, size, _ in entries)
    for used, size, folder in sorted(entries):
        if used and total <= limit:
            return
        with suppress(Timeout), _lock(folder).acquire(timeout=0):
            if not _is_in_use(folder):
                (folder / COST).unlink(missing_ok=True)  # first, so that no remnant counts as whole
                shutil.rmtree(folder, ignore_errors=True)
                total -= size


def _is_in_use(folder: Path) -> bool:
    """Forgets the users that have ended. Of one on another machine, only its age tells."""
    for user in folder.glob(f"{USERS}/[0-9]*@*"):
        pid, _, host = user.name.partition("@")
        is_recent = time.time() - user.stat().st_mtime < LONGEST_JOB_SECONDS
        if not (psutil.pid_exists(int(pid)) if host == platform.node() else is_recent):
            user.unlink()
    return any(folder.glob(f"{USERS}/[0-9]*@*"))


def _is_private(home: Path) -> bool:
    status = home.stat()
    return os.name != "posix" or (status.st_uid == os.geteuid() and not status.st_mode & 0o022)


def _limit_bytes() -> float:
    text = os.environ.get("BAKEOFF_CACHE_GB") or USUAL_LIMIT_GB
    require(
        re.fullmatch(r"\d*\.?\d+", text), f"BAKEOFF_CACHE_GB={text} must be a number, such as 20."
    )
    return 1e9 * float(text)
