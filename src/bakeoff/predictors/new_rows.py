"""Types a new file's rows as the training file's were, a piece at a time."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

import pandas as pd

from bakeoff.console import say
from bakeoff.data.cells.columns import stray_note, type_columns
from bakeoff.data.files.read import Table
from bakeoff.data.labelled import with_columns
from bakeoff.errors import examples, require
from bakeoff.schema import Role, Schema, Spelling

FLAGS = {"decimal": "--decimal point or comma", "day_first": "--day-first or --no-day-first"}


class NewRows:
    def __init__(self, schema: Schema, roles: Mapping[str, Role], given: Spelling) -> None:
        self.missing, self.roles, self.given = schema.missing, roles, given
        self.spelling, self.rows, self.empty = schema.spelling, 0, list(roles)
        self.names: list[str] = []
        self.strays: dict[str, tuple[list[str], int]] = defaultdict(lambda: ([], 0))

    def typed(self, table: Table) -> pd.DataFrame:
        # In JSON Lines, a later piece may have no row with some key.
        lacking = dict.fromkeys([name for name in self.names if name not in table.cells], "")
        table = replace(table, cells=table.cells.assign(**lacking)) if lacking else table
        self.names = list(table.cells)
        table = with_columns(table, list(self.roles))
        typed = type_columns(table, self.roles, self.missing, self.given, self.spelling)
        for key, flag in FLAGS.items():
            require(
                not self.rows
                or getattr(self.spelling, key) in (None, getattr(typed.spelling, key)),
                f"After row {self.rows:,}, {table.name} spells its numbers or dates in another way "
                f"than the rows before were read. Say which holds: {flag}.",
            )
        self.spelling, self.rows = typed.spelling, self.rows + len(table.cells)
        for name, cells in typed.strays.items():
            some, count = self.strays[name]
            self.strays[name] = some or cells.head(200).tolist(), count + len(cells)
        inputs = typed.columns
        self.empty = [n for n in self.empty if (inputs[n].isna() | (inputs[n] == "")).all()]
        return inputs

    def report(self) -> None:
        for name, (some, count) in self.strays.items():
            say(stray_note(name, some, count))
        if self.empty and self.rows > 1:
            say(f"Empty in every row, so the model predicts without: {examples(self.empty, 8)}.")
