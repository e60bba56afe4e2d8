"""Finds a base model, on the Hub or in a folder, and loads it."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import transformers
from huggingface_hub import errors
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING

from bakeoff.errors import UserError, require
from bakeoff.imports import hiding
from bakeoff.run_folder import RunFolder
from bakeoff.training.devices import Hardware

# Where `kernels` can be imported, bitsandbytes downloads code from the Hub that we never run.
with hiding("kernels"):
    import bitsandbytes

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

LARGE, SMALL = "meta-llama/Llama-3.1-8B", "HuggingFaceTB/SmolLM2-135M"
# The GPU memory that LARGE trains in with checkpointed blocks, by whether it is quantised.
LARGE_NEEDS_GB = {True: 14, False: 23}
SMALL_FILES, WEIGHTS = ["*.json", "*.txt", "*.model", "*.tiktoken"], ["*.safetensors"]


@dataclass(frozen=True)
class Base:
    name: str
    # The Hub commit, so that saved adapters always meet the weights they were trained on.
    revision: str | None
    folder: Path
    config: Any

    @property
    def width(self) -> int:
        return self.config.get_text_config().hidden_size

    @property
    def longest(self) -> int:
        text = self.config.get_text_config()
        return getattr(text, "max_position_embeddings", None) or sys.maxsize

    @property
    def short_name(self) -> str:
        """A folder's own name, or a Hub name without its owner."""
        return Path(self.name).name

    def context_length(self, setting: Any, usual: int) -> int:
        """What model.max_length comes to. `auto` is `usual`, if this base reads that much."""
        length = min(usual, self.longest) if setting == "auto" else setting
        require(
            length <= self.longest,
            f"{self.name} reads at most {self.longest:,} tokens. Lower model.max_length.",
        )
        return length


def default_base(gpu_gb: float, quantised: bool, shards: int = 1) -> str:
    needed = max(LARGE_NEEDS_GB[quantised] / shards, LARGE_NEEDS_GB[True])
    return LARGE if gpu_gb >= needed else SMALL


def fetch_base(name: str, revision: str | None, weights: bool = True) -> Base:
    """Without `weights` it fetches little, and enough to plan with."""
    name, revision, folder = locate("model.base", name, revision, SMALL_FILES + WEIGHTS * weights)
    require(
        (folder / "config.json").is_file() and (not weights or any(folder.glob(WEIGHTS[0]))),
        f"model.base={name} has no config.json with .safetensors weights. Name a causal language "
        "model saved by transformers, a finished tiny_llama run, or a run's `bakeoff export`.",
    )
    try:
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError) as error:
        reason = str(error).splitlines()[0]
        raise UserError(f"model.base={name} can't be opened: {reason}") from error
    kind = (config.architectures or ["ForCausalLM"])[0]
    require(
        type(config) in MODEL_FOR_CAUSAL_LM_MAPPING
        and not config.is_encoder_decoder
        and any(word in kind for word in ("CausalLM", "LMHead", "Generation")),
        f"model.base={name} is a {kind}, not a causal language model such as {SMALL}.",
    )
    return Base(name, revision, folder, config)


def fetch_tokenizer(name: str) -> Any:
    return load_tokenizer(locate("model.tokenizer", name, None, SMALL_FILES)[2])


def load_tokenizer(folder: Path, as_text: bool = True) -> Any:
    """With `as_text`, a row that spells out "<|endoftext|>" stays text."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(
            folder, split_special_tokens=as_text, trust_remote_code=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"{folder} has no tokenizer that transformers can open.") from error
    require(len(tokenizer) > 10, f"{folder} has no tokenizer files.")
    return tokenizer


def load_network(base: Base, quantised: bool, hardware: Hardware) -> Any:
    nf4 = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=hardware.dtype,
    )
    kind = MODEL_FOR_CAUSAL_LM_MAPPING[type(base.config)]
    network = AutoModelForCausalLM.from_pretrained(
        base.folder,
        # Never the base's own choice, which can name code on the Hub.
        attn_implementation="sdpa" if kind._supports_sdpa else "eager",
        quantization_config=nf4 if quantised else None,
        dtype=hardware.dtype,
        device_map={"": hardware.device},
        use_safetensors=True,
        trust_remote_code=False,
    )
    for layer in network.modules():
        if isinstance(layer, bitsandbytes.nn.Linear4bit):
            # Or the first validation pass repacks the weights, and later gradients are wrong.
            layer.support_avx512bf16_for_cpu = False
    return network.requires_grad_(False)


def locate(
    key: str, name: str, revision: str | None, files: list[str]
) -> tuple[str, str | None, Path]:
    """The full name, the Hub's commit and the folder."""
    if (folder := Path(name).expanduser()).is_dir():
        run = RunFolder(folder.resolve())
        return str(run.path), None, run.model if run.finished else run.path
    is_path = name.startswith((".", "~")) or folder.is_absolute() or name.count("/") > 1
    require(not is_path, f"{key}: there is no folder {name}.")
    folder = _download(key, name, revision, files)
    return name, folder.name, folder


def _download(key: str, name: str, revision: str | None, files: list[str]) -> Path:
    try:
        return Path(
            huggingface_hub.snapshot_download(
                name,
                revision=revision,
                allow_patterns=files,
                ignore_patterns=None if "/" in files[0] else ["*/*", "consolidated*"],
            )
        )
    except errors.GatedRepoError as error:
        raise UserError(
            f"{name} is gated. Accept its licence at https://huggingface.co/{name}, then run "
            f"`hf auth login` or set HF_TOKEN. Or use an open base: model.base={SMALL}."
        ) from error
    except Exception as error:  # the Hub's client raises its transport's errors too
        raise UserError(
            f"Can't fetch {key}={name} from the Hugging Face Hub ({type(error).__name__}). "
            "Check the name and your connection, run `hf auth login` if it is private or gated, "
            "or give a local folder."
        ) from error
