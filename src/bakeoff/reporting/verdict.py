"""What to ship and why, in a few sentences computed from a contest."""

import math
from dataclasses import dataclass

from bakeoff.reporting import llms
from bakeoff.reporting.standings import Contest, Standing
from bakeoff.reporting.wording import fine_dollars, score, test_size, tested, words

# A saving counts if it halves the cost, and comes to ten cents a million predictions.
CHEAPER_BY, LEAST_SAVING = 2, 0.0001
# A cheaper model stands in for the leader only if it could add at most this share to its error.
MOST_RISK = 0.1
# A gap under this share of its margin is too small to plan a test set by.
NEGLIGIBLE = 0.1


@dataclass(frozen=True)
class Verdict:
    advice: str
    findings: list[str]
    # None if no model has earned it.
    ship: Standing | None

    def __str__(self) -> str:
        return " ".join([self.advice, *self.findings])


def verdict_of(contest: Contest) -> Verdict:
    leader = contest.standings[0]
    if len(contest.standings) == 1:
        alone = f"Only {leader.name} has been scored on these {words(contest.facts).units}."
        return Verdict(alone, [f"It scores {_scored(contest)}.", *llms.limits(contest)], leader)
    ship, advice = _advice(contest)
    findings = [
        _lead(contest),
        _cheapest(contest),
        *_llm_against_the_rest(contest),
        *llms.limits(contest),
        _seeds(contest),
        _to_settle(contest, ship),
    ]
    return Verdict(advice, [finding for finding in findings if finding], ship)


def _advice(contest: Contest) -> tuple[Standing | None, str]:
    leader, close = contest.standings[0], contest.close
    if floor := next((s for s in close if s.entry.ignores_inputs), None):
        return None, f"Ship none yet: no model is shown to beat {floor.name}, which reads no input."
    if own := next((s for s in close if s.entry.is_given), None):
        return own, f"Keep {own.name}: no model is shown to beat the predictions you already have."
    floors = [s for s in contest.standings if s.entry.ignores_inputs or s.entry.is_given]
    error = abs(1 - leader.value if contest.higher_is_better else leader.value)
    safe = [leader] + [
        s
        for s in close[1:]
        if s.behind + s.margin <= MOST_RISK * error
        and all(_outcome(contest, s, floor) == "beat" for floor in floors)
    ]
    ship = _best_of_cheapest(safe)
    if ship is not leader:
        why = f"it is not shown to be worse than {leader.name}, and costs less to run"
    elif len(close) == 1:
        why = "every other model is shown to be worse"
    elif _best_of_cheapest(close) is not leader:
        why = "it leads, though not surely, and its cheaper rivals could be much worse"
    else:
        why = "it leads, though not surely, and no close rival would save much money"
    return ship, f"Ship {ship.name}: {why}."


def _best_of_cheapest(ranked: list[Standing]) -> Standing:
    least = min(map(_price, ranked))
    return next(s for s in ranked if _price(s) <= max(CHEAPER_BY * least, least + LEAST_SAVING))


def _lead(contest: Contest) -> str:
    leader, second = contest.standings[:2]
    others = len(contest.close) - 1
    doubt = f"{others} other model{' is' if others == 1 else 's are'} not shown to be worse"
    return (
        f"{leader.name} leads with {_scored(contest)}, ahead of {second.name} by "
        f"{_gap(contest, leader, second)}.{f' {doubt}.' * bool(others)}"
    )


def _cheapest(contest: Contest) -> str:
    leader, priced = contest.standings[0], [s for s in contest.close if _price(s) < math.inf]
    if not priced:
        return ""
    cheapest, each = min(priced, key=_price), _per_1000(contest)
    if len(contest.close) == 1:
        return f"{leader.name} costs {fine_dollars(leader.entry.price)} {each}."
    start = f"The cheapest model not shown to be worse is {cheapest.name}"
    if cheapest is leader:
        return f"{start} itself, at {fine_dollars(leader.entry.price)} {each}."
    return (
        f"{start}, at {fine_dollars(cheapest.entry.price)} {each} against "
        f"{fine_dollars(leader.entry.price)}. It could be worse by up to "
        f"{_amount(contest, cheapest.behind + cheapest.margin)}."
    )


def _llm_against_the_rest(contest: Contest) -> list[str]:
    if not (pair := llms.best_pair(contest)):
        has_llm = any(llms.is_llm(standing) for standing in contest.standings)
        return [f"These runs include no {'non-LLM' if has_llm else 'LLM'}."]
    llm, other = pair
    prices = [fine_dollars(standing.entry.price) for standing in pair]
    found = [
        f"The best LLM, {llm.name}, {_outcome(contest, llm, other)} the best non-LLM, {other.name}:"
        f" it is {'ahead' if llm.behind < other.behind else 'behind'} by "
        f"{_gap(contest, *sorted(pair, key=lambda s: s.behind))}. "
        f"It costs {prices[0]} {_per_1000(contest)}, against {prices[1]}."
    ]
    on_test = llms.best_pair(contest, by_validation=False) or pair
    if _outcome(contest, *on_test) != _outcome(contest, *pair):
        found.append(
            f"Validation chose those two. Of the best on the test {words(contest.facts).units}, "
            f"{on_test[0].name} {_outcome(contest, *on_test)} {on_test[1].name}."
        )
    return found


def _outcome(contest: Contest, one: Standing, other: Standing) -> str:
    if abs(one.behind - other.behind) <= contest.margin(one, other):
        return "is not shown to differ from"
    return "beat" if one.behind < other.behind else "lost to"


def _seeds(contest: Contest) -> str:
    top = contest.standings[:2]
    pooled = [s for s in contest.standings if len(s.values) > 1]
    if not pooled:
        return ""
    spans = [
        f"{s.name} spans {score(contest, min(s.values))} to {score(contest, max(s.values))} "
        f"in {len(s.values)} runs"
        for s in pooled[:2]
    ]
    overlap = max(min(s.values) for s in top) <= min(max(s.values) for s in top)
    return f"Seeds are averaged: {', and '.join(spans)}." + (
        " Another seed could swap the top two." * (overlap and any(s in pooled for s in top))
    )


def _to_settle(contest: Contest, ship: Standing | None) -> str:
    """The open question that bears most on the advice."""
    leader, close = contest.standings[0], contest.close
    doubts = [s for s in close if s.entry.ignores_inputs] + [ship, *close]
    pairs = [(leader, s) for s in doubts if s and s is not leader][:1]
    if llm_pair := llms.best_pair(contest):
        pairs.append(llm_pair)
    found = {}
    for one, other in pairs:
        gap, margin = abs(one.behind - other.behind), contest.margin(one, other)
        if margin and gap <= margin:
            count = rows_to_settle(test_size(contest.facts), max(gap, NEGLIGIBLE * margin), margin)
            about = "about" if gap > NEGLIGIBLE * margin else "over"
            more = tested(contest.facts, count).replace(" test", " more test", 1)
            names = contest.short_name(one), contest.short_name(other)
            found[frozenset(names)] = f"Telling {' from '.join(names)} would take {about} {more}."
    return " ".join(found.values())


def rows_to_settle(rows: int, gap: float, margin: float) -> int:
    """How many more would show a true `gap`, to two digits."""
    # Doubled for a four in five chance of showing it, not an even one.
    more = rows * (2 * (margin / gap) ** 2 - 1)
    step = 10 ** max(math.floor(math.log10(more)) - 1, 0)
    return math.ceil(more / step) * step


def _scored(contest: Contest) -> str:
    leader = contest.standings[0]
    value, low, high = (score(contest, each) for each in (leader.value, leader.low, leader.high))
    return f"{contest.metric} {value} (95% interval {low} to {high})"


def _gap(contest: Contest, ahead: Standing, behind: Standing) -> str:
    gap, margin = behind.behind - ahead.behind, contest.margin(ahead, behind)
    low, high = score(contest, gap - margin), score(contest, gap + margin)
    return f"{score(contest, gap)} (paired interval {low} to {high})"


def _amount(contest: Contest, amount: float) -> str:
    value = contest.standings[0].value
    share = f", or {amount / value:.0%}" if value and not contest.higher_is_better else ""
    return score(contest, amount) + share


def _per_1000(contest: Contest) -> str:
    rows = words(contest.facts).rows
    return f"per 1,000 {'predictions' if rows == 'rows' else rows}"


def _price(standing: Standing) -> float:
    return math.inf if math.isnan(standing.entry.price) else standing.entry.price
