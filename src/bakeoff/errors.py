"""Errors the user can fix. They are shown as one message, with no traceback."""

from collections.abc import Iterable
from difflib import get_close_matches
from itertools import islice

USE_LESS = "Try data.max_train_rows=N or, for a language model, a smaller model.micro_batch_size."


class UserError(Exception):
    """Names the cause and the fix."""


class Stopped(KeyboardInterrupt):
    """By Ctrl-C or SIGTERM, after the running job has saved. Its argument is the signal."""


def suggest(name: str, choices: Iterable[str]) -> str:
    """A sentence that offers the nearest of `choices`, or lists them if none is near."""
    by_lower = {choice.lower(): choice for choice in choices}
    if near := get_close_matches(name.lower(), by_lower, n=1):
        return f"Did you mean {by_lower[near[0]]!r}?"
    return f"Choose from: {examples(by_lower.values(), 30)}." if by_lower else ""


def examples(values: Iterable[object], most: int = 3) -> str:
    """The first few distinct values, quoted and cut short enough for a message."""
    distinct = list(dict.fromkeys(str(value)[:60] for value in islice(values, 200)))
    return ", ".join(map(repr, distinct[:most])) + (", ..." if len(distinct) > most else "")


def distrust(run: object, code: str) -> str:
    return (
        f"Loading {run} would run code that is not bakeoff's: {code}. "
        "If you trust whoever made this run, add --trust (in Python, trust=True)."
    )


def require(condition: object, message: str) -> None:
    if not condition:
        raise UserError(message)


def require_choice(key: str, value: object, choices: Iterable[object]) -> None:
    choices = list(choices)
    words = [str(choice).lower() if type(choice) is bool else str(choice) for choice in choices]
    require(value in choices, f"{key}={value} is not known. {suggest(str(value), words)}")


def require_share(group: str, /, **settings: object) -> None:
    for name, value in settings.items():
        good = type(value) in (int, float) and 0 <= value < 1  # type: ignore[operator]
        require(good, f"{group}.{name}={value} must be a number from 0 to below 1.")


def require_positive(group: str, kind: type = int, /, *also: object, **settings: object) -> None:
    """Each setting must be a count (`int`) or an amount (`float`) above zero, or in `also`."""
    for name, value in settings.items():
        wanted = "a whole number" if kind is int else "a number"
        good = value in also or (type(value) in (int, kind) and value > 0)  # type: ignore[operator]
        require(good, f"{group}.{name}={value} must be {wanted} above 0.")
