"""A row's words, for the models that ignore their order."""

from collections.abc import Mapping

import pandas as pd

from bakeoff.json_fields import json_fields
from bakeoff.schema import Role, Schema

# Chinese and Japanese have no spaces, so each of their characters is a word. Korean joins endings
# on, so its words are cut after every second syllable, and share their start with other forms.
WORD = "[^\\W\u3040-\u9fff\uac00-\ud7af]+|[\u3040-\u9fff]|[\uac00-\ud7af]{1,2}"


def word_columns(schema: Schema, *more: Role) -> dict[str, bool]:
    """The columns that hold words, and whether each is JSON."""
    names = schema.names(Role.TEXT, Role.JSON, *more)
    return {name: schema.columns[name] is Role.JSON for name in names}


def documents(inputs: pd.DataFrame, columns: Mapping[str, bool]) -> list[str]:
    parts = [
        [_json_words(cell) for cell in inputs[name].tolist()] if is_json else inputs[name].tolist()
        for name, is_json in columns.items()
    ]
    return ["\n".join(cells) for cells in zip(*parts, strict=True)]


def _json_words(cell: str) -> str:
    return "\n".join(f"{key} {value}" for key, value in json_fields(cell).items())
