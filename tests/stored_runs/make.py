"""Stores a small run of each model family in today's format: `python tests/stored_runs/make.py`.

Run it once for each new format version. An archive that has been released is never made again.
"""

import json
import os
import shutil
import sys
import tempfile
from pathlib import Path

HERE, WORK = Path(__file__).parent, Path(tempfile.mkdtemp())
sys.path += [str(HERE.parent), str(HERE.parents[1] / "scripts")]
os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_CACHE=str(WORK / "hub"), BAKEOFF_CACHE_GB="0")

from mock_openai import KEY, MockOpenAI  # noqa: E402
from support import SMALL_LLAMA, executed, save_tiny_reranker, stand_in_for  # noqa: E402

import bakeoff  # noqa: E402
from bakeoff.data.builtin import demo_products  # noqa: E402
from bakeoff.data.lists.builtin import demo_searches  # noqa: E402
from bakeoff.data.ratings.builtin import demo_ratings  # noqa: E402
from bakeoff.run_folder import FORMAT_VERSION  # noqa: E402

LLAMA, RERANKER = "stored/llama", "stored/reranker"
TABLE = ["data.rows=120"]
RUNS = {
    "tiny_llama": [*SMALL_LLAMA, "model.max_length=128", "data.rows=60", "trainer.max_steps=20"],
    "constant": TABLE,
    "feature_linear": TABLE,
    "tfidf_linear": [*TABLE, "data.target=returned"],
    "w2v_forest": [*TABLE, "model.features.dimensions=4", "model.regressor.n_estimators=2"],
    "lightgbm": [*TABLE, "model.n_estimators=5"],
    "xgboost": [*TABLE, "model.n_estimators=5"],
    "linear_gd": TABLE,
    "wide_deep": [*TABLE, "trainer.max_steps=4", "trainer.checkpoints_kept=1"],
    "embed_knn": [*TABLE, f"model.base={LLAMA}"],
    "ensemble": [
        *("data.rows=60", "model.folds=2", "model.members.sparse_mlp.hidden=2"),
        "model.members.lightgbm.n_estimators=3",
    ],
    "kernel_ridge": ["data.rows=50"],
    "sparse_mlp": ["data.rows=50", "model.hidden=2", "model.networks=1"],
    "llama_qlora": [*TABLE, f"model.base={LLAMA}", "model.rank=2", "trainer.max_steps=3"],
    "openai_rag": ["data.rows=50"],
    "bm25": ["data.queries=30"],
    "lambdamart": ["data.queries=30", "model.n_estimators=5"],
    "neural_ranker": ["data.queries=30", "trainer.max_steps=3"],
    "cross_encoder": ["data.queries=30", f"model.base={RERANKER}", "model.epochs=0"],
    "ease": ["data.users=30"],
    "hybrid": ["data.users=30", "model.base=null"],
    "lm_zeroshot": ["data.users=30", f"model.base={LLAMA}", "data.history=2"],
}
NEW_ROWS = {
    "ranking": demo_searches(3),
    "recommending": demo_ratings(2).groupby("user").head(2),
    "table": demo_products(8).assign(details=lambda rows: rows.details.map(json.dumps)),
}


def store(name: str) -> None:
    run = executed(Path("runs", name), f"model={name}", "trainer.precision=fp32", *RUNS[name])
    folder, job = run.folder.path, run.job.record() | {"working_folder": "."}
    (folder / "job.json").write_text(json.dumps(job | {"data": run.dataset.digests}))
    NEW_ROWS.get(run.dataset.schema.task, NEW_ROWS["table"]).to_csv(folder / "new.csv", index=False)
    bakeoff.load(folder).predict(folder / "new.csv").to_parquet(folder / "expected.parquet")
    if name == "tiny_llama":
        stand_in_for(LLAMA, folder / "model", WORK / "hub")
    if name != "wide_deep":
        shutil.rmtree(folder / "checkpoints", ignore_errors=True)


if __name__ == "__main__":
    archive = HERE.absolute() / f"format-{FORMAT_VERSION}"
    assert not archive.with_suffix(".tar.xz").exists(), "That format has been stored."
    os.chdir(WORK)
    stand_in_for(RERANKER, save_tiny_reranker(Path(tempfile.mkdtemp()), "bert"), WORK / "hub")
    with MockOpenAI() as server:
        os.environ.update(OPENAI_BASE_URL=server.url, OPENAI_API_KEY=KEY)
        for name in RUNS:
            store(name)
    shutil.make_archive(str(archive), "xztar", WORK)
