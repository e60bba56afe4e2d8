"""Reads and types a new file's rows as the training file's were, a piece at a time."""

from collections.abc import Callable, Iterator, Mapping
from itertools import chain, islice

import pandas as pd

from bakeoff.console import progress, say
from bakeoff.data.cells.columns import stray_note, type_columns
from bakeoff.data.files.read import Table
from bakeoff.data.labelled import with_columns
from bakeoff.data.survey import Survey
from bakeoff.errors import examples
from bakeoff.schema import Role, Schema, Spelling


def new_rows(
    read: Callable[[], Iterator[Table]],
    choose: Callable[[Table], Table],
    roles: Mapping[str, Role],
    schema: Schema,
    given: Spelling,
) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
    """Each piece's cells, and the inputs among those that `choose` leaves.

    A file of several pieces is read twice.
    """
    how, empty, pieces = (schema.missing, given, schema.spelling), list(roles), read()

    def own(piece: Table) -> Table:
        return with_columns(choose(piece), list(roles))

    def still_empty(inputs: pd.DataFrame) -> list[str]:
        return [name for name in empty if (inputs[name].isna() | (inputs[name] == "")).all()]

    if len(first := list(islice(pieces, 2))) == 1:
        typed, rows = type_columns(own(first[0]), roles, *how), len(first[0].cells)
        notes, empty = typed.notes(), still_empty(typed.columns)
        yield first[0].cells, typed.columns
    else:
        survey = Survey(chain([first.pop(0), first.pop()], pieces), roles)
        with progress("predicting", total=(rows := survey.rows)) as bar:
            for piece in map(survey.conformed, read()):
                empty = still_empty(inputs := survey.typed(own(piece), *how))
                yield piece.cells, inputs
                bar.update(len(inputs))
        survey.check_strays(piece.name)
        notes = [stray_note(n, survey.strays[n], count) for n, count in survey.stray_counts.items()]
    for note in notes:
        say(note)
    if empty and rows > 1:
        say(f"Empty in every row, so the model predicts without: {examples(empty, 8)}.")
