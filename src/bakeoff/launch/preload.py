"""Imported once by the server that jobs are forked from."""

import gc
import logging
import os
import signal

# Ctrl-C is the parent's to handle: it stops the job.
signal.signal(signal.SIGINT, signal.SIG_IGN)
# Until a job has a log file to send the libraries' remarks to.
logging.disable(logging.WARNING)
# CUDA must not be started before a fork.
os.environ.setdefault("PYTORCH_NVML_BASED_CUDA_CHECK", "1")

import skops.io  # noqa: E402, F401

import bakeoff.launch.worker  # noqa: E402, F401

# Or each job's first collection would touch, and so copy, all of these libraries' objects.
gc.freeze()
