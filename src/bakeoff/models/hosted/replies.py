"""Replies, each kept on disk from the moment it arrives, so that none is paid for twice."""

import json
import time
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from bakeoff.cache import cache_folder
from bakeoff.digests import digest
from bakeoff.models.hosted.budget import Amount
from bakeoff.models.hosted.prices import Price, Usage, likely_usage
from bakeoff.models.hosted.service import Service


@dataclass(frozen=True)
class Reply:
    text: str = ""
    # Why it holds no answer, if the server says so: "refused", "cut off" or "rejected".
    fault: str | None = None
    # For each token: its text, its log-probability, and those of the likeliest others.
    logprobs: list[tuple[str, float, dict[str, float]]] | None = None
    usage: tuple[int, ...] = (0, 0)
    usd: float | None = 0.0
    # Its share of the time that all took together.
    seconds: float = 0.0
    # The id of the run that paid.
    payer: str | None = None

    @property
    def amount(self) -> Amount:
        return Amount(Usage(*self.usage).tokens, self.usd)


class Replies:
    def __init__(self, service: Service, price: Price, payer: str | None) -> None:
        self.service, self.price, self.payer = service, price, payer
        self.folder = cache_folder("replies")

    def key(self, request: Mapping[str, Any]) -> str:
        return digest([self.service.address, request])

    def find(self, key: str) -> Reply | None:
        stored = read_note(self._file(key))
        return stored and Reply(**stored)

    def keep(self, key: str, request: Any, body: Any, seconds: float, batch: bool = False) -> Reply:
        """`body` is a chat completion, as JSON. Compatible servers leave out many of its parts."""
        choice = (body.get("choices") or [{}])[0]
        message, finish = choice.get("message") or {}, choice.get("finish_reason")
        refused = message.get("refusal") or finish == "content_filter"
        text, usage = _plain(message.get("content")), _usage(body.get("usage"), request)
        hidden = self.service.without_key(text)
        tokens = (choice.get("logprobs") or {}).get("content") if hidden == text else None
        reply = Reply(
            hidden,
            "refused" if refused else "cut off" if finish == "length" else None,
            [_token(token) for token in tokens] if tokens else None,
            usage,
            self.price.usd(usage, batch),
            seconds,
            self.payer,
        )
        write_note(self._file(key), asdict(reply))
        return reply

    def keep_rejection(self, key: str, error: Any) -> Reply:
        reply = Reply(f"{self.service.said(error)} {error.param or ''}", "rejected")
        write_note(self._file(key), asdict(reply))
        return reply

    def _file(self, key: str) -> Path:
        return self.folder / key[:2] / f"{key}.json"


def read_note(file: Path) -> Any:
    """None if it is absent, or was cut short by a power cut."""
    try:
        return json.loads(file.read_bytes())
    except FileNotFoundError, ValueError:
        return None


def write_note(file: Path, content: Any) -> None:
    file.parent.mkdir(exist_ok=True)
    draft = file.with_suffix(f".{time.monotonic_ns()}")
    draft.write_text(json.dumps(content))
    draft.replace(file)


def _plain(content: Any) -> str:
    if isinstance(content, list):
        return "".join(part.get("text", "") for part in content)
    return content or ""


def _token(token: dict[str, Any]) -> tuple[str, float, dict[str, float]]:
    others = token.get("top_logprobs") or ()
    known = {other["token"]: other["logprob"] for other in others if other["logprob"] is not None}
    return token["token"], token["logprob"] or 0.0, known


def _usage(told: dict[str, Any] | None, request: Any) -> Usage:
    if not told or told.get("prompt_tokens") is None:
        return likely_usage(request)
    parts = told.get("prompt_tokens_details") or {}
    cache = (parts.get(key) or 0 for key in ("cached_tokens", "cache_write_tokens"))
    return Usage(told["prompt_tokens"], told.get("completion_tokens") or 0, *cache)
