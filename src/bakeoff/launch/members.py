"""Turns the model names in an ensemble's `members` into those models' configs."""

from typing import Any

from omegaconf import DictConfig, OmegaConf

from bakeoff.errors import require
from bakeoff.launch.composer import Composer

FORM = (
    "model.members must name models, as in [lightgbm,sparse_mlp], or map each name to its "
    "settings, as in {lightgbm:{num_leaves:63},sparse_mlp:{}}."
)


def expand_members(composer: Composer, config: DictConfig) -> None:
    """A member is named by its key, or by `model` among its settings. Null leaves it out."""
    if not str(config.model.get("_target_")).startswith("bakeoff.models.ensemble."):
        return
    settings: Any = OmegaConf.to_container(config.model)
    listed = settings["members"]
    listed = [listed] if isinstance(listed, str) else listed
    if isinstance(listed, list) and all(isinstance(name, str) for name in listed):
        listed = {name: {} for name in listed}
    require(isinstance(listed, dict), FORM)
    config.model.members = {
        name: _member(composer, name, own) for name, own in listed.items() if own is not None
    }
    require(config.model.members, FORM)


def _member(composer: Composer, name: str, settings: Any) -> Any:
    require(isinstance(settings, dict), FORM)
    if "_target_" in settings:
        return settings
    usual = composer.model(str(settings.pop("model", name)))
    require("members" not in usual, "An ensemble can't be a member. Name its members instead.")
    usual.pop("search", None)
    return OmegaConf.to_container(OmegaConf.merge(usual, settings))
