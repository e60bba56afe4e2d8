"""Keeping to a time limit, also with a member that knows nothing of it."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf

import numpy as np

from bakeoff.console import say
from bakeoff.features.parts import Parts, PartsReader
from bakeoff.schema import Split
from bakeoff.training.context import FitContext

# A library that catches everything may swallow one alarm.
REPEAT_SECONDS = 0.5
FIRST_ROWS = 200


class OutOfTime(BaseException):
    """Not an Exception, so that a member's own error handling lets it through."""


def within(context: FitContext, seconds: float) -> FitContext:
    """The context, with a deadline at most this far off."""
    seconds = min(seconds, context.seconds_left)
    return context if seconds == inf else replace(context, deadline=time.time() + seconds)


def rows_of(split: Split, rows: np.ndarray) -> Split:
    return Split(split.inputs.iloc[rows], split.target.iloc[rows], split.units[rows])


def read_in_time(
    reader: PartsReader, train: Split, seconds: float, context: FitContext
) -> tuple[Split, Parts]:
    """As many rows as can be read in this time. Each sample shows how large the next can be."""
    order, end = np.random.default_rng(context.seed).permutation(len(train)), time.time() + seconds
    count = FIRST_ROWS
    while True:
        start, sample = time.time(), rows_of(train, np.sort(order[:count]))
        parts = reader.fit_transform(sample, context.schema, context.seed)
        if count >= len(train):
            return sample, parts
        possible = int(count * (end - time.time()) / (time.time() - start))
        if possible < min(1.5 * count, len(train)):
            say(f"  The time limit allows {count:,} of the {len(train):,} training rows.")
            return sample, parts
        # A small sample's time is mostly overhead, so with time to spare it is measured again.
        count = 4 * count if 20 * count < possible < len(train) else possible


@contextmanager
def cut_off_after(seconds: float) -> Iterator[None]:
    """Raises OutOfTime inside the block, as soon as the compiled call under way returns."""
    if seconds <= 0:
        raise OutOfTime
    if seconds > 1e8 or threading.current_thread() is not threading.main_thread():
        yield
        return

    def ring(*_: object) -> None:
        raise OutOfTime

    before = signal.signal(signal.SIGALRM, ring)
    try:
        signal.setitimer(signal.ITIMER_REAL, seconds, REPEAT_SECONDS)
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)
