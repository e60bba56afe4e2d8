import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ttest_1samp, ttest_rel

import bakeoff
from bakeoff.reporting import wording
from bakeoff.reporting.plots import frontier
from bakeoff.reporting.verdict import rows_to_settle

SMALL = {"base": "HuggingFaceTB/SmolLM2-135M", "max_length": 64}


def errors(folder):
    rows = pd.read_parquet(folder / "predictions.parquet").query("split == 'test'")
    return (rows.truth - rows.prediction).abs()


def test_an_llm_that_wins_is_shipped_with_its_gap_price_and_limits(contender, tmp_path):
    llm, trees = contender("llm", 5, price=0.25, **SMALL), contender("trees", 8, own=2)
    verdict = bakeoff.compare(tmp_path).verdict
    assert verdict.startswith("Ship llm: every other model is shown to be worse.")
    assert "The best LLM, llm, beat the best non-LLM, trees" in verdict
    assert "It costs $0.25 per 1,000 predictions, against $0.000001." in verdict
    assert "SmolLM2-135M (135M parameters), reading up to 64 tokens" in verdict
    assert "no evidence about an 8B" in verdict
    assert "more test rows" not in verdict
    said = re.search(r"paired interval ([\d.]+) to ([\d.]+)\)", verdict).groups()
    expected = ttest_rel(errors(trees), errors(llm)).confidence_interval()
    assert list(map(float, said)) == pytest.approx(expected, rel=0.01)


def test_a_dear_leader_that_is_not_surely_ahead_gives_way(contender, tmp_path):
    llm = contender("llm", 5, price=0.25, own=1, base="meta-llama/Llama-3.1-8B", max_length=256)
    trees = contender("trees", 5.2, price=2e-6, own=1)
    contender("poor", 20, price=1e-6)
    board = bakeoff.compare(tmp_path)
    assert errors(llm).mean() < errors(trees).mean()
    assert board.verdict.startswith("Ship trees: it is not shown to be worse than llm")
    worst = board.table.behind[1] + board.table.margin[1]
    assert f"It could be worse by up to {worst:.3f}" in board.verdict
    assert "llm, is not shown to differ from the best non-LLM, trees" in board.verdict
    assert len(re.findall("Telling llm from trees would take", board.verdict)) == 1
    assert "no evidence" not in board.verdict
    assert [s.name for s in frontier(board.contests[0])] == ["llm", "trees", "poor"]


def test_a_cheap_model_that_could_be_much_worse_is_not_shipped(contender, tmp_path):
    contender("llm", 5, price=0.25, own=3, **SMALL)
    contender("trees", 5.9, price=2e-6, own=3)
    verdict = bakeoff.compare(tmp_path).verdict
    assert verdict.startswith("Ship llm: it leads, though not surely, and its cheaper rivals could")
    assert "The cheapest model not shown to be worse is trees" in verdict


def test_a_run_that_was_cut_short_is_told_and_never_pooled_with_a_whole_one(contender, tmp_path):
    contender("trees", 8)
    contender("llm", 15, cut_short=True, **SMALL)
    assert "The time limit cut short the training of llm" in bakeoff.compare(tmp_path).verdict
    whole = errors(contender("llm", 5, **SMALL)).mean()
    board = bakeoff.compare(tmp_path)
    assert board.table.value[0] == pytest.approx(whole)
    assert "The time limit" not in board.verdict


@pytest.mark.parametrize(("kind", "advice"), [("Constant", "Ship none"), ("Column", "Keep plain")])
def test_nothing_is_shipped_that_beats_no_floor(contender, tmp_path, kind, advice):
    contender("llm", 5, own=3, **SMALL)
    contender("plain", 5.15, own=3, kind=kind)
    assert bakeoff.compare(tmp_path).verdict.startswith(advice)


def test_validation_picks_each_sides_best_and_a_different_test_outcome_is_told(contender, tmp_path):
    contender("gpt", 6, price=None, api_model="gpt-x")
    result = json.loads((tmp_path / "run0/result.json").read_text())
    result["details"]["price"] = "an unknown price"
    (tmp_path / "run0/result.json").write_text(json.dumps(result))
    contender("lucky", 4, val=9)
    contender("chosen", 8, val=3)
    verdict = bakeoff.compare(tmp_path).verdict
    assert "gpt, beat the best non-LLM, chosen" in verdict
    assert "gpt lost to lucky" in verdict
    assert "It costs an unknown amount" in verdict
    assert "the API model gpt-x" in verdict


def test_a_tuned_run_is_ranked_beside_the_untuned_and_a_studys_small_runs_are_not(
    contender, tmp_path
):
    def change(folder, **result):
        stored = json.loads((folder / "result.json").read_text())
        (folder / "result.json").write_text(json.dumps(stored | result))

    contender("trees", 5)
    small = contender("trees", 9, val=1)
    change(small, rows={"train": 10, "val": 160, "test": 400}, train_fingerprint="other")
    with (small / "config.yaml").open("a") as config:
        config.write("study: {x: data.max_train_rows}\n")
    contender("trees (tuned)", 7, val=2)
    board = bakeoff.compare(tmp_path)
    assert board.table.model.tolist() == ["trees", "trees (tuned)"]
    assert board.table.run[0].name == "run0"


def test_seeds_are_pooled_with_their_spread(contender, tmp_path):
    scores = [errors(contender("net", 5, own=3, seed=seed)).mean() for seed in range(3)]
    contender("other", 9)
    board = bakeoff.compare(tmp_path)
    assert f"net spans {min(scores):.3f} to {max(scores):.3f} in 3 runs" in board.verdict
    assert board.table.loc[0, ["value", "runs"]].tolist() == pytest.approx([np.mean(scores), 3])
    assert "over seeds" in wording.table(board.contests[0])[0]


def test_the_rows_asked_for_show_the_gap_four_times_in_five():
    rows, gap = 100, 0.1
    total = rows + rows_to_settle(rows, gap, margin=1.96 / np.sqrt(rows))
    draws = np.random.default_rng(0).normal(gap, 1, (2000, total))
    assert np.mean(ttest_1samp(draws, 0, axis=1).pvalue < 0.05) == pytest.approx(0.8, abs=0.04)


@pytest.mark.parametrize(
    "damage",
    [{"cost": {}}, {"metrics": None}, {"label": 7}, {"details": []}, {"hardware": {}}, {"rows": 3}],
)
def test_a_damaged_result_and_a_foreign_folder_are_named_and_skipped(contender, tmp_path, damage):
    contender("good", 5)
    file = contender("bad", 4) / "result.json"
    file.write_text(json.dumps(json.loads(file.read_text()) | damage))
    (tmp_path / "run0/cases.parquet").write_text("cut short")
    (tmp_path / "lightning_logs").mkdir()
    board = bakeoff.compare(tmp_path)
    assert board.table.model.tolist() == ["good"]
    page = board.write_report(tmp_path / "report.html").read_text()
    assert "run1/result.json is damaged" in page
    assert "lightning_logs holds no bakeoff run" in page
