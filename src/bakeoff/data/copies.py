"""Finds copies of one record, so that no split separates them."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from bakeoff.data.cells.text import fold
from bakeoff.schema import Role

# Text in more rows than this, and far more than the column's other texts, is boilerplate such as
# "No description", and links nothing.
BOILERPLATE_SHARE, BOILERPLATE_ROWS, BOILERPLATE_FACTOR = 0.02, 20, 5
LARGEST_UNIT_SHARE = 0.1


def find_units(
    inputs: pd.DataFrame, target: pd.Series, roles: Mapping[str, Role], group: str | None
) -> np.ndarray:
    """A number per row, equal for rows that share a free text or a group, however indirectly."""
    rows = len(inputs)
    most = max(BOILERPLATE_ROWS, BOILERPLATE_SHARE * rows)
    groups = [] if group is None else [_codes(inputs[group], rows)]
    keys = [_codes(fold(inputs[name]), most) for name in roles if roles[name] is Role.TEXT]
    groups += _whole_row_copies(inputs, target, roles)
    units = connect(rows, keys + groups)
    if len(keys) > 1 and np.bincount(units).max() > max(most, LARGEST_UNIT_SHARE * rows):
        # Shared names and shared blurbs have chained strangers together: ask for all to match.
        whole = pd.DataFrame(np.stack(keys, 1))
        record = whole.groupby(list(whole)).ngroup().where(whole.max(axis=1) >= 0)
        units = connect(rows, [_codes(record, most), *groups])
    return units


def _whole_row_copies(
    inputs: pd.DataFrame, target: pd.Series, roles: Mapping[str, Role]
) -> list[np.ndarray]:
    """Rows with equal inputs, where that is no coincidence: they share a rare name, or two
    rare figures. Rows of a few categories, or of mostly zeros, have neither."""
    if not roles or Role.TEXT in roles.values():  # a text tells copies by itself
        return []
    table = pd.concat([inputs, target], axis=1)
    digests = pd.util.hash_pandas_object(inputs, index=False).to_numpy()
    repeated = pd.Series(digests).duplicated(keep=False).to_numpy()
    if not repeated.any():
        return []
    evidence = np.zeros(len(table), int)
    for name in table:
        codes = _codes(table[name], BOILERPLATE_ROWS)
        if len(pd.unique(codes)) > max(BOILERPLATE_ROWS, len(table) / 20):
            shared = (codes >= 0) & table[name].duplicated(keep=False).to_numpy()
            evidence += shared * (2 if roles.get(name) in (Role.CATEGORY, Role.JSON) else 1)
    return [np.where(repeated & (evidence >= 2), pd.factorize(digests)[0], -1)]


def identical_rows(inputs: pd.DataFrame, known: np.ndarray) -> np.ndarray:
    """Rows whose inputs all equal a known row's, unless inputs often coincide in this table."""
    digests = pd.util.hash_pandas_object(inputs, index=False)
    if digests[known].duplicated().mean() > 0.02:
        return np.zeros(len(inputs), bool)
    return digests.isin(digests[known]).to_numpy()


def _codes(column: pd.Series, most: float) -> np.ndarray:
    """A code per value; -1 where it is missing or too common to mean anything."""
    codes = pd.factorize(column.mask(column == ""))[0]
    counts = np.bincount(codes + 1)
    usual = np.median(counts[1:]) if len(counts) > BOILERPLATE_FACTOR else 0
    return np.where(counts[codes + 1] > max(most, BOILERPLATE_FACTOR * usual), -1, codes)


def connect(rows: int, keys: Sequence[np.ndarray]) -> np.ndarray:
    """Joins rows that share a code other than -1. A key may run through the rows several times."""
    if not keys:
        return np.arange(rows)
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    # Each row is joined to the first row that has its key.
    starts, ends = [], []
    for codes in keys:
        _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
        starts.append(np.flatnonzero(codes >= 0))
        ends.append(first[inverse][codes >= 0])
    edges = np.concatenate(starts) % rows, np.concatenate(ends) % rows
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(rows, rows))
    return connected_components(graph, directed=False)[1]
