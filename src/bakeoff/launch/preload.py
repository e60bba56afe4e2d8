"""Imported once by the server that jobs are forked from."""

import gc
import importlib
import logging
import os
import signal
import threading

from tqdm import tqdm

# These are the parent's to handle: it lets the job save, and the server must outlive that.
signal.signal(signal.SIGINT, signal.SIG_IGN)
signal.signal(signal.SIGTERM, signal.SIG_IGN)
# Until a job has a log file to send the libraries' remarks to.
logging.disable(logging.WARNING)
# CUDA must not be started before a fork.
os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")
# Its own lock is a semaphore, which a killed job would leave behind.
tqdm.set_lock(threading.RLock())

gc.disable()
for module in (
    "bakeoff.launch.worker",
    "bakeoff.models.storage",
    "matplotlib.backends.backend_agg",
):
    importlib.import_module(module)
# Or each job's first collection would touch, and so copy, all of these libraries' objects.
gc.freeze()
gc.set_threshold(200_000)
gc.enable()
