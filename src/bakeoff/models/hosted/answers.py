"""Reads a value or a class from a reply, whether it is JSON or prose. A doubt is no answer."""

import json
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

MONEY = r"[$€£¥₹₩]|\b(?:USD|EUR|GBP|INR|Rs\.?)"
GROUPED = r"\d{1,3}(?:[.,\u202f\u00a0]\d{2,3})+(?:[.,]\d+)?(?![\de])"
FIGURE = GROUPED + r"|\d+(?:[.,]\d+)?(?:e[+-]?\d{1,3})?|\.\d+"
NUMBER = re.compile(
    rf"(?<![\w.,])(?P<minus>[-−])?(?P<before>(?:US)?(?:{MONEY}) ?)?(?P<late_minus>[-−])?"
    rf"(?P<figure>{FIGURE})(?P<scale>[km]\b|bn\b| (?:thousand|million|billion)\b)?"
    rf"(?P<after> ?(?:{MONEY}|dollars|euros|rupees)(?! ?\d))?",
    re.IGNORECASE,
)
SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
CUE = re.compile(
    r"(?i)(\b(is|be|at|for|say|about|around|roughly|approximately|between|costs?|worth)|[:=~≈])[\s*\"]*$"
)
RANGE = re.compile(r"\s*(-|–|—|to|and)\s*")
APOLOGY = re.compile(r"(?i)\b(sorry|cannot|can['’]t|unable|not able|don['’]t (know|have))\b")
THOUGHTS = re.compile(r"(?s)<think>.*?</think>")
TRUTHS = {"true": "yes", "yes": "true", "false": "no", "no": "false"}
# A class that the server did not list among a token's likeliest still has some chance.
FLOOR = 1e-5


def read_value(reply: str) -> float | None:
    answer = _answer(reply)
    value = _prose_value(answer) if isinstance(answer, str) else answer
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
    if answer != _without_thoughts(reply) or APOLOGY.search(text):  # JSON has no prose around it
        return None
    longest_first = "|".join(map(re.escape, sorted(known, key=len, reverse=True)))
    mention = re.compile(rf"(?<![\w-])({longest_first})(?![\w-]|\.\d)")
    folded = _fold(text)
    if opening := re.match(rf"[*_\"' ]*({longest_first})[*_\"']*(?:[,:;!]|\.(?!\d))", folded):
        return known.index(opening[1])
    for part in (" ".join(re.findall(r"\*\*(.+?)\*\*", folded)), folded):
        named = {
            found[1]
            for found in mention.finditer(part)
            if not re.search(r"(\bnot|n['’]t|\bno|\bnever) (\w+ ){0,2}\W*$", part[: found.start()])
            # In a sentence these are more often words than classes.
            and (
                part is not folded
                or found[1] not in ("no", "a", "i")
                or part.rstrip(".").endswith(f" {found[1]}")
            )
        }
        if named:
            return known.index(named.pop()) if len(named) == 1 else None
    return None


def class_shares(tokens: Sequence[Any], chosen: int, names: Sequence[str]) -> np.ndarray:
    """Follows the chosen class's tokens. Where another token was likely, its chance goes to the
    classes that it would have begun."""
    known, text = [name.lower() for name in names], "".join(token[0] for token in tokens).lower()
    key = re.search(r'"answer"\s*:', text)
    found = re.compile(rf"(?<!\w){re.escape(known[chosen])}").search(text, key.end() if key else 0)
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
            fitting = [i for i, name in enumerate(known) if _could_begin(written, name)]
            if other != token and written and fitting:
                shares[fitting] += path * math.exp(chance) / len(fitting)
        path *= math.exp(logprob)
    shares[chosen] += path
    return shares / shares.sum()


def _could_begin(written: str, name: str) -> bool:
    return name.startswith(written) or written.rstrip('"}.*\n') == name


def _without_thoughts(reply: str) -> str:
    return THOUGHTS.sub("", reply).strip()


def _answer(reply: str) -> Any:
    """The value in a JSON object, or else the text."""
    text = _without_thoughts(reply)
    try:
        fields = json.loads(text[text.index("{") : text.rindex("}") + 1])
    except (ValueError, RecursionError):
        return text
    return fields.get("answer", next(iter(fields.values())) if len(fields) == 1 else None)


def _fold(text: str) -> str:
    return " ".join(text.casefold().replace("_", " ").split())


def _prose_value(text: str) -> float | None:
    """Of its numbers, the one that is in bold, is money, or follows a word such as "about"."""
    found: list[tuple[int, float, int]] = []  # weight, value and end
    for match in NUMBER.finditer(text):
        money, rest = bool(match["before"] or match["after"]), text[match.end() :]
        scale = (match["scale"] or "").strip().lower()
        alone = len(text.split()) <= 2
        if re.match(r"\w|-[^\W\d]|/\d", rest) or (len(scale) == 1 and not (money or alone)):
            continue  # as in 12V, 2-pack and 4K
        if (size := _figure(match["figure"])) is None:
            continue
        value = size * SCALES.get(scale, 1) * (-1 if match["minus"] or match["late_minus"] else 1)
        lead = text[: match.start()]
        weight = 4 * (lead.count("**") % 2) + 2 * money + bool(alone or CUE.search(lead[-30:]))
        if found and RANGE.fullmatch(text[found[-1][2] : match.start()]):
            before, low, _ = found.pop()
            low *= SCALES.get(scale, 1) if low * SCALES.get(scale, 1) <= value else 1
            weight, value = max(weight, before), (low + value) / 2
        found.append((weight, value, match.end()))
    best = max((weight for weight, _, _ in found), default=0)
    values = {value for weight, value, _ in found if weight == best}
    sure = best >= (3 if APOLOGY.search(text) else 1)
    return values.pop() if sure and len(values) == 1 else None


def _figure(digits: str) -> float | None:
    digits = re.sub(r"\s", "", digits)
    thousands = re.fullmatch(r"[1-9]\d{0,2}(,\d{2,3})*,\d{3}", digits)
    if digits.rfind(",") > digits.rfind(".") and not thousands:
        digits = digits.replace(".", "").replace(",", ".")
    elif re.fullmatch(r"\d{1,3}(\.\d{3}){2,}", digits):
        digits = digits.replace(".", "")
    try:
        return float(digits.replace(",", ""))
    except ValueError:
        return None
