"""What a person watching sees. It goes to stderr, so stdout holds results alone."""

import logging
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Sized
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from tqdm import tqdm

BAR = "{desc} {percentage:3.0f}% |{bar:24}| {elapsed} gone, {remaining} left{postfix}"

log = logging.getLogger("bakeoff")
log.addHandler(logging.NullHandler())
_terminal: TextIO | None = None


def say(message: str) -> None:
    log.info(message)
    with suppress(OSError):  # a terminal that has gone, or a log on a full disk
        tqdm.write(printable(message), file=_terminal or sys.stderr)


@contextmanager
def never_fatal(what: str) -> Iterator[None]:
    """For charts, logs and reports, whose failure must not cost a trained model."""
    try:
        yield
    except Exception as error:
        log.exception("%s failed", what)
        # Its text could hold a key, so only the system's own words are shown.
        cause = getattr(error, "strerror", None) or type(error).__name__
        say(f"  {what} failed ({cause}). Models and scores are unaffected.")


def printable(text: str) -> str:
    """Without the control characters by which a cell's text could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)


def progress(label: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar with time left. Quick work shows none, and a log file gets a line every 30 s."""
    stream = _terminal or sys.stderr
    pause = 0.5 if stream.isatty() else 30
    return tqdm(
        items,
        desc=f"  {label}",
        file=stream,
        delay=max(pause, 1),
        mininterval=pause,
        maxinterval=60,
        smoothing=0.02,
        leave=False,
        dynamic_ncols=True,
        bar_format=BAR if "total" in options or isinstance(items, Sized) else "{desc}: {n:,}",
        **options,
    )


def fall_silent() -> None:
    """For every process of a team but its leader."""
    global _terminal
    _terminal = open(os.devnull, "w")  # noqa: SIM115
    warnings.simplefilter("ignore")


def send_chatter_to(file: Path) -> None:
    """From now on only `say` and `progress` reach the terminal. For a job's own process."""
    global _terminal
    _terminal = open(os.dup(2), "w", buffering=1, errors="replace")  # noqa: SIM115
    with file.open("ab") as target:
        for descriptor in (1, 2):  # compiled libraries write to these, past Python
            os.dup2(target.fileno(), descriptor)
    logging.disable(logging.NOTSET)
    logging.basicConfig(format="%(asctime)s %(name)s: %(message)s", force=True)
    log.setLevel(logging.INFO)
