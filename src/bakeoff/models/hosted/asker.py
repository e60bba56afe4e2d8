"""Gets a reply to each chat: from the cache, a batch or the server, within the budget."""

import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from filelock import FileLock, Timeout

from bakeoff.cache import cache_folder
from bakeoff.console import say
from bakeoff.errors import require
from bakeoff.models.hosted.batches import Batches
from bakeoff.models.hosted.budget import Amount, Budget
from bakeoff.models.hosted.chats import Chat
from bakeoff.models.hosted.direct import Sender
from bakeoff.models.hosted.prices import likely_usage, listed, most_usage, total
from bakeoff.models.hosted.replies import Replies, Reply, read_note, write_note

# Parameters that a server may not know, and what to send in their place. The first named goes.
SIMPLER: dict[str, dict[str, Any]] = {
    "reasoning_effort": {"reasoning_effort": None},
    "max_completion_tokens": {"max_completion_tokens": None},
    "top_logprobs": {"top_logprobs": 5},
    "logprobs": {"logprobs": None, "top_logprobs": None},
    "json_schema": {"response_format": None},
    "response_format": {"response_format": None},
    "temperature": {"temperature": None},
}
MOST_REJECTED_AT_FIRST = 5
WHOLE_BATCH = "A batch can't be stopped halfway, and could take"


@dataclass
class Asker:
    replies: Replies
    budget: Budget
    # A request without its messages.
    wanted: dict[str, Any]
    batch: bool
    concurrency: int

    def __post_init__(self) -> None:
        self.service, self.sender = self.replies.service, Sender(self.replies, self.budget)
        self._accepted = cache_folder("parameters") / f"{self.replies.key(self.wanted)}.json"
        # What this server has taken in place of `wanted`.
        self.parameters = read_note(self._accepted) or self.wanted
        self._counted: set[str] = set()

    def estimate(self, chats: list[Chat]) -> tuple[int, Amount, Amount]:
        """How many requests are still to be paid for, their likely cost and their highest."""
        missing = list(self._missing(self._requests(chats)).values())
        usages = (
            total([judge(request) for request in missing]) for judge in (likely_usage, most_usage)
        )
        likely, most = (Amount(u.tokens, self.replies.price.usd(u, self.batch)) for u in usages)
        return len(missing), likely, most

    def ask(self, chats: list[Chat], watch: Callable[[Reply], None]) -> list[Reply]:
        """`watch` sees each new reply, and may raise to stop the spending."""
        found: dict[str, Reply] = {}

        def arrived(key: str, reply: Reply) -> None:
            found[key] = reply
            self._counted.add(key)
            watch(reply)

        with self._in_turn(), self.service.explaining():
            batches = Batches(self.replies)
            batches.collect(self._missing(self._requests(chats)))
            concurrency = self._try_one(chats, arrived)
            missing = self._missing(self._requests(chats), found)
            if self.batch and missing:
                missing = self._in_batches(batches, missing)
            self.sender.send_all(missing, concurrency, arrived)
        keys = (self.replies.key(self.parameters | {"messages": chat}) for chat in chats)
        return [found.get(key) or self.replies.find(key) or Reply() for key in keys]

    @contextmanager
    def _in_turn(self) -> Iterator[None]:
        """A second job that may have the same requests waits, and then finds them in the cache."""
        lock = FileLock(self._accepted.with_suffix(".lock"))
        try:
            lock.acquire(timeout=5)
        except Timeout:
            say("  Waiting for another job that is asking this model.")
            lock.acquire()
        try:
            self.parameters = read_note(self._accepted) or self.wanted
            yield
        finally:
            lock.release()

    def _requests(self, chats: list[Chat]) -> dict[str, Any]:
        requests = (self.parameters | {"messages": chat} for chat in chats)
        return {self.replies.key(request): request for request in requests}

    def _missing(self, requests: dict[str, Any], found: Any = ()) -> dict[str, Any]:
        """Replies that this run paid for in an earlier attempt count against its budget."""
        missing = {}
        for key, request in requests.items():
            if key in found:
                continue
            # A rejection cost nothing, and its cause may have passed.
            if not (reply := self.replies.find(key)) or reply.fault == "rejected":
                missing[key] = request
            elif reply.payer == self.replies.payer and key not in self._counted:
                self._counted.add(key)
                self.budget.spend(reply.amount)
        return missing

    def _try_one(self, chats: list[Chat], arrived: Callable[[str, Reply], None]) -> int:
        """One request goes alone, to meet any refusal cheaply. Returns how many may go at once."""
        settled = self._accepted.exists()
        if self.batch and (settled or listed(self.wanted["model"])):
            return self.concurrency
        rejected: dict[str, Reply] = {}
        while missing := self._missing(self._requests(chats), rejected):
            start, key = time.monotonic(), next(iter(missing))
            got: dict[str, Reply] = {}
            self.sender.send_all({key: missing[key]}, 1, got.__setitem__)
            if (reply := got[key]).fault != "rejected":
                write_note(self._accepted, self.parameters)
                arrived(key, reply)
                # A server on this machine may take requests in turn, and none must time out.
                queue = max(int(self.service.timeout / 2 / (time.monotonic() - start)), 1)
                return self.concurrency if self.service.remote else min(self.concurrency, queue)
            # Once replies are paid for, other parameters would mean paying for them again.
            if settled or not self._simplify(reply.text):
                if settled or self.batch:  # a deployment may take batches alone
                    break
                rejected[key] = reply
                require(
                    len(rejected) < MOST_REJECTED_AT_FIRST,
                    f'{self.service.address} rejects all requests. It said: "{reply.text.strip()}"',
                )
        return self.concurrency

    def _simplify(self, complaint: str) -> bool:
        if re.search(r"(?i)context (length|size|window)", complaint):  # the row's own fault
            return False
        for name, change in SIMPLER.items():
            simpler = {k: v for k, v in (self.parameters | change).items() if v is not None}
            needed = name == "reasoning_effort" and self.wanted.get(name) != "none"
            known = change.keys() & self.parameters.keys()
            if name in complaint.lower() and known and simpler != self.parameters and not needed:
                if limit := name == "max_completion_tokens" and self.parameters[name]:
                    simpler["max_tokens"] = limit
                say(f"  The server does not take {name} as it was sent. Going on without that.")
                self.parameters = simpler
                return True
        return False

    def _in_batches(self, batches: Batches, missing: dict[str, Any]) -> dict[str, Any]:
        """Returns the few to send singly: those that failed there, or were rejected before."""
        accepted = self._accepted.exists()  # before that, a rejection may only mean "use a batch"
        fresh = {k: r for k, r in missing.items() if not (accepted and self.replies.find(k))}
        if fresh and not batches.left_few(len(fresh)):
            most = total([most_usage(request) for request in fresh.values()])
            amount = Amount(most.tokens, self.replies.price.usd(most, batch=True))
            self.budget.require_room(amount, WHOLE_BATCH)
            batches.submit(fresh)
            batches.collect(fresh)
            fresh = self._missing(fresh)
            require(
                not fresh or batches.left_few(len(fresh)),
                f"{batches.complaint} {len(fresh):,} requests have no reply. Any others are kept, "
                "and running again submits only these.",
            )
            write_note(self._accepted, self.parameters)
        if fresh:
            say(f"  {len(fresh):,} requests failed in the batch, and go singly at the full price.")
        return self._missing(missing)
