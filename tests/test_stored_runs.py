"""Runs that an earlier release stored must always open, and run none of their author's code."""

import json
import pickle
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pytest
import skops.io
from support import ROOT

import bakeoff
from bakeoff.run_folder import FORMAT_VERSION


def runs_in(archive):
    with tarfile.open(archive) as files:
        results = [Path(name) for name in files.getnames() if name.endswith("result.json")]
    return [f"{archive.name.split('.')[0]}/{result.parent}" for result in results]


RUNS = [run for file in sorted(ROOT.glob("tests/stored_runs/*.xz")) for run in runs_in(file)]


@pytest.mark.parametrize("name", RUNS)
def test_predicts_as_when_it_was_stored(stored_runs, name, api):
    run = stored_runs / name
    predicted = bakeoff.load(run).predict(run / "new.csv")
    expected = pd.read_parquet(run / "expected.parquet")
    # A reranker is loaded in the machine's fastest precision.
    pd.testing.assert_frame_equal(
        predicted.drop(columns="rank", errors="ignore"),
        expected.drop(columns="rank", errors="ignore"),
        rtol=1e-3,
        atol=0.03 if "cross_encoder" in name else 1e-6,
    )


def test_every_family_is_stored_and_reported(stored_runs, tmp_path):
    runs = stored_runs / f"format-{FORMAT_VERSION}/runs"
    classes = [json.loads(f.read_text())["model_class"] for f in runs.glob("*/result.json")]
    families = {file.parent.name for file in ROOT.glob("src/bakeoff/models/*/__init__.py")}
    assert {name.split(".")[2] for name in classes} == families

    board = bakeoff.compare(runs)
    assert (board.problems, len(board.table)) == ([], len(classes))
    assert "lambdamart" in board.write_report(tmp_path / "report.html").read_text()


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


def edit(file, **changes):
    file.write_text(json.dumps(json.loads(file.read_text()) | changes))


@pytest.fixture
def strangers(stored_runs, cli):
    """Copies a run into the working folder, beside a module that tells if it is imported."""
    Path("trap.py").write_text("open('sprung', 'w')\nclass Trap: tasks = ()")
    yield lambda name: shutil.copytree(stored_runs / "format-1/runs" / name, Path("run"))
    assert not Path("sprung").exists()


@pytest.mark.parametrize("name", ["trap.Trap", "bakeoff.models.hub.Path", "os.system"])
def test_a_class_that_is_not_our_model_is_not_imported(strangers, cli, name):
    edit(strangers("constant") / "result.json", model_class=name)
    assert "--trust" in cli("predict", "run", "run/new.csv").err


def test_a_target_in_the_config_is_not_built(strangers, cli):
    config = strangers("feature_linear") / "config.yaml"
    config.write_text(config.read_text().replace("sklearn.linear_model.Ridge", "trap.Trap"))
    assert cli("predict", "run", "run/new.csv").code == cli("compare", "run").code == 0
    Path("run/result.json").unlink()
    assert "'trap.Trap'. If you trust" in cli("resume", "run").err


def test_stored_state_that_names_other_code_is_refused(strangers, cli):
    state = strangers("constant") / "model/state.skops"
    skops.io.dump({"outputs": shutil.rmtree}, state)
    assert "'shutil.rmtree'. If you trust" in cli("predict", "run", "run/new.csv").err
    for content in (pickle.dumps(Trap()), b""):
        state.write_bytes(content)
        assert "is damaged" in cli("predict", "run", "run/new.csv").err
    with zipfile.ZipFile(state, "w"):
        pass
    assert "is damaged" in cli("predict", "run", "run/new.csv").err


def test_a_language_model_brings_no_code_and_no_pickle(strangers, cli):
    model = strangers("tiny_llama") / "model"
    shutil.copy("trap.py", model)
    classes = ("AutoConfig", "AutoModelForCausalLM")
    edit(model / "config.json", auto_map=dict.fromkeys(classes, "trap.Trap"))
    edit(model / "tokenizer_config.json", auto_map={"AutoTokenizer": ["trap.Trap", "trap.Trap"]})
    (model / "custom_generate").mkdir()
    shutil.copy("trap.py", model / "custom_generate/generate.py")
    assert cli("generate", "run", "The", "--max-tokens=2").code == 0

    (model / "model.safetensors").unlink()
    (model / "pytorch_model.bin").write_bytes(pickle.dumps(Trap()))
    assert ".safetensors weights" in cli("generate", "run", "The").err


def test_nothing_is_imported_from_a_run_that_is_the_working_folder(strangers):
    run = strangers("feature_linear")
    for absent in ("msvcrt", "lz4", "cython"):  # libraries try these
        (run / f"{absent}.py").write_text("open('../sprung', 'w')\nraise ImportError")
    program = Path(sys.executable).with_name("bakeoff")
    subprocess.run([program, "predict", ".", "new.csv"], cwd=run, check=True)
    (run / "result.json").unlink()
    subprocess.run([program, "resume", "."], cwd=run, check=True)
