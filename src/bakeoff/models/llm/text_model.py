"""What `tiny_llama` and `pretrained_lm` share: training on text, scoring it and writing it."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from pytorch_lightning.callbacks import LambdaCallback

from bakeoff.errors import require, require_choice, require_positive, require_share
from bakeoff.models.hub import load_tokenizer
from bakeoff.models.llm.bases import fetch_base, load_network
from bakeoff.models.llm.compiling import will_compile
from bakeoff.models.llm.footprint import Footprint
from bakeoff.models.llm.head_loss import working_dtype
from bakeoff.models.llm.memory import Planner, shards
from bakeoff.models.llm.module import LanguageModel
from bakeoff.models.llm.next_token import PLAIN_HEADS, NextToken, Window, by_document, windows
from bakeoff.models.llm.packing import enable_packing
from bakeoff.models.llm.sampling import Sampling, continue_text
from bakeoff.models.llm.tokens import Blocks, Encoder, pieces
from bakeoff.schema import TEXT, Split, Task
from bakeoff.training.batches import steps_per_epoch
from bakeoff.training.context import FitContext, TrainerSettings
from bakeoff.training.devices import Hardware, choose_hardware
from bakeoff.training.fit import fit
from bakeoff.training.recipe import Recipe

BLUEPRINT = "text.json"
# For `epochs: auto`. More passes over the same text teach next to nothing.
MOST_EPOCHS = 6
MOST_LOGITS = 2**27
SAMPLE_TOKENS = 40


class TextModel:
    """A subclass sets `tokenizer` and `config` in `check_rows`, and builds the network."""

    tasks = (Task.LANGUAGE,)
    distributes = True
    tokenizer: Any
    config: Any

    def __init__(
        self,
        *,
        max_length: Any,
        learning_rate: float,
        weight_decay: float,
        prompts: list[str],
        micro_batch_size: int | str,
        gradient_checkpointing: bool | str,
        packed: bool = True,
        muon_rate: float | None = None,
        embedding_rate: float | None = None,
        betas: tuple[float, float] = (0.9, 0.95),
        max_tokens: float | None = None,
        **recipe: Any,
    ) -> None:
        require(
            max_length == "auto" or (type(max_length) is int and max_length >= 8),
            f"model.max_length={max_length} must be a whole number from 8.",
        )
        require_positive("model", float, learning_rate=learning_rate)
        require_positive("model", float, None, muon_rate=muon_rate, max_tokens=max_tokens)
        require_positive("model", float, None, embedding_rate=embedding_rate)
        require_share("model", weight_decay=weight_decay)
        require_choice("model.packed", packed, (True, False))
        self.recipe = Recipe(clip=1.0, even_batches=False, **recipe)
        self.planner = Planner(micro_batch_size, gradient_checkpointing)
        self.max_length, self.packed, self.max_tokens = max_length, packed, max_tokens
        self.adamw = {"lr": learning_rate, "weight_decay": weight_decay, "betas": tuple(betas)}
        self.muon_rate, self.embedding_rate = muon_rate, embedding_rate
        self.prompts = list(map(str, prompts if isinstance(prompts, list) else [prompts]))

    def check(self, context: FitContext) -> None:
        self.hardware = choose_hardware(context.trainer, context.dry_run)
        self.precision = context.trainer.precision

    def plan_training(self, train: Split, context: FitContext) -> None:
        trainer, recipe = context.trainer, self.recipe
        self.blocks = Blocks.of(
            train.inputs[TEXT],
            context.train_fingerprint,
            self.encoder,
            self.max_length,
            self.packed,
        )
        per_epoch = steps_per_epoch(len(self.blocks), recipe.batch_size)
        if recipe.epochs == "auto" and not trainer.max_epochs:
            enough = (self.max_tokens or np.inf) / recipe.batch_size / self.max_length
            recipe = replace(recipe, max_steps=int(np.ceil(min(enough, MOST_EPOCHS * per_epoch))))
        steps = recipe.steps(len(self.blocks), trainer)
        tokens = steps / per_epoch * len(self.blocks) * self.max_length
        self.footprint = shape = Footprint(
            self.config,
            self.hardware,
            self.max_length,
            muon=bool(self.muon_rate),
            shards=shards(trainer),
            compiled=will_compile(context, tokens, self.hardware.device.type),
        )
        self.memory = self.planner.plan(shape, recipe.batch_size, trainer)
        self.recipe = replace(recipe, passes=self.memory.passes)
        context.details.update(parameters=shape.parameters, **self.memory.details())
        notes = context.notes
        notes += [
            f"{shape.parameters / 1e6:,.1f}M parameters, {len(self.tokenizer):,} kinds of token; "
            f"{steps:,} steps over {tokens:,.0f} tokens "
            f"(epochs: {steps / per_epoch:.3g})",
            f"memory: {self.memory}",
        ]
        if recipe.warmup >= steps:
            notes.append(
                f"The warm-up of {recipe.warmup:,} steps is longer than the run, so the learning "
                f"rate only reaches {(steps - 1) / recipe.warmup:.1%} of model.learning_rate. "
                "For a short run, set a share: model.warmup=0.1."
            )

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        torch.manual_seed(context.seed)
        module = self.wrap(self.network_to_train(self.footprint.home._replace(dtype=torch.float32)))
        texts = val.inputs[TEXT].tolist()
        cut = self._windows(texts)
        module.study(
            self.blocks, None, cut, self._groups, partial(by_document, cut, sizes=_sizes(texts))
        )
        module.lengths = np.full(len(self.blocks), self.max_length)
        module.arrange(self.footprint, self.memory)

        def log_samples(*_: Any) -> None:
            context.evaluator.log_samples(self.module.step, self._samples())

        watcher = [LambdaCallback(on_validation_end=log_samples)]
        batches = module.read_batches(cut)
        fit(module, self.recipe, len(self.blocks), batches, self.hardware, context, watcher)
        self.weights = module.gathered()
        self.describe(context)

    def describe(self, context: FitContext) -> None:
        context.details.update(
            tokenizer=self.encoder.digest,
            max_length=self.max_length,
            precision=str(self.hardware.dtype).removeprefix("torch."),
            samples=self._samples(),
        )

    def network_to_train(self, home: Hardware) -> Any:
        raise NotImplementedError

    def wrap(self, network: Any) -> LanguageModel:
        enable_packing(network, self.max_length)
        self.module = LanguageModel(network, NextToken(self.hardware.dtype), self.hardware)
        if network.config.model_type not in PLAIN_HEADS:  # then a batch's logits all exist at once
            fitting = MOST_LOGITS // network.config.get_text_config().vocab_size
            self.module.read_tokens = min(self.module.read_tokens, fitting)
        return self.module

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        outputs = []
        for texts in pieces(inputs[TEXT], "scoring"):
            cut = self._windows(texts)
            nats = self.module.read_all(cut) if cut else np.zeros(0)
            outputs.append(by_document(cut, nats, _sizes(texts)))
        return pd.DataFrame(np.concatenate(outputs), inputs.index, ["prediction", "tokens"])

    def generate(self, prompt: str, **sampling: Any) -> str:
        return self._continue(prompt, Sampling(**sampling))

    def save(self, folder: Path) -> None:
        network = self.module.network
        weights = {name.removeprefix("network."): w for name, w in self.weights.items()}
        buffers = {name for name, _ in network.named_buffers()}
        weights |= {name: b for name, b in network.state_dict().items() if name in buffers}
        network.save_pretrained(folder, state_dict=weights)
        self.tokenizer.save_pretrained(folder)
        self.save_blueprint(folder)

    def save_blueprint(self, folder: Path, **base: str | None) -> None:
        stored = {"max_length": self.max_length, "precision": self.precision, **base}
        (folder / BLUEPRINT).write_text(json.dumps(stored, indent=2), "utf-8")

    def load(self, folder: Path, trust: bool = False) -> None:
        stored = json.loads((folder / BLUEPRINT).read_text("utf-8"))
        self.max_length = stored["max_length"]
        self.hardware = choose_hardware(TrainerSettings(precision=stored["precision"]))
        self.base = fetch_base(stored.get("base", str(folder)), stored.get("revision"))
        self.use_tokenizer(load_tokenizer(self.base.folder))
        trained = "base" not in stored
        held = self.hardware._replace(dtype=torch.float32) if trained else self.hardware
        self.wrap(load_network(self.base, False, held).requires_grad_(trained)).eval()

    def restore(self, checkpoint: Path) -> None:
        self.module.load_weights(checkpoint)

    def export(self, folder: Path, merge: bool) -> str:
        require(not merge, "--merge is for LoRA runs. This run's weights are whole: leave it out.")
        self.module.network.save_pretrained(folder)
        load_tokenizer(self.base.folder, as_text=False).save_pretrained(folder)
        return "transformers.AutoModelForCausalLM"

    def use_tokenizer(self, tokenizer: Any) -> None:
        self.tokenizer, self.encoder = tokenizer, Encoder(tokenizer)

    def _windows(self, texts: list[str]) -> list[Window]:
        return list(windows(self.encoder.encode(texts), self.encoder.start, self.max_length))

    def _samples(self) -> dict[str, str]:
        seeds = enumerate(self.prompts)  # with one seed, a young model writes one text for all
        return {p: self._continue(p, Sampling(SAMPLE_TOKENS, seed=seed)) for seed, p in seeds}

    def _continue(self, prompt: str, how: Sampling) -> str:
        write, start = partial(self.module.write, self.encoder.end), [self.encoder.start]
        return continue_text(write, self.tokenizer, start, prompt, self.max_length, how)

    def _groups(self) -> list[dict[str, Any]]:
        network = self.module.network
        embedding, head = network.get_input_embeddings(), network.get_output_embeddings()
        working = working_dtype(self.hardware.dtype)
        own: dict[str, dict[str, Any]] = {
            "flat": {"weight_decay": 0.0},
            "head": {},
            "embedding": {"lr": self.embedding_rate} if self.embedding_rate else {},
            "inner": {"lr": self.muon_rate, "muon": working} if self.muon_rate else {},
        }
        groups: dict[str, Any] = {kind: self.adamw | own[kind] | {"params": []} for kind in own}
        ends = {embedding.weight: "embedding"} | {head.weight: "head"}  # tied, it is the head
        for weight in network.parameters():
            kind = ends.get(weight, "flat" if weight.ndim < 2 else "inner")
            groups[kind]["params"].append(weight)
        return list(groups.values())


def _sizes(texts: list[str]) -> np.ndarray:
    return np.array([len(text.encode()) for text in texts])
