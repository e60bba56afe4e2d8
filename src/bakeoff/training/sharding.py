"""FSDP: each process holds a slice of every weight. Files always hold whole tensors."""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor, nn

from bakeoff.training import team


def shard(root: nn.Module, blocks: Iterable[nn.Module], methods: list[str], device: str) -> None:
    """`methods` are those of `root` that run the network."""
    from torch.distributed import fsdp, init_device_mesh

    mesh = init_device_mesh(device, (team.seat.size,))
    for module in (*blocks, root):
        fsdp.fully_shard(module, mesh=mesh, reshard_after_forward=True)
    for name in methods:
        fsdp.register_fsdp_forward_method(root, name)


def is_sharded(tensor: Tensor) -> bool:
    return hasattr(tensor, "full_tensor")


def whole(tensor: Any) -> Tensor:
    """For a sharded tensor, every process must call this."""
    return tensor.full_tensor() if is_sharded(tensor) else tensor


def placed_like(tensor: Tensor, weight: Any) -> Tensor:
    if not is_sharded(weight):
        return tensor.to(weight.device)
    from torch.distributed.tensor import distribute_tensor

    return distribute_tensor(tensor, weight.device_mesh, weight.placements, src_data_rank=None)


@torch.no_grad()
def for_leader(tensors: dict[str, Any]) -> dict[str, Tensor]:
    """Whole and in the host's memory. The others get none."""
    gathered = ((name, whole(tensor.detach())) for name, tensor in tensors.items())
    return {name: tensor.cpu() for name, tensor in gathered if team.leads()}
