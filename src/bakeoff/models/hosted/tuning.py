"""A fine-tuning job on the service: made at most once, and followed to its end."""

import json
import warnings
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import takewhile
from typing import Any

import openai
from filelock import FileLock

from bakeoff.cache import cache_folder
from bakeoff.console import say
from bakeoff.digests import digest
from bakeoff.errors import UserError, require
from bakeoff.models.hosted.batches import TAG
from bakeoff.models.hosted.chats import Chat
from bakeoff.models.hosted.prices import likely_usage
from bakeoff.models.hosted.replies import read_note, write_note
from bakeoff.models.hosted.service import Service, polling

LEAST_EXAMPLES, MOST_EXAMPLE_TOKENS, MOST_BYTES = 10, 65_536, 512_000_000
FRUITLESS = ("failed", "cancelled")
CURVES = {
    "train_loss": "train/loss",
    "valid_loss": "val/loss",
    "train_mean_token_accuracy": "train/token_accuracy",
}
STILL_WORKS = (
    "OpenAI closed self-serve fine-tuning on 2026-12-15. What still works: an Azure account that "
    "has it, or another compatible provider (set OPENAI_BASE_URL); a model tuned before "
    "(model.tuned=ID); or tuning on your own machine (model=llama_qlora)."
)


def as_jsonl(chats: list[Chat]) -> bytes:
    longest = max(likely_usage({"messages": chat}).input for chat in chats)
    require(
        longest <= MOST_EXAMPLE_TOKENS,
        f"An example has about {longest:,} tokens; tuning takes {MOST_EXAMPLE_TOKENS:,}. "
        "Lower model.max_characters.",
    )
    content = "".join(json.dumps({"messages": chat}) + "\n" for chat in chats).encode()
    require(len(content) <= MOST_BYTES, "The tuning file passes 512 MB. Set data.max_train_rows=N.")
    return content


class Tuning:
    """Its `recipe` and `files` name it, so the same rows and settings never make a second job."""

    def __init__(
        self, service: Service, recipe: dict[str, Any], files: Mapping[str, bytes]
    ) -> None:
        self.service, self.recipe, self.files = service, recipe, files
        self.api = service.client.fine_tuning.jobs
        self.tag = digest(
            [service.address, recipe, {k: digest(v.decode()) for k, v in files.items()}]
        )
        self.note = cache_folder("tuning") / f"{self.tag}.json"

    @property
    def known(self) -> dict[str, str]:
        """What earlier runs noted: the uploads, then the job's id and payer, then its model."""
        return read_note(self.note) or {}

    def start(self, payer: str) -> str:
        with FileLock(self.note.with_suffix(".lock")), self._explaining():
            if job_id := self.known.get("id"):
                return job_id
            job = self.service.patiently(self._find) or self._create()
            write_note(self.note, {"id": job.id, "payer": payer})
            return job.id

    def follow(self, job_id: str, log_curve: Callable[[int, dict[str, float]], None]) -> Any:
        seen: set[str] = set()
        pauses, shown = polling(), None

        def fresh_events() -> list[Any]:  # they are listed newest first, page after page
            events = self.api.list_events(job_id, limit=100)
            return list(takewhile(lambda event: event.id not in seen, events))

        with self.service.explaining(), warnings.catch_warnings(action="ignore"):
            while True:
                job = self._retrieve(job_id)
                for event in reversed(self.service.patiently(fresh_events)):
                    seen.add(event.id)
                    data = event.data if isinstance(event.data, dict) else {}
                    points = {v: data[k] for k, v in CURVES.items() if data.get(k) is not None}
                    if points and "step" in data:
                        log_curve(data["step"], points)
                if job.status != shown:
                    say(f"  tuning job {job_id}: {(shown := job.status)}")
                if job.status == "succeeded":
                    if job_id == self.known.get("id"):
                        write_note(self.note, self.known | {"model": job.fine_tuned_model})
                    return job
                if job.status in FRUITLESS:
                    if job_id == self.known.get("id"):
                        self.note.unlink()
                    why = self.service.without_key(str((job.error and job.error.message) or ""))
                    raise UserError(f"Tuning job {job_id} ended as {job.status}. {why}".strip())
                next(pauses)

    def _retrieve(self, job_id: str) -> Any:
        try:
            return self.service.patiently(partial(self.api.retrieve, job_id))
        except openai.NotFoundError:
            raise UserError(
                f"{self.service.address} has no tuning job {job_id} for this key. Check model.job; "
                f"or, to make a new job, delete {self.note}."
            ) from None

    def _create(self) -> Any:
        uploads = {
            k: self.service.upload(f"{k}.jsonl", v, "fine-tune") for k, v in self.files.items()
        }
        write_note(self.note, uploads)
        create = partial(self.api.create, metadata={TAG: self.tag}, **uploads, **self.recipe)
        try:
            return self.service.once(self._find, create)
        except openai.APIStatusError as error:
            if error.status_code < 500:  # no job will use the rows
                for file_id in uploads.values():
                    with suppress(openai.APIError):
                        self.service.client.files.delete(file_id)
            raise

    def _find(self) -> Any:
        """By its tag, or by its file where the provider keeps no metadata."""
        upload = self.known.get("training_file")
        for job in self.api.list(limit=100):
            alike = (job.metadata or {}).get(TAG) == self.tag and job.status not in FRUITLESS
            if alike or (upload and job.training_file == upload):
                return job
        return None

    @contextmanager
    def _explaining(self) -> Iterator[None]:
        with self.service.explaining(), warnings.catch_warnings(action="ignore"):
            try:
                yield
            except openai.APIStatusError as error:
                if error.status_code not in (400, 403, 404, 405, 410, 501):
                    raise
                raise UserError(
                    f"{self.service.address} will not tune {self.recipe['model']}. "
                    f'It said: "{self.service.said(error)}" {STILL_WORKS}'
                ) from None
