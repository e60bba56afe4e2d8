"""Metrics of ranked lists. Each is its mean over every order of the tied rows."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from bakeoff.tasks.grading import Grading
from bakeoff.tasks.places import Places, best_first, discounts, run_starts

CUTOFFS = (1, 3, 5, 10)


class Fraction(NamedTuple):
    """For each list. `below` is 0 where the list has nothing relevant, or no pair to order."""

    above: np.ndarray
    below: np.ndarray


class Judged:
    """Lists, numbered from 0, with their labels: all that no score changes."""

    def __init__(self, lists: np.ndarray, labels: np.ndarray, grading: Grading) -> None:
        self.lists, self.count = lists, int(lists.max()) + 1
        self.gains, self.relevant = grading.gains(labels), labels >= grading.relevant

    @cached_property
    def ideal(self) -> tuple[Places, np.ndarray]:
        """The rows that have a gain, in the best order."""
        lists, gains = self.lists[self.gains > 0], self.gains[self.gains > 0]
        order = best_first(lists, gains)
        return Places.of_sorted(lists[order], gains[order], self.count), gains[order]


class Ranked:
    """Judged lists in the order of some scores."""

    def __init__(self, judged: Judged, scores: np.ndarray) -> None:
        self.judged, order = judged, best_first(judged.lists, scores)
        self.places = Places.of_sorted(judged.lists[order], scores[order], judged.count)
        self.gains, self.relevant = judged.gains[order], judged.relevant[order]

    @cached_property
    def top(self) -> tuple[Places, np.ndarray, np.ndarray]:
        """The few rows that can earn anything at a cutoff."""
        kept = (self.places.above < max(CUTOFFS)) & (self.gains > 0)
        return self.places.only(kept), self.gains[kept], self.relevant[kept]

    @cached_property
    def relevant_count(self) -> np.ndarray:
        return self.places.total(self.relevant)

    @cached_property
    def ties(self) -> tuple[Places, np.ndarray, np.ndarray, np.ndarray]:
        """The ties that hold a relevant row. For each of their places: how far into its tie it
        is, and the relevant rows in the tie and above it."""
        places, so_far = self.places, np.r_[0, self.relevant.cumsum()]
        starts = run_starts(places.lists, places.above)
        start = starts.repeat(places.tied[starts])
        inside = so_far[start + places.tied] - so_far[start]
        at = np.flatnonzero(inside)
        before = so_far[start[at]] - so_far[start[at] - places.above[at]]
        return places.only(at), at - start[at], inside[at], before


def ndcg(k: int, ranked: Ranked) -> Fraction:
    (places, gains, _), (ideal, best) = ranked.top, ranked.judged.ideal
    return Fraction(places.earned(gains, discounts(k)), ideal.earned(best, discounts(k)))


def recall(k: int, ranked: Ranked) -> Fraction:
    places, _, relevant = ranked.top
    return Fraction(places.earned(relevant, np.ones(k)), ranked.relevant_count)


def precision(k: int, ranked: Ranked) -> Fraction:
    """Out of `k`, even if the list is shorter, as in trec_eval."""
    return Fraction(recall(k, ranked).above, k * (ranked.relevant_count > 0))


def reciprocal_rank(ranked: Ranked) -> Fraction:
    places, depth, inside, before = ranked.ties
    first = (before == 0) & (depth <= places.tied - inside)
    places, depth, inside = places.only(first), depth[first], inside[first]
    # The chance that this place has the tie's first relevant row.
    chance = np.exp(_log_ways(places.tied - depth - 1, inside - 1) - _log_ways(places.tied, inside))
    return Fraction(places.total(chance / (places.above + depth + 1)), ranked.relevant_count > 0)


def average_precision(ranked: Ranked) -> Fraction:
    """With ties as in McSherry and Najork (2008)."""
    places, depth, inside, before = ranked.ties
    found = before + 1 + depth * (inside - 1) / np.maximum(places.tied - 1, 1)
    precisions = inside / places.tied * found / (places.above + depth + 1)
    return Fraction(places.total(precisions), ranked.relevant_count)


def relevance_position(ranked: Ranked) -> Fraction:
    """The mean rank, weighted by gain."""
    places = ranked.places
    return Fraction(places.total(ranked.gains * places.rank), places.total(ranked.gains))


def ordered_pairs(ranked: Ranked) -> Fraction:
    """Of the pairs with different gains, those whose better row is ahead. A tie counts half.

    Pairs are counted by the first bit in which their gains' ranks differ, and never listed.
    """
    places, count = ranked.places, ranked.judged.count
    levels = np.searchsorted(np.unique(ranked.gains), ranked.gains)
    right, pairs = np.zeros(count), np.zeros(count)
    for bit in range(int(levels.max()).bit_length()):
        order = np.argsort(levels >> bit + 1, kind="stable")
        level, lists = levels[order] >> bit, places.lists[order]
        ties = run_starts(level >> 1, lists, places.above[order])
        better = np.add.reduceat(level & 1, ties)
        worse = np.diff(ties, append=len(order)) - better
        groups = run_starts(level[ties] >> 1, lists[ties])
        ahead = better.cumsum() - better
        ahead -= ahead[groups].repeat(np.diff(groups, append=len(ties)))
        right += np.bincount(lists[ties], worse * (ahead + better / 2), count)
        both = np.add.reduceat(better, groups) * np.add.reduceat(worse, groups)
        pairs += np.bincount(lists[ties[groups]], both, count)
    return Fraction(right, pairs)


def _log_ways(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)


# Each list has a value from 0 to 1, and the metric is their mean.
PER_LIST: dict[str, Callable[[Ranked], Fraction]] = {
    **{f"ndcg@{k}": partial(ndcg, k) for k in CUTOFFS},
    "mrr": reciprocal_rank,
    "map": average_precision,
    **{f"{of.__name__}@{k}": partial(of, k) for of in (precision, recall) for k in CUTOFFS},
}
