"""What a person watching sees. It goes to stderr, so stdout holds results alone."""

import logging
import re
import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm

log = logging.getLogger("bakeoff")
log.addHandler(logging.NullHandler())


def say(message: str) -> None:
    log.info(message)
    tqdm.write(printable(message), file=sys.stderr)


def printable(text: str) -> str:
    """Without the control characters by which a cell's text could drive the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", " ", text)


def progress(label: str, items: Iterable[Any] | None = None, **options: Any) -> tqdm:
    """A bar with time left. Quick work shows none, and a log file gets a line every 30 s."""
    pause = 0.5 if sys.stderr.isatty() else 30
    return tqdm(
        items,
        desc=f"  {label}",
        delay=2 * pause,
        mininterval=pause,
        maxinterval=60,
        leave=False,
        dynamic_ncols=True,
        bar_format="{desc} {percentage:3.0f}% |{bar:24}| {elapsed} gone, {remaining} left{postfix}",
        **options,
    )
