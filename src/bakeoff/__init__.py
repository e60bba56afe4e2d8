"""Is the LLM worth it on my data? The Python API: `train`, `tune`, `resume`, `compare`, `load`."""

from bakeoff.api import compare, load, resume, train, tune
from bakeoff.errors import UserError

__all__ = ["UserError", "compare", "load", "resume", "train", "tune"]
