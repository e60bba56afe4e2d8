"""safetensors files for a team. Everyone calls these, and the leader alone touches the disk."""

import json
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import safetensors.torch
import torch
from torch import Tensor

from bakeoff.disk import atomic
from bakeoff.errors import require
from bakeoff.training import team
from bakeoff.training.sharding import for_leader, placed_like

# Weights have plain names. A checkpoint's other tensors are named KIND/NAME.
GROUP = "/"


def write(tensors: Mapping[str, Tensor], file: Path, facts: Any = None) -> None:
    gathered = for_leader(dict(tensors))
    if team.leads():
        file.parent.mkdir(exist_ok=True)
        with atomic(file) as draft:
            safetensors.torch.save_file(gathered, draft, {"facts": json.dumps(facts)})
    team.gather(None)  # once any process exits, a launcher may kill the one that is writing


def facts_of(file: Path) -> Any:
    """Raises SafetensorError if the file is cut short."""
    with safetensors.safe_open(file, "pt") as stored:
        return json.loads((stored.metadata() or {}).get("facts", "null"))


def read(file: Path, kind: str = "") -> Iterator[tuple[str, Tensor]]:
    """One at a time, so that a large file never needs twice its memory."""

    def tensor(name: str) -> Tensor:
        with safetensors.safe_open(file, "pt") as stored:
            return stored.get_tensor(name).clone()

    for name in team.from_leader(partial(_shapes, file, kind)):
        yield name, team.from_leader(partial(tensor, f"{kind}{GROUP}{name}" if kind else name))


@torch.no_grad()
def read_into(tensors: Mapping[str, Tensor], file: Path, kind: str = "") -> None:
    shapes = {name: list(tensor.shape) for name, tensor in tensors.items()}
    stored = team.from_leader(partial(_shapes, file, kind))
    require(stored == shapes, f"{file} holds the weights of another model.")
    for name, tensor in read(file, kind):
        tensors[name].copy_(placed_like(tensor, tensors[name]))


def _shapes(file: Path, kind: str) -> dict[str, list[int]]:
    with safetensors.safe_open(file, "pt") as stored:
        names = {key: key.rpartition(GROUP) for key in stored.keys()}  # noqa: SIM118
        return {
            name: stored.get_slice(key).get_shape()
            for key, (group, _, name) in names.items()
            if group == kind
        }
