"""Which runs are an LLM's, and how far their results reach."""

import math
import re
from pathlib import PurePath

from bakeoff.reporting.standings import Contest, Standing
from bakeoff.run_folder import RunFolder

LARGE_PARAMETERS, MOST_NAMED = 7e9, 6


def is_llm(standing: Standing) -> bool:
    return bool({"base", "api_model"} & standing.entry.runs[0].result["details"].keys())


def best_pair(contest: Contest, by_validation: bool = True) -> tuple[Standing, Standing] | None:
    """The best LLM and the best other model. What made a user's own predictions is unknown."""
    known = [standing for standing in contest.standings if not standing.entry.is_given]
    sides = [s for s in known if is_llm(s)], [s for s in known if not is_llm(s)]
    if not all(sides):
        return None
    llm, other = (_validated_best(contest, side) if by_validation else side[0] for side in sides)
    return llm, other


def limits(contest: Contest) -> list[str]:
    """Each LLM's base and token limit, and what was cut short."""
    llms = [standing for standing in contest.standings if is_llm(standing)]
    name = contest.short_name
    found = [f"{name(s)} is {described(s.entry.runs[0])}." for s in llms[:MOST_NAMED]]
    if len(llms) > MOST_NAMED:
        found.append(f"The report's details name the other {len(llms) - MOST_NAMED} bases.")
    sizes = [_parameters(s.entry.runs[0]) for s in llms]
    if sizes and all(size and size < LARGE_PARAMETERS for size in sizes):
        largest = _short(max(filter(None, sizes)))
        found.append(f"A result at {largest} parameters is no evidence about an 8B model.")
    elif sizes:
        found.append("Each result holds for that model alone, not for larger or smaller ones.")
    sentences = [" ".join(found)] if found else []
    for standing in contest.standings:
        details = standing.entry.runs[0].result["details"]
        if "planned_steps" in details:
            sentences.append(
                f"The time limit ended {name(standing)}'s training at step {details['steps']:,} of "
                f"{details['planned_steps']:,}, so it may be better than it looks."
            )
    return sentences


def _validated_best(contest: Contest, side: list[Standing]) -> Standing:
    """The first by test score if validation can't rank them all. The margins allow for that."""
    sign = -1 if contest.higher_is_better else 1
    losses = [sign * standing.entry.mean("val_metrics", contest.metric) for standing in side]
    validations = {standing.entry.runs[0].result["val_fingerprint"] for standing in side}
    if len(validations) > 1 or any(map(math.isnan, losses)):
        return side[0]
    return side[losses.index(min(losses))]


def described(run: RunFolder) -> str:
    details = run.result["details"]
    if "api_model" in details:
        most = run.config["model"].get("max_characters")
        shown = f", shown up to {most:,} characters a row" if most else ""
        return f"the API model {details['api_model']}{shown}"
    base, size, most = str(details["base"]), _parameters(run), details.get("max_length")
    name = PurePath(base).name if PurePath(base).is_absolute() else base
    parameters = f" ({_short(size)} parameters)" if size else ""
    return name + parameters + (f", reading up to {most:,} tokens at a time" if most else "")


def _parameters(run: RunFolder) -> float | None:
    """As recorded, or else as in a name such as SmolLM2-135M."""
    details = run.result["details"]
    named = re.search(r"(?i)\b(\d+(?:\.\d+)?)([MB])\b", PurePath(str(details.get("base"))).name)
    in_name = float(named[1]) * (1e6 if named[2] in "Mm" else 1e9) if named else None
    return details.get("parameters") or in_name


def _short(count: float) -> str:
    return f"{count / 1e9:.2g}B" if count >= 1e9 else f"{count / 1e6:.3g}M"
