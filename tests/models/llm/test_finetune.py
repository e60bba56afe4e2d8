import json
import os
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import numpy as np
import pandas as pd
import peft
import pytest
import torch
import transformers
from support import ROOT, fitted, make_run

from bakeoff.errors import UserError
from bakeoff.features.wording import Wording
from bakeoff.models import hub
from bakeoff.models.llm import bases
from bakeoff.models.llm.prompting import Prompter
from bakeoff.models.llm.readouts import Distribution
from bakeoff.schema import Schema, Task
from bakeoff.training.context import TrainerSettings
from bakeoff.training.devices import choose_hardware


def wording(target, median=50.0):
    return Wording.of(Schema(Task.REGRESSION, target, {}, [median]), None)


def test_max_length_cuts_the_description_alone(tiny_llama):
    tokenizer = hub.load_tokenizer(bases.fetch_base(str(tiny_llama), None).folder)
    prompter = Prompter(tokenizer, wording("price"), 40, answer_length=6)
    long, odd = prompter.prompts(["blender " * 500, "a <|end|> b"])
    assert len(long) == 34
    text = tokenizer.decode(long)
    assert text.startswith("How much does this cost to the nearest dollar?\n\nblender")
    assert text.endswith("\n\nPrice is $")
    assert tokenizer.eos_token_id not in odd
    with pytest.raises(UserError, match="leaves no room"):
        Prompter(tokenizer, wording("price"), 12, 6)


def test_questions_and_answers_follow_the_target():
    assert wording("price").answer(45.6) == "46.00"
    other = wording("daysOn_market")
    assert (other.question, other.lead) == (
        "What is the days On market of this?",
        "Days On market is:",
    )
    assert [other.answer(v) for v in (-0.012345, 3.0, 1234567.8)] == [" -0.01235", " 3", " 1234568"]
    assert wording("price", median=0.4).answer(0.35) == " 0.35"


@pytest.mark.parametrize(
    "draw",
    [
        lambda rng: rng.lognormal(4, 1.2, 500),
        lambda rng: rng.normal(0, 1e-4, 500),
        lambda rng: rng.normal(1e6, 3, 500),
        lambda rng: rng.standard_t(2, 500) * 1e3,
        lambda rng: rng.exponential(9, 500) * (rng.random(500) < 0.4),
    ],
)
def test_the_median_of_a_label_is_its_value(draw):
    y = draw(np.random.default_rng(0))
    readout = Distribution(4, 48, Distribution.scale_for(y))
    readout._logits = lambda *_: readout._labels(torch.tensor(y)).log()
    error = np.abs(readout.read(None, None) - y)
    assert np.quantile(error, 0.98) < 0.05 * np.abs(y - np.median(y)).mean()


def test_digits_learns_to_write_the_answer_and_peft_opens_the_adapter(tmp_path, tiny_llama):
    kinds = np.random.default_rng(0).choice(["laptop", "blender"], 80)
    frame = pd.DataFrame({"kind": kinds, "price": np.where(kinds == "laptop", 480.2, 65.0)})
    run = fitted(
        tmp_path / "run",
        *("model=llama_lora", f"model.base={tiny_llama}", "model.readout=digits"),
        *(
            "data.target=price",
            "data.task=regression",
            "model.learning_rate=0.003",
            "model.epochs=40",
        ),
        frame=frame,
    )
    test = run.dataset.test
    assert run.model.predict(test.inputs).prediction.tolist() == test.target.round().tolist()
    assert run.context.cost["train_tokens_per_s"] > 10 * run.context.cost["train_rows_per_s"]

    run.model.save(tmp_path)
    plain = peft.AutoPeftModelForCausalLM.from_pretrained(tmp_path / "adapter")
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_llama)
    prompt = "How much does this cost to the nearest dollar?\n\nkind: laptop\n\nPrice is $"
    written = plain.generate(**tokenizer(prompt, return_tensors="pt"), max_new_tokens=6)
    assert tokenizer.decode(written[0]).endswith("Price is $480.00")


def test_row_order_changes_no_prediction(tmp_path, tiny_llama):
    run = fitted(
        tmp_path, "model=llama_qlora", f"model.base={tiny_llama}", "trainer=debug", "data.rows=300"
    )
    inputs = run.dataset.train.inputs
    shuffled = run.model.predict(inputs.sample(frac=1, random_state=0))
    pd.testing.assert_frame_equal(shuffled.loc[inputs.index], run.model.predict(inputs))
    assert run.label == "llama_qlora (tiny-llama)"


@pytest.mark.parametrize(
    ("free_gb", "quantised", "base"),
    [
        (15, True, bases.LARGE),
        (8, True, bases.SMALL),
        (15, False, bases.SMALL),
        (79, False, bases.LARGE),
    ],
)
def test_auto_base_follows_the_gpu(free_gb, quantised, base):
    assert bases.default_base(free_gb, quantised) == base


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model.base=./nowhere", "there is no folder"),
        ("model.base=nobody/nothing", "Can't fetch model.base=nobody/nothing"),
        (f"model.base={ROOT}", "has no config.json"),
        ("model.max_length=5", "leaves no room"),
        ("model.max_length=99999", "reads at most 2,048"),
        ("model.readout=digit", "Did you mean 'digits'"),
        ("model.rank=0", "above 0"),
    ],
)
def test_refused_before_training(tmp_path, tiny_llama, override, message):
    with pytest.raises(UserError, match=message):
        make_run(
            tmp_path, "model=llama_qlora", f"model.base={tiny_llama}", "data.rows=40", override
        )


class GatedHub(BaseHTTPRequestHandler):
    """As the Hub does, it describes a gated model to anyone and refuses its files."""

    def do_GET(self):
        file = {"type": "file", "path": "config.json", "size": 2, "oid": "b" * 40}
        model = {"id": bases.LARGE, "sha": "a" * 40, "siblings": [{"rfilename": "config.json"}]}
        body = json.dumps([file] if "/tree/" in self.path else model).encode()
        described = self.path.startswith("/api/")
        self.send_response(200 if described else 401)
        if not described:
            self.send_header("X-Error-Code", "GatedRepo")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body * (self.command == "GET"))

    do_HEAD = do_GET


def test_a_gated_base_gets_the_login_steps_and_the_other_models_still_rank(tmp_path):
    with HTTPServer(("127.0.0.1", 0), GatedHub) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        changed = {"HF_ENDPOINT": address, "HF_HUB_OFFLINE": "0", "HF_HOME": str(tmp_path / "hf")}
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("HF_")}
        models = ["model=constant,llama_qlora", f"model.base={bases.LARGE}", "logger=none"]
        done = subprocess.run(
            [sys.executable, ROOT / "train.py", "-m", *models],
            env=inherited | changed,
            cwd=tmp_path,
            capture_output=True,
            text=True,
        )
        hub.shutdown()
    assert done.returncode == 3
    assert "is gated. Accept its licence" in done.stderr
    assert "hf auth login" in done.stderr
    assert "Traceback" not in done.stderr
    assert "leader" in done.stdout


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("readout", ["distribution", "digits"])
def test_trains_and_predicts_on_a_gpu(tmp_path, tiny_llama, readout):
    settings = [f"model.base={tiny_llama}", f"model.readout={readout}", "model.learning_rate=0.005"]
    run = fitted(tmp_path, "model=llama_qlora", "trainer=gpu", *settings)
    losses = list(run.evaluator.curves["train/loss"].values())
    assert np.mean(losses[-5:]) < np.mean(losses[:5])
    assert run.model.module.network.device.type == "cuda"
    assert run.model.predict(run.dataset.test.inputs).prediction.notna().any()


def test_no_layer_is_swapped_for_a_kernel_from_the_hub(tiny_llama):
    base = bases.fetch_base(str(tiny_llama), None)
    network = bases.load_network(base, False, choose_hardware(TrainerSettings()))
    assert not network.use_kernels


def test_bitsandbytes_is_imported_with_no_way_to_fetch_kernels():
    script = """import os, sys
def watch(event, given):
    if event == "import" and given[0] == "bitsandbytes":
        print(sys.modules.get("kernels", "open"), flush=True)
        os._exit(0)
sys.addaudithook(watch)
import bakeoff.models.llm.finetune"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).split() == ["None"]
