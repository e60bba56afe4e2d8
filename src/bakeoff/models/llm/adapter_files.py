"""The files of a fine-tune: its blueprint, readout and adapter, or a merged model."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from bakeoff.errors import require
from bakeoff.features.prompts import Field
from bakeoff.models.hub import Base
from bakeoff.models.llm.adapters import add_adapters
from bakeoff.models.llm.bases import load_network
from bakeoff.schema import Schema
from bakeoff.training.devices import Hardware

BLUEPRINT, READOUT, ADAPTER = "llm.json", "readout.safetensors", "adapter"
# A LanguageModel's trained weights, by their names in it.
Weights = dict[str, torch.Tensor]


@dataclass
class Blueprint:
    """All that `load` needs to build the same model. `check` and `fit` complete it."""

    base: str
    quantise: bool
    readout: str
    bins: int
    max_length: Any
    adapters: dict[str, Any]
    revision: str | None = None
    precision: str = "auto"
    wording: dict[str, Any] = field(default_factory=dict)
    fields: list[Field] = field(default_factory=list)
    scale: dict[str, float] = field(default_factory=dict)
    answer_length: int = 0


def save_readout(plan: Blueprint, schema: Schema, weights: Weights, folder: Path) -> None:
    stored = asdict(plan) | {"schema": schema.to_dict()}
    (folder / BLUEPRINT).write_text(json.dumps(stored, indent=2, ensure_ascii=False), "utf-8")
    safetensors.torch.save_file(_renamed(weights, "readout.", ""), folder / READOUT)


def load_blueprint(folder: Path) -> tuple[Schema, Blueprint]:
    stored = json.loads((folder / BLUEPRINT).read_text("utf-8"))
    return Schema.from_dict(stored.pop("schema")), Blueprint(**stored)


def save_adapter(adapted: Any, base: Base, weights: Weights, folder: Path) -> None:
    config = adapted.peft_config["default"]
    config.base_model_name_or_path = str(base.folder) if base.is_local else base.name
    config.revision = None if base.is_local else base.revision
    adapted.save_pretrained(folder, state_dict=_for_peft(weights), save_embedding_layers=False)
    (folder / "README.md").unlink(missing_ok=True)  # an empty form


def load_weights(adapted: Any, readout: torch.nn.Module, folder: Path) -> None:
    import peft

    adapters = safetensors.torch.load_file(folder / ADAPTER / "adapter_model.safetensors")
    wanted = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    require(adapters.keys() == wanted.keys(), f"{folder / ADAPTER} does not fit its base.")
    peft.set_peft_model_state_dict(adapted, adapters)
    readout.load_state_dict(safetensors.torch.load_file(folder / READOUT))


def save_merged(
    plan: Blueprint, base: Base, hardware: Hardware, weights: Weights, folder: Path
) -> None:
    """Into the weights that training saw, and in float32: anything else shifts the logits."""
    network = load_network(base, plan.quantise, hardware)
    network = (network.dequantize() if plan.quantise else network).to("cpu", torch.float32)
    adapted = add_adapters(network, **plan.adapters)
    adapted.load_state_dict(_for_peft(weights), strict=False)
    adapted.merge_and_unload().save_pretrained(folder)


def _for_peft(weights: Weights) -> Weights:
    return _renamed(weights, "network.", "base_model.model.")


def _renamed(weights: Weights, old: str, new: str) -> Weights:
    return {new + k.removeprefix(old): w for k, w in weights.items() if k.startswith(old)}
