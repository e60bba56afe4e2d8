"""Calls functions in processes of their own, so that a crash or a kill ends only them.

Processes are forked from one server that has imported the heavy libraries, so each starts at once.
"""

import atexit
import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection, wait
from types import ModuleType
from typing import Any

import cloudpickle

from bakeoff.console import say
from bakeoff.errors import USE_LESS, Stopped, UserError

FORKS = "forkserver" in multiprocessing.get_all_start_methods()
CONTEXT: Any = multiprocessing.get_context("forkserver" if FORKS else "spawn")
PRELOADED = ["bakeoff.launch.preload"]
GRACE_SECONDS = 5
TERMINATED = (-signal.SIGTERM, 128 + signal.SIGTERM)


class OutOfTime(UserError):
    """The work was stopped at its time limit."""


def warm_up() -> None:
    """Starts the server's imports, which can go on while the caller reads its data."""
    if FORKS:
        from multiprocessing import forkserver

        CONTEXT.set_forkserver_preload(PRELOADED)
        # Or the server would import from the working folder, which may be a stranger's run.
        unset = "PYTHONSAFEPATH" not in os.environ
        os.environ.setdefault("PYTHONSAFEPATH", "1")
        forkserver.ensure_running()
        if unset:
            del os.environ["PYTHONSAFEPATH"]
        atexit.unregister(_end_server)
        atexit.register(_end_server, forkserver)


def _end_server(forkserver: Any) -> None:
    """Left to finish its imports and tidy up, it would hold a pipeline open for seconds."""
    with suppress(ProcessLookupError):
        os.kill(forkserver._forkserver._forkserver_pid, signal.SIGKILL)


def call_apart(*calls: Callable[[], Any], end: float | None = None) -> list[Any]:
    """All at once. If one fails the others are killed, as they would wait for it for ever."""
    warm_up()
    running: dict[Connection, Any] = {}
    try:
        try:
            for call in calls:
                ours, running[ours] = _start()
                ours.send_bytes(cloudpickle.dumps(call))
            return _answers(running, end)
        except KeyboardInterrupt, SystemExit, OutOfTime:
            _let_save(list(running.values()))
            raise
    finally:
        for pipe, process in running.items():
            process.kill()
            process.join()
            pipe.close()


@contextmanager
def stoppable() -> Iterator[None]:
    """Ctrl-C and SIGTERM raise `Stopped`. Only a later Ctrl-C raises it again."""
    first: list[float] = []

    def stop(number: int, _: Any) -> None:
        # A wrapper such as `timeout` passes on a signal that has already come.
        if not first or (number == signal.SIGINT and time.monotonic() > first[0] + 1):
            first.append(time.monotonic())
            raise Stopped(number)

    usual: dict[int, Any] = {
        signal.SIGINT: signal.default_int_handler,
        signal.SIGTERM: signal.SIG_DFL,
    }
    is_main = threading.current_thread() is threading.main_thread()
    taken = [number for number in usual if is_main and signal.getsignal(number) == usual[number]]
    for number in taken:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in taken:
            signal.signal(number, usual[number])


def _start() -> tuple[Connection, Any]:
    ours, theirs = CONTEXT.Pipe()
    process = CONTEXT.Process(target=_serve, args=(theirs, dict(os.environ)))
    # Shown a main script, the child would run it again; notebooks and scripts have no guard.
    main, sys.modules["__main__"] = sys.modules["__main__"], ModuleType("__main__")
    try:
        process.start()
    finally:
        sys.modules["__main__"] = main
        theirs.close()
    return ours, process


def _answers(running: dict[Connection, Any], end: float | None) -> list[Any]:
    answers: dict[Any, Any] = {}
    while waiting := [pipe for pipe in running if pipe not in answers]:
        ready: Any = wait(waiting, end and max(end - time.time(), 0))
        if not ready:
            raise OutOfTime("It was stopped at the time limit. `bakeoff resume` goes on with it.")
        for pipe in ready:
            try:
                answers[pipe] = pipe.recv()
            except EOFError, ConnectionError:
                running[pipe].join()
                if running[pipe].exitcode in TERMINATED:
                    raise Stopped(signal.SIGTERM) from None
                raise UserError(_cause_of_death(running[pipe].exitcode)) from None
        # Only now: where one process has died, another's error is just the echo.
        for pipe in ready:
            if isinstance(answers[pipe], UserError):
                raise answers[pipe]
    for process in running.values():
        process.join(GRACE_SECONDS)
    return [answers[pipe] for pipe in running]


def _let_save(processes: list[Any]) -> None:
    """A process that is training saves first. Any other ends at once."""
    turns = 0
    while alive := [process for process in processes if process.is_alive()]:
        for process in alive:
            process.terminate()
        alive[0].join(1)
        if (turns := turns + 1) == 3:
            say("  Stopping once the work in hand is saved. Ctrl-C again stops at once.")


def _serve(pipe: Connection, environment: dict[str, str]) -> None:
    os.environ.clear()
    os.environ.update(environment)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    try:
        pipe.send(cloudpickle.loads(pipe.recv_bytes())())
    except UserError as error:
        pipe.send(UserError(str(error)))


def _leave_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _cause_of_death(code: int) -> str:
    if code == -getattr(signal, "SIGKILL", 9):
        return f"Its process was killed, most likely for lack of memory. {USE_LESS}"
    return f"Its process crashed ({signal.strsignal(-code) if code < 0 else f'exit code {code}'})."
