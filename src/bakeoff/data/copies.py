"""Finds copies of one record, so that no split separates them."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from bakeoff.data.cells.text import fold

# Text in more rows than this, such as "No description", is boilerplate and links nothing.
BOILERPLATE_SHARE, BOILERPLATE_ROWS = 0.02, 20
LARGEST_UNIT_SHARE = 0.1


def find_units(texts: pd.DataFrame, group: pd.Series | None = None) -> np.ndarray:
    """A number per row, equal for rows that share a free text or a group, however indirectly."""
    rows = len(texts)
    most = max(BOILERPLATE_ROWS, BOILERPLATE_SHARE * rows)
    groups = [] if group is None else [_codes(group, rows)]
    keys = [_codes(fold(texts[name]), most) for name in texts]
    units = _connect(rows, keys + groups)
    if len(keys) > 1 and np.bincount(units).max() > max(most, LARGEST_UNIT_SHARE * rows):
        # Shared names and shared blurbs have chained strangers together: ask for all to match.
        whole = pd.DataFrame(np.stack(keys, 1))
        record = whole.groupby(list(whole)).ngroup().where(whole.max(axis=1) >= 0)
        units = _connect(rows, [_codes(record, most), *groups])
    return units


def identical_rows(inputs: pd.DataFrame, known: np.ndarray) -> np.ndarray:
    """Rows whose inputs all equal a known row's, unless inputs often coincide in this table."""
    digests = pd.util.hash_pandas_object(inputs, index=False)
    if digests[known].duplicated().mean() > 0.02:
        return np.zeros(len(inputs), bool)
    return digests.isin(digests[known]).to_numpy()


def _codes(column: pd.Series, most: float) -> np.ndarray:
    """A code per value; -1 where it is missing or too common to mean anything."""
    codes = pd.factorize(column.mask(column == ""))[0]
    return np.where(np.bincount(codes + 1)[codes + 1] > most, -1, codes)


def _connect(rows: int, keys: Sequence[np.ndarray]) -> np.ndarray:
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
    edges = np.concatenate(starts), np.concatenate(ends)
    graph = coo_array((np.ones(len(edges[0])), edges), shape=(rows, rows))
    return connected_components(graph, directed=False)[1]
