"""The named values inside a JSON cell."""

import ast
import json
from typing import Any


def parse_json(cell: str) -> dict[str, Any] | list[Any] | None:
    """The object or list in a cell, also in the Python spelling that pandas saves; else None."""
    if not cell.startswith(("{", "[")):
        return None
    for parse in (json.loads, ast.literal_eval):
        try:
            value = parse(cell)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
        return value if isinstance(value, dict | list) else None
    return None


def json_fields(cell: str) -> dict[str, str]:
    """Each top-level key's value as plain text. Anything but an object is one nameless field."""
    value = parse_json(cell)
    if not isinstance(value, dict):
        return {"": cell if value is None else _plain(value)} if cell else {}
    return {str(key).strip(): _plain(item) for key, item in value.items() if item is not None}


def _plain(value: Any, depth: int = 0) -> str:
    if isinstance(value, str):
        return value.strip()
    if depth < 32 and isinstance(value, dict):
        return ", ".join(f"{key} {_plain(item, depth + 1)}" for key, item in value.items())
    if depth < 32 and isinstance(value, list):
        return ", ".join(_plain(item, depth + 1) for item in value)
    return str(value)
