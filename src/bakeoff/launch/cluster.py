"""Which of a job's processes this command must start, given who else has started the command."""

import os
from dataclasses import replace
from typing import NamedTuple

from bakeoff.errors import require
from bakeoff.training.context import Seat, TrainerSettings


class Place(NamedTuple):
    """This command among its copies."""

    number: int = 0
    copies: int = 1
    # Set where there is a copy for each device. Otherwise there is one for each machine.
    local_rank: int | None = None
    local_size: int = 1


def place(num_nodes: int) -> Place:
    def number(name: str, absent: int = 0) -> int:
        text = os.environ.get(name, str(absent))
        require(text.isdecimal(), f"The environment's {name} must be a whole number.")
        return int(text)

    if number("WORLD_SIZE") > 1 and "LOCAL_RANK" in os.environ:  # torchrun
        local = number("LOCAL_RANK"), number("LOCAL_WORLD_SIZE", number("LOCAL_RANK") + 1)
        return Place(number("RANK"), number("WORLD_SIZE"), *local)
    if (tasks := number("SLURM_STEP_NUM_TASKS")) > 1:  # srun
        rank, each = number("SLURM_PROCID"), -(-tasks // number("SLURM_STEP_NUM_NODES", 1))
        if each == 1 or "SLURM_GPUS_PER_TASK" in os.environ:  # a task sees its own GPUs alone
            return Place(rank, tasks)
        return Place(rank, tasks, number("SLURM_LOCALID"), each)
    if type(num_nodes) is not int or num_nodes <= 1:
        return Place()
    require(
        {"MASTER_ADDR", "MASTER_PORT"} <= set(os.environ)
        and number("NODE_RANK", num_nodes) < num_nodes,
        f"trainer.num_nodes={num_nodes}: run this command on each machine, with MASTER_ADDR and "
        f"MASTER_PORT naming the first one, and NODE_RANK from 0 to {num_nodes - 1}. "
        "Or start it with torchrun or srun.",
    )
    return Place(number("NODE_RANK"), num_nodes)


def seats(trainer: TrainerSettings, distributes: bool, local_meeting: str) -> list[Seat]:
    from bakeoff.training.devices import count_devices

    here = place(trainer.num_nodes)
    if not distributes:
        return [] if here.number else [Seat()]
    meeting = _address() if here.copies > 1 else local_meeting
    if here.local_rank is not None:
        count_devices(replace(trainer, devices=here.local_size))
        return [Seat(here.number, here.copies, here.local_rank, here.local_size, meeting)]
    devices = count_devices(trainer)
    first, size = here.number * devices, here.copies * devices
    return [Seat(first + i, size, i, devices, meeting) for i in range(devices)]


def _address() -> str:
    """The first machine's, as a tcp:// address."""
    if "SLURM_NODELIST" in os.environ:
        from pytorch_lightning.plugins.environments import SLURMEnvironment

        slurm = object.__new__(SLURMEnvironment)  # its checks are for Lightning's own launcher
        return f"tcp://{slurm.main_address}:{slurm.main_port}"
    return f"tcp://{os.environ['MASTER_ADDR']}:{os.environ['MASTER_PORT']}"
