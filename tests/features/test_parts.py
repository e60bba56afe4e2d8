"""Measures, n-gram blocks and ranked numbers, against hand-worked values and sklearn."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm, rankdata
from sklearn.feature_extraction.text import TfidfVectorizer

from bakeoff.features.measures import Measures, in_json, in_text
from bakeoff.features.ngram_blocks import NgramBlocks
from bakeoff.features.parts import PartsReader, relevance
from bakeoff.schema import Role, Schema, Split, Task


def schema_of(**roles):
    return Schema(Task.REGRESSION, "y", roles, [0.0])


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Flour, 2 kg", {"grams": 2000}),
        ("1,200g tub or 1 lb bag", {"grams": 1200}),
        ("Oil 0,75 l", {"litres": 0.75}),
        ("Rice 1,5kg", {"grams": 1500}),
        ("Shampoo 10 fl oz", {"litres": 0.295735}),
        ('27" monitor, 1TB', {"centimetres": 68.58, "gigabytes": 1000}),
        ("Filters (Pack of 6)", {"pieces": 6}),
        ("12-Pack, 60W", {"pieces": 12, "watts": 60}),
        ("400 thread sheets", {"before thread": 400}),
        ("Model AB12kg v1.2.3kg", {}),
    ],
)
def test_amounts_are_read_in_one_unit_for_each_kind(text, expected):
    assert in_text(text) == pytest.approx(expected)


@pytest.mark.parametrize(
    "text", ["10 x 2 x 5 inches", '10"L x 2"W x 5"H', "25.4×5.08×12.7 cm", "254x50.8x127mm"]
)
def test_a_box_is_the_same_however_it_is_written(text):
    found = in_text(text)
    assert found["box volume"] == pytest.approx(100 * 2.54**3)
    assert (found["shortest side"], found["longest side"]) == pytest.approx((5.08, 25.4))


def test_json_fields_give_amounts_years_and_ranks():
    cell = {"Weight": "8 ounces", "Since": "June 24, 2015", "Rank": {"Tools": 900, "Saws": 4}}
    found = in_json(json.dumps(cell))
    assert found["weight: figure"] == found["grams"] == pytest.approx(226.796)
    assert (found["since: figure"], found["rank: figure"], found["rank: least"]) == (2015, 900, 4)


@given(st.text('0123456789., xX"kgm{}:', max_size=60) | st.just("9" * 400 + " kg 0x0x" + "9" * 400))
def test_any_text_gives_finite_measures(text):
    train = pd.DataFrame({"title": ["2 kg, 1 x 2 x 3 m"] * 5})
    found = Measures(train, schema_of(title=Role.TEXT)).numbers(pd.DataFrame({"title": [text]}))
    assert "title (grams)" in found
    assert not np.isinf(found.to_numpy()).any()


def test_ngram_blocks_give_sklearns_similarities(products):
    texts = products.title.str.replace(r"[^A-Za-z]+", " ", regex=True).str.strip()[:60]
    ours = NgramBlocks().fit_transform(pd.DataFrame({"t": texts}), schema_of(t=Role.TEXT))

    def runs(text):
        padded = f" {text.lower()} "
        return [padded[i : i + n] for n in (3, 5) for i in range(len(padded) - n + 1)]

    blocks = [(1.5, {"ngram_range": (1, 1)}), (0.5, {"ngram_range": (2, 2)})]
    blocks = [(w, own | {"token_pattern": r"\w+"}) for w, own in blocks] + [
        (0.7, {"analyzer": runs})
    ]
    matrices = [
        (w, TfidfVectorizer(sublinear_tf=True, **o).fit_transform(texts)) for w, o in blocks
    ]
    expected = sum(weight * (x @ x.T).toarray() for weight, x in matrices) / 2.7
    assert (ours @ ours.T).toarray() == pytest.approx(expected, abs=1e-5)
    assert (np.diff(np.bincount(ours.indices)) <= 0).all()  # the commonest first


def test_a_row_is_read_alike_alone_or_among_others(products):
    rows = products[["title"]].assign(details=products.details.map(json.dumps))
    rows.loc[3], rows.loc[4, "title"] = "", "新しい カメラ 😀"
    reader, schema = PartsReader(), schema_of(title=Role.TEXT, details=Role.JSON)
    whole = reader.fit_transform(Split(rows, products.price, np.arange(len(rows))), schema, 0)
    for at in (0, 3, 4):
        alone = reader.transform(rows.iloc[[at]])
        assert abs(alone.words - whole.words[at]).max() < 1e-6
        np.testing.assert_array_equal(alone.numbers[0], whole.numbers[at])


def test_numbers_become_normal_scores_and_relevance_sees_past_chance():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"bent": rng.normal(size=3000).round(1), "idle": rng.random(3000)})
    rows["many"] = rng.integers(0, 500, 3000).astype(str)
    schema = schema_of(bent=Role.NUMBER, idle=Role.NUMBER, many=Role.CATEGORY)
    y = rows.bent**2
    parts = PartsReader().fit_transform(Split(rows, y, np.arange(3000)), schema, 0)
    inner = rows.bent.abs() < 2
    expected = norm.ppf((rankdata(rows.bent) - 0.5) / 3000)
    assert parts.numbers[inner, 0] == pytest.approx(expected[inner], abs=0.02)
    (bent, idle), (many,) = relevance(parts, y.to_numpy()[:, None])
    assert bent > 0.9
    assert max(idle, many) < 0.05
