"""Column names, matched whatever their case and spacing."""

import re
import unicodedata
from collections.abc import Iterable

from bakeoff.errors import UserError, suggest


def tidy(name: object) -> str:
    return " ".join(unicodedata.normalize("NFC", str(name)).split())


def loose(name: object) -> str:
    return re.sub(r"[\s_-]+", "", unicodedata.normalize("NFKC", str(name)).casefold())


def natural(name: str) -> str:
    """A key to sort by, with f2 before f10."""
    return re.sub(r"\d+", lambda figure: figure[0].zfill(9), loose(name))


def match_column(name: object, columns: Iterable[str]) -> str | None:
    columns = list(columns)
    if tidy(name) in columns:
        return tidy(name)
    return next((column for column in columns if loose(column) == loose(name)), None)


def find_column(name: object, columns: Iterable[str], key: str) -> str:
    columns = list(columns)
    if (column := match_column(name, columns)) is None:
        raise UserError(f"{key}: there is no column {str(name)!r}. {suggest(str(name), columns)}")
    return column
