"""Which device and number format a network runs in."""

import os
from typing import NamedTuple

import torch

from bakeoff.errors import require
from bakeoff.training import team
from bakeoff.training.context import TrainerSettings


class Hardware(NamedTuple):
    device: torch.device
    # For the large matrix products. Trained weights are always kept in float32.
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)


def uses_gpu(settings: TrainerSettings) -> bool:
    return settings.accelerator != "cpu" and torch.cuda.is_available()


def imagines_gpu(settings: TrainerSettings, dry_run: bool) -> bool:
    """A dry run can plan for a GPU of a stated size, whatever this machine has."""
    return dry_run and settings.accelerator == "gpu" and settings.memory_gb != "auto"


def count_devices(settings: TrainerSettings) -> int:
    """On this machine. Without a GPU, a device is a process with its share of the cores."""
    if uses_gpu(settings):
        found, kind = torch.cuda.device_count(), "GPU"
        usual = found
    else:
        found, kind = os.cpu_count() or 1, "CPU core"
        usual = 1 if settings.strategy == "auto" else min(found, 2)
    wanted = usual if settings.devices == "auto" else int(settings.devices)
    require(
        wanted <= found,
        f"{wanted} devices were asked for, but this machine has {found} {kind}{'s' * (found > 1)}"
        f"{' and no GPU in use' * (kind != 'GPU')}. Set trainer.devices to {found} or fewer.",
    )
    return wanted


def choose_hardware(settings: TrainerSettings, dry_run: bool = False) -> Hardware:
    if imagines_gpu(settings, dry_run):
        dtype = torch.float32 if settings.precision == "fp32" else torch.bfloat16
        return Hardware(torch.device("cuda", 0), dtype)
    gpu = uses_gpu(settings)
    require(
        gpu or settings.accelerator != "gpu",
        f"trainer=gpu, but torch {torch.__version__} finds no CUDA GPU. Use trainer=cpu.",
    )
    device = torch.device("cuda", team.seat.local_rank) if gpu else torch.device("cpu")
    if settings.precision != "auto":
        return Hardware(device, torch.bfloat16 if settings.precision == "bf16" else torch.float32)
    if gpu:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware(device, torch.bfloat16 if native else torch.float16)
    # Without these instructions bfloat16 is emulated, and many times slower than float32.
    native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return Hardware(device, torch.bfloat16 if native else torch.float32)
