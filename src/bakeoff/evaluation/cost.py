"""What a job cost, and on which machine."""

import platform
from collections.abc import Mapping
from typing import Any

import joblib
import psutil
import torch

from bakeoff.cache import cold
from bakeoff.imports import versions_of
from bakeoff.memory import peak_memory_gb

LIBRARIES = (
    *("bakeoff", "numpy", "pandas", "scikit-learn", "lightgbm", "gensim"),
    *("torch", "pytorch-lightning", "transformers", "peft", "bitsandbytes"),
)


def measure_cost(
    fit_seconds: float, predict_seconds: float, rows: int, rates: Mapping[str, float], sharing: int
) -> dict[str, float]:
    """Of this process, which is one of `sharing` that work for the job on its machine."""
    hourly = rates["gpu_hour"] if _used_gpu() else rates["cpu_core_hour"] * _cores() / sharing
    per_1000 = 1000 * predict_seconds / rows
    cost = {
        "fit_seconds": fit_seconds,
        "predict_seconds_per_1000": per_1000,
        "peak_memory_gb": max(peak_memory_gb(), cold.peak_gb),
        "usd_per_hour": hourly,
        "fit_usd": hourly * fit_seconds / 3600,
        "predict_usd_per_1000": hourly * per_1000 / 3600,
    }
    if _used_gpu():
        cost["peak_gpu_memory_gb"] = torch.cuda.max_memory_allocated() / 1e9
    return cost


def team_cost(costs: list[dict[str, float]]) -> dict[str, float]:
    """Dollars add up over a job's processes. Time and memory are the largest one's."""
    return {key: (sum if "usd" in key else max)(cost[key] for cost in costs) for key in costs[0]}


def hardware(devices: int = 1, nodes: int = 1) -> dict[str, Any]:
    return {
        "devices": devices,
        "nodes": nodes,
        "cpu": torch.cpu.get_capabilities().get("cpu_name") or platform.machine(),
        "cores": _cores(),
        "memory_gb": round(psutil.virtual_memory().total / 1e9, 1),
        "gpu": torch.cuda.get_device_name() if _used_gpu() else None,
    }


def versions() -> dict[str, str]:
    return {"python": platform.python_version(), **versions_of(*LIBRARIES)}


def _cores() -> int:
    return joblib.cpu_count()


def _used_gpu() -> bool:
    return torch.cuda.is_initialized() and torch.cuda.max_memory_allocated() > 0
