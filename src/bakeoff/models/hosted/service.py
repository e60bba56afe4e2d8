"""The server named in the environment: its client, its passing faults and its refusals.

The address and the key come from the environment alone, so no run folder can redirect the key.
"""

import os
import random
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any
from urllib.parse import urlsplit

import openai

from bakeoff.errors import UserError, require
from bakeoff.models.hosted.prices import listed

OPENAI = "https://api.openai.com/v1"
LOCAL_HOSTS = ("localhost", "127.0.0.1", "::1")
FIRST_PAUSE, LONGEST_PAUSE, LONGEST_RETRY_AFTER = 0.5, 20.0, 600
# Tries at one request. A server that has never answered gets few, and a rate limit many.
TRIES, FIRST_TRIES, LIMITED_TRIES = 8, 3, 40
KEPT = " Replies already paid for are kept, and `bakeoff resume` goes on from them."


class Service:
    if_unknown = "Check model.name, and that OPENAI_BASE_URL ends in /v1."

    def __init__(self, model: str, timeout: float, sends: bool = True) -> None:
        self.model, self.timeout, self.has_answered = model, timeout, False
        self._key = os.environ.get("OPENAI_API_KEY", "").strip()
        given = os.environ.get("OPENAI_BASE_URL", "").strip() or OPENAI
        url = urlsplit(given)
        require(
            url.scheme in ("http", "https") and url.hostname,
            "OPENAI_BASE_URL must be an address such as http://localhost:8080/v1.",
        )
        # Without the password or query that it may hold.
        self.address = f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"
        self.remote = url.hostname not in LOCAL_HOSTS
        require(
            self._key or not (self.remote and sends),
            f"There is no key for {self.address}. Set OPENAI_API_KEY, or set OPENAI_BASE_URL to a "
            "server on this machine.",
        )
        require(
            re.fullmatch(r"[!-~]*", self._key),
            "OPENAI_API_KEY has spaces or other characters that no key has. Copy it again.",
        )
        # The SDK's own retries would repeat a POST unseen, and wait on an empty account.
        self.client = openai.OpenAI(
            base_url=given, api_key=self._key or "none", max_retries=0, timeout=timeout
        )

    def require_same(self, earlier: str | None) -> None:
        """A run's rows go to no other server. On this machine, a server may change its port."""
        both_local = not self.remote and urlsplit(earlier or "").hostname in LOCAL_HOSTS
        require(
            earlier in (None, self.address) or both_local,
            f"This run asked {earlier}, but rows would now go to {self.address}. "
            "Set OPENAI_BASE_URL to the first.",
        )

    def without_key(self, text: str) -> str:
        """Servers echo a key, whole or in part. A word such as "none" is no key."""
        text = text.replace(self._key, "<key>") if len(self._key) >= 8 else text
        return re.sub(r"\bsk-[\w*.-]{8,}", "<key>", text)

    def pause_after(self, error: openai.APIError, tries: int) -> float | None:
        """Seconds to wait before another try, or None if there should be none."""
        status = getattr(error, "status_code", None)
        passing = status is None or status in (408, 409, 429) or status >= 500
        most = LIMITED_TRIES if status == 429 else TRIES
        if status is None and not self.has_answered:
            most = FIRST_TRIES
        if not passing or _is_out_of_credit(error) or tries >= most:
            return None
        if (asked := self._retry_after(error)) is not None:
            return asked + random.uniform(0, 0.1) if asked <= LONGEST_RETRY_AFTER else None
        return min(FIRST_PAUSE * 2 ** (tries - 1), LONGEST_PAUSE) * random.uniform(0.75, 1)

    def patiently[T](self, call: Callable[[], T]) -> T:
        """For calls that do no harm if they are made twice."""
        tries = 0
        while True:
            try:
                answer = call()
            except openai.APIError as error:
                if (pause := self.pause_after(error, tries := tries + 1)) is None:
                    raise
                time.sleep(pause)
            else:
                self.has_answered = True
                return answer

    def once[T](self, find: Callable[[], T | None], create: Callable[[], T]) -> T:
        """Creates what `find` can't find. A request whose reply was lost may still have worked."""

        def attempt() -> T:
            if found := self.patiently(find):
                return found
            try:
                return create()
            except openai.APIConnectionError, openai.InternalServerError:
                for pause in (1, 4, 10):
                    time.sleep(pause * FIRST_PAUSE)
                    if found := self.patiently(find):
                        return found
                raise

        return self.patiently(attempt)

    def upload(self, name: str, content: bytes, purpose: Any) -> str:
        files = self.client.with_options(timeout=max(self.timeout, len(content) / 1e5)).files
        file = self.patiently(lambda: files.create(file=(name, content), purpose=purpose))
        pauses = polling()
        while file.status in ("pending", "running"):  # Azure checks a file before it can be used
            next(pauses)
            file = self.patiently(lambda: files.retrieve(file.id))  # noqa: B023
        require(file.status != "error", f"The server refused {name}: {file.status_details}")
        return file.id

    @contextmanager
    def explaining(self) -> Iterator[None]:
        try:
            yield
        except openai.APIError as error:
            # Not chained: the SDK's error may quote the key.
            raise UserError(self._cause(error) + KEPT * self.has_answered) from None

    def said(self, error: openai.APIError) -> str:
        body: Any = error.body
        text = body.get("message", body) if isinstance(body, dict) else body or error.message
        return " ".join(self.without_key(str(text)).split())[:300]

    def _cause(self, error: openai.APIError) -> str:
        status, said = getattr(error, "status_code", None), f'It said: "{self.said(error)}"'
        if isinstance(error, openai.APITimeoutError):
            return (
                f"{self.address} gives no reply within {self.timeout:g} s. "
                "Raise model.timeout or lower model.concurrency."
            )
        if status is None:
            return f"{self.address} can't be reached. Check OPENAI_BASE_URL, and that it is up."
        if _is_out_of_credit(error):
            return f"The account has no credit left, or is at its spending limit. {said}"
        if status == 401:
            why = (
                "refuses OPENAI_API_KEY"
                if self._key
                else "needs a key, and OPENAI_API_KEY is not set"
            )
            return f"{self.address} {why}. {said}"
        if status in (404, 410) or "model_not" in str(error.code):
            ends = listed(self.model).get("retires")
            return (
                f"{self.address} does not offer {self.model!r}, or this request: the model may be "
                f"unknown or retired{f' (OpenAI ends it on {ends})' * bool(ends)}. {said} "
                f"{self.if_unknown}"
            )
        if status == 429:
            return f"{self.address} keeps limiting the rate. {said} Lower model.concurrency."
        return f"{self.address} answers with error {status}. {said}"

    def _retry_after(self, error: openai.APIError) -> float | None:
        if not isinstance(error, openai.APIStatusError):
            return None
        seconds = self.client._parse_retry_after_header(error.response.headers)
        return None if seconds is None else max(seconds, 0)


def polling() -> Iterator[None]:
    """Each `next` waits a little longer."""
    pause = FIRST_PAUSE
    while True:
        time.sleep(pause)
        pause = min(1.3 * pause, LONGEST_PAUSE)
        yield


def _is_out_of_credit(error: openai.APIError) -> bool:
    return getattr(error, "status_code", 0) == 402 or "insufficient_quota" in (
        error.type,
        error.code,
    )
