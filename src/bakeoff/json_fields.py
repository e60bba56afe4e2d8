"""The named values inside a JSON cell."""

import ast
import json
from typing import Any

from bakeoff.errors import UserError

MAX_DEPTH = 100
TOO_DEEP = f"JSON nested more than {MAX_DEPTH} levels deep, which is the limit. Flatten it."
# Python's parser takes 300 bytes of memory for each character.
LONGEST_PYTHON = 300_000


def parse_json(cell: str) -> dict[str, Any] | list[Any] | None:
    """The object or list in a cell, also in the Python spelling that pandas saves; else None."""
    if not cell.startswith(("{", "[")):
        return None
    for parse in (json.loads, ast.literal_eval)[: 2 if len(cell) <= LONGEST_PYTHON else 1]:
        try:
            value = parse(cell)
        except RecursionError:
            break
        except ValueError, SyntaxError, TypeError, MemoryError:
            continue
        if cell.count("{") + cell.count("[") > MAX_DEPTH and is_too_deep(value):
            break
        return value if isinstance(value, dict | list) else None
    else:
        return None
    raise UserError(f"The cell that starts {cell[:20]!r} is {TOO_DEEP}")


def is_too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        holders = [each for each in level if isinstance(each, dict | list)]
        if not holders:
            return False
        level = [v for each in holders for v in (each.values() if isinstance(each, dict) else each)]
    return True


def json_fields(cell: str) -> dict[str, str]:
    """Each top-level key's value as plain text. Anything but an object is one nameless field."""
    value = parse_json(cell)
    if isinstance(value, dict):
        fields = {str(key).strip(): _plain(item) for key, item in value.items() if item is not None}
    else:
        fields = {"": cell if value is None else _plain(value)} if cell else {}
    if "\\u" not in cell:
        return fields
    return {whole_characters(key): whole_characters(text) for key, text in fields.items()}


def whole_characters(text: str) -> str:
    """JSON can spell half an emoji, as where a text was cut short. Nothing else can hold that."""
    return text.encode(errors="replace").decode()


def _plain(value: Any) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{key} {_plain(item)}" for key, item in value.items())
    if isinstance(value, list):
        return ", ".join(map(_plain, value))
    return str(value).strip()
