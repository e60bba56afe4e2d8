"""Is the LLM worth it on my data? `train`, `resume`, `compare` and `load` are the Python API."""

from bakeoff.api import compare, load, resume, train
from bakeoff.errors import UserError

__all__ = ["UserError", "compare", "load", "resume", "train"]
