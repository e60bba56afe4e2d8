"""Lightning's strategies, for processes that bakeoff has already started and joined."""

from typing import Any

import torch
from pytorch_lightning.plugins.environments import LightningEnvironment
from pytorch_lightning.strategies import DDPStrategy, SingleDeviceStrategy

from bakeoff.training import team
from bakeoff.training.learner import Learner
from bakeoff.training.sharding import is_sharded


def trainer_arguments(learner: Learner, device: torch.device) -> dict[str, Any]:
    if team.seat.size == 1:
        strategy: Any = _Alone(device)
    else:
        # Lightning's own launcher would run the command again in each rank, sweep and all.
        kind = _Sharded if any(map(is_sharded, learner.parameters())) else _Replicated
        strategy = kind(device, learner.has_idle_weights)
    return {
        "accelerator": device.type,
        "strategy": strategy,
        "plugins": [_Joined()],
        # To Lightning each process is a node, with the one device that it was given.
        "devices": 1,
        "num_nodes": team.seat.size,
        "use_distributed_sampler": False,
    }


class _Joined(LightningEnvironment):
    @property
    def creates_processes_externally(self) -> bool:
        return True

    def local_rank(self) -> int:
        return 0

    def node_rank(self) -> int:
        return team.seat.rank


class _Alone(SingleDeviceStrategy):
    def teardown(self) -> None:
        """Lightning would copy the model to the host's memory, which may not hold it."""


class _Replicated(DDPStrategy):
    def __init__(self, device: torch.device, idle: bool) -> None:
        super().__init__(
            forward_sync_buffers=False, gradient_as_bucket_view=True, find_unused_parameters=idle
        )
        self._device = device

    @property
    def root_device(self) -> torch.device:
        return self._device

    def _configure_launcher(self) -> None:
        """It would give every process all of the machine's cores."""

    def teardown(self) -> None:
        self.model = self.lightning_module


class _Sharded(_Replicated):
    """The module's layers are sharded already, and average their own gradients."""

    def model_to_device(self) -> None:
        pass

    def configure_ddp(self) -> None:
        pass
