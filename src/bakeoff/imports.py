"""Keeps a library from importing an optional package that we have no use for."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def hiding(package: str) -> Iterator[None]:
    """Within this, importing `package` fails as if it were not installed, unless it is loaded."""
    sys.modules.setdefault(package, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[package] is None:
            del sys.modules[package]
