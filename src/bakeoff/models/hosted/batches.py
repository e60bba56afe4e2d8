"""The Batch API. A batch is noted on disk before it is made, so that any later run collects it."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import openai

from bakeoff.cache import cache_folder
from bakeoff.console import say
from bakeoff.digests import digest
from bakeoff.errors import UserError, require
from bakeoff.models.hosted.replies import Replies, read_note, write_note
from bakeoff.models.hosted.service import polling

MOST_REQUESTS, MOST_BYTES = 50_000, 200_000_000
# So many of a batch's failed requests are sent again at the full price.
LEFTOVER_SHARE, LEFTOVER_REQUESTS = 0.2, 20
ROUTE: Any = "/v1/chat/completions"
ENDED = ("completed", "failed", "expired", "cancelled")
# The metadata key by which a batch is found again.
TAG = "bakeoff"


class Batches:
    def __init__(self, replies: Replies) -> None:
        self.replies, self.service, self.folder = replies, replies.service, cache_folder("batches")
        self.api = self.service.client.batches
        # Why the server gave no reply to some requests.
        self.complaint = ""
        self.answered = self.failed = 0

    def left_few(self, count: int) -> bool:
        """Whether so many requests are the few that batches which mostly worked left over."""
        few = max(LEFTOVER_SHARE * (self.answered + self.failed), LEFTOVER_REQUESTS)
        return self.answered > 0 and count <= min(self.failed, few)

    def open_notes(self, requests: Mapping[str, Any]) -> dict[Path, dict[str, Any]]:
        """Of the batches that hold any of these requests, and have not been collected."""
        notes = {file: read_note(file) for file in sorted(self.folder.glob("*.json"))}
        return {
            file: note for file, note in notes.items() if note and requests.keys() & note["keys"]
        }

    def submit(self, requests: Mapping[str, Any]) -> None:
        for keys, content in _pieces(requests):
            tag = digest(keys)
            file, note = self.folder / f"{tag}.json", {"keys": keys, "tag": tag}
            write_note(file, note)
            upload = self.service.upload("requests.jsonl", content, "batch")
            create = partial(
                self.api.create,
                input_file_id=upload,
                endpoint=ROUTE,
                completion_window="24h",
                metadata={TAG: tag},
            )
            write_note(file, note := note | {"upload": upload})
            batch = self.service.once(partial(self._find, note), create)
            write_note(file, note | {"id": batch.id})

    def collect(self, requests: Mapping[str, Any]) -> None:
        for file, note in self.open_notes(requests).items():
            batch_id = note.get("id")
            if not batch_id and (found := self.service.patiently(partial(self._find, note))):
                batch_id = found.id
            try:
                if batch_id:
                    self._keep_replies(self._wait_for(batch_id), note, requests)
            except openai.NotFoundError:
                raise UserError(
                    f"Batch {batch_id} holds some of these requests, but it or its output is gone, "
                    f"or belongs to another key. Use that key; or, to pay again, delete {file}."
                ) from None
            file.unlink(missing_ok=True)

    def _find(self, note: Mapping[str, Any]) -> Any:
        """This note's batch, or one of the same requests that is still under way."""
        for batch in self.api.list(limit=100):
            alike = (batch.metadata or {}).get(TAG) == note["tag"]
            active = batch.status not in (*ENDED, "cancelling")
            if batch.input_file_id == note.get("upload") or (alike and active):
                return batch
        return None

    def _wait_for(self, batch_id: str) -> Any:
        pauses, shown = polling(), None
        while True:
            batch = self.service.patiently(partial(self.api.retrieve, batch_id))
            if batch.status != shown:
                say(f"  batch {batch_id}: {(shown := batch.status)}")
            if batch.status in ENDED:
                return batch
            next(pauses)

    def _keep_replies(
        self, batch: Any, note: Mapping[str, Any], requests: Mapping[str, Any]
    ) -> None:
        errors = [error.message for error in (batch.errors and batch.errors.data) or ()]
        ended = batch.completed_at or batch.expired_at or batch.cancelled_at or batch.created_at
        seconds, own = (ended - batch.created_at) / len(note["keys"]), set(note["keys"])
        answered = 0
        for line in self._lines(batch.output_file_id, batch.error_file_id):
            key, response = line["custom_id"], line.get("response") or {}
            if response.get("status_code") != 200:
                error = line.get("error") or (response.get("body") or {}).get("error") or {}
                errors.append(error.get("message"))
            elif key in own:
                request = requests.get(key, {"messages": []})
                self.replies.keep(key, request, response["body"], seconds, batch=True)
                answered += 1
        self.answered, self.failed = self.answered + answered, self.failed + len(own) - answered
        if errors or batch.status != "completed":
            reason = self.service.without_key(f": {errors[0]}" if errors else ".")[:300]
            self.complaint = f"Batch {batch.id} ended as {batch.status}{reason}"

    def _lines(self, *file_ids: str | None) -> Iterator[dict[str, Any]]:
        for file_id in filter(None, file_ids):
            content = self.service.patiently(partial(self.service.client.files.content, file_id))
            yield from map(json.loads, filter(bytes.strip, content.read().split(b"\n")))


def _pieces(requests: Mapping[str, Any]) -> Iterator[tuple[list[str], bytes]]:
    keys: list[str] = []
    lines: list[bytes] = []
    size = 0
    for key in sorted(requests):
        entry = {"custom_id": key, "method": "POST", "url": ROUTE, "body": requests[key]}
        line = json.dumps(entry, ensure_ascii=False).encode() + b"\n"
        require(len(line) <= MOST_BYTES, "One request passes a batch's size. Lower model.shots.")
        if len(keys) == MOST_REQUESTS or size + len(line) > MOST_BYTES:
            yield keys, b"".join(lines)
            keys, lines, size = [], [], 0
        keys.append(key)
        lines.append(line)
        size += len(line)
    if keys:
        yield keys, b"".join(lines)
