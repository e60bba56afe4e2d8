"""Importing with care: not what we have no use for, nor what a stored file merely names."""

import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.metadata import distributions


@contextmanager
def hiding(package: str) -> Iterator[None]:
    """Within this, importing `package` fails as if it were not installed, unless it is loaded."""
    sys.modules.setdefault(package, None)  # type: ignore[arg-type]
    try:
        yield
    finally:
        if sys.modules[package] is None:
            del sys.modules[package]


def versions_of(*libraries: str) -> dict[str, str]:
    """Of those that are installed."""
    return {name: found.version for name in libraries for found in distributions(name=name)}


def own_model(name: str) -> type | None:
    """The class of this full name, if it is one of bakeoff's models."""
    module, _, leaf = name.rpartition(".")
    if not re.fullmatch(r"bakeoff\.models(\.[a-z]\w*)+", module):
        return None
    try:
        found = getattr(import_module(module), leaf, None)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        return None
    # A module's attributes include all that it imports.
    is_ours = isinstance(found, type) and found.__module__ == module
    return found if is_ours and hasattr(found, "tasks") else None
