"""`llama_qlora` and `llama_lora`: a causal language model, fine-tuned to predict the target."""

from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from bakeoff.errors import require, require_choice, require_positive, require_share
from bakeoff.features.prompts import FIELD_ORDERS, describe, ordered_fields, table_order
from bakeoff.features.wording import Wording
from bakeoff.models.hub import load_tokenizer
from bakeoff.models.llm import adapter_files as files
from bakeoff.models.llm.adapters import add_adapters
from bakeoff.models.llm.bases import default_base, fetch_base, load_network
from bakeoff.models.llm.compiling import will_compile
from bakeoff.models.llm.footprint import Footprint
from bakeoff.models.llm.memory import Planner, free_gb, shards
from bakeoff.models.llm.module import LanguageModel
from bakeoff.models.llm.packing import enable_packing
from bakeoff.models.llm.prompting import Prompter
from bakeoff.models.llm.readouts import Classes, Digits, Distribution
from bakeoff.models.llm.sampling import Sampling, continue_text
from bakeoff.schema import TABLE_TASKS, Split
from bakeoff.training.context import FitContext, TrainerSettings
from bakeoff.training.devices import Hardware, choose_hardware
from bakeoff.training.fit import fit
from bakeoff.training.recipe import Recipe

TUNED_RATE, TUNED_WIDTH = 5e-4, 576
DEFAULT_LENGTH = {"cpu": 64, "cuda": 256}
# Past this many rows, a second epoch takes too long on a CPU without bfloat16.
FEW_ROWS = 3000
SAMPLE_ROWS, ANSWER_TOKENS = 2000, 8


class FineTunedLM:
    """conf/model/llama_qlora.yaml explains each setting."""

    tasks = TABLE_TASKS
    distributes = True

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
        micro_batch_size: int | str = "auto",
        revision: str | None = None,
        **recipe: Any,
    ) -> None:
        require_choice("model.readout", readout, ("distribution", "digits"))
        require_choice("model.field_order", field_order, FIELD_ORDERS)
        require_choice("model.quantise", quantise, (True, False))
        require_positive("model", bins=bins, rank=rank)
        require_positive("model", float, alpha=alpha)
        require_positive("model", int, "auto", max_length=max_length)
        require_positive("model", float, "auto", learning_rate=learning_rate)
        require_share("model", dropout=dropout)
        self.recipe = Recipe(clip=1.0, **recipe)
        self.question, self.field_order = question, field_order
        self.learning_rate = learning_rate
        self.planner = Planner(micro_batch_size, gradient_checkpointing)
        targets = [target_modules] if isinstance(target_modules, str) else target_modules
        adapters = {"rank": rank, "alpha": alpha, "dropout": dropout, "targets": targets}
        self.plan = files.Blueprint(
            str(base), quantise, readout, bins, max_length, adapters, revision
        )

    @property
    def variant(self) -> str:
        return self.base.short_name

    @property
    def settled(self) -> dict[str, Any]:
        return {key: getattr(self.plan, key) for key in ("base", "revision", "max_length")}

    def check(self, context: FitContext) -> None:
        plan, self.schema, trainer = self.plan, context.schema, context.trainer
        require(
            plan.readout != "digits" or not self.schema.classes,
            "model.readout=digits writes numbers. For classes, use model.readout=distribution.",
        )
        self.hardware, plan.precision = choose_hardware(trainer, context.dry_run), trainer.precision
        device, self.shards = self.hardware.device, shards(trainer, plan.quantise)
        if plan.base == "auto":
            gpu_gb = free_gb(device, trainer) if device.type == "cuda" else 0
            plan.base = default_base(gpu_gb, plan.quantise, self.shards)
        self.base = fetch_base(plan.base, plan.revision, weights=False)
        wording = Wording.of(self.schema, self.question)
        plan.base, plan.revision, plan.wording = self.base.name, self.base.revision, asdict(wording)
        plan.max_length = self.base.context_length(plan.max_length, DEFAULT_LENGTH[device.type])
        context.notes.append(f"base {plan.base} on {device.type}, {plan.max_length} tokens a row")

    def check_rows(self, train: Split, val: Split, context: FitContext) -> None:
        plan, recipe, device = self.plan, self.recipe, self.hardware.device
        if recipe.epochs == "auto":
            slow = self.hardware == (torch.device("cpu"), torch.float32) and len(train) > FEW_ROWS
            recipe = replace(recipe, epochs=1 if slow else 2)
        self.tokenizer = load_tokenizer(self.base.folder)
        sample = train.inputs[:: len(train) // SAMPLE_ROWS + 1]
        texts = describe(sample, self.schema, table_order(self.schema))
        lengths = [len(prompt) for prompt in self._prompter().prompts(texts)]
        # Rows outside the sample may be longer. With `digits`, the answer follows.
        longest = max(lengths) * (1 if len(sample) == len(train) else 2)
        longest += ANSWER_TOKENS * (plan.readout == "digits")
        batch = min(recipe.batch_size, len(train))
        tokens = recipe.steps(len(train), context.trainer) * batch * np.mean(lengths)
        self.footprint = Footprint(
            self.base.config,
            self.hardware,
            min(longest, plan.max_length),
            plan.adapters,
            plan.quantise,
            shards=self.shards,
            compiled=will_compile(context, tokens, device.type),
        )
        self.memory = self.planner.plan(self.footprint, batch, context.trainer)
        self.recipe = replace(recipe, passes=self.memory.passes)
        context.notes.append(f"memory: {self.memory}")
        if not context.dry_run:
            fetch_base(plan.base, plan.revision)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        plan, schema, y = self.plan, self.schema, self.schema.encode(train.target)
        plan.fields = ordered_fields(self.field_order, train, schema)
        answers = None
        if plan.readout == "digits":
            digits = Digits(self.tokenizer, Wording(**plan.wording).answer, 0)
            answers = np.array([len(answer) for answer in digits.answers(y)])
            plan.answer_length = int(answers.max())
        elif not schema.classes:
            plan.scale = Distribution.scale_for(y)
        prompts, val_prompts = self._prompts(train.inputs), self._prompts(val.inputs)

        torch.manual_seed(context.seed)
        module, rates = self._build(self.footprint.home), self._rates()
        if answers is None:
            module.readout.start_from(y)
        module.study(prompts, y, val_prompts, partial(self._groups, rates))
        module.row_weights = answers
        module.lengths = np.array(list(map(len, prompts))) + (0 if answers is None else answers)
        module.arrange(self.footprint, self.memory)
        context.details.update(
            self.settled | self.memory.details(),
            learning_rate=rates[0],
            precision=str(self.hardware.dtype).removeprefix("torch."),
        )
        fit(
            module,
            self.recipe,
            len(train),
            module.read_batches(val_prompts),
            self.hardware,
            context,
        )
        self.weights = module.gathered()

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.schema.frame(self.module.read_all(self._prompts(inputs)), inputs.index)

    def generate(self, prompt: str, **sampling: Any) -> str:
        write = partial(self.module.write, self.tokenizer.eos_token_id)
        start, longest = self._prompter().start, self.base.longest
        return continue_text(write, self.tokenizer, start, prompt, longest, Sampling(**sampling))

    def save(self, folder: Path) -> None:
        files.save_readout(self.plan, self.schema, self.weights, folder)
        files.save_adapter(self.adapted, self.base, self.weights, folder / files.ADAPTER)

    def load(self, folder: Path, trust: bool = False) -> None:
        self.schema, self.plan = files.load_blueprint(folder)
        self.hardware = choose_hardware(TrainerSettings(precision=self.plan.precision))
        self.base = fetch_base(self.plan.base, self.plan.revision)
        self.tokenizer = load_tokenizer(self.base.folder)
        module = self._build(self.hardware).eval()
        files.load_weights(self.adapted, module.readout, folder)

    def restore(self, checkpoint: Path) -> None:
        self.module.load_weights(checkpoint)

    def export(self, folder: Path, merge: bool) -> str:
        weights = self.module.gathered()
        files.save_readout(self.plan, self.schema, weights, folder)
        load_tokenizer(self.base.folder, as_text=False).save_pretrained(folder)
        if merge:
            files.save_merged(self.plan, self.base, self.hardware, weights, folder)
            return "transformers.AutoModelForCausalLM"
        files.save_adapter(self.adapted, self.base, weights, folder)
        return "peft.PeftModel"

    def _build(self, home: Hardware) -> LanguageModel:
        plan, wording = self.plan, Wording(**self.plan.wording)
        network = load_network(self.base, plan.quantise, home)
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
        return self.module

    def _prompter(self) -> Prompter:
        plan = self.plan
        return Prompter(
            self.tokenizer, Wording(**plan.wording), plan.max_length, plan.answer_length
        )

    def _prompts(self, inputs: pd.DataFrame) -> list[list[int]]:
        fields = [(name, key) for name, key in self.plan.fields]
        return self._prompter().prompts(describe(inputs, self.schema, fields))

    def _rates(self) -> tuple[float, float]:
        """For the adapters and for the readout. Wider networks want smaller steps."""
        narrowness = min(1, (TUNED_WIDTH / self.base.width) ** 0.5)
        rate = TUNED_RATE * narrowness if self.learning_rate == "auto" else self.learning_rate
        return float(rate), 2 * float(rate) * narrowness

    def _groups(self, rates: tuple[float, float]) -> list[dict[str, Any]]:
        return [
            {"params": [w for w in part.parameters() if w.requires_grad], "lr": rate}
            for part, rate in zip((self.module.network, self.module.readout), rates, strict=True)
        ]
