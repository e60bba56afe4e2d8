"""Reads `key=value` arguments. Hydra's grammar, but a name may hold any character."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException

from bakeoff.errors import require

# These hold one name as typed, even if it looks like a number or a list.
NAMES = re.compile(
    r"data\.(\w*path|target|group|time|sheet|positive|text)|hydra\..*dir"
    r"|model\.(column|base|question|revision|tokenizer|name|job|tuned)"
)
SECRET = re.compile(r"(?i)(key|token|secret|password)$")
# Keyed by the names of columns or of settings, which may hold dots.
BY_NAME = ("data.roles", "data.missing", "model.search")


@dataclass(frozen=True)
class Override:
    """More than one value is a sweep. `add` is Hydra's `+`: the key need not exist."""

    key: str
    values: list[Any]
    add: bool = False


def parse_override(argument: str, multirun: bool, loader: Any = None) -> Override:
    key, equals, text = argument.partition("=")
    if key.startswith("~"):
        return Override(key[1:], [None])
    require(
        equals and key,
        f"{argument!r} is not an override. Write KEY=VALUE, in quotes if it has spaces.",
    )
    add, key = key.startswith("+"), key.lstrip("+")
    is_name = NAMES.fullmatch(key) and not text.startswith(("'", '"', "${")) and text != "null"
    is_list = key.endswith("path") and text.startswith("[") and not Path(text).exists()
    if is_name and not is_list:
        whole = not multirun or "," not in text or Path(text).exists() or key.startswith("hydra.")
        return Override(key, [text] if whole else text.split(","), add)
    values = _values(key, text, OverridesParser.create(loader))
    require(
        multirun or len(values) == 1,
        f"{argument} has several values. Add -m to sweep them."
        + f" For a list, write '{key}=[{text}]'." * ("." in key),
    )
    return Override(key, values, add)


def _values(key: str, text: str, parser: OverridesParser) -> list[Any]:
    try:
        parsed = parser.parse_override(f"{key if key.isidentifier() else 'key'}={text}")
        if not parsed.is_sweep_override():
            return [parsed.value()]
        return [parser.parse_override(f"key={v}").value() for v in parsed.sweep_string_iterator()]
    except HydraException:
        # Such as [Price (INR),città], which Hydra takes only in quotes.
        if text.startswith("[") and text.endswith("]"):
            return [[item.strip().strip("'\"") for item in text[1:-1].split(",")]]
        return [text]
