"""Korean and Chinese text in every model that reads text, and in charts."""

import base64
import re

import numpy as np
import pandas as pd
import pytest
from support import SMALL_LLAMA, executed

import bakeoff

# Chinese has no spaces, and Korean joins endings on to words.
GOODS = {"노트북": 900, "연필": 5, "의자": 120, "电脑": 900, "铅笔": 5, "椅子": 120}
KOREAN, CHINESE = "은는이가을를도만에서로와", "的了很这那好新旧大小红蓝白黑轻重"
READERS = {
    **dict.fromkeys(["bow_linear", "tfidf_linear", "lightgbm", "xgboost", "kernel_ridge"], ()),
    **dict.fromkeys(["w2v_linear", "w2v_svr", "w2v_forest"], ("model.features.dimensions=24",)),
    "sparse_mlp": ["model.networks=1", "model.epochs=20"],
    "wide_deep": ["model.epochs=30"],
    "ensemble": ["model.folds=2", "model.members.sparse_mlp.epochs=5"],
    "embed_knn": ["model.base=BASE"],
    "llama_qlora": ["model.base=BASE", "model.learning_rate=0.003", "model.max_length=80"],
}


def phrase(thing, rng):
    if thing[0] < "가":
        return "".join([*rng.choice(list(CHINESE), 3), thing, *rng.choice(list(CHINESE), 3)])
    first, second, third = ("".join(rng.choice(list(KOREAN), 3)) for _ in range(3))
    return f"{first} {second} {thing}{third}"


@pytest.fixture(scope="module")
def shop():
    rng = np.random.default_rng(0)
    things = rng.choice(list(GOODS), 400)
    prices = np.array([GOODS[thing] for thing in things]) * rng.lognormal(0, 0.05, len(things))
    return pd.DataFrame({"상품": [phrase(thing, rng) for thing in things], "价格": prices})


@pytest.mark.parametrize("name", READERS)
def test_a_table(name, shop, tiny_llama, tmp_path):
    own = [setting.replace("BASE", str(tiny_llama)) for setting in READERS[name]]
    run = executed(tmp_path, f"model={name}", "data.target=价格", *own, frame=shop)
    truth = run.dataset.test.target
    assert run.folder.result["metrics"]["mae"] < 0.85 * (truth - truth.median()).abs().mean()


def test_an_api_model_is_shown_like_rows_as_typed(shop, api, tmp_path):
    executed(tmp_path, "model=openai_rag", "data.target=价格", "data.max_test_rows=20", frame=shop)
    thing = re.compile("|".join(GOODS))
    shown = [thing.findall(str(request["messages"][-3:])) for request in api.answered]
    assert np.mean([nearest == asked for nearest, asked in shown]) > 0.5  # by chance, 1 in 6


def test_a_corpus(shop, tmp_path):
    (tmp_path / "texts.txt").write_text("\n".join(shop["상품"]), "utf-8")
    quick = ["trainer.max_steps=40", "model.prompts=[노트]", f"data.path={tmp_path}/texts.txt"]
    run = executed(tmp_path / "run", "model=tiny_llama", *SMALL_LLAMA, *quick)
    assert run.folder.result["metrics"]["bits_per_byte"] < 3
    assert re.search(f"[{KOREAN}{CHINESE}]", run.model.generate("노트북", temperature=0))


@pytest.mark.parametrize("name", ["bm25", "lambdamart", "neural_ranker"])
def test_lists(name, tmp_path):
    rng = np.random.default_rng(0)
    rows = [
        {"query_id": at, "query": wanted + str(at), "label": int(t == wanted)}
        | {"document": phrase(t, rng)}
        for at, wanted in enumerate(rng.choice(list(GOODS), 80))
        for t in GOODS
    ]
    pd.DataFrame(rows).to_csv(file := tmp_path / "lists.csv", index=False)
    run = executed(tmp_path / "run", f"model={name}", f"data.path={file}")
    assert run.folder.result["metrics"]["ndcg@10"] > 0.9


def test_a_chart_shows_letters_that_no_font_here_has(shop, cli):
    # No font has the last letter, so this holds on any machine.
    shop.rename(columns={"价格": (name := "价格 가격 \U0010fffd")}).to_csv("shop.csv", index=False)
    cli("train", "data.path=shop.csv", f"data.target={name}", "logger=none", "hydra.run.dir=run")
    page = bakeoff.compare("run").write_report("report.html").read_text()
    (chart,) = re.findall(r"image/svg\+xml;base64,([^\"]+)", page)
    assert f">true {name}<" in base64.b64decode(chart).decode()
