"""Sends requests side by side, within the budget, and waits when the server says so."""

import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from typing import Any

import openai

from bakeoff.console import progress
from bakeoff.errors import require
from bakeoff.models.hosted.budget import NOTHING, Amount, Budget
from bakeoff.models.hosted.prices import most_usage
from bakeoff.models.hosted.replies import Replies, Reply

# The server turns down this request, as for its length or its content, and may take others.
REJECTIONS = (400, 413, 422)


class Sender:
    def __init__(self, replies: Replies, budget: Budget) -> None:
        self.replies, self.service, self.budget = replies, replies.service, budget
        self._stop, self._lock = threading.Event(), threading.Lock()
        self._quiet_until, self._last_arrival = 0.0, time.monotonic()

    def send_all(
        self, requests: Mapping[str, Any], concurrency: int, arrived: Callable[[str, Reply], None]
    ) -> None:
        """However it ends, the requests in flight are waited for: they are being paid for."""
        self._stop.clear()
        self._last_arrival = time.monotonic()
        with _draining_on_sigterm(), ThreadPoolExecutor(concurrency) as pool:
            try:
                sent = {pool.submit(self._send, *pair): pair[0] for pair in requests.items()}
                bar = progress("asking", as_completed(sent), total=len(sent))
                for future in bar:
                    if reply := future.result():
                        arrived(sent[future], reply)
                    bar.set_postfix_str(str(self.budget), refresh=False)
            finally:
                self._stop.set()

    def _send(self, key: str, request: Any) -> Reply | None:
        """None if the run has stopped."""
        tries = 0
        try:
            while not self._stop.wait(max(self._quiet_until - time.monotonic(), 0)):
                try:
                    if time.monotonic() >= self._quiet_until:
                        return self._try(key, request)
                except openai.APIError as error:
                    status = getattr(error, "status_code", None)
                    if status in REJECTIONS and "model_not" not in str(error.code):
                        return self.replies.keep_rejection(key, error)
                    if (pause := self.service.pause_after(error, tries := tries + 1)) is None:
                        raise
                    if status == 429:  # the limit is the account's, so every request waits
                        self._quiet_until = max(self._quiet_until, time.monotonic() + pause)
                    self._stop.wait(pause)
        except BaseException:
            self._stop.set()
            raise
        return None

    def _try(self, key: str, request: Any) -> Reply | None:
        usage = most_usage(request)
        most, cost = Amount(usage.tokens, self.replies.price.usd(usage)), NOTHING
        self.budget.hold(most)
        try:
            if self._stop.is_set():
                return None
            # As plain JSON: the SDK's typed models cost more time than the rest of a call.
            body = self.service.client.post("/chat/completions", body=request, cast_to=object)
            require(
                isinstance(body, dict) and "choices" in body,
                f"{self.service.address} is no chat API. Check OPENAI_BASE_URL.",
            )
            self.service.has_answered = True
            reply = self.replies.keep(key, request, body, self._since_last_arrival())
            cost = reply.amount
            return reply
        except openai.APIConnectionError as error:
            if "Connect" not in type(error.__cause__).__name__:
                cost = most  # it went out, so it may be billed
            raise
        finally:
            self.budget.settle(most, cost)

    def _since_last_arrival(self) -> float:
        with self._lock:
            before, self._last_arrival = self._last_arrival, time.monotonic()
            return self._last_arrival - before


@contextmanager
def _draining_on_sigterm() -> Iterator[None]:
    def stop(number: int, _: Any) -> None:
        signal.signal(number, signal.SIG_IGN)
        sys.exit(128 + number)

    is_main = threading.current_thread() is threading.main_thread()
    if taken := is_main and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL:
        signal.signal(signal.SIGTERM, stop)
    try:
        yield
    finally:
        if taken:
            signal.signal(signal.SIGTERM, signal.SIG_DFL)
