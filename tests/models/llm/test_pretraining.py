"""Pretraining, scoring and export, against plain transformers."""

import copy
import math
import shutil

import datasets
import numpy as np
import pandas as pd
import peft
import pytest
import tokenizers
import torch
import torch.nn.functional as F
import transformers
from hypothesis import given
from hypothesis import strategies as st
from support import ON_CPU, SMALL_LLAMA, executed, fitted, make_run, save_tiny_base

import bakeoff
from bakeoff.errors import UserError
from bakeoff.launch.plan import make_plan
from bakeoff.models.llm import head_loss
from bakeoff.models.llm.next_token import windows
from bakeoff.models.llm.sampling import Sampling
from bakeoff.training.devices import Hardware

TINY = ["model=tiny_llama", *SMALL_LLAMA, "data.rows=60", *ON_CPU]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return executed(
        tmp_path_factory.mktemp("runs") / "shop",
        *TINY,
        "model.max_length=48",
        "trainer.max_steps=60",
    )


@pytest.mark.parametrize(
    ("dtype", "large", "tolerance"),
    [(torch.float32, 2**32, 1e-5), (torch.float32, 0, 1e-5), (torch.bfloat16, 0, 0.02)],
    ids=["torch", "OpenBLAS", "bfloat16"],
)
def test_the_chunked_loss_is_cross_entropy(monkeypatch, dtype, large, tolerance):
    monkeypatch.setattr(head_loss, "CHUNK", {"cpu": 64})
    monkeypatch.setattr(head_loss, "LARGE_PRODUCT", large)
    torch.manual_seed(0)
    for tokens in (1, 17, 100):
        inputs = (
            torch.randn(tokens, 12, requires_grad=True),
            torch.randn(50, 12, requires_grad=True),
        )
        targets = torch.randint(50, (tokens,))
        losses = (
            head_loss.head_loss(*inputs, targets, dtype),
            F.cross_entropy(F.linear(*inputs), targets),
        )
        assert losses[0].item() == pytest.approx(losses[1].item(), rel=tolerance)
        for found, wanted in zip(
            *(torch.autograd.grad(3 * loss, inputs) for loss in losses), strict=True
        ):
            assert (found - wanted).norm() < tolerance * wanted.norm()


@given(st.lists(st.integers(0, 40), min_size=1, max_size=5), st.integers(1, 12))
def test_windows_score_every_token_once(sizes, length):
    documents = [np.arange(1, size + 1) for size in sizes]
    cut = list(windows(documents, 0, length))
    assert all(w.scored < len(w) <= length + 1 for w in cut)
    for number, document in enumerate(documents):
        scored = [t for w in cut if w.document == number for t in w.tokens[-w.scored :]]
        assert scored == document.tolist()


def plain_nats(network, tokenizer, text, length):
    """Token by token, with none of our code."""
    ids = [tokenizer.eos_token_id, *tokenizer(text, add_special_tokens=False).input_ids]
    nats = 0.0
    for first in range(1, len(ids), length):
        end = min(first + length, len(ids))
        begin = max(end - 1 - length, 0)
        with torch.no_grad():
            logits = network(torch.tensor([ids[begin : end - 1]])).logits[0].log_softmax(-1)
        nats -= sum(logits[i - 1 - begin, ids[i]].item() for i in range(first, end))
    return nats, len(ids) - 1


@pytest.mark.parametrize("kind", ["llama", "gpt2", "gemma2"])
def test_scores_are_plain_transformers_over_every_byte(tmp_path, kind):
    base = save_tiny_base(tmp_path / kind, kind)
    frame = pd.DataFrame({"text": [f"Café {i} <|end|> 東京 " + "blender " * i for i in range(40)]})
    settings = [f"model.base={base}", "model.max_length=16", "data=corpus", "data.test_size=0.3"]
    run = executed(tmp_path / "run", "model=pretrained_lm", *settings, *ON_CPU, frame=frame)
    network = transformers.AutoModelForCausalLM.from_pretrained(base)
    tokenizer = transformers.AutoTokenizer.from_pretrained(base, split_special_tokens=True)
    texts = run.dataset.test.inputs.text
    nats, tokens = np.sum([plain_nats(network, tokenizer, text, 16) for text in texts], 0)
    size = len("".join(texts).encode())
    wanted = {"bits_per_byte": nats / math.log(2) / size, "loss": nats / tokens}
    assert run.folder.result["metrics"] == pytest.approx(
        wanted | {"perplexity": math.exp(nats / tokens)}, rel=1e-4
    )
    assert not list(run.folder.path.rglob("*.safetensors"))


def test_news_llama_is_the_reference_recipe(tmp_path):
    (job,) = make_plan(["experiment=news_llama"], False).jobs
    assert (job.config["data"]["train_articles"], job.config["data"]["held_articles"]) == (
        50000,
        5000,
    )
    run = make_run(
        tmp_path, "experiment=news_llama", "data=corpus", "trainer.memory_gb=16", frame=long_notes()
    )
    model, details = run.model, run.context.details
    assert details["parameters"] == 2 * 50257 * 512 + 4 * (4 * 512**2 + 3 * 512 * 1376) + 9 * 512
    assert (details["micro_batch_size"], details["accumulation"]) == (32, 8)
    assert model.config.bos_token_id == model.config.eos_token_id == model.tokenizer.eos_token_id
    assert "warm-up of 1,000 steps is longer than the run" in run.context.notes[-1]

    texts = run.dataset.train.inputs.text.tolist()
    gpt2 = transformers.GPT2Tokenizer().train_new_from_iterator(texts, 50257, show_progress=False)
    blocks = [
        ids[i : i + 128] for ids in gpt2(texts).input_ids for i in range(0, len(ids) - 127, 128)
    ]
    assert [model.blocks[i].tolist() for i in range(len(model.blocks))] == blocks


def long_notes():
    from bakeoff.data.builtin import demo_products

    notes = demo_products(600).text
    return pd.DataFrame({"text": [" ".join(notes[i : i + 5 + i % 17]) for i in range(0, 600, 20)]})


@pytest.mark.parametrize("compiled", [False, True])
def test_news_llama_trains_as_the_hugging_face_trainer_does(tmp_path, compiled):
    settings = [
        "model.batch_size=8",
        "model.micro_batch_size=4",
        "model.warmup=2",
        "trainer.max_steps=6",
    ]
    settings += ["model.learning_rate=0.01", "+model.shuffle=false", f"trainer.compile={compiled}"]
    graphs = torch._dynamo.utils.counters["aot_autograd"]
    before = graphs["ok"]
    run = fitted(tmp_path, "model=news_llama", *SMALL_LLAMA, *settings, *ON_CPU, "data.rows=60")
    assert (graphs["ok"] > before) == compiled

    torch.manual_seed(0)
    config = transformers.LlamaConfig(**run.model.config.to_dict())
    network = transformers.LlamaForCausalLM(config)
    start = copy.deepcopy(network.state_dict())
    rows = [run.model.blocks[i].tolist() for i in range(48)]
    arguments = transformers.TrainingArguments(
        tmp_path / "hf",
        per_device_train_batch_size=4,
        gradient_accumulation_steps=2,
        learning_rate=0.01,
        weight_decay=0.1,
        lr_scheduler_type="cosine",
        warmup_steps=2,
        max_steps=6,
        train_sampling_strategy="sequential",
        use_cpu=True,
        save_strategy="no",
        report_to="none",
    )
    data = datasets.Dataset.from_dict({"input_ids": rows, "labels": rows})
    transformers.Trainer(network, arguments, train_dataset=data).train()
    for name, found in run.model.module.network.state_dict().items():
        wanted = network.state_dict()[name]
        assert (found - wanted).norm() < 1e-3 * (wanted - start[name]).norm(), name


def test_bfloat16_learns_as_float32_does_and_reloads(tmp_path):
    runs = [
        executed(tmp_path / p, *TINY, f"trainer.precision={p}", "trainer.max_steps=20")
        for p in ("fp32", "bf16")
    ]
    full, mixed = (run.folder.result["metrics"]["loss"] for run in runs)
    assert mixed != full
    assert mixed == pytest.approx(full, rel=0.03)
    again = bakeoff.load(tmp_path / "bf16").predict(runs[1].dataset.test.inputs)
    stored = runs[1].folder.predictions().prediction.tolist()
    rounding = 0.01 if torch.cuda.is_available() else 1e-6  # a loaded model takes any GPU
    assert again.prediction.tolist() == pytest.approx(stored, rel=rounding)


def test_packing_predicts_every_token(tmp_path):
    run = make_run(tmp_path, *TINY)
    blocks, tokenizer = run.model.blocks, run.model.tokenizer
    predicted = {start + i for start in blocks.starts for i in range(1, 17)}
    assert predicted == set(range(1, len(blocks.tokens)))
    documents = tokenizer.decode(blocks.tokens.tolist()).split(tokenizer.eos_token)
    assert documents == ["", *run.dataset.train.inputs.text, ""]


def test_without_a_compiler_it_trains_uncompiled(tmp_path, monkeypatch):
    monkeypatch.setenv("CXX", "no-such-compiler")
    run = fitted(tmp_path, *TINY, "trainer.compile=true", "trainer.max_steps=2")
    assert "no C++ compiler" in run.context.notes[0]
    assert (run.context.details["steps"], run.context.cost["compile_seconds"]) == (2, 0)


def test_generate_and_export(cli, tmp_path, trained):
    folder = trained.folder.path
    assert cli("export", folder, "out").code == 0
    assert "not an empty folder" in cli("export", folder, "out").err
    network = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "out")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tmp_path / "out")
    prompt = tokenizer("The Bexo", return_tensors="pt")
    with torch.no_grad():
        wanted = trained.model.module.network(prompt.input_ids).logits
        torch.testing.assert_close(network(**prompt).logits, wanted)
    greedy = tokenizer.decode(
        network.generate(**prompt, max_new_tokens=12)[0], skip_special_tokens=True
    )
    assert (
        cli("generate", folder, "The Bexo", "--temperature=0", "--max-tokens=12").out
        == greedy + "\n"
    )

    model = bakeoff.load(folder)
    texts = [model.generate("The", seed=seed, temperature=1.5) for seed in (1, 1, 2)]
    assert texts[0] == texts[1] != texts[2]
    assert model.generate("It weighs " * 99, max_tokens=5)  # a prompt past the context
    with pytest.raises(UserError, match="top-p"):
        Sampling(top_p=0)


@pytest.mark.parametrize("name", ["llama_qlora", "llama_lora"])
def test_a_run_is_a_base_whose_fine_tune_exports_exactly(cli, tmp_path, trained, name):
    base = [f"model.base={trained.folder.path}", "model.question=Cost?", "model.learning_rate=0.01"]
    run = executed(
        tmp_path / "run", f"model={name}", *base, *ON_CPU, "data.rows=60", "trainer.max_steps=5"
    )
    assert run.label == f"{name} (shop)"
    ids = torch.tensor([run.model.module.prompts[0]])
    wanted = run.model.module.network(ids).logits
    untuned = trained.model.module.network(ids).logits
    assert (wanted - untuned).abs().max() > 0.05

    assert cli("export", "run", "merged", "--merge").code == 0
    merged = transformers.AutoModelForCausalLM.from_pretrained(tmp_path / "merged")
    assert not hasattr(merged.config, "quantization_config")
    torch.testing.assert_close(merged(ids).logits, wanted, atol=1e-4, rtol=0)
    assert cli("export", "run", "adapter").code == 0
    assert cli("generate", "run", "The", "--max-tokens=3").out.startswith("The")
    if name == "llama_lora":
        adapted = peft.AutoPeftModelForCausalLM.from_pretrained(tmp_path / "adapter")
        torch.testing.assert_close(adapted(ids).logits, wanted, atol=1e-4, rtol=0)


def test_tokenizers_share_a_leaderboard_by_bytes_alone(tmp_path, trained, tiny_llama):
    shutil.copytree(trained.folder.path, tmp_path / "ours")
    other = [f"model.base={tiny_llama}", "data.rows=60", "model.max_length=32"]
    executed(tmp_path / "other", "model=pretrained_lm", *other)
    board = bakeoff.compare(tmp_path)
    assert board.table.model.tolist() == ["tiny_llama", "pretrained_lm (tiny-llama)"]
    assert "<blockquote>" in board.write_report(tmp_path / "report.html").read_text()
    with pytest.raises(UserError, match="different tokenizers"):
        bakeoff.compare(tmp_path, metric="perplexity")


def test_a_named_tokenizer_gives_its_own_special_tokens(tmp_path, tiny_llama):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_llama)
    tokenizer.add_special_tokens({"bos_token": "<|begin|>"})
    tokenizer.save_pretrained(tmp_path / "named")
    model = make_run(tmp_path / "run", *TINY, f"model.tokenizer={tmp_path / 'named'}").model
    assert (model.config.bos_token_id, model.config.eos_token_id) == (len(tokenizer) - 1, 0)
    assert model.network_to_train(Hardware(torch.device("cpu"), torch.float32)).vocab_size == len(
        tokenizer
    )
    assert "<|end|><|begin|>The" in tokenizer.decode(model.blocks.tokens.tolist())

    tokenizer.backend_tokenizer.normalizer = tokenizers.normalizers.Lowercase()
    tokenizer.save_pretrained(tmp_path / "named")
    with pytest.raises(UserError, match="loses letter case"):
        make_run(tmp_path / "run", *TINY, f"model.tokenizer={tmp_path / 'named'}")


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model.max_length=9000"], "training text is shorter than one block"),
        (["model.max_length=200", "model.packed=false"], "longest training document is shorter"),
        (["model.heads=3"], "must cut model.hidden_size=32"),
        (["model.vocab_size=100"], "257 or more"),
        (["model.warmup=1.5"], "model.warmup=1.5"),
        (["model.tokenizer=./nowhere"], "model.tokenizer: there is no folder"),
    ],
)
def test_refused_before_training(tmp_path, overrides, message):
    with pytest.raises(UserError, match=message):
        make_run(tmp_path, *TINY, *overrides)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("compiled", [False, True])
def test_pretrains_on_a_gpu(tmp_path, compiled):
    run = executed(
        tmp_path,
        "model=tiny_llama",
        "trainer=gpu",
        "trainer.max_steps=40",
        f"trainer.compile={compiled}",
    )
    assert run.folder.result["metrics"]["bits_per_byte"] < 0.5
