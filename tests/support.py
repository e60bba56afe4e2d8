"""Helpers that several test files share."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

ROOT = Path(__file__).parents[1]
SMALL_LLAMA = [
    *("model.hidden_size=32", "model.intermediate_size=64", "model.layers=2", "model.heads=2"),
    *("model.kv_heads=1", "model.max_length=16", "model.vocab_size=400", "model.batch_size=7"),
    "model.prompts=[The]",
]
# Many devices are two CPU processes, in full precision so that runs can be compared closely.
ON_CPU = ["trainer.accelerator=cpu", "trainer.precision=fp32"]


class Outcome(NamedTuple):
    code: int
    out: str
    err: str


def shared(name):
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        pytest.skip(f"The real data set {name} is not in ../shared/data.")
    return path


def result_of(folder):
    return json.loads((Path(folder) / "result.json").read_text())


def start(*command, cwd, **environment):
    """A real command, in a process group of its own, as a shell would start it."""
    return subprocess.Popen(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)} | environment,
        text=True,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def wandb_records(folder):
    command = [Path(sys.executable).with_name("wandb"), "leet", "inspect", "--json", folder]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def stand_in_for(name, folder, hub):
    """Puts a folder's model in a Hub cache, where an offline client finds it under this name."""
    home, commit = Path(hub, "models--" + name.replace("/", "--")), "0" * 40
    shutil.copytree(folder, home / "snapshots" / commit)
    (home / "refs").mkdir()
    (home / "refs/main").write_text(commit)


def make_run(folder, *overrides, frame=None):
    """A checked run in this process, built as the entry point builds it."""
    from bakeoff.launch.build import build
    from bakeoff.launch.plan import make_plan
    from bakeoff.launch.worker import checked_run

    source = [] if frame is None else ["data=table"]
    plan = make_plan(["logger=none", f"hydra.run.dir={folder}", *source, *overrides], False)
    (job,) = plan.jobs
    dataset = build("data", job.config["data"], **({} if frame is None else {"path": frame}))
    run = checked_run(job, dataset)
    run.job = job
    return run


def fitted(folder, *overrides, frame=None):
    run = make_run(folder, *overrides, frame=frame)
    run.folder.begin(run.config)
    run.model.fit(run.dataset.train, run.dataset.val, run.context)
    return run


def executed(folder, *overrides, frame=None):
    run = make_run(folder, *overrides, frame=frame)
    run.evaluator.draw = lambda *_: {}  # slow, and tested elsewhere
    run.folder.begin(run.config)
    run.execute()
    return run


def save_tiny_reranker(folder, kind):
    """A two-layer cross-encoder with random weights, and a vocabulary of the demo's words."""
    import re

    import torch
    import transformers

    from bakeoff.data.lists.builtin import demo_searches

    words = sorted(set(re.findall(r"\w+", " ".join(demo_searches(60).document).lower())))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    tokenizer = transformers.BertTokenizer({token: i for i, token in enumerate(tokens)})
    tokenizer.save_pretrained(folder)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 4}
    sizes |= {"intermediate_size": 64, "embedding_size": 32, "max_position_embeddings": 64}
    config = transformers.AutoConfig.for_model(
        kind, vocab_size=len(tokens), num_labels=1, initializer_range=0.2, **sizes
    )
    torch.manual_seed(0)
    network = transformers.AutoModelForSequenceClassification.from_config(config)
    for name, weight in network.named_parameters():
        if name.endswith("bias"):  # they start at 0, where leaving one out would not show
            torch.nn.init.normal_(weight, std=0.1)
    network.save_pretrained(folder)
    return folder


def save_tiny_base(folder, kind):
    """A two-layer model with random weights, and a tokenizer trained on the demo's words."""
    import torch
    import transformers
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

    from bakeoff.data.builtin import demo_products

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Digits(True), pre_tokenizers.ByteLevel(add_prefix_space=False)]
    )
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=700,
        special_tokens=["<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    question = (
        "How much does this cost to the nearest dollar?\n\nPrice is $ What is the returned of"
    )
    rows = [f"{question} {' '.join(map(str, row))}" for row in demo_products(200).to_numpy()]
    tokenizer.train_from_iterator(rows, trainer)
    fast = transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, eos_token="<|end|>")
    fast.save_pretrained(folder)

    sizes = {"hidden_size": 64, "num_hidden_layers": 2, "num_attention_heads": 4}
    if kind != "gpt2":
        sizes |= {"intermediate_size": 128, "num_key_value_heads": 2, "head_dim": 16}
    tokens = {"vocab_size": len(fast), "bos_token_id": 0, "eos_token_id": 0, "pad_token_id": None}
    config = transformers.AutoConfig.for_model(kind, initializer_range=0.1, **tokens, **sizes)
    torch.manual_seed(0)
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return folder
