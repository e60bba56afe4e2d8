"""Gets a reply to each chat: from the cache, a batch or the server, within the budget."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from filelock import FileLock

from bakeoff.cache import cache_folder, digest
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
# So many of a batch's failed requests are sent again at the full price.
LEFTOVER_SHARE, LEFTOVER_REQUESTS = 0.2, 20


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

        # A second job with the same requests waits, and then finds them in the cache.
        lock = FileLock(cache_folder("locks") / digest(sorted(self._requests(chats))))
        with lock, self.service.explaining():
            batches = Batches(self.replies)
            batches.collect(self._missing(self._requests(chats)))
            concurrency = self._try_one(chats, arrived)
            missing = self._missing(self._requests(chats), found)
            if self.batch and missing:
                missing = self._in_batches(batches, missing)
            self.sender.send_all(missing, concurrency, arrived)
        keys = (self.replies.key(self.parameters | {"messages": chat}) for chat in chats)
        return [found.get(key) or self.replies.find(key) or Reply() for key in keys]

    def _requests(self, chats: list[Chat]) -> dict[str, Any]:
        requests = (self.parameters | {"messages": chat} for chat in chats)
        return {self.replies.key(request): request for request in requests}

    def _missing(self, requests: dict[str, Any], found: Any = ()) -> dict[str, Any]:
        """Replies that this run paid for in an earlier attempt count against its budget."""
        missing = {}
        for key, request in requests.items():
            if key in found:
                continue
            if not (reply := self.replies.find(key)):
                missing[key] = request
            elif reply.payer == self.replies.payer and key not in self._counted:
                self._counted.add(key)
                self.budget.spend(reply.amount)
        return missing

    def _try_one(self, chats: list[Chat], arrived: Callable[[str, Reply], None]) -> int:
        """One request goes alone, to meet any refusal cheaply. Returns how many may go at once."""
        if self.batch and (listed(self.wanted["model"]) or self._accepted.exists()):
            return self.concurrency
        rejected: dict[str, Reply] = {}
        while missing := self._missing(self._requests(chats), rejected):
            start, key, got = time.monotonic(), next(iter(missing)), {}
            self.sender.send_all({key: missing[key]}, 1, got.__setitem__)
            if (reply := got[key]).fault != "rejected":
                write_note(self._accepted, self.parameters)
                arrived(key, reply)
                # A server on this machine may take requests in turn, and none must time out.
                queue = self.service.timeout / 2 / (time.monotonic() - start)
                return (
                    self.concurrency
                    if self.service.remote
                    else max(min(self.concurrency, int(queue)), 1)
                )
            if not self._simplify(reply.text):
                rejected[key] = reply
                require(
                    len(rejected) < MOST_REJECTED_AT_FIRST,
                    f'{self.service.address} rejects all requests. It said: "{reply.text.strip()}"',
                )
        return self.concurrency

    def _simplify(self, complaint: str) -> bool:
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

    def _in_batches(self, batches: Batches, requests: dict[str, Any]) -> dict[str, Any]:
        """Returns the few that failed there."""
        missing = requests
        if not batches.complaint or len(requests) > LEFTOVER_REQUESTS:
            most = total([most_usage(request) for request in requests.values()])
            amount = Amount(most.tokens, self.replies.price.usd(most, batch=True))
            self.budget.require_room(amount, "A batch can't be stopped halfway, and could take")
            batches.submit(requests)
            batches.collect(requests)
            missing = self._missing(requests)
        require(
            len(missing) <= max(LEFTOVER_SHARE * len(requests), LEFTOVER_REQUESTS)
            and (len(missing) < len(requests) or missing is requests),
            f"{batches.complaint} {len(missing):,} requests have no reply. The others are kept, "
            "and running again submits only these.",
        )
        if missing:
            say(
                f"  {len(missing):,} requests failed in the batch, and go singly at the full price."
            )
        return missing
