"""`llama_qlora` and `llama_lora`: a causal language model, fine-tuned to predict the target."""

import json
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import peft
import safetensors.torch
import torch

from bakeoff.console import progress, say
from bakeoff.errors import require, require_choice, require_positive, require_share
from bakeoff.features.prompts import Field, describe, informative_order, table_order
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

BLUEPRINT, READOUT, ADAPTER = "llm.json", "readout.safetensors", "adapter"
TUNED_RATE, TUNED_WIDTH = 5e-4, 576
DEFAULT_LENGTH = {"cpu": 64, "cuda": 256}
# Past this many rows, a second epoch takes too long on a CPU without bfloat16.
FEW_ROWS = 3000
# With fewer training tokens than this, compiling takes longer than it saves.
WORTH_COMPILING = {"cpu": 200_000, "cuda": 2_000_000}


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
        require_choice("model.quantise", quantise, (True, False))
        require_choice(
            "model.gradient_checkpointing", gradient_checkpointing, ("auto", True, False)
        )
        require_positive("model", bins=bins, rank=rank)
        require_positive("model", float, alpha=alpha)
        require_positive("model", int, "auto", max_length=max_length)
        require_positive("model", float, "auto", learning_rate=learning_rate)
        require_share("model", dropout=dropout)
        self.recipe = Recipe(clip=1.0, **recipe)
        self.question, self.field_order = question, field_order
        self.learning_rate, self.checkpointing = learning_rate, gradient_checkpointing
        targets = [target_modules] if isinstance(target_modules, str) else target_modules
        adapters = {"rank": rank, "alpha": alpha, "dropout": dropout, "targets": targets}
        self.plan = Blueprint(str(base), quantise, readout, bins, max_length, adapters)

    @property
    def variant(self) -> str:
        return self.base.short_name

    def check(self, context: FitContext) -> None:
        plan, self.schema = self.plan, context.schema
        require(
            plan.readout != "digits" or not self.schema.classes,
            "model.readout=digits writes numbers. For classes, use model.readout=distribution.",
        )
        self.hardware, plan.precision = choose_hardware(context.trainer), context.trainer.precision
        if plan.base == "auto":
            plan.base = default_base(self.hardware.device, plan.quantise)
        if plan.max_length == "auto":
            plan.max_length = DEFAULT_LENGTH[self.hardware.device.type]
        self.base, wording = fetch_base(plan.base, None), Wording.of(self.schema, self.question)
        plan.base, plan.revision, plan.wording = self.base.name, self.base.revision, asdict(wording)
        require(
            plan.max_length <= self.base.longest,
            f"{plan.base} reads at most {self.base.longest:,} tokens. Lower model.max_length.",
        )
        self.tokenizer = load_tokenizer(self.base)
        Prompter(self.tokenizer, wording, plan.max_length, 0)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        plan, schema, y = self.plan, self.schema, self.schema.encode(train.target)
        say(f"  base {plan.base} on {self.hardware.device.type}, {plan.max_length} tokens a row")
        informative = self.field_order == "informative"
        plan.fields = informative_order(train, schema) if informative else table_order(schema)
        if plan.readout == "digits":
            digits = Digits(self.tokenizer, Wording(**plan.wording).answer, 0)
            plan.answer_length = max(map(len, digits.answers(np.unique(y))))
        elif not schema.classes:
            plan.scale = Distribution.scale_for(y)
        torch.manual_seed(context.seed)
        self._build()

        val_prompts, rates = self._prompts(val.inputs), self._rates()
        self.module.study(self._prompts(train.inputs), y, val_prompts, rates)
        if self.recipe.epochs == "auto":
            slow = self.hardware == (torch.device("cpu"), torch.float32) and len(train) > FEW_ROWS
            self.recipe = replace(self.recipe, epochs=1 if slow else 2)
        self._tune_for_speed(len(train), context.trainer)
        context.details.update(
            base=plan.base,
            revision=plan.revision,
            max_length=plan.max_length,
            learning_rate=rates[0],
            precision=str(self.hardware.dtype).removeprefix("torch."),
            gradient_checkpointing=self.checkpointing,
        )
        val_batches = self.module.read_batches(val_prompts)
        fit(self.module, self.recipe, len(train), val_batches, self.hardware, context)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        prompts = self._prompts(inputs)
        batches = self.module.read_batches(prompts)
        parts = [self.module.read([prompts[i] for i in b]) for b in progress("predicting", batches)]
        outputs = np.concatenate(parts)[np.argsort(np.concatenate(batches))]
        return self.schema.frame(outputs, inputs.index)

    def save(self, folder: Path) -> None:
        stored = asdict(self.plan) | {"schema": self.schema.to_dict()}
        (folder / BLUEPRINT).write_text(json.dumps(stored, indent=2, ensure_ascii=False), "utf-8")
        config = self.adapted.peft_config["default"]
        config.base_model_name_or_path, config.revision = self.base.name, self.base.revision
        self.adapted.save_pretrained(folder / ADAPTER, save_embedding_layers=False)
        (folder / ADAPTER / "README.md").unlink(missing_ok=True)  # an empty form
        safetensors.torch.save_file(self.module.readout.state_dict(), folder / READOUT)

    def load(self, folder: Path, trust: bool = False) -> None:
        stored = json.loads((folder / BLUEPRINT).read_text("utf-8"))
        self.schema, self.plan = Schema.from_dict(stored.pop("schema")), Blueprint(**stored)
        self.hardware = choose_hardware(TrainerSettings(precision=self.plan.precision))
        self.base = fetch_base(self.plan.base, self.plan.revision)
        self.tokenizer = load_tokenizer(self.base)
        self._build()
        adapters = safetensors.torch.load_file(folder / ADAPTER / "adapter_model.safetensors")
        wanted = peft.get_peft_model_state_dict(self.adapted, save_embedding_layers=False)
        require(
            adapters.keys() == wanted.keys(), f"{folder / ADAPTER} does not fit {self.base.name}."
        )
        peft.set_peft_model_state_dict(self.adapted, adapters)
        self.module.readout.load_state_dict(safetensors.torch.load_file(folder / READOUT))
        self.module.eval()

    def restore(self, checkpoint: Path) -> None:
        self.module.load_weights(checkpoint)

    def _build(self) -> None:
        plan, wording = self.plan, Wording(**self.plan.wording)
        self.prompter = Prompter(self.tokenizer, wording, plan.max_length, plan.answer_length)
        network = load_network(self.base, plan.quantise, self.hardware)
        self.adapted = add_adapters(network, **plan.adapters)
        enable_packing(network, plan.max_length)
        readout: Classes | Digits
        if self.schema.classes:
            readout = Classes(self.base.width, len(self.schema.classes))
        elif plan.readout == "digits":
            readout = Digits(self.tokenizer, wording.answer, plan.answer_length)
        else:
            readout = Distribution(self.base.width, plan.bins, plan.scale)
        self.module = LanguageModel(network, readout, self.hardware)

    def _prompts(self, inputs: pd.DataFrame) -> list[list[int]]:
        fields = [(name, key) for name, key in self.plan.fields]
        return self.prompter.prompts(describe(inputs, self.schema, fields))

    def _rates(self) -> tuple[float, float]:
        """For the adapters and for the readout. Wider networks want smaller steps."""
        narrowness = min(1, (TUNED_WIDTH / self.base.width) ** 0.5)
        rate = TUNED_RATE * narrowness if self.learning_rate == "auto" else self.learning_rate
        return float(rate), 2 * float(rate) * narrowness

    def _tune_for_speed(self, rows: int, trainer: TrainerSettings) -> None:
        network, lengths = self.module.network, np.asarray(self.module.lengths)
        batch = min(self.recipe.batch_size, rows)
        if self.checkpointing == "auto":
            tokens = batch * int(lengths.max())
            self.checkpointing = needs_checkpointing(network, tokens, self.hardware)
        if self.checkpointing:
            network.activation_checkpointing_enable({"use_reentrant": False})
        planned = self.recipe.steps(rows, trainer) * batch * lengths.mean()
        worth_it = planned > WORTH_COMPILING[self.hardware.device.type]
        if worth_it if trainer.compile == "auto" else trainer.compile:
            compile_blocks(network)
