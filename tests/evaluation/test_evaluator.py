import glob
import json
import subprocess
import sys

import pandas as pd
import pytest
from support import make_run, result_of, shared

# As printed in Ed Donner's LLM Engineering course.
PUBLISHED = {
    "random": 340.74,
    "constant": 145.51,
    "linear_regression": 139.34,
    "bow_lr": 113.60,
    "word2vec_lr": 115.47,
    "svr": 112.52,
    "random_forest": 97.11,
    "human": 126.55,
    "gpt_4o_mini": 79.58,
    "gpt_4o_frontier": 75.92,
    "claude_3_point_5_sonnet": 100.83,
    "gpt_fine_tuned": 91.45,
}


def scores(run):
    dataset = run.dataset
    run.model.fit(dataset.train, dataset.val, run.context)
    rows = [
        run.evaluator.scoring.rows(s, run.model.predict(s.inputs))
        for s in (dataset.test, dataset.val)
    ]
    return run.evaluator.score(*rows)


@pytest.mark.parametrize("name", PUBLISHED)
def test_published_errors_to_the_cent(tmp_path, name):
    file = shared("amazon/published_guesses.csv")
    files = [f"data.path={file}", f"data.test_path={file}", "data.target=price"]
    run = make_run(tmp_path, "model=column", f"model.column={name}", *files)
    assert round(scores(run)["metrics"]["mae"], 2) == PUBLISHED[name]


def test_overlap_with_the_users_test_file_is_scored_apart(tmp_path, products):
    table = products.drop_duplicates("title").drop_duplicates("text")
    table = table.assign(guess=table.price + 10)
    copies = table.iloc[:8].assign(guess=table.price)
    table.iloc[:100].to_csv(tmp_path / "train.csv", index=False)
    pd.concat([copies, table.iloc[100:132]]).to_csv(tmp_path / "test.csv", index=False)
    files = [f"data.path={tmp_path}/train.csv", f"data.test_path={tmp_path}/test.csv"]
    result = scores(
        make_run(tmp_path, "model=column", "model.column=guess", "data.target=price", *files)
    )
    assert result["metrics"]["mae"] == pytest.approx(8)
    assert result["overlap"]["rows"] == 8
    assert result["overlap"]["metrics_without"]["mae"] == pytest.approx(10)


def read_back(run, *flags):
    (folder,) = (run / "wandb").glob("offline-run-*")
    command = [sys.executable, "-m", "wandb", "leet", "inspect", *flags, "--json", folder]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def test_wandb_gets_config_curves_metrics_charts_and_no_inputs(cli, tmp_path, monkeypatch):
    key = "0123456789abcdef0123456789abcdef01234567"
    monkeypatch.setenv("WANDB_API_KEY", key)
    settings = ["model=lightgbm", "model.n_estimators=30", "data.rows=200", "hydra.sweep.dir=s"]
    done = cli("train", "-m", *settings, "logger.log_inputs=false,true")
    assert "wandb sync" in done.out
    run, with_inputs = tmp_path / "s" / "0_lightgbm", tmp_path / "s" / "1_lightgbm"

    logged = json.loads(read_back(run, "--summary"))
    assert logged["config"]["model"]["n_estimators"] == 30
    assert logged["summary"]["test/mae"] == result_of(run)["metrics"]["mae"]
    records = read_back(run)
    assert records.count("train/loss") >= 10
    pictures = {file.name.split("_")[0] for file in run.glob("wandb/offline*/files/media/**/*.png")}
    assert pictures == {"predictions", "curves", "importance"}

    plain, full = (
        json.loads(next(r.glob("wandb/offline*/**/*.table.json")).read_text())
        for r in (run, with_inputs)
    )
    assert plain["columns"] == ["row", "truth", "prediction"]
    assert len(plain["data"]) == result_of(run)["rows"]["test"]
    assert "title" in full["columns"]
    title = result_of(run)["worst_misses"][0]["input"].encode()
    assert not any(title in f.read_bytes() for f in (run / "wandb").rglob("*") if f.is_file())
    assert not any(key.encode() in f.read_bytes() for f in run.rglob("*") if f.is_file())


def test_with_no_key_wandb_runs_offline(cli, tmp_path, monkeypatch):
    monkeypatch.delenv("WANDB_MODE")
    monkeypatch.setenv("NETRC", str(tmp_path / "no-netrc"))
    monkeypatch.setenv("WANDB_BASE_URL", "http://127.0.0.1:9")
    done = cli("train", "model=constant", "data.rows=60", "hydra.run.dir=run")
    assert len(glob.glob(done.out.partition("wandb sync ")[2].split()[0])) == 1
