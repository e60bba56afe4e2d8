"""Is the LLM worth it on my data? `train`, `compare` and `load` are the Python API."""

from bakeoff.api import compare, load, train
from bakeoff.errors import UserError

__all__ = ["UserError", "compare", "load", "train"]
