"""Seeded splits that keep units whole and classes in proportion."""

import numpy as np
import pandas as pd


def hold_out(
    rows: np.ndarray, share: float, units: np.ndarray, strata: np.ndarray, seed: int
) -> tuple[np.ndarray, np.ndarray]:
    """Parts `rows` into the rest and about `share` of each stratum, at least one unit of each."""
    unit, _ = pd.factorize(units[rows])
    size = np.bincount(unit)
    # A unit with several classes counts under its rarest.
    stratum = strata[rows]
    by_rarity = np.argsort(-np.bincount(stratum)[stratum], kind="stable")
    unit_stratum = np.empty(len(size), int)
    unit_stratum[unit[by_rarity]] = stratum[by_rarity]

    order = np.random.default_rng(seed).permutation(len(size))
    sizes = pd.Series(size[order]).groupby(unit_stratum[order])
    middle = sizes.cumsum() - size[order] / 2
    first, last = sizes.cumcount() == 0, sizes.cumcount(ascending=False) == 0
    taken = np.empty(len(size), bool)
    taken[order] = ((middle < share * sizes.transform("sum")) | first) & ~last
    return rows[~taken[unit]], rows[taken[unit]]


def hold_out_latest(
    rows: np.ndarray, share: float, units: np.ndarray, times: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Parts `rows` at a moment. Later copies of earlier rows belong on neither side."""
    time = times[rows]
    start = np.sort(time)[min(int(len(rows) * (1 - share)), len(rows) - 1)]
    later = time >= start if start > time.min() else time > start
    copies = np.isin(units[rows], units[rows[~later]])
    return rows[~later], rows[later & ~copies]


def sample_rows(rows: np.ndarray, most: int | None, strata: np.ndarray, seed: int) -> np.ndarray:
    """At most `most` rows with classes in proportion. A smaller sample is part of a larger one."""
    if most is None or most >= len(rows):
        return rows
    shuffled = np.random.default_rng(seed).permutation(rows)
    by_class = pd.Series(shuffled).groupby(strata[shuffled])
    turn = by_class.cumcount() / by_class.transform("size")
    return np.sort(shuffled[np.argsort(turn.to_numpy(), kind="stable")[:most]])
