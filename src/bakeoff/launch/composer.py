"""Hydra's composition of config groups, with our messages for a mistyped name."""

import copy
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import hydra
from hydra.core.global_hydra import GlobalHydra
from hydra.core.hydra_config import HydraConfig
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException

from bakeoff.errors import UserError, require, require_choice
from bakeoff.launch.command import as_override
from bakeoff.launch.overrides import Override, parse_override

# Composing takes a tenth of a second.
_OURS: dict[tuple[str, ...], DictConfig] = {}


class Composer:
    def __init__(self, config_dir: str | None) -> None:
        self.extra = []
        if config_dir is not None:
            require(Path(config_dir).is_dir(), f"--config-dir: there is no folder {config_dir}.")
            self.extra = [
                as_override("hydra.searchpath", [f"file://{Path(config_dir).absolute()}"])
            ]
        self.config_dir = config_dir
        self.loader = GlobalHydra.instance().config_loader()
        # A user's own configs may change between one call and the next.
        self._composed = _OURS if config_dir is None else {}

    def parse(self, arguments: Sequence[str | Override], multirun: bool) -> list[Override]:
        return [
            parse_override(a, multirun, self.loader) if isinstance(a, str) else a for a in arguments
        ]

    def compose(self, groups: Mapping[str, Any]) -> Any:
        for group, name in groups.items():
            own = Path(self.config_dir).glob(f"{group}/*.yaml") if self.config_dir else ()
            require_choice(
                group, name, [*self.loader.get_group_options(group), *(f.stem for f in own)]
            )
        choices = tuple(f"{group}={name}" for group, name in groups.items())
        if choices not in self._composed:
            self._composed[choices] = hydra.compose(
                "config", [*self.extra, *choices], return_hydra_config=True
            )
        config = copy.deepcopy(self._composed[choices])
        OmegaConf.set_struct(config, False)
        OmegaConf.set_readonly(config.hydra, False)
        config.hydra.runtime.cwd = str(Path.cwd())
        return config

    def model(self, name: str) -> Any:
        """Its YAML as it is, if that names the class; otherwise composed with those it extends."""
        loader: Any = self.loader
        if name in loader.get_group_options("model"):
            found = loader.repository.load_config(f"model/{name}")
            own = found.config.get("model", found.config)
            extends = any(not entry.is_override() for entry in found.defaults_list)
            if "_target_" in own and not extends:
                return own
        return self.compose({"model": name}).model


@contextmanager
def composing(config_dir: str | None) -> Iterator[Composer]:
    # The caller may be a Hydra application itself.
    outer, outer_config = GlobalHydra.instance().hydra, HydraConfig.instance().cfg
    GlobalHydra.instance().clear()
    try:
        with hydra.initialize_config_module("bakeoff.conf", version_base="1.3"):
            yield Composer(config_dir)
    except (HydraException, OmegaConfBaseException) as error:
        raise UserError(f"The config can't be composed: {str(error).splitlines()[0]}") from error
    finally:
        GlobalHydra.instance().hydra, HydraConfig.instance().cfg = outer, outer_config
