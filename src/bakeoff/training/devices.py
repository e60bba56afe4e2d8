"""Which device and number format a network runs in."""

from typing import NamedTuple

import torch

from bakeoff.errors import require
from bakeoff.training.context import TrainerSettings


class Hardware(NamedTuple):
    device: torch.device
    # For the large matrix products. Trained weights are always kept in float32.
    dtype: torch.dtype

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, self.dtype, enabled=self.dtype != torch.float32)


def choose_hardware(settings: TrainerSettings) -> Hardware:
    gpu = settings.accelerator != "cpu" and torch.cuda.is_available()
    require(
        gpu or settings.accelerator != "gpu",
        f"trainer=gpu, but torch {torch.__version__} finds no CUDA GPU. Use trainer=cpu.",
    )
    device = torch.device("cuda:0" if gpu else "cpu")
    if settings.precision != "auto":
        return Hardware(device, torch.bfloat16 if settings.precision == "bf16" else torch.float32)
    if gpu:
        native = torch.cuda.is_bf16_supported(including_emulation=False)
        return Hardware(device, torch.bfloat16 if native else torch.float16)
    # Without these instructions bfloat16 is emulated, and many times slower than float32.
    native = any(torch.cpu.get_capabilities().get(name) for name in ("avx512_bf16", "amx_bf16"))
    return Hardware(device, torch.bfloat16 if native else torch.float32)
