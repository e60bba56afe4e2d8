"""The processes that train one model together. Alone, a process is a team of one."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

import joblib
import numpy as np
import threadpoolctl
import torch
import torch.distributed as dist

from bakeoff.errors import UserError
from bakeoff.training.context import Seat

MEETING_WAIT = timedelta(minutes=10)
# One process may tokenise or download for hours. A dead one is noticed at once, by its socket.
TALK_WAIT = timedelta(days=1)

seat = Seat()
_talk: Any = None


def join(own: Seat, gpu: bool) -> None:
    global seat, _talk
    seat = own
    if own.size == 1:
        return
    if own.meeting.startswith("file:") and os.path.exists("/sys/class/net/lo"):
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo")  # one machine opens no port to others
    threads = max(joblib.cpu_count() // own.local_size, 1)
    torch.set_num_threads(threads)
    threadpoolctl.threadpool_limits(threads, "blas")
    if gpu:
        torch.cuda.set_device(own.local_rank)
    store, *_ = next(dist.rendezvous(own.meeting, own.rank, own.size, timeout=MEETING_WAIT))
    # torchrun keeps its store when it restarts the ranks.
    store = dist.PrefixStore(os.environ.get("TORCHELASTIC_RESTART_COUNT", "0"), store)
    dist.init_process_group("nccl" if gpu else "gloo", None, None, own.size, own.rank, store)
    _talk = dist.new_group(backend="gloo", timeout=TALK_WAIT)


@contextmanager
def rehearsing(own: Seat) -> Iterator[None]:
    """To check a job in one process, with the share of the work that each of its team will have."""
    global seat
    before, seat = seat, own
    try:
        yield
    finally:
        seat = before


def leave() -> None:
    if _talk:
        gather(None)  # the leader may still be writing, and could yet fail
        dist.destroy_process_group()


def leads() -> bool:
    return seat.rank == 0


def gather[T](value: T) -> list[T]:
    values = [value] * seat.size
    if _talk:
        dist.all_gather_object(values, value, _talk)
    return values


def total(*numbers: float) -> list[float]:
    if not _talk:
        return list(numbers)
    sums = torch.tensor(numbers, dtype=torch.float64)
    dist.all_reduce(sums, group=_talk)
    return sums.tolist()


def from_leader[T](make: Callable[[], T]) -> T:
    """The leader alone calls `make`. Everyone gets its value, or its refusal."""
    if not _talk:
        return make()
    box: list[Any] = [None]
    if leads():
        try:
            box[0] = make()
        except UserError as error:
            box[0] = error
    dist.broadcast_object_list(box, 0, _talk)
    if isinstance(box[0], UserError):
        raise box[0]
    return box[0]


def own_share(batches: Sequence[np.ndarray]) -> list[np.ndarray]:
    """As many for every process, since sharded layers wait for all. `in_order` drops repeats."""
    count = -(-len(batches) // seat.size)
    return [batches[min(i * seat.size + seat.rank, len(batches) - 1)] for i in range(count)]


def in_order(parts: list[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Everyone's (rows, outputs) as one output for each row."""
    rows, outputs = zip(*(part for each in gather(parts) for part in each), strict=True)
    return np.concatenate(outputs)[np.unique(np.concatenate(rows), return_index=True)[1]]
