import subprocess
import sys
from pathlib import Path

import bm25s
import numpy as np
import pandas as pd
import pytest
import pytrec_eval
import Stemmer
import torch
from support import ROOT, executed, fitted, make_run, result_of, save_tiny_reranker, shared
from transformers import AutoModelForSequenceClassification, AutoTokenizer

import bakeoff
from bakeoff.data.lists.builtin import demo_searches
from bakeoff.errors import UserError
from bakeoff.features.matching import Matching
from bakeoff.features.negatives import with_negatives

YAMLS = sorted((ROOT / "conf" / "model").glob("*.yaml"))
RANKERS = [file.stem for file in YAMLS if "demo_lists" in file.read_text()]
assert RANKERS


@pytest.fixture(scope="module")
def reranker(tmp_path_factory):
    return save_tiny_reranker(tmp_path_factory.mktemp("bases") / "tiny-bert", "bert")


@pytest.fixture(scope="module")
def searches():
    """With a list of one, empty texts, and a document listed twice with different labels."""
    rows = demo_searches(60)
    rows.loc[rows.index[::23], "document"] = ""
    twice = rows.groupby("query_id").head(1).assign(label=1, document_id="again")
    alone = rows.head(1).assign(query_id="alone", query="")
    return pd.concat([rows, twice, alone], ignore_index=True)


def small(name, base):
    settings = {
        "cross_encoder": [f"model.base={base}", "model.learning_rate=0.003", "model.batch_size=8"],
        "neural_ranker": ["model.max_steps=40", "model.validations=2", "model.group_size=2"],
        "lambdamart": ["model.n_estimators=30"],
    }
    return [f"model={name}", "data=lists", *settings.get(name, [])]


def on(frame, folder, *overrides):
    frame.to_csv(file := folder.with_suffix(".csv"), index=False)
    return executed(folder, f"data.path={file}", *overrides)


@pytest.mark.parametrize("name", [*RANKERS, "random"])
def test_learns_reloads_and_owes_nothing_to_row_order(name, searches, reranker, tmp_path):
    best_first = searches.sort_values(["query_id", "label"], ascending=[True, False])
    best_first = best_first.reset_index(drop=True)
    run = on(best_first, tmp_path / "run", *small(name, reranker))
    shuffled = on(
        searches.sample(frac=1, random_state=0), tmp_path / "other", *small(name, reranker)
    )
    result, stored = run.folder.result, run.folder.predictions()

    for key in ("metrics", "val_metrics", "intervals", "fingerprint", "train_fingerprint"):
        assert result[key] == shuffled.folder.result[key]
    if name == "random":
        assert result["metrics"]["pair_accuracy"] < 0.62
    elif name != "cross_encoder":  # random weights can't learn to match words from so few
        assert result["metrics"]["pair_accuracy"] > 0.75

    moved = (tmp_path / "run").rename(tmp_path / "moved")
    rows = best_first.iloc[stored.row].drop(columns="label").iloc[::-1, ::-1]
    again = bakeoff.load(moved).predict(rows).iloc[::-1]
    if name != "random":
        assert again.prediction.tolist() == pytest.approx(stored.prediction.tolist(), abs=1e-6)
        alike = stored.prediction.groupby([stored.query_id, best_first.document[stored.row].array])
        assert alike.size().max() > 1 == alike.nunique().max()
    ordered = (
        again.assign(query=stored.query_id.array).sort_values(["query", "rank"]).groupby("query")
    )
    assert (ordered.cumcount() + 1 == ordered["rank"].obj).all()
    assert not (ordered.prediction.diff() > 0).any()


def test_bm25_equals_bm25s(tmp_path):
    run = fitted(tmp_path, "model=bm25", "data.queries=40")
    rows = run.dataset.train.inputs

    def tokens(texts):
        options = {
            "stopwords": None,
            "token_pattern": r"\w+",
            "stemmer": Stemmer.Stemmer("english"),
        }
        return bm25s.tokenize(list(texts), return_ids=False, show_progress=False, **options)

    at, documents = pd.factorize(rows.document)
    oracle = bm25s.BM25(k1=1.2, b=0.75)
    oracle.index(tokens(documents), show_progress=False)
    theirs = [oracle.get_scores(q)[i] for q, i in zip(tokens(rows["query"]), at, strict=True)]
    assert run.model.predict(rows).prediction.tolist() == pytest.approx(theirs, rel=1e-5)


def test_bm25_finds_a_korean_word_that_has_an_ending():
    rows = pd.DataFrame({"query": "서울", "document": ["서울에서 만나요", "부산으로 가요"]})
    found, missed = Matching().fit(rows.document).bm25(rows)
    assert found > missed == 0


@pytest.mark.parametrize("kind", ["bert", "electra"])
def test_cross_encoder_as_it_is_equals_transformers(kind, searches, tmp_path):
    base = save_tiny_reranker(tmp_path / "base", kind)
    run = fitted(
        tmp_path / "run",
        "model=cross_encoder",
        f"model.base={base}",
        "model.epochs=0",
        "data.queries=20",
        "trainer.precision=fp32",
    )
    rows = searches.head(80).copy()
    rows.loc[3, "document"] = "laptop " * 100_000

    tokenizer = AutoTokenizer.from_pretrained(base)
    texts = rows["query"].tolist(), rows.document.str[:1000].tolist()
    batch = tokenizer(*texts, truncation=True, max_length=64, padding=True, return_tensors="pt")
    with torch.no_grad():
        theirs = AutoModelForSequenceClassification.from_pretrained(base)(**batch).logits[:, 0]
    assert theirs.std() > 0.01
    assert run.model.predict(rows).prediction.tolist() == pytest.approx(theirs.tolist(), abs=1e-4)


def test_cross_encoder_keeps_whichever_validates_better(reranker, tmp_path):
    rows = demo_searches(60)
    rows["label"] = rows.document.str.contains("new|sealed").astype(int)
    rows.iloc[:400].to_csv(tmp_path / "train.csv", index=False)
    val = rows[~rows["query"].isin(rows["query"][:400])]
    val.to_csv(tmp_path / "same.csv", index=False)
    val.assign(label=1 - val.label).to_csv(tmp_path / "opposite.csv", index=False)
    settings = [
        *small("cross_encoder", reranker),
        f"data.path={tmp_path}/train.csv",
        "model.epochs=6",
    ]

    same, opposite = (
        executed(
            tmp_path / name,
            *settings,
            f"data.val_path={tmp_path}/{name}.csv",
            "model.validations=1",
        )
        for name in ("same", "opposite")
    )

    assert same.folder.result["details"]["fine_tuned"]
    assert same.folder.result["metrics"]["pair_accuracy"] > 0.8
    again = bakeoff.load(same.folder.path).predict(same.dataset.test.inputs)
    assert again.prediction.tolist() == pytest.approx(same.folder.predictions().prediction.tolist())
    result = opposite.folder.result
    assert not result["details"]["fine_tuned"]
    assert result["val_metrics"]["ndcg@10"] == result["details"]["val_as_it_is"]


def test_borrowed_negatives_are_never_the_querys_own_documents(searches, tmp_path):
    searches[searches.label > 0].to_csv(tmp_path / "answers.csv", index=False)
    data = make_run(tmp_path, "model=bm25", f"data.path={tmp_path}/answers.csv").dataset
    grown = with_negatives(data.train, data.schema, 3)
    added = grown.inputs[grown.target == 0]
    assert set(added.groupby("query_id").size()) == {3}
    assert added.merge(data.train.inputs, on=["query", "document"]).empty
    assert sorted(grown.target[grown.target > 0]) == sorted(data.train.target)
    assert with_negatives(grown, data.schema, 9) is grown  # they are no longer rare


def test_lambdamart_learns_labels_with_many_values(tmp_path):
    rows = pd.DataFrame({"qid": np.arange(600) // 10, "x": np.random.default_rng(0).random(600)})
    rows["label"] = np.random.default_rng(1).poisson(300 * rows.x)
    run = on(rows, tmp_path / "run", *small("lambdamart", None))
    assert run.folder.result["metrics"]["ndcg@10"] > 0.97


def test_the_tutorial_recipe_keeps_padding_out_of_batch_norm(tmp_path):
    vocabulary = tmp_path / "vocab.txt"
    vocabulary.write_text("[UNK]\nlaptop\nBlender 17\n##s\n")
    settings = ["experiment=antique", "data=demo_lists", f"model.vocabulary={vocabulary}"]
    settings += ["data.queries=40", "trainer.max_steps=1", "model.learning_rate=1e-12"]
    run = executed(tmp_path / "run", *settings)

    # One batch holds every list, of 6 to 15 documents. The running mean starts at 0.
    network = bakeoff.load(run.folder.path).model._learner.network
    laptop, blender = network.embeddings[1].weight[2:4].detach().numpy()
    documents = run.dataset.train.inputs.document
    shares = [documents.str.contains(word).mean() for word in ("laptop", "blender")]
    expected = 0.1 * (shares[0] * laptop + shares[1] * blender)
    assert network.layers[0].running_mean[20:].numpy() == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", ["lambdamart", "neural_ranker"])
def test_very_long_lists_train_and_are_ranked_whole(name, tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"qid": np.arange(3).repeat(10_500), "x": rng.random(31_500)})
    rows["label"] = (rows.x > 0.9).astype(int)
    run = on(rows, tmp_path / "run", *small(name, None), "model.learning_rate=0.02")
    assert len(run.folder.predictions()) == 10_500
    assert run.folder.result["metrics"]["pair_accuracy"] > 0.9


@pytest.mark.parametrize("file", ["train_elwc.tfrecord", "train_numerical_elwc.tfrecord"])
def test_tensorflows_own_files_train_and_predict(file, tmp_path):
    path, vocabulary = shared(f"elwc/{file}"), shared("elwc/vocab.txt")
    settings = [*small("neural_ranker", None), f"model.vocabulary={vocabulary}"]
    run = executed(tmp_path, *settings, f"data.path={path}")
    stored, predicted = run.folder.predictions(), bakeoff.load(tmp_path).predict(path)
    assert stored.prediction.nunique() > 1
    assert predicted.prediction[stored.row].tolist() == pytest.approx(
        stored.prediction.tolist(), abs=1e-5
    )


@pytest.mark.parametrize("name", ["bm25", "cross_encoder"])
def test_text_models_refuse_data_without_text(name, tmp_path):
    rows = demo_searches(20).assign(x=lambda rows: rows.document.str.len()).drop(columns="document")
    with pytest.raises(UserError, match="reads the text of queries and documents"):
        on(rows, tmp_path / "run", f"model={name}")


def test_from_a_sweep_to_a_trec_run_that_pytrec_eval_scores_alike(cli, tmp_path):
    rows = demo_searches(60).assign(
        clicks=lambda r: r.label + np.random.default_rng(0).normal(0, 1, len(r))
    )
    rows.to_csv("searches.csv", index=False)
    settings = ["data.path=searches.csv", "hydra.sweep.dir=s", "model.n_estimators=40"]
    done = cli("train", "-m", "model=bm25,lambdamart", "logger=none", *settings)
    result, stored = (
        result_of("s/1_lambdamart"),
        pd.read_parquet("s/1_lambdamart/predictions.parquet"),
    )
    assert f"{result['units']} test queries" in done.out
    assert "Gain is label; for mrr, map, precision and recall, labels from 1 are" in done.out
    assert result["worst_misses"][0]["input"] in (tmp_path / "s" / "report.html").read_text()

    test = rows.iloc[stored.row[stored.split == "test"]]
    test.drop(columns="label").to_csv("new.csv", index=False)
    assert cli("predict", "s/1_lambdamart", "new.csv", "-o", "new.trec").code == 0
    with open("new.trec") as lines:
        run = pytrec_eval.parse_run(lines)
    qrels = {
        q: dict(zip(own.document_id, own.label, strict=True)) for q, own in test.groupby("query_id")
    }
    theirs = pytrec_eval.RelevanceEvaluator(qrels, ["ndcg_cut_10"]).evaluate(run)
    assert pd.DataFrame(theirs).mean(axis=None) == pytest.approx(
        result["metrics"]["ndcg@10"], abs=0.005
    )

    test.drop_duplicates("query_id").to_csv(
        "queries.tsv", sep="\t", columns=["query_id", "query"], index=False
    )
    test.drop_duplicates("document_id").to_csv(
        "docs.tsv", sep="\t", columns=["document_id", "document"], index=False
    )
    texts = ["--queries", "queries.tsv", "--documents", "docs.tsv"]
    assert cli("predict", "s/0_bm25", "new.trec", *texts, "-o", "reranked.run").code == 0
    # In a process of its own, which has imported nothing yet.
    command = [Path(sys.executable).with_name("bakeoff"), "predict", "s/0_bm25", "new.csv"]
    subprocess.run([*command, "-o", "direct.run"], check=True)
    assert (tmp_path / "reranked.run").read_text() == (tmp_path / "direct.run").read_text()
