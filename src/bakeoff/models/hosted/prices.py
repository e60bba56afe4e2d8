"""What tokens cost, and how many a request holds."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Any, NamedTuple

import yaml

from bakeoff.errors import require

BATCH_SHARE = 0.5
# For estimates only. Product text and figures are denser than prose.
BYTES_PER_TOKEN, USUAL_REPLY_TOKENS = 3.5, 12
# The marks around a message, and what a server may put before the first.
MESSAGE_TOKENS, REQUEST_TOKENS = 6, 40


class Usage(NamedTuple):
    input: int
    output: int
    # Parts of `input` that the server's own cache gave or took.
    cached: int = 0
    cache_write: int = 0

    @property
    def tokens(self) -> int:
        return self.input + self.output


@dataclass(frozen=True)
class Price:
    """Dollars a million tokens. None is unknown."""

    input: float | None = None
    output: float | None = None
    training: float | None = None
    cached: float | None = None
    cache_write: float | None = None
    checked: str | None = None

    @classmethod
    def of(cls, name: str, given: Mapping[str, float | None]) -> Price:
        require(isinstance(given, dict), "Set a price as in model.price.input=0.15.")
        own = {key: value for key, value in given.items() if value is not None}
        for key, value in own.items():
            good = type(value) in (int, float) and value >= 0
            require(good, f"model.price.{key}={value} must be dollars a million tokens.")
        require(
            ("input" in own) == ("output" in own),
            "Give both model.price.input and model.price.output, in dollars a million tokens.",
        )
        entry = {k: v for k, v in listed(name).items() if k in cls.__dataclass_fields__}
        return cls(**({"training": entry.get("training")} if "input" in own else entry) | own)

    def usd(self, usage: Usage, batch: bool = False) -> float | None:
        if self.input is None or self.output is None:
            return None
        total = usage.input * self.input + usage.output * self.output
        for tokens, rate in ((usage.cached, self.cached), (usage.cache_write, self.cache_write)):
            total += 0 if rate is None else tokens * (rate - self.input)
        return total / 1e6 * (BATCH_SHARE if batch else 1)

    def __str__(self) -> str:
        if self.input is None:
            return "an unknown price"
        source = f"listed {self.checked}" if self.checked else "as given"
        return f"${self.input:g} in and ${self.output:g} out a million tokens ({source})"


def listed(name: str) -> dict[str, Any]:
    """Its entry in conf/api_models.yaml, if any."""
    tuned = re.fullmatch(r"ft:([^:]+).*|(.+)\.ft-.*", name)  # OpenAI's form, and Azure's
    base = re.sub(r"-\d{4}-\d\d-\d\d$", "", (tuned[1] or tuned[2]) if tuned else name)
    return _catalogue().get("ft:" * bool(tuned) + base, {})


def most_usage(request: Mapping[str, Any]) -> Usage:
    """No request can use more, as no token is shorter than a byte."""
    size = _bytes(request) + MESSAGE_TOKENS * len(request["messages"]) + REQUEST_TOKENS
    return Usage(size, _reply_limit(request), cache_write=size)


def likely_usage(request: Mapping[str, Any]) -> Usage:
    size = round(_bytes(request) / BYTES_PER_TOKEN) + MESSAGE_TOKENS * len(request["messages"])
    reasons, limit = request.get("reasoning_effort", "none") != "none", _reply_limit(request)
    return Usage(size, limit // 8 if reasons else min(limit, USUAL_REPLY_TOKENS))


def total(usages: list[Usage]) -> Usage:
    return Usage(*map(sum, zip(Usage(0, 0), *usages, strict=True)))


def _bytes(request: Mapping[str, Any]) -> int:
    schema = json.dumps(request["response_format"]) if "response_format" in request else ""
    return len(schema) + sum(len(message["content"].encode()) for message in request["messages"])


def _reply_limit(request: Mapping[str, Any]) -> int:
    return request.get("max_completion_tokens") or request.get("max_tokens", 0)


@cache
def _catalogue() -> dict[str, dict[str, Any]]:
    return yaml.safe_load((files("bakeoff.conf") / "api_models.yaml").read_text("utf-8"))
