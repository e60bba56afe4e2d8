"""Finds a base model, on the Hub or in a folder, and loads it."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import torch
import transformers
from huggingface_hub import errors
from transformers import AutoConfig, AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING

from bakeoff.errors import UserError, require
from bakeoff.imports import hiding
from bakeoff.training.devices import Hardware

# Where `kernels` can be imported, bitsandbytes downloads code from the Hub that we never run.
with hiding("kernels"):
    import bitsandbytes

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

LARGE, SMALL = "meta-llama/Llama-3.1-8B", "HuggingFaceTB/SmolLM2-135M"
# The GPU memory that LARGE trains in with checkpointed blocks, by whether it is quantised.
LARGE_NEEDS_GB = {True: 14, False: 23}
FILES = ["*.safetensors", "*.json", "*.txt", "*.model", "*.tiktoken"]


@dataclass(frozen=True)
class Base:
    name: str
    # The Hub commit, so that saved adapters always meet the weights they were trained on.
    revision: str | None
    folder: Path
    width: int
    longest: int

    @property
    def short_name(self) -> str:
        """A folder's own name, or a Hub name without its owner."""
        return Path(self.name).name


def default_base(device: torch.device, quantised: bool) -> str:
    gpu_gb = torch.cuda.mem_get_info(device)[0] / 1e9 if device.type == "cuda" else 0
    return LARGE if gpu_gb >= LARGE_NEEDS_GB[quantised] else SMALL


def fetch_base(name: str, revision: str | None) -> Base:
    if (folder := Path(name).expanduser()).is_dir():
        name, revision = str(folder.resolve()), None
    else:
        is_path = name.startswith((".", "~")) or folder.is_absolute()
        require(not is_path, f"model.base: there is no folder {name}.")
        folder = _download(name, revision)
        revision = folder.name
    require(
        (folder / "config.json").is_file() and any(folder.glob("*.safetensors")),
        f"model.base={name} has no config.json with .safetensors weights. "
        "Name a causal language model saved by transformers.",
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
    text = config.get_text_config()
    longest = getattr(text, "max_position_embeddings", None) or sys.maxsize
    return Base(name, revision, folder, text.hidden_size, longest)


def load_tokenizer(base: Base) -> Any:
    # A row that spells out "<|endoftext|>" stays text.
    return AutoTokenizer.from_pretrained(
        base.folder, split_special_tokens=True, trust_remote_code=False
    )


def load_network(base: Base, quantised: bool, hardware: Hardware) -> Any:
    nf4 = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=hardware.dtype,
    )
    kind = MODEL_FOR_CAUSAL_LM_MAPPING[type(AutoConfig.from_pretrained(base.folder))]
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


def _download(name: str, revision: str | None) -> Path:
    try:
        return Path(
            huggingface_hub.snapshot_download(
                name,
                revision=revision,
                allow_patterns=FILES,
                ignore_patterns=["*/*", "consolidated*"],
            )
        )
    except errors.GatedRepoError as error:
        raise UserError(
            f"{name} is gated. Accept its licence at https://huggingface.co/{name}, then run "
            f"`hf auth login` or set HF_TOKEN. Or use an open base: model.base={SMALL}."
        ) from error
    except Exception as error:  # the Hub's client raises its transport's errors too
        raise UserError(
            f"Can't fetch model.base={name} from the Hugging Face Hub ({type(error).__name__}). "
            "Check the name and your connection, run `hf auth login` if it is private, "
            "or give a local folder."
        ) from error
