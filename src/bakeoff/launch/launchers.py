"""Hands a sweep's jobs to one of Hydra's launcher plugins, such as joblib or submitit."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import hydra

from bakeoff.errors import UserError, require, require_choice
from bakeoff.launch.composer import Composer, composing
from bakeoff.launch.job import Launcher
from bakeoff.launch.overrides import Override

GROUP = "hydra/launcher"
EXTRAS = {"joblib": "joblib", "submitit_local": "submitit", "submitit_slurm": "submitit"}
# Hydra's own bookkeeping stays out of the run folders.
QUIET = (
    "hydra.output_subdir=null",
    "hydra/job_logging=none",
    "hydra/hydra_logging=none",
    "hydra.sweep.subdir=.submitit",
)


def split_launcher(arguments: Sequence[str | Override]) -> tuple[list[str], list[str | Override]]:
    """The launcher's overrides, which Hydra reads as typed, and the rest."""
    own: list[str] = []
    rest: list[str | Override] = []
    for given in arguments:
        text = given if isinstance(given, str) else _as_typed(given)
        if text.lstrip("+~").startswith((GROUP, "hydra.launcher")):
            own.append(text)
        else:
            rest.append(given)
    return own, rest


def choose_launcher(composer: Composer, overrides: Sequence[str]) -> Launcher | None:
    """None runs the jobs here, in turn."""
    for override in overrides:
        key, _, name = override.partition("=")
        installed = composer.loader.get_group_options(GROUP) if key == GROUP else [name]
        if name not in installed:
            extra = EXTRAS.get(name)
            require(not extra, f"{override} needs its plugin: pip install hydra-{extra}-launcher")
            require_choice(GROUP, name, {*installed, *EXTRAS})
    if not overrides:
        return None
    name = _compose(composer, overrides).hydra.runtime.choices[GROUP]
    return None if name == "basic" else Launcher(name, list(overrides), composer.config_dir)


def launch(
    launcher: Launcher, work: Callable[[int], str | None], count: int, folder: Path
) -> list[str | None]:
    """Calls `work` with each job's number, and returns why each failed."""
    from hydra._internal.callbacks import Callbacks
    from hydra.core.plugins import Plugins
    from hydra.core.utils import JobStatus
    from hydra.types import HydraContext

    quoted = str(folder).replace("\\", "\\\\").replace("'", "\\'").replace("${", "\\${")
    with composing(launcher.config_dir) as composer:
        config = _compose(composer, [*launcher.overrides, *QUIET, f"hydra.sweep.dir='{quoted}'"])
        context = HydraContext(config_loader=composer.loader, callbacks=Callbacks(config))
        plugin = Plugins.instance().instantiate_launcher(context, partial(_call, work), config)
        try:
            ends = plugin.launch([[f"+job={number}"] for number in range(count)], 0)
        except Exception as error:  # each plugin has errors of its own
            raise UserError(
                f"{launcher.name} failed ({type(error).__name__}: {str(error).strip()[:500]}). "
                f"Finished runs and checkpoints are kept; `bakeoff resume {folder}` goes on."
            ) from error
    return [
        end._return_value if end.status == JobStatus.COMPLETED else str(end._return_value)
        for end in ends
    ]


def _as_typed(override: Override) -> str:
    return f"{'+' * override.add}{override.key}={','.join(map(str, override.values))}"


def _call(work: Callable[[int], str | None], config: Any) -> str | None:
    return work(config.job)


def _compose(composer: Composer, overrides: Sequence[str]) -> Any:
    return hydra.compose("config", [*composer.extra, *overrides], return_hydra_config=True)
