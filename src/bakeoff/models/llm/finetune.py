"""`llama_qlora` and `llama_lora`: a causal language model, fine-tuned to predict the target."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import peft
import safetensors.torch
import torch

from bakeoff.console import progress, say
from bakeoff.errors import require, require_choice, require_positive, require_share
from bakeoff.features.prompts import describe, informative_order, table_order
from bakeoff.models.llm.adapters import add_adapters, compile_blocks, needs_checkpointing
from bakeoff.models.llm.bases import default_base, fetch_base, load_network, load_tokenizer
from bakeoff.models.llm.module import LanguageModel
from bakeoff.models.llm.packing import enable_packing
from bakeoff.models.llm.prompting import Prompter, Wording
from bakeoff.models.llm.readouts import Classes, Digits, Distribution
from bakeoff.schema import TABLE_TASKS, Schema, Split
from bakeoff.training.context import FitContext, TrainerSettings
from bakeoff.training.devices import choose_hardware
from bakeoff.training.fit import Recipe, fit

SETTINGS, READOUT, ADAPTER = "llm.json", "readout.safetensors", "adapter"
DEFAULT_LENGTH = {"cpu": 64, "cuda": 256}
# With fewer training tokens than this, compiling takes longer than it saves.
WORTH_COMPILING = {"cpu": 200_000, "cuda": 2_000_000}


class FineTunedLM:
    """conf/model/llama_qlora.yaml explains each setting."""

    tasks = TABLE_TASKS

    def __init__(
        self,
        *,
        base: str,
        quantise: bool,
        readout: str,
        bins: int,
        max_length: int | str,
        question: str | None,
        field_order: str,
        rank: int,
        alpha: float,
        dropout: float,
        target_modules: list[str] | None,
        learning_rate: float | str,
        gradient_checkpointing: bool | str,
        **recipe: Any,
    ) -> None:
        require_choice("model.readout", readout, ("distribution", "digits"))
        require_choice("model.field_order", field_order, ("informative", "table"))
        require_positive("model", bins=bins, rank=rank)
        require_positive("model", max_length=1 if max_length == "auto" else max_length)
        require_positive(
            "model",
            float,
            alpha=alpha,
            learning_rate=1 if learning_rate == "auto" else learning_rate,
        )
        require_share("model", dropout=dropout)
        require(type(quantise) is bool, "model.quantise must be true or false.")
        require(
            gradient_checkpointing in ("auto", True, False),
            "model.gradient_checkpointing is auto, true or false.",
        )
        self.recipe = Recipe(clip=1.0, **recipe)
        self.question, self.field_order = question, field_order
        self.learning_rate, self.checkpointing = learning_rate, gradient_checkpointing
        targets = [target_modules] if isinstance(target_modules, str) else target_modules
        # What `load` needs to build the same model. `check` and `fit` complete it.
        self.spec: dict[str, Any] = {
            "base": str(base),
            "quantise": quantise,
            "readout": readout,
            "bins": bins,
            "max_length": max_length,
            "adapters": {"rank": rank, "alpha": alpha, "dropout": dropout, "targets": targets},
        }

    @property
    def variant(self) -> str:
        return Path(self.base.name).name

    def check(self, context: FitContext) -> None:
        spec, self.schema = self.spec, context.schema
        require(
            spec["readout"] != "digits" or not self.schema.classes,
            "model.readout=digits writes numbers. For classes, use model.readout=distribution.",
        )
        self.hardware = choose_hardware(context.trainer)
        if spec["base"] == "auto":
            spec["base"] = default_base(self.hardware.device, spec["quantise"])
        if spec["max_length"] == "auto":
            spec["max_length"] = DEFAULT_LENGTH[self.hardware.device.type]
        self.base = fetch_base(spec["base"], None)
        wording = Wording.of(self.schema, self.question)
        spec |= {"base": self.base.name, "revision": self.base.revision, "wording": asdict(wording)}
        spec["precision"] = context.trainer.precision
        Prompter(load_tokenizer(self.base), wording, spec["max_length"], 0)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        torch.manual_seed(context.seed)
        spec, schema, y = self.spec, self.schema, self.schema.encode(train.target)
        informative = self.field_order == "informative"
        spec["fields"] = informative_order(train, schema) if informative else table_order(schema)
        spec["scale"] = None if schema.classes else Distribution.scale_for(y)
        spec["answer_length"] = 0
        if spec["readout"] == "digits":
            digits = Digits(load_tokenizer(self.base), Wording(**spec["wording"]).answer, 0)
            spec["answer_length"] = max(map(len, digits.answers(np.unique(y))))
        self._build()
        network, prompts = self.module.network, self._prompts(train.inputs)
        width, val_prompts = network.config.get_text_config().hidden_size, self._prompts(val.inputs)
        # Wider networks want smaller steps: about 2e-4 for an 8B model.
        rate = 0.012 / width**0.5 if self.learning_rate == "auto" else float(self.learning_rate)
        self.module.study(prompts, y, val_prompts, (rate, 2 * rate * min(1, (576 / width) ** 0.5)))
        self._tune_for_speed(len(train), context.trainer)
        say(
            f"  base {self.base.name} on {self.hardware.device.type}, {spec['max_length']} tokens a row"
        )
        context.details.update(
            base=self.base.name,
            revision=self.base.revision,
            max_length=spec["max_length"],
            learning_rate=rate,
            precision=str(self.hardware.dtype).removeprefix("torch."),
        )
        val_batches = self.module.read_batches(val_prompts)
        fit(self.module, self.recipe, len(train), val_batches, self.hardware, context)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        prompts = self._prompts(inputs)
        batches = self.module.read_batches(prompts)
        parts = [
            self.module.read([prompts[i] for i in rows]) for rows in progress("predicting", batches)
        ]
        outputs = np.concatenate(parts)[np.argsort(np.concatenate(batches))]
        return self.schema.frame(outputs, inputs.index)

    def save(self, folder: Path) -> None:
        stored = self.spec | {"schema": self.schema.to_dict()}
        (folder / SETTINGS).write_text(json.dumps(stored, indent=2, ensure_ascii=False), "utf-8")
        self.adapted.peft_config["default"].base_model_name_or_path = self.base.name
        self.adapted.peft_config["default"].revision = self.base.revision
        self.adapted.save_pretrained(folder / ADAPTER, save_embedding_layers=False)
        safetensors.torch.save_file(self.module.readout.state_dict(), folder / READOUT)

    def load(self, folder: Path, trust: bool = False) -> None:
        self.spec = spec = json.loads((folder / SETTINGS).read_text("utf-8"))
        self.schema = Schema.from_dict(spec.pop("schema"))
        self.hardware = choose_hardware(TrainerSettings(precision=spec["precision"]))
        self.base = fetch_base(spec["base"], spec["revision"])
        self._build()
        adapters = safetensors.torch.load_file(folder / ADAPTER / "adapter_model.safetensors")
        peft.set_peft_model_state_dict(self.adapted, adapters)
        self.module.readout.load_state_dict(safetensors.torch.load_file(folder / READOUT))
        self.module.eval()

    def restore(self, checkpoint: Path) -> None:
        self.module.load_weights(checkpoint)

    def _build(self) -> None:
        spec, tokenizer = self.spec, load_tokenizer(self.base)
        wording = Wording(**spec["wording"])
        self.prompter = Prompter(tokenizer, wording, spec["max_length"], spec["answer_length"])
        network = load_network(self.base, spec["quantise"], self.hardware)
        config = network.config.get_text_config()
        longest = getattr(config, "max_position_embeddings", None) or spec["max_length"]
        require(
            spec["max_length"] <= longest,
            f"This base reads {longest} tokens. Lower model.max_length.",
        )
        self.adapted = add_adapters(network, **spec["adapters"])
        enable_packing(network, spec["max_length"])
        readout: Classes | Digits
        if self.schema.classes:
            readout = Classes(config.hidden_size, len(self.schema.classes))
        elif spec["readout"] == "digits":
            readout = Digits(tokenizer, wording.answer, spec["answer_length"])
        else:
            readout = Distribution(config.hidden_size, spec["bins"], spec["scale"])
        self.module = LanguageModel(network, readout, self.hardware)

    def _prompts(self, inputs: pd.DataFrame) -> list[list[int]]:
        fields = [(name, key) for name, key in self.spec["fields"]]
        return self.prompter.prompts(describe(inputs, self.schema, fields))

    def _tune_for_speed(self, rows: int, trainer: TrainerSettings) -> None:
        network, lengths = self.module.network, np.asarray(self.module.lengths)
        batch = min(self.recipe.batch_size, rows)
        if self.checkpointing == "auto":
            self.checkpointing = needs_checkpointing(network, batch * lengths.max(), self.hardware)
        if self.checkpointing:
            network.gradient_checkpointing_enable({"use_reentrant": False})
        tokens = self.recipe.steps(rows, trainer) * batch * lengths.mean()
        worth_it = tokens > WORTH_COMPILING[self.hardware.device.type]
        if worth_it if trainer.compile == "auto" else trainer.compile:
            compile_blocks(network)
