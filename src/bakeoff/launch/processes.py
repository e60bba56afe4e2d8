"""Calls a function in a process of its own, so that a crash or an out-of-memory kill ends only it.

Processes are forked from one server that has imported the heavy libraries, so each starts at once.
"""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable
from multiprocessing.connection import Connection
from types import ModuleType
from typing import Any

import cloudpickle

from bakeoff.errors import UserError

FORKS = "forkserver" in multiprocessing.get_all_start_methods()
CONTEXT: Any = multiprocessing.get_context("forkserver" if FORKS else "spawn")
GRACE_SECONDS = 5


def warm_up() -> None:
    """Starts the server's imports, which can go on while the caller reads its data."""
    if FORKS:
        from multiprocessing import forkserver

        CONTEXT.set_forkserver_preload(["bakeoff.launch.preload"])
        forkserver.ensure_running()


def call_apart(function: Callable[..., Any], *arguments: Any) -> Any:
    warm_up()
    ours, theirs = CONTEXT.Pipe()
    process = CONTEXT.Process(target=_serve, args=(theirs, dict(os.environ)))
    # Shown a main script, the child would run it again; notebooks and scripts have no guard.
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        process.start()
    finally:
        sys.modules["__main__"] = main
    theirs.close()
    try:
        ours.send_bytes(cloudpickle.dumps((function, arguments)))
        answer = ours.recv()
        process.join(GRACE_SECONDS)
    except (EOFError, ConnectionError):
        process.join()
        raise UserError(_cause_of_death(process.exitcode)) from None
    finally:
        process.kill()
        process.join()
        ours.close()
    if isinstance(answer, UserError):
        raise answer
    return answer


def _serve(pipe: Connection, environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    try:
        function, arguments = cloudpickle.loads(pipe.recv_bytes())
        pipe.send(function(*arguments))
    except UserError as error:
        pipe.send(UserError(str(error)))


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _cause_of_death(code: int) -> str:
    if code == -getattr(signal, "SIGKILL", 9):
        return (
            "Its process was killed, most likely for lack of memory. "
            "Try data.max_train_rows=N or a smaller model.batch_size."
        )
    return f"Its process crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})."
