"""Embeddings against the bare network, and neighbours as the reason for a prediction."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.neighbors import NearestNeighbors
from support import executed
from transformers import AutoModel, AutoTokenizer

import bakeoff
from bakeoff.errors import UserError
from bakeoff.models.neural.sentences import Embedder
from bakeoff.training.context import TrainerSettings

TEXTS = ["a red cordless drill for the studio", "phone case", "blender", "phone case"]


def with_modules(base, folder, pooling, *more):
    shutil.copytree(base, folder)
    (folder / "1_Pooling").mkdir()
    (folder / "1_Pooling" / "config.json").write_text(json.dumps(pooling))
    kinds = ["Transformer", "Pooling", *more]
    modules = [{"type": f"models.{kind}", "path": f"{i}_{kind}"} for i, kind in enumerate(kinds)]
    (folder / "modules.json").write_text(json.dumps(modules))
    return Embedder(str(folder), None, 32, TrainerSettings(accelerator="cpu"))


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_mean_tokens": True, "include_prompt": True}, lambda s: s.mean(0)),
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda s: s[0]),
        ({"pooling_mode_max_tokens": True}, lambda s: s.amax(0)),
        ({"pooling_mode": "lasttoken"}, lambda s: s[-1]),
    ],
)
def test_padded_batches_pool_as_each_text_alone_would(pooling, pool, tiny_llama, tmp_path):
    network, tokenizer = (kind.from_pretrained(tiny_llama) for kind in (AutoModel, AutoTokenizer))
    with torch.no_grad():
        alone = [pool(network(**tokenizer(text, return_tensors="pt"))[0][0]) for text in TEXTS]
    expected = np.array([(vector / vector.norm()).numpy() for vector in alone])
    vectors = with_modules(tiny_llama, tmp_path / "base", pooling)(TEXTS)
    assert vectors == pytest.approx(expected, abs=1e-5)


def test_a_model_that_would_be_run_wrongly_is_refused(tiny_llama, tmp_path):
    with pytest.raises(UserError, match="has a Dense module"):
        with_modules(tiny_llama, tmp_path / "dense", {"pooling_mode": "mean"}, "Dense")
    with pytest.raises(UserError, match=r"pools by .*weightedmean"):
        with_modules(tiny_llama, tmp_path / "odd", {"pooling_mode": "weightedmean"})


def test_the_neighbours_shown_are_the_nearest_and_make_the_prediction(
    products, tiny_llama, tmp_path, cli
):
    frame = products[["text", "price"]]
    own = [f"model.base={tiny_llama}", "model.neighbours=3", "model.column_weight=0", "metric=rmse"]
    run = executed(tmp_path / "run", "model=embed_knn", "data.target=price", *own, frame=frame)
    train, new = run.dataset.train.inputs, run.dataset.test.inputs[:20]
    new.to_csv(tmp_path / "new.csv", index=False)

    assert cli("predict", "run", "new.csv", "--neighbours", 4, "-o", "out.csv").code == 0
    shown = pd.read_csv(tmp_path / "out.csv")
    rows, truths, weights, near = (
        shown.filter(regex=f"^neighbour_._{name}").to_numpy()
        for name in ("row", "truth", "weight", "similarity")
    )
    embed = run.model._embedder
    distances, _ = NearestNeighbors().fit(embed([*train.text])).kneighbors(embed([*new.text]), 4)
    assert near == pytest.approx(np.exp(-(distances**2) / 2), abs=1e-4)
    assert set(rows.ravel()) <= set(train.index)
    assert truths == pytest.approx(frame.price.to_numpy()[rows])
    assert frame.text[rows[0, 0]].startswith(shown.neighbour_1_input[0])
    assert not weights[:, 3].any()
    assert shown.prediction.to_numpy() == pytest.approx((weights * truths).sum(1))

    predictor = bakeoff.load(tmp_path / "run")
    assert predictor.predict(new).prediction.tolist() == pytest.approx(shown.prediction.tolist())
    with pytest.raises(UserError, match="from 1 to 100"):
        predictor.predict(new, neighbours=0)


def test_a_table_without_text_needs_no_embedding_model(tmp_path):
    run = executed(tmp_path, "model=embed_knn", "data=breast_cancer", "model.base=/nowhere")
    assert run.folder.result["metrics"]["roc_auc"] > 0.95
    shown = bakeoff.load(tmp_path).predict(run.dataset.test.inputs, neighbours=1)
    assert (shown.neighbour_1_truth == shown.prediction).mean() > 0.9
