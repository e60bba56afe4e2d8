"""Serves a small Llama from the Hub on this machine, through llama.cpp's OpenAI-compatible server.

conda install -c conda-forge llama.cpp && pip install gguf
python scripts/serve_local.py &
export OPENAI_BASE_URL=http://127.0.0.1:8080/v1
python train.py -m model=openai,openai_rag model.name=SmolLM2-135M-Instruct data.max_test_rows=50
"""

import argparse
import json
import os
import shutil
import sys
from functools import partial
from pathlib import Path

from bakeoff.cache import cached
from bakeoff.models.hub import Base, load_tokenizer
from bakeoff.models.llm.bases import fetch_base

MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def write_gguf(base: Base, folder: Path) -> None:
    """For SmolLM2's family: Llama blocks and a byte-level BPE. Matrices are kept in 8 bits."""
    import gguf
    import safetensors.torch

    config, tokenizer = base.config, load_tokenizer(base.folder)
    heads = {"q_proj": config.num_attention_heads, "k_proj": config.num_key_value_heads}
    writer = gguf.GGUFWriter(folder / "model.gguf", "llama")
    writer.add_block_count(config.num_hidden_layers)
    writer.add_context_length(config.max_position_embeddings)
    writer.add_embedding_length(config.hidden_size)
    writer.add_feed_forward_length(config.intermediate_size)
    writer.add_head_count(heads["q_proj"])
    writer.add_head_count_kv(heads["k_proj"])
    writer.add_layer_norm_rms_eps(config.rms_norm_eps)
    writer.add_rope_freq_base(config.rope_parameters["rope_theta"])

    tokens, special = (
        tokenizer.convert_ids_to_tokens(range(len(tokenizer))),
        tokenizer.added_tokens_decoder,
    )
    merges = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [
            gguf.TokenType.CONTROL if i in special else gguf.TokenType.NORMAL
            for i in range(len(tokens))
        ]
    )
    writer.add_token_merges([" ".join(pair) for pair in merges])
    writer.add_bos_token_id(tokenizer.bos_token_id)
    writer.add_eos_token_id(tokenizer.eos_token_id)
    writer.add_add_bos_token(False)
    writer.add_chat_template(tokenizer.chat_template)

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, weight in safetensors.torch.load_file(base.folder / "model.safetensors").items():
        if count := heads.get(name.split(".")[-2]):  # llama.cpp rotates neighbours, not halves
            weight = weight.unflatten(0, (count, 2, -1)).transpose(1, 2).flatten(0, 2)
        kind = gguf.GGMLQuantizationType["Q8_0" if weight.ndim == 2 else "F32"]
        packed = gguf.quantize(weight.float().numpy(), kind)
        writer.add_tensor(names.get_name(name, [".weight"]), packed, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--model", default=MODEL, help="one of SmolLM2's instruction-tuned sizes")
    parser.add_argument("--port", default="8080")
    options = parser.parse_args()
    if not (server := shutil.which("llama-server")):
        sys.exit("There is no llama-server on the PATH: conda install -c conda-forge llama.cpp")
    base = fetch_base(options.model, None)
    file = cached("gguf", [base.name, base.revision], partial(write_gguf, base)) / "model.gguf"
    address = ["--host", "127.0.0.1", "--port", options.port]
    os.execv(
        server,
        [
            server,
            "--model",
            str(file),
            "--alias",
            base.short_name,
            "--ctx-size",
            "8192",
            "--parallel",
            "2",
            *address,
        ],
    )


if __name__ == "__main__":
    main()
