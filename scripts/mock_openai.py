"""A loopback server that follows OpenAI's documented chat, file, batch and tuning API.

Its answer follows from the last message alone. `faults` makes it misbehave.
"""

import json
import math
import re
import threading
import time
import zlib
from collections import Counter
from collections.abc import Callable
from email.parser import BytesParser
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlsplit

KEY = "sk-mock-0123456789abcdefghijklmnop"
PAGE = 3
# A fault that does the work, and then drops the connection with no reply.
LOST = "lost"


def error(status: int, message: str, headers: dict | None = None, **fields: Any) -> tuple:
    return status, {"error": {"message": message, "type": "error", **fields}}, headers or {}


def guess(request: dict) -> Any:
    """A number from the row's text, or one of the classes that the instructions list."""
    number = zlib.crc32(request["messages"][-1]["content"].encode())
    listed = re.search(r"classes are: (\[.*\])", request["messages"][0]["content"])
    classes = listed and json.loads(listed[1])
    return classes[number % len(classes)] if classes else number % 500 + 0.5


class MockOpenAI(ThreadingHTTPServer):
    request_queue_size, daemon_threads = 256, True

    def __init__(self, delay: float = 0.0) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.delay, self.lock = (
            f"http://127.0.0.1:{self.server_port}/v1",
            delay,
            threading.RLock(),
        )
        # Called with the route, such as "POST batches", how often it was called, and the body.
        self.faults: Callable[[str, int, Any], Any] = lambda *_: None
        self.write: Callable[[dict], dict] | None = None
        self.gives_logprobs = True
        self.calls: Counter[str] = Counter()
        self.answered: list[dict] = []
        self.billed_tokens = self.in_flight = self.most_in_flight = 0
        self.files: dict[str, bytes] = {}
        self.batches: list[dict] = []
        self.jobs: list[dict] = []

    def __enter__(self) -> MockOpenAI:
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()

    def handle_error(self, *_: object) -> None:
        """Clients that time out or are killed hang up."""

    def complete(self, request: dict) -> dict:
        answer = guess(request)
        prose = (
            f"For the 2-pack, about **${answer:,.2f}**."
            if type(answer) is float
            else f"It is {answer}."
        )
        text = json.dumps({"answer": answer}) if "response_format" in request else prose
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": text},
            "finish_reason": "stop",
        }
        if request.get("logprobs") and self.gives_logprobs:
            classes = json.loads(
                re.search(r"classes are: (\[.*\])", request["messages"][0]["content"])[1]
            )
            chances = {
                name: 0.7 if name == answer else 0.3 / (len(classes) - 1) for name in classes
            }
            head, _, tail = text.rpartition(answer)
            tokens = [_token(head, {head: 1}), _token(answer, chances), _token(tail, {tail: 1})]
            choice["logprobs"] = {"content": tokens}
        choice |= self.write(request) if self.write else {}
        usage = {
            "prompt_tokens": sum(len(m["content"]) for m in request["messages"]) // 3,
            "completion_tokens": 8,
        }
        with self.lock:
            self.answered.append(request)
            self.billed_tokens += sum(usage.values())
        return {
            "object": "chat.completion",
            "model": request["model"],
            "choices": [choice],
            "usage": usage,
        }

    def route(self, name: str, key: str, query: dict, body: Any) -> Any:
        match name:
            case "POST files":
                self.files[file := f"file-{self.calls[name]}"] = body
                return {"id": file, "object": "file", "status": "processed"}
            case "GET files/ID/content":
                return self.files[key]
            case "DELETE files/ID":
                return {"id": key, "deleted": bool(self.files.pop(key))}
            case "POST batches":
                return self._add(self.batches, "batch", body | {"status": "validating"})
            case "POST fine_tuning/jobs":
                for line in self.files[body["training_file"]].splitlines():
                    assert json.loads(line)["messages"][-1]["role"] == "assistant"
                return self._add(self.jobs, "ftjob", body | {"status": "validating_files"})
            case "GET batches":
                return _page(self.batches, query)
            case "GET fine_tuning/jobs":
                return _page(self.jobs, query)
            case "GET batches/ID":
                return self._advance_batch(next(b for b in self.batches if b["id"] == key))
            case "GET fine_tuning/jobs/ID":
                return self._advance_job(next(j for j in self.jobs if j["id"] == key))
            case "GET fine_tuning/jobs/ID/events":
                steps = range(
                    1,
                    9
                    if next(j for j in self.jobs if j["id"] == key)["status"] == "succeeded"
                    else 5,
                )
                data = [{"step": step, "train_loss": 1 / step} for step in steps]
                return _page(
                    [{"id": f"event-{d['step']}", "type": "metrics", "data": d} for d in data],
                    query,
                )
        raise KeyError(name)

    def _add(self, items: list[dict], prefix: str, item: dict) -> dict:
        items.append(item | {"id": f"{prefix}-{len(items)}", "created_at": 1000})
        return items[-1]

    def _advance_batch(self, batch: dict) -> dict:
        if batch["status"] == "in_progress":
            good, bad = [], []
            for line in map(json.loads, self.files[batch["input_file_id"]].split(b"\n")[-2::-1]):
                self.calls["batch line"] += 1
                status, body, _ = self.faults("batch line", self.calls["batch line"], line) or (
                    200,
                    self.complete(line["body"]),
                    0,
                )
                result = {
                    "custom_id": line["custom_id"],
                    "response": {"status_code": status, "body": body},
                }
                (good if status == 200 else bad).append(json.dumps(result))
            for field, lines in (("output_file_id", good), ("error_file_id", bad)):
                if lines:
                    batch[field] = f"file-{field}-{batch['id']}"
                    self.files[batch[field]] = "\n".join(lines).encode()
            batch.update(status="completed", completed_at=1600)
        batch["status"] = batch["status"].replace("validating", "in_progress")
        return batch

    def _advance_job(self, job: dict) -> dict:
        job["status"] = {"validating_files": "paused", "paused": "succeeded"}.get(
            job["status"], job["status"]
        )
        if job["status"] == "succeeded":
            tokens = len(self.files[job["training_file"]]) // 4
            job.update(
                fine_tuned_model=f"ft:{job['model']}:org::abc",
                trained_tokens=tokens,
                finished_at=1900,
            )
        return job


class Handler(BaseHTTPRequestHandler):
    protocol_version, wbufsize = "HTTP/1.1", -1
    server: MockOpenAI

    def do_POST(self) -> None:
        mock, url = self.server, urlsplit(self.path)
        path = url.path.removeprefix("/v1/")
        key = next(iter(re.findall(r"(?:file|batch|ftjob)-[^/]+", path)), "")
        name, body = f"{self.command} {path.replace(key, 'ID') if key else path}", self._body()
        with mock.lock:
            mock.calls[name] += 1
            count, mock.in_flight = mock.calls[name], mock.in_flight + 1
            mock.most_in_flight = max(mock.most_in_flight, mock.in_flight)
        try:
            given = self.headers["Authorization"].removeprefix("Bearer ")
            fault = (
                mock.faults(name, count, body)
                if given == KEY
                else error(401, f"Incorrect API key provided: {given}")
            )
            if not isinstance(fault, tuple):
                fault = self._work(name, key, dict(parse_qsl(url.query)), body, fault == LOST)
        finally:
            with mock.lock:
                mock.in_flight -= 1
        if fault:
            self._send(*fault)

    do_GET = do_DELETE = do_POST

    def _work(self, name: str, key: str, query: dict, body: Any, lost: bool) -> tuple | None:
        try:
            if name == "POST chat/completions":
                time.sleep(self.server.delay)
                content = self.server.complete(body)
            else:
                with self.server.lock:
                    content = self.server.route(name, key, query, body)
        except KeyError, StopIteration:
            return error(404, "Not found")
        self.close_connection = lost
        return None if lost else (200, content, {})

    def _body(self) -> Any:
        content, kind = (
            self.rfile.read(int(self.headers["Content-Length"] or 0)),
            self.headers["Content-Type"],
        )
        if "multipart" not in (kind or ""):
            return json.loads(content or "null")
        form = BytesParser().parsebytes(f"Content-Type: {kind}\r\n\r\n".encode() + content)
        return next(part.get_payload(decode=True) for part in form.walk() if part.get_filename())

    def _send(self, status: int, content: Any, headers: dict) -> None:
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (
            {"Content-Type": "application/json", "Content-Length": len(body)} | headers
        ).items():
            self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_: object) -> None:
        pass


def _token(text: str, chances: dict[str, float]) -> dict:
    top = [{"token": token, "logprob": math.log(chance)} for token, chance in chances.items()]
    return {"token": text, "logprob": math.log(chances[text]), "top_logprobs": top}


def _page(items: list[dict], query: dict) -> dict:
    """Newest first, a few at a time."""
    ids = [item["id"] for item in reversed(items)]
    rest = items[::-1][ids.index(query["after"]) + 1 if "after" in query else 0 :]
    return {"object": "list", "data": rest[:PAGE], "has_more": len(rest) > PAGE}
