"""Writes a job's settings as the overrides that would run it again."""

import re
from collections.abc import Sequence
from typing import Any

from bakeoff.launch.job import HIDDEN
from bakeoff.launch.overrides import BY_NAME, NAMES, SECRET, Override

# What Hydra reads as this very text without quotes.
BARE = re.compile(r"(?i)(?!(true|false|null|inf|nan)$)[a-z_/][\w./@-]*")


def command_of(data: str, settings: Sequence[tuple[Override, Any]]) -> list[str]:
    """From the overrides that applied to one job, each with that job's value."""
    command = ["train", f"data={data}"]
    for override, value in settings:
        key = override.key
        # experiment=bakeoff only picked the model.
        if key.startswith(("hydra.", "model.search")) or (key, value) == ("experiment", "bakeoff"):
            continue
        if key in BY_NAME and isinstance(value, dict):  # Hydra's grammar takes few names as keys
            command += [as_override(f"{key}.{name}", each) for name, each in value.items()]
        else:
            shown = value if key.startswith(BY_NAME) else _without_secrets(key, value)
            command.append("+" * override.add + as_override(key, shown))
    return list(dict.fromkeys(command))


def as_override(key: str, value: Any) -> str:
    is_name = (
        NAMES.fullmatch(key) and isinstance(value, str) and not re.search("[,'\"]|^\\[", value)
    )
    return f"{key}={value if is_name and value != 'null' else _spelt(value)}"


def _without_secrets(key: str, value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _without_secrets(str(name), each) for name, each in value.items()}
    is_secret = isinstance(value, str) and SECRET.search(key) and not value.startswith("${")
    return HIDDEN if is_secret else value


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
