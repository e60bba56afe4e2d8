"""Where the page's own charts put things, in percent of their width and height."""

import math
from typing import NamedTuple

import numpy as np

from bakeoff.reporting.standings import Contest, Standing
from bakeoff.reporting.wording import score

# A cheaper model is drawn at this, as the axis is logarithmic and some cost nothing.
LEAST_PRICE = 1e-8
MARK = 4.5
Ticks = list[tuple[float, str]]


class Point(NamedTuple):
    standing: Standing
    x: float
    y: float
    # Its interval's ends, on the axis of the metric.
    ends: tuple[float, float]


class Plot(NamedTuple):
    points: list[Point]
    across: Ticks
    down: Ticks


class Axis:
    """From `start` at 5% to `end` at 95%."""

    def __init__(self, start: float, end: float) -> None:
        self.start, self.end = (start, end) if start != end else (start - 1, end + 1)

    def __call__(self, value: float) -> float:
        return round(5 + 90 * (value - self.start) / (self.end - self.start), 2)

    def round_values(self, most: int) -> list[float]:
        low, high = sorted((self.start, self.end))
        unit = 10.0 ** math.floor(math.log10((high - low) / most))
        step = next(unit * n for n in (1, 2, 5, 10) if (high - low) / (unit * n) <= most)
        return [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]


def frontier(contest: Contest) -> list[Standing]:
    """The models that no other beats on both score and cost, best first."""
    found: list[Standing] = []
    for standing in contest.standings:
        if standing.entry.price < (found[-1].entry.price if found else math.inf):
            found.append(standing)
    return found


def quality_against_cost(contest: Contest) -> Plot | None:
    """Better is up and cheaper is left. Models of unknown cost are left out."""
    priced = [s for s in contest.standings if math.isfinite(s.entry.price)]
    if len(priced) < 2:
        return None
    costs = np.log10([max(standing.entry.price, LEAST_PRICE) for standing in priced])
    least, most = math.floor(costs.min()), math.floor(costs.max()) + 1
    ends = [end for standing in priced for end in (standing.low, standing.high)]
    x, y = (
        Axis(least, most),
        Axis(*sorted([min(ends), max(ends)], reverse=contest.higher_is_better)),
    )
    powers = range(least, most + 1, math.ceil((most - least) / 3))
    points: list[Point] = []
    for s, cost in zip(priced, costs, strict=True):
        points.append(_clear_of(points, Point(s, x(cost), y(s.value), (y(s.low), y(s.high)))))
    return Plot(
        points,
        [(x(power), _per_million(10.0**power)) for power in powers],
        [(y(value), f"{value:,.6g}") for value in y.round_values(5)],
    )


def gaps_to_leader(contest: Contest) -> Plot:
    """The first tick across is at no difference."""
    others = contest.standings[1:]
    spans = [(s.behind - s.margin, s.behind + s.margin) for s in others]
    x = Axis(min(0, *(low for low, _ in spans)), max(high for _, high in spans))
    points = [
        Point(standing, x(standing.behind), 50, (x(low), x(high)))
        for standing, (low, high) in zip(others, spans, strict=True)
    ]
    return Plot(points, [(x(0), score(contest, 0))], [])


def _clear_of(others: list[Point], point: Point) -> Point:
    """A mark's width to the right, if it would be hidden."""
    hidden = any(abs(o.x - point.x) < MARK / 2 and abs(o.y - point.y) < MARK for o in others)
    return point._replace(x=point.x + MARK) if hidden else point


def _per_million(per_1000: float) -> str:
    """Most models' cost of 1,000 has too many zeros for an axis."""
    return "$" + f"{1000 * per_1000:,.5f}".rstrip("0").rstrip(".")
