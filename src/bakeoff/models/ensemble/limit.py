"""Keeping to a time limit, also with a member that knows nothing of it."""

import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from math import inf

from bakeoff.training.context import FitContext

# A library that catches everything may swallow one alarm.
REPEAT_SECONDS = 0.5


class OutOfTime(BaseException):
    """Not an Exception, so that a member's own error handling lets it through."""


def within(context: FitContext, seconds: float) -> FitContext:
    """The context, with a deadline at most this far off."""
    seconds = min(seconds, context.seconds_left)
    return context if seconds == inf else replace(context, deadline=time.time() + seconds)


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
