import json

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

from bakeoff.data.table import load_table
from bakeoff.features import ridge
from bakeoff.features.ngrams import WordNgrams
from bakeoff.features.products import ProductFacts
from bakeoff.features.prompts import describe, informative_order, table_order
from bakeoff.features.quantities import pounds
from bakeoff.features.scales import TargetScale
from bakeoff.features.standardised import Scaler
from bakeoff.features.text_score import TextScore
from bakeoff.features.word2vec import MeanWord2Vec


@pytest.mark.parametrize(
    ("text", "weight"),
    [
        ("2.5 Pounds", 2.5),
        ("8 ounces", 0.5),
        ("453.59237 Grams", 1),
        ("453,592.37 milligrams", 1),
        ("1 Kilograms", 2.20462),
        ("150 Hundredths Pounds", 1.5),
        ("heavy", np.nan),
        ("3 gallons", np.nan),
    ],
)
def test_weights_in_pounds(text, weight):
    assert pounds(text) == pytest.approx(weight, rel=1e-5, nan_ok=True)


def test_product_facts():
    details = [
        {
            "Brand": "ACME",
            "Manufacturer": "Acme",
            "Item Weight": "32 ounces",
            "Best Sellers Rank": {"A": 10, "B": 30},
        },
        {"Is Discontinued By Manufacturer": "Yes", "Item Weight": "4 pounds"},
        {"Brand": "Rare", "Manufacturer": "acme", "Is Discontinued By Manufacturer": "No"},
    ]
    table = pd.DataFrame({"details": list(map(json.dumps, details)), "text": ["ab", "", "abcd"]})
    facts = ProductFacts(table[:2], "details", ["text"]).numbers(table)
    nan = np.nan
    expected = [[2, 20, 2, 1, 1, 1, nan], [4, nan, 0, 0, 0, 0, 1], [nan, nan, 4, 0, 1, 0, 0]]
    np.testing.assert_array_equal(facts, expected)
    assert Scaler(facts[:2])(facts)[2, 0] == 0  # the training mean


def test_hashed_tfidf_has_sklearns_geometry(products):
    texts = (products.title + " " + products.text).tolist()
    ours = WordNgrams().fit_documents(texts)
    theirs = TfidfVectorizer(
        token_pattern=r"\w+", ngram_range=(1, 2), sublinear_tf=True
    ).fit_transform(texts)
    np.testing.assert_allclose((ours @ ours.T).toarray(), (theirs @ theirs.T).toarray(), atol=1e-6)


def test_word2vec_is_the_mean_of_known_words(products):
    dataset = load_table(path=products[["title", "price"]], target="price")
    features = MeanWord2Vec(dimensions=8, window=5, epochs=1, min_count=1)
    features.fit_transform(dataset.train, dataset.schema, 0)
    vectors = dict(zip(features.words.split(), features.vectors, strict=True))
    rows = features.transform(pd.DataFrame({"title": ["Red red LAPTOP zzz", "zzz"]}))
    np.testing.assert_allclose(rows[0], (2 * vectors["red"] + vectors["laptop"]) / 3, atol=1e-6)
    assert not rows[1].any()


def test_the_text_score_of_a_training_row_never_saw_its_target():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {"text": [f"w{i} v{i} u{i} t{i}" for i in range(500)], "y": rng.normal(size=500)}
    )
    dataset = load_table(path=frame, target="y")
    scores = TextScore().fit_transform(dataset.train, dataset.schema, 0)
    assert abs(scores.iloc[:, 0].corr(dataset.train.target)) < 0.25


def test_prompts_name_numbers_and_categories_and_lead_with_what_tells():
    rng = np.random.default_rng(0)
    plan = rng.choice(["Gold", "Basic"], 300)
    frame = pd.DataFrame(
        {
            "note": [f"called us on line {i}" for i in range(300)],
            "age": np.r_[31, np.nan, rng.integers(20, 60, 298)],
            "plan": plan,
            "spend": (plan == "Gold") + rng.normal(0, 0.5, 300),
        }
    )
    dataset = load_table(path=frame, test_path=frame[:2], target="spend")
    assert describe(dataset.test.inputs, dataset.schema, table_order(dataset.schema)) == [
        f"called us on line 0\nage: 31\nplan: {plan[0].lower()}",
        f"called us on line 1\nplan: {plan[1].lower()}",
    ]
    assert informative_order(dataset.train, dataset.schema)[0] == ("plan", None)


@pytest.mark.parametrize("name", ["plain", "sqrt", "log"])
@pytest.mark.parametrize("y", [[0, 1e-6, 5e-5], [1, 20, 3e9], [-4, 0, 9]])
def test_scales_come_back(name, y):
    scale = TargetScale(name, np.array(y, float), standardise=True)
    np.testing.assert_allclose(
        scale.back(scale.forward(np.array(y, float))), y, rtol=1e-5, atol=1e-12
    )


@pytest.mark.parametrize("shape", [(), (1,), (3,)])
def test_ridge_on_many_rows_is_sklearns(monkeypatch, shape):
    monkeypatch.setattr(ridge, "MANY_ROWS", 100)
    rng = np.random.default_rng(0)
    x = (rng.random((200, 50)) < 1 / np.arange(1, 51)) * rng.random((200, 50), np.float32)
    y = 1e6 + 1e5 * (x @ rng.normal(size=(50, *shape)) + rng.normal(size=(200, *shape)))
    ours = ridge.SparseRidge(0.2, tol=1e-7).fit(sparse.csr_matrix(x), y)
    theirs = Ridge(0.2).fit(x.astype(float), y)
    np.testing.assert_allclose(ours.predict(x).ravel(), theirs.predict(x).ravel(), rtol=1e-4)
