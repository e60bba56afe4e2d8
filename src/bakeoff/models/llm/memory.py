"""Chooses the rows in a pass, the passes in a step and checkpointing, so that training fits."""

from dataclasses import dataclass

import psutil
import torch

from bakeoff.errors import UserError, require, require_choice, require_positive
from bakeoff.models.llm.footprint import Footprint
from bakeoff.training import team
from bakeoff.training.context import TrainerSettings

# Allocators leave gaps, and an estimate is an estimate.
USABLE = 0.9
# What libraries take once training starts; on a GPU, with CUDA's own context.
OVERHEAD_BYTES = {"cpu": 0.1e9, "cuda": 0.8e9}
# Smaller passes waste more time than checkpointing does. On a CPU, larger ones gain nothing.
SHORT_PASS_TOKENS, LONGEST_CPU_PASS_TOKENS = 1024, 8192


@dataclass(frozen=True)
class MemoryPlan:
    rows: int
    passes: int
    checkpointing: bool
    needed_gb: float
    free_gb: float

    def __str__(self) -> str:
        return (
            f"about {self.needed_gb:.1f} of {self.free_gb:.1f} GB a device, for micro-batches of "
            f"{self.rows} ({self.passes} a step), "
            f"with{'' if self.checkpointing else 'out'} gradient checkpointing"
        )

    def details(self) -> dict[str, float]:
        return {
            "micro_batch_size": self.rows,
            "accumulation": self.passes,
            "gradient_checkpointing": self.checkpointing,
            "estimated_memory_gb": self.needed_gb,
        }


@dataclass(frozen=True)
class Planner:
    """The model's two settings, each `auto` or the user's own choice."""

    micro_batch_size: int | str
    checkpointing: bool | str

    def __post_init__(self) -> None:
        require_positive("model", int, "auto", micro_batch_size=self.micro_batch_size)
        require_choice("model.gradient_checkpointing", self.checkpointing, ("auto", True, False))

    def plan(self, shape: Footprint, batch: int, trainer: TrainerSettings) -> MemoryPlan:
        device = shape.hardware.device
        held = OVERHEAD_BYTES[device.type] + max(team.gather(_already_used(device)))
        free, share = free_gb(device, trainer), -(-batch // team.seat.size)
        held += shape.fixed_bytes()
        # A mapped file takes memory only while there is some to spare.
        loading = min((held + shape.loading_bytes()) / 1e9, USABLE * free)

        def option(passes: int, checkpointing: bool) -> MemoryPlan:
            rows = -(-share // passes)
            needed = (held + shape.pass_bytes(rows, checkpointing)) / 1e9
            return MemoryPlan(rows, passes, checkpointing, max(needed, loading), free)

        def loss_of_speed(plan: MemoryPlan) -> tuple[bool, bool, int, bool]:
            short = plan.passes > 1 and plan.rows * shape.length < SHORT_PASS_TOKENS
            return short, plan.checkpointing and not short, plan.passes, plan.checkpointing

        sizes = [int(self.micro_batch_size)] if self.micro_batch_size != "auto" else None
        most = max(LONGEST_CPU_PASS_TOKENS // shape.length, 1) if device.type == "cpu" else share
        counts = {-(-share // rows) for rows in sizes or range(1, min(share, most) + 1)}
        ways = [False, True] if self.checkpointing == "auto" else [bool(self.checkpointing)]
        options = [option(passes, way) for passes in counts for way in ways]
        if fitting := [plan for plan in options if plan.needed_gb <= USABLE * free]:
            return min(fitting, key=loss_of_speed)
        raise UserError(self._refusal(shape, min(options, key=lambda plan: plan.needed_gb)))

    def _refusal(self, shape: Footprint, least: MemoryPlan) -> str:
        fixes = {
            "model.micro_batch_size=auto": least.rows > 1,
            "model.gradient_checkpointing=auto": self.checkpointing is False,
            "model=llama_qlora": shape.adapters is not None and not shape.quantised,
            "trainer=fsdp on more devices": not shape.quantised,
            "a lower model.max_length": True,
        }
        return (
            f"This model of {shape.parameters / 1e6:,.0f}M parameters needs at least "
            f"{least.needed_gb:.1f} GB a device ({shape.fixed_bytes() / 1e9:.1f} GB of weights and "
            f"optimiser, and {least.rows} x {shape.length} tokens a pass). There are "
            f"{least.free_gb:.1f} GB (trainer.memory_gb), of which {USABLE:.0%} may be used. Try "
            f"{', '.join(fix for fix, helps in fixes.items() if helps)}, or a smaller model."
        )


def require_room_to_read(shape: Footprint, trainer: TrainerSettings) -> None:
    needed = shape.parameters * shape.hardware.dtype.itemsize / 1e9
    free = free_gb(shape.hardware.device, trainer)
    require(
        needed <= USABLE * free,
        f"This model's weights take {needed:.1f} GB, and a device has {free:.1f} GB. "
        "Choose a smaller model.base.",
    )


def free_gb(device: torch.device, trainer: TrainerSettings) -> float:
    """Of the team's fullest device, so that every process makes the same choices."""
    if trainer.memory_gb != "auto":
        return float(trainer.memory_gb)
    if device.type == "cuda":
        free: float = torch.cuda.mem_get_info(device)[0]
    else:
        free = psutil.virtual_memory().available / team.seat.local_size + _already_used(device)
    return min(team.gather(free)) / 1e9


def shards(trainer: TrainerSettings, quantised: bool = False) -> int:
    require(
        not (quantised and trainer.strategy == "fsdp"),
        "trainer=fsdp can't shard 4-bit weights. Use trainer=ddp, or model=llama_lora.",
    )
    return team.seat.size if trainer.strategy == "fsdp" else 1


def _already_used(device: torch.device) -> float:
    return psutil.Process().memory_info().rss if device.type == "cpu" else 0
