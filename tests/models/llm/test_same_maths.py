"""Our packed forward pass against plain transformers + peft on padded rows."""

import numpy as np
import peft
import pytest
import torch
import transformers
from support import make_run, save_tiny_base

from bakeoff.models.llm import packing

GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
ROWS = np.arange(8)


def prepared(tmp_path, base, *overrides):
    """Our module after one step, with adapters far from zero."""
    run = make_run(
        tmp_path / "run",
        *("model=llama_qlora", f"model.base={base}", "model.readout=digits", "data.rows=40"),
        *("model.max_length=128", "model.field_order=table", "trainer.max_steps=1", *overrides),
    )
    run.folder.begin(run.config)
    run.model.fit(run.dataset.train, run.dataset.val, run.context)
    torch.manual_seed(1)
    for weight in run.model.module.network.parameters():
        if weight.requires_grad:
            weight.data.normal_(0, 0.03)
    return run.model


def reference(model, base):
    hardware = model.hardware
    nf4 = transformers.BitsAndBytesConfig(
        load_in_4bit=True,
        bnb_4bit_quant_type="nf4",
        bnb_4bit_use_double_quant=True,
        bnb_4bit_compute_dtype=hardware.dtype,
    )
    plain = transformers.AutoModelForCausalLM.from_pretrained(
        base,
        quantization_config=nf4 if model.plan.quantise else None,
        dtype=hardware.dtype,
        device_map={"": hardware.device},
    )
    names = ["q_proj", "k_proj", "v_proj", "o_proj"]
    names = ["c_attn", "attn.c_proj"] if plain.config.model_type == "gpt2" else names
    plain = peft.get_peft_model(plain, peft.LoraConfig(r=32, lora_alpha=64, target_modules=names))
    peft.set_peft_model_state_dict(plain, peft.get_peft_model_state_dict(model.adapted))
    return plain.train()


def without_dropout(network):
    for layer in network.modules():
        if isinstance(layer, torch.nn.Dropout):
            layer.p = 0.0


def gradients(network):
    found = [w.grad.float().flatten() for w in network.parameters() if w.requires_grad]
    network.zero_grad()
    return torch.cat(found)


def assert_same_maths(model, base, tolerance):
    module, tokenizer = model.module, transformers.AutoTokenizer.from_pretrained(base)
    prompts = [module.prompts[i] for i in ROWS]
    assert len(set(map(len, prompts))) > 1
    answers = [[*tokenizer.encode(f"{round(module.y[i])}.00"), 0] for i in ROWS]

    def padded(rows, value):
        tensors = [torch.tensor(row, device=model.hardware.device) for row in rows]
        return torch.nn.utils.rnn.pad_sequence(tensors, True, value)

    pairs = list(zip(prompts, answers, strict=True))
    plain = reference(model, base)
    without_dropout(plain)
    with model.hardware.autocast():
        expected = plain(
            input_ids=padded([p + a for p, a in pairs], 0),
            attention_mask=padded([[1] * len(p + a) for p, a in pairs], 0),
            labels=padded([[-100] * len(p) + a for p, a in pairs], -100),
        ).loss
    expected.backward()
    wanted = gradients(plain)

    without_dropout(module)
    module.zero_grad()
    for _ in range(2):
        loss = module.train().loss(ROWS)
        loss.backward()
        assert loss.item() == pytest.approx(expected.item(), rel=tolerance / 5)
        assert (gradients(module.network) - wanted).norm() < tolerance * wanted.norm()
        module.eval().val_outputs(np.arange(2))  # the second round follows a validation pass


@pytest.mark.parametrize(
    ("overrides", "tolerance"),
    [
        (["trainer=cpu", "trainer.precision=fp32"], 1e-4),
        (["trainer=cpu", "trainer.precision=bf16"], 0.05),
        (["trainer=cpu", "trainer.precision=fp32", "model.quantise=false"], 1e-4),
        (["trainer=cpu", "trainer.precision=fp32", "model.gradient_checkpointing=true"], 1e-4),
        (["trainer=cpu", "trainer.precision=fp32", "trainer.compile=true"], 1e-4),
        pytest.param(["trainer=gpu"], 0.05, marks=GPU),
        pytest.param(["trainer=gpu", "model.gradient_checkpointing=true"], 0.05, marks=GPU),
        pytest.param(["trainer=gpu", "trainer.compile=true"], 0.05, marks=GPU),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_loss_and_adapter_gradients(tmp_path, tiny_llama, overrides, tolerance):
    graphs = torch._dynamo.utils.counters["aot_autograd"]
    before = graphs["ok"]
    assert_same_maths(prepared(tmp_path, tiny_llama, *overrides), tiny_llama, tolerance)
    assert (graphs["ok"] > before) == ("trainer.compile=true" in overrides)


@pytest.mark.parametrize("kind", [*sorted(packing.PACKABLE - {"llama"}), "gpt2", "gemma2"])
def test_other_architectures(tmp_path, kind):
    base = save_tiny_base(tmp_path / kind, kind)
    model = prepared(tmp_path, base, "trainer=cpu", "trainer.precision=fp32")
    assert_same_maths(model, base, 1e-4)


def test_long_rows_take_the_fused_kernel_alike(tmp_path, tiny_llama, monkeypatch):
    monkeypatch.setattr(packing, "LONGEST_PLAIN_ATTENTION", 8)
    model = prepared(tmp_path, tiny_llama, "trainer=cpu", "trainer.precision=fp32")
    assert_same_maths(model, tiny_llama, 1e-4)


def test_base_weights_stay_in_four_bits(tmp_path, tiny_llama):
    network = prepared(tmp_path, tiny_llama).module.network
    layer = network.model.layers[0].mlp.up_proj
    assert (layer.weight.dtype, layer.weight.numel()) == (torch.uint8, 64 * 128 // 2)
    assert (layer.weight.quant_state.quant_type, layer.weight.quant_state.nested) == ("nf4", True)
    assert not layer.support_avx512bf16_for_cpu


def test_packed_rows_equal_each_row_alone(tiny_llama):
    network = transformers.AutoModelForCausalLM.from_pretrained(tiny_llama, dtype=torch.float32)
    rng = np.random.default_rng(0)
    cases = [[[5, 6, 7]] * 3, [[5]], [[5, 6], [5, 6, 7, 8]]]
    for shared in rng.integers(0, 9, 10):
        start = rng.integers(0, 300, shared).tolist()
        cases.append([start + rng.integers(0, 3, n).tolist() for n in rng.integers(1, 90, 5)])
    alone = [[network.model(torch.tensor([row]))[0][0, -1] for row in rows] for rows in cases]
    packing.enable_packing(network, 128)
    for rows, expected in zip(cases, alone, strict=True):
        batch = packing.pack(rows, network.device)
        last = packing.hidden_states(network, batch)[batch.last]
        torch.testing.assert_close(last, torch.stack(expected), atol=1e-4, rtol=1e-4)
