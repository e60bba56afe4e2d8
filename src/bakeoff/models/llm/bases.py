"""Chooses a causal language model, and loads it in 16 bits or in 4."""

from typing import Any

from transformers import AutoModelForCausalLM, BitsAndBytesConfig
from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING

from bakeoff.errors import require
from bakeoff.models.hub import SMALL, Base, bitsandbytes
from bakeoff.training.devices import Hardware

LARGE = "meta-llama/Llama-3.1-8B"
# The GPU memory that LARGE trains in with checkpointed blocks, by whether it is quantised.
LARGE_NEEDS_GB = {True: 14, False: 23}
WANTED = (
    "Name a causal language model saved by transformers, a finished tiny_llama run, or a run's "
    "`bakeoff export`."
)


def default_base(gpu_gb: float, quantised: bool, shards: int = 1) -> str:
    needed = max(LARGE_NEEDS_GB[quantised] / shards, LARGE_NEEDS_GB[True])
    return LARGE if gpu_gb >= needed else SMALL


def fetch_base(name: str, revision: str | None, weights: bool = True) -> Base:
    base = Base.fetch(name, revision, weights, WANTED)
    kind = (base.config.architectures or ["ForCausalLM"])[0]
    require(
        type(base.config) in MODEL_FOR_CAUSAL_LM_MAPPING
        and not base.config.is_encoder_decoder
        and any(word in kind for word in ("CausalLM", "LMHead", "Generation")),
        f"model.base={base.name} is a {kind}, not a causal language model such as {SMALL}.",
    )
    return base


def load_network(base: Base, quantised: bool, hardware: Hardware) -> Any:
    nf4 = BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=hardware.dtype,
    )
    kind = MODEL_FOR_CAUSAL_LM_MAPPING[type(base.config)]
    network = base.open(
        AutoModelForCausalLM,
        "sdpa" if kind._supports_sdpa else "eager",
        quantization_config=nf4 if quantised else None,
        dtype=hardware.dtype,
        device_map={"": hardware.device},
    )
    for layer in network.modules():
        if isinstance(layer, bitsandbytes.nn.Linear4bit):
            # Or the first validation pass repacks the weights, and later gradients are wrong.
            layer.support_avx512bf16_for_cpu = False
    return network.requires_grad_(False)
