"""Reads a value or a class from a reply, and class probabilities from its tokens."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from bakeoff.models.hosted.prose import class_in, value_in

THOUGHTS = re.compile(r"(?s)<think>.*?(</think>|$)")
# A server that ignores the schema may name its one field anything, but these are no answers.
NOT_ANSWERS = re.compile(r"(?i)error|status|code|confiden|probab|reason|explan|message")
TRUTHS = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
# A class that the server did not list among a token's likeliest still has some chance.
FLOOR = 1e-5


def read_value(reply: str) -> float | None:
    answer = _answer(reply)
    value: Any = value_in(answer) if isinstance(answer, str) else answer
    return float(value) if type(value) in (int, float) and abs(value) < 1e300 else None


def read_class(reply: str, names: Sequence[str]) -> int | None:
    """Its position in `names`."""
    answer = _answer(reply)
    text = answer if isinstance(answer, str) else json.dumps(answer).removesuffix(".0")
    if text.strip() in names:
        return names.index(text.strip())
    known, bare = [_fold(name) for name in names], _fold(text).strip("*_`'\".! ")
    for spelling in (_fold(text), bare, TRUTHS.get(bare)):
        if spelling in known:
            return known.index(spelling)
    is_prose = answer == _without_thoughts(reply)
    return class_in("\n".join(map(_fold, text.splitlines())), known) if is_prose else None


def class_shares(tokens: Sequence[Any], chosen: int, names: Sequence[str]) -> np.ndarray:
    """Follows the chosen class's tokens. Where another token was likely, its chance goes to the
    classes that it would have begun."""
    known, text = [name.lower() for name in names], "".join(token[0] for token in tokens).lower()
    # The answer comes after any thoughts, and after its key.
    start = max((mark.end() for mark in re.finditer(r'</think>|"answer"\s*:', text)), default=0)
    found = re.compile(rf"(?<!\w){re.escape(known[chosen])}").search(text, start)
    shares, path, end = np.full(len(names), FLOOR), 1.0, 0
    if not found:  # such as a name whose letters were escaped
        sure = max(math.exp(sum(token[1] for token in tokens)), 0.51)
        shares += (1 - sure) / (len(names) - 1)
        shares[chosen] = sure
        return shares / shares.sum()
    for token, logprob, others in tokens:
        start, end = end, end + len(token.lower())
        if end <= found.start():
            continue
        so_far = text[found.start() : start]
        if [name for name in known if name.startswith(so_far)] in ([known[chosen]], []):
            break
        for other, chance in others.items():
            written = so_far + other.lower() if so_far else other.lower().lstrip(' \n":*')
            whole = [i for i, name in enumerate(known) if name == written.rstrip('"}.*\n')]
            fitting = whole or [i for i, name in enumerate(known) if name.startswith(written)]
            if other != token and written and fitting:
                shares[fitting] += path * math.exp(chance) / len(fitting)
        path *= math.exp(logprob)
    shares[chosen] += path
    return shares / shares.sum()


def _without_thoughts(reply: str) -> str:
    return THOUGHTS.sub("", reply).strip()


def _answer(reply: str) -> Any:
    """The value in a JSON object, or else the text."""
    text = _without_thoughts(reply)
    try:
        fields = json.loads(text[text.index("{") : text.rindex("}") + 1])
    except ValueError, RecursionError:
        return text
    own = [value for key, value in fields.items() if not NOT_ANSWERS.search(key)]
    return fields.get("answer", own[0] if len(own) == 1 else None)


def _fold(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split())
