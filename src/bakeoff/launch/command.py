"""Writes a job's settings as the overrides that would run it again."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from bakeoff.launch.overrides import BY_NAME, NAMES, Override

# What Hydra reads as this very text without quotes.
BARE = re.compile(r"(?i)(?!(true|false|null|inf|nan)$)[a-z_/][\w./@-]*")


def command_of(
    groups: Mapping[str, Any], overrides: Sequence[Override], config: Mapping[str, Any]
) -> list[str]:
    """Values come from the stored `config`, so they hold no secret."""
    command = ["train", *(f"{group}={name}" for group, name in groups.items())]
    for override in overrides:
        if not override.key.startswith(("hydra.", "model.search")):
            command += ["+" * override.add + text for text in _from_config(override.key, config)]
    return list(dict.fromkeys(command))


def as_override(key: str, value: Any) -> str:
    is_name = NAMES.fullmatch(key) and isinstance(value, str) and not re.search("[,'\"]", value)
    return f"{key}={value if is_name and value != 'null' else _spelt(value)}"


def _from_config(key: str, config: Mapping[str, Any]) -> Iterator[str]:
    table = next((table for table in BY_NAME if f"{key}.".startswith(f"{table}.")), None)
    value: Any = config
    for part in (table or key).split("."):
        if isinstance(value, dict) and part not in value:  # a later override replaced its group
            return
        value = value[int(part) if isinstance(value, list) else part]
    if table and isinstance(value, dict):
        yield from (as_override(f"{table}.{name}", each) for name, each in value.items())
    else:
        yield as_override(key, value)


def _spelt(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{','.join(map(_spelt, value))}]"
    if isinstance(value, dict):
        return "{" + ",".join(f"{key}:{_spelt(each)}" for key, each in value.items()) + "}"
    if not isinstance(value, str):
        return "null" if value is None else str(value).lower()
    # Hydra's rule: backslashes are doubled only before a quote.
    escaped = re.sub(r"(\\*)('|\Z)", lambda m: m[1] * 2 + "\\'" * len(m[2]), value)
    return value if BARE.fullmatch(value) else f"'{escaped}'"
