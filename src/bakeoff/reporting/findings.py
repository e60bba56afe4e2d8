"""What a study's curves show, in sentences. Every ± is paired."""

import math
from collections.abc import Callable
from typing import Any

from bakeoff.reporting.curves import Curve, Curves, Gap

# How far past the largest size a trend is followed.
FURTHEST = 30
Number = Callable[[float], str]


class Findings:
    def __init__(self, study: Curves, number: Number, unit: str) -> None:
        self.study, self.number, self.unit = study, number, unit

    def of_sizes(self) -> list[str]:
        study = self.study
        learners = [c for c in study.curves if c.learns and len(c.points) == len(study.xs)]
        flat = [c for c in study.curves if not c.learns and not c.is_control]
        found = []
        if flat and learners:
            fixed = self._chosen(flat, None)
            found.append(
                f"The best model that needs no training {self.unit} is {fixed.name}, "
                f"at {self.number(fixed.points[...].value)}."
            )
            found += [self._crossing(curve, fixed) for curve in learners]
        if learners and len(study.xs) > 1:
            found += self._outlook(learners)
        return found + self._controls(flat, lambda curve: ...)

    def of_setting(self, name: str) -> list[str]:
        """Validation chooses the value, which is then set against the first."""
        study, found, chosen = self.study, [], {}
        curves = [curve for curve in study.curves if curve.learns and not curve.is_control]
        for curve in curves:
            first, *others = [x for x in study.xs if x in curve.points]
            losses = {x: study.loss(point, True) for x, point in curve.points.items()}
            validated = not any(map(math.isnan, losses.values()))
            best = chosen[curve.name] = min(losses, key=losses.__getitem__) if validated else first
            if validated:
                score = self.number(curve.points[best].value)
                found.append(
                    f"For {curve.name}, validation chooses {name} {best!r}; it tests at {score}."
                )
            if not others:
                continue
            gaps = study.gaps([curve.points[x] for x in others], curve.points[first])
            base = f"{first!r}" + " (the control)" * (name == "history" and first == 0)
            differing = [
                f"{x!r} is {self._by(g)}" for x, g in zip(others, gaps, strict=True) if g.shown
            ]
            most = self.number(max(gap.gain + gap.margin for gap in gaps))
            found.append(
                f"Against {base}: {'; '.join(differing)}."
                if differing
                else f"None is shown to differ from {base}; one could be up to {most} better."
            )
        return found + self._controls(curves, lambda curve: chosen[curve.name])

    def _controls(self, curves: list[Curve], where: Callable[[Curve], Any]) -> list[str]:
        controls = {
            c.name.replace(", no history", ""): c for c in self.study.curves if c.is_control
        }
        found = []
        for curve in curves:
            if curve.name in controls and (control := controls[curve.name].at(where(curve))):
                (gap,) = self.study.gaps([curve.points[where(curve)]], control)
                verdict = "" if gap.shown else ", so the history is not shown to matter"
                found.append(f"{curve.name} is {self._by(gap)} than with no history{verdict}.")
        return found

    def _crossing(self, curve: Curve, other: Curve) -> str:
        """From where `curve` is ahead and stays so."""
        xs, gaps = self.study.xs, [self._gap(curve, other, x) for x in self.study.xs]
        ahead, shown = (
            next((i for i in range(len(xs)) if all(map(test, gaps[i:]))), None)
            for test in (lambda gap: gap.gain > 0, lambda gap: gap.gain > gap.margin)
        )
        if ahead is None:
            return (
                f"{curve.name} does not overtake {other.name}: with {xs[-1]:,} {self.unit} it is "
                f"{self._by(gaps[-1])}."
            )
        surely = (
            "the lead is within the noise"
            if shown is None
            else f"the lead is shown from {xs[shown]:,}"
        )
        if not ahead:
            return f"{curve.name} is ahead of {other.name} even at {xs[0]:,} {self.unit}; {surely}."
        low, high = xs[ahead - 1 : ahead + 1]
        at = _zero(low, high, gaps[ahead - 1].gain, gaps[ahead].gain)
        return (
            f"{curve.name} overtakes {other.name} at about {_rough(at)} {self.unit} "
            f"(between {low:,} and {high:,}); {surely}."
        )

    def _outlook(self, curves: list[Curve]) -> list[str]:
        """Whether more data would change who leads, by the last step of the curves."""
        study, last = self.study, self.study.xs[-1]
        # A short last step would show noise and no trend.
        before = max((x for x in study.xs if x <= last / 2), default=study.xs[0])
        first, leader = (
            min(curves, key=lambda c: study.loss(c.points[x])) for x in (study.xs[0], last)
        )
        (gain,) = study.gaps([leader.points[last]], leader.points[before])
        helps = "should help" if gain.gain > gain.margin else "is not shown to help"
        found = [
            f"With {last:,} {self.unit}, {leader.name} leads at "
            f"{self.number(leader.points[last].value)}. That is {self._by(gain)} than with "
            f"{before:,}, so more data {helps} it."
        ]
        if first is not leader:
            found.append(self._crossing(leader, first))
        close = [c.name for c in curves if c is not leader and not self._gap(c, leader, last).shown]
        if close:
            found.append(f"Not shown to be worse at that size: {', '.join(close)}.")
        rivals = []
        for curve in curves:
            then, now = (self._gap(curve, leader, x) for x in (before, last))
            if then.gain < now.gain < 0 and now.shown:
                at = _zero(before, last, then.gain, now.gain)
                rivals += [f"{curve.name} at about {_rough(at)}"] * (at <= FURTHEST * last)
        if rivals:
            found.append(
                f"More data could change the verdict. If the gaps go on closing as from {before:,} "
                f"to {last:,} {self.unit}, which is a guess, the leader is caught by "
                f"{', '.join(rivals)}."
            )
        elif close:
            found.append("More data could reorder those, and no other is gaining on the leader.")
        elif len(curves) > 1:
            found.append(
                f"More data is unlikely to change the verdict: at the pace from {before:,} to "
                f"{last:,} {self.unit}, no model catches up within {FURTHEST} times as many."
            )
        return found

    def _chosen(self, curves: list[Curve], x: Any) -> Curve:
        points: Any = {curve.name: curve.at(x) for curve in curves}
        validated = not any(math.isnan(point.validation) for point in points.values())
        return min(curves, key=lambda curve: self.study.loss(points[curve.name], validated))

    def _gap(self, curve: Curve, other: Curve, x: Any) -> Gap:
        own, theirs = curve.at(x), other.at(x)
        assert own and theirs
        # Among all the curves, since the leader was picked from them on the same rows.
        rest = [c.at(x) for c in self.study.curves if c is not curve and c is not other]
        return self.study.gaps([own, *filter(None, rest)], theirs)[0]

    def _by(self, gap: Gap) -> str:
        side = "better" if gap.gain >= 0 else "worse"
        return f"{self.number(abs(gap.gain))} ± {self.number(gap.margin)} {side}"


def _zero(low: float, high: float, at_low: float, at_high: float) -> float:
    """Where a line through the two gaps meets zero, on a logarithmic axis."""
    return low * math.exp(min(math.log(high / low) * at_low / (at_low - at_high), 50))


def _rough(count: float) -> str:
    return f"{round(float(f'{count:.2g}')):,}"
