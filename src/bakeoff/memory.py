"""How much memory this process takes."""

import sys

import psutil


def memory_gb() -> float:
    return psutil.Process().memory_info().rss / 1e9


def peak_memory_gb() -> float:
    if sys.platform == "win32":
        return psutil.Process().memory_info().peak_wset / 1e9
    import resource

    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit / 1e9
