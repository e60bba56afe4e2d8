"""Finds the number or the class that a sentence gives as its answer. A doubt is no answer."""

import re
from collections.abc import Sequence
from typing import NamedTuple

MONEY = r"[$€£¥₹₩]|\b(?:USD|EUR|GBP|INR|Rs\.?)"
GROUPED = r"\d{1,3}(?:[.,]\d{2,3}|[ \u202f\u00a0]\d{3})+(?:[.,]\d+)?(?![\de])"
FIGURE = GROUPED + r"|\d+(?:[.,]\d+)?(?:e[+-]?\d{1,3})?|\.\d+"
NUMBER = re.compile(
    rf"(?<![\w.,^])(?P<minus>[-−])?(?P<before>(?:US)?(?:{MONEY}) ?)?(?P<late_minus>[-−])?"
    rf"(?P<figure>{FIGURE})(?: ?(?P<scale>k|m|bn|thousand|million|billion|cents)\b)?"
    rf"(?P<after> ?(?:{MONEY}|dollars|euros|rupees)(?! ?\d))?",
    re.IGNORECASE,
)
SCALES = {"k": 1e3, "thousand": 1e3, "m": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9}
SCALES |= {"cents": 0.01, "": 1}
CUE = re.compile(
    r"(?i)(\b(is|be|at|for|say|about|around|near|roughly|approximately|between|costs?|worth)"
    r"|[:=~≈])[\s*\"]*$"
)
# After a plain answer comes at most a unit, and then the sentence ends.
CLOSES = re.compile(r"(?: ?%| [^\W\d]+)?[*\" ]*(?:[.,;!)\n(]|$)")
APOLOGY = re.compile(
    r"(?i)\b(sorry|cannot|can['’]t|unable|not able|refuse|don['’]t (know|have)|need more"
    r"|(not|im) ?possible|no (way|estimate)|not enough|hard to (say|tell))\b"
)
DENIAL = re.compile(r"\b(not|no|never|nor|neither|unlikely|hardly|than)\b|n['’]t\b")
# In a sentence these are more often words than classes.
WORDS = ("no", "a", "i")


class _Mention(NamedTuple):
    weight: int
    value: float
    start: int
    end: int


def value_in(text: str) -> float | None:
    """Of its numbers, the one that is money, is in bold, or follows a word such as "about"."""
    found: list[_Mention] = []
    for match in NUMBER.finditer(text):
        if (mention := _mention(text, match)) is None:
            continue
        if found and (span := _range(text, found[-1], mention, match)):
            found[-1] = span
        else:
            found.append(mention)
    best = max((mention.weight for mention in found), default=0)
    values = {mention.value for mention in found if mention.weight == best}
    sure = best >= (5 if APOLOGY.search(text) else 1)
    return values.pop() if sure and len(values) == 1 else None


def class_in(text: str, names: Sequence[str]) -> int | None:
    """The one class that is named and not denied. `text` and `names` are in lower case."""
    if APOLOGY.search(text):
        return None
    choices = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    mention = re.compile(rf"(?<![\w-])(?<!\d\.)({choices})(?![\w-]|\.\d)")
    named = set()
    for clause in re.split(r"[,;:!?\n]|\.(?!\d)| but ", text.replace("*", "")):
        own = [m[1] for m in mention.finditer(clause)]
        own = [name for name in own if name not in WORDS or clause.split()[-1] == name]
        others = re.sub("|".join(map(re.escape, own)), " ", clause)  # a class may be "not spam"
        if own and (" or " in others or not DENIAL.search(others)):
            named.update(own)
    return names.index(named.pop()) if len(named) == 1 else None


def _mention(text: str, match: re.Match[str]) -> _Mention | None:
    lead, rest, scale = text[: match.start()], text[match.end() :], (match["scale"] or "").lower()
    money = bool(match["before"] or match["after"] or scale == "cents")
    alone, size = len(text.split()) <= 2, _figure(match["figure"])
    if size is None or re.match(r"\w|-[^\W\d]|/\d| ?[x×] ?\d", rest):  # as in 12V and 2-pack
        return None
    if scale == "m" and not (money or alone):  # as in a 2m cable
        return None
    closes = money or bool(CLOSES.match(rest))
    bold = lead.count("**") % 2 and (money or (lead.endswith("**") and "**" in rest[:12]))
    cued = alone or (closes and CUE.search(lead[-30:]))
    sign = -1 if match["minus"] or match["late_minus"] else 1
    weight = 4 * money + 2 * bool(bold) + bool(cued)
    return _Mention(weight, sign * size * SCALES[scale], *match.span())


def _range(text: str, low: _Mention, high: _Mention, match: re.Match[str]) -> _Mention | None:
    """Its middle."""
    lead, joint = text[: low.start], text[low.end : high.start].strip(" ")
    joined = joint in ("-", "–", "—", "to") or (
        joint == "and" and lead.lower().endswith("between ")
    )
    scale = SCALES[(match["scale"] or "").lower()]  # as in "2 to 3 million"
    start = low.value * (scale if low.value * scale <= high.value else 1)
    counts_things = re.match(r" ?%| (pack|piece|count|star)", text[high.end :]) and low.weight >= 4
    if not joined or start > high.value or counts_things:
        return None
    weight = max(low.weight, high.weight, bool(CUE.search(lead[-30:])))
    return _Mention(weight, (start + high.value) / 2, low.start, high.end)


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
