"""A logger that does harm at a chosen step, once. Name it in `logger._target_`."""

import os
import signal
from pathlib import Path

import psutil
import torch

from bakeoff.evaluation.trackers import Tracker

TRAP = ["logger=none", "logger._target_=traps.Trap"]


class Trap(Tracker):
    def __init__(self, step=None, harm="kill", clip=True):
        self.step, self.harm = step, harm
        if not clip:  # clipping would hide gradients that are all too large
            torch.nn.utils.clip_grad_norm_ = lambda *_, **__: None

    def start(self, run, config, folder):
        self.sprung = Path(folder, "sprung")

    def curve(self, step, values):
        self.sprung.with_name("threads").write_text(str(torch.get_num_threads()))
        if step != self.step or self.sprung.exists():
            return
        self.sprung.touch()
        me = psutil.Process()
        if self.harm == "kill another":
            next(other for other in me.parent().children() if other != me).kill()
        else:
            os.kill(me.pid, signal.SIGKILL if self.harm == "kill" else signal.SIGTERM)
