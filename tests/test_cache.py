import json
import os
import shutil
import signal
import time
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pytest
from support import executed, result_of

import bakeoff
from bakeoff import cache
from bakeoff.cache import cached, remembered
from bakeoff.data.table import load_table
from bakeoff.errors import UserError
from bakeoff.features.reuse import fit_features
from bakeoff.features.standardised import WordsAndColumns
from bakeoff.launch.processes import call_apart


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(cache, "LEAST_SECONDS", 0)
    return tmp_path / "bakeoff"


def test_three_word2vec_models_train_it_once_and_each_reports_its_cost(cli, home):
    models = "model=w2v_linear,w2v_svr,w2v_forest", "model.features.dimensions=64"
    assert (
        cli("train", "-m", *models, "data.rows=200", "logger=none", "hydra.sweep.dir=s").code == 0
    )
    (cost,) = home.glob(f"features/*/{cache.COST}")
    once = json.loads(cost.read_text())["seconds"]
    assert min(result_of(run)["cost"]["fit_seconds"] for run in Path("s").glob("?_*")) >= once


def test_any_change_of_rows_or_settings_misses(products, home):
    data = load_table(path=products[["title", "text", "price"]], target="price")
    train, other = data.train, data.train.inputs.copy()
    other.iloc[-1, -1] += "!"
    cases = [
        (WordsAndColumns(), train, 0),
        (WordsAndColumns(ngrams=1), train, 0),
        (WordsAndColumns(), train, 1),
        (WordsAndColumns(), replace(train, inputs=other), 0),
        (WordsAndColumns(), replace(train, target=train.target + 1), 0),
        (WordsAndColumns(), replace(train, units=train.units[::-1]), 0),
    ]
    made = [fit_features(features, rows, data.schema, seed) for features, rows, seed in cases]
    assert len(list(home.glob("features/*/value"))) == len(cases)

    asked = WordsAndColumns()
    found, matrix = fit_features(asked, train, data.schema, 0)
    assert found is not asked
    assert (matrix != made[0][1]).nnz == (matrix != found.transform(train.inputs)).nnz == 0


def test_embeddings_are_kept_until_their_model_changes_and_then_old_runs_refuse_it(
    tmp_path, tiny_llama, home
):
    base = shutil.copytree(tiny_llama, tmp_path / "base")
    for turn, entries in enumerate([1, 1, 2]):
        if entries == 2:
            weights = base / "model.safetensors"
            weights.write_bytes(weights.read_bytes()[:-4] + bytes(4))
        executed(tmp_path / str(turn), "model=embed_knn", f"model.base={base}", "data.rows=60")
        assert len(list(home.glob("embeddings/*/value"))) == entries
    with pytest.raises(UserError, match="have changed since this run was trained"):
        bakeoff.load(tmp_path / "0")


def test_a_hit_counts_the_time_and_memory_of_making_it():
    def make():
        time.sleep(0.3)
        return np.ones(40_000_000).sum()

    def cost():
        from bakeoff.cache import cold

        start = cold.now()
        return remembered("sums", 1, make), cold.now() - start, cold.peak_gb

    ((_, first, _),), ((value, again, peak),) = call_apart(cost), call_apart(cost)
    assert value == 40_000_000
    assert again == pytest.approx(first, abs=0.02) and peak > 0.32


def test_processes_that_ask_at_once_do_the_work_once_even_after_one_was_killed(tmp_path, home):
    def fill(dies, folder):
        (folder / "half").write_text("1")
        if dies:
            os.kill(os.getpid(), signal.SIGKILL)
        with (tmp_path / "times").open("a") as times:
            times.write("x")
        time.sleep(0.2)
        (folder / "rest").write_text("2")

    def read(dies=False):
        folder = cached("kind", 1, partial(fill, dies))
        return (folder / "half").read_text() + (folder / "rest").read_text()

    with pytest.raises(UserError, match="killed"):
        call_apart(partial(read, True))
    assert call_apart(read, read, read) == ["12"] * 3
    assert (tmp_path / "times").read_text() == "x"


def test_the_limit_removes_what_was_used_longest_ago_but_nothing_in_use(monkeypatch, home):
    monkeypatch.setenv("BAKEOFF_CACHE_GB", "0.0035")
    (paid := cache.cache_folder("replies") / "ab").mkdir()
    (paid / "reply.json").write_text("{}")

    def use(name):
        cached("kind", name, lambda folder: (folder / name).write_bytes(bytes(1_000_000)))

    use("held")
    for name in ("a", "b", "a", "c"):
        call_apart(partial(use, name))
    assert {file.name for file in home.glob("kind/*/[!.]*")} == {"held", "a", "c"}
    assert (paid / "reply.json").exists()


def test_a_damaged_unwritable_or_unwanted_cache_only_costs_time(home, tmp_path, monkeypatch):
    assert remembered("kind", 1, lambda: "first") == remembered("kind", 1, lambda: "x") == "first"
    next(home.glob("kind/*/value")).write_bytes(b"cut")
    assert remembered("kind", 1, lambda: "again") == "again"
    home.chmod(0o777)
    assert remembered("kind", 1, lambda: "unsafe") == "unsafe"
    home.chmod(0o700)
    monkeypatch.setenv("BAKEOFF_CACHE_GB", "0")
    assert remembered("kind", 1, lambda: "off") == "off"
    monkeypatch.delenv("BAKEOFF_CACHE_GB")
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "file"))
    assert remembered("kind", 1, lambda: "nowhere") == "nowhere"
    with pytest.raises(UserError, match="XDG_CACHE_HOME"):
        cached("kind", 1, print)
