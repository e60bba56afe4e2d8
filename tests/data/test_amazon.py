"""On files written in the layouts that Amazon Reviews 2023 documents."""

import json

import huggingface_hub
import pandas as pd
import pytest
from support import make_run, shared

from bakeoff.data.amazon import scrub
from bakeoff.errors import UserError


def record(i, **changes):
    return {
        "parent_asin": f"B{i:09d}",
        "title": f"Kettle number {i} for the kitchen",
        "store": None,
        "description": ["Product Description", f"Boils water, take {i}. Replaces W10295370A."],
        "features": [
            "Holds two litres and switches itself off",
            "Has a steel body and a long cord",
        ],
        "details": {"Item Weight": f"{i % 7 + 1} pounds", "Part Number": "X1"},
        "price": 5.0 + (i * 37 % 50 if i % 10 else i * 7 % 900),
    } | changes


GOOD = [record(i) for i in range(80)]
BAD = [
    record(100, price=None),
    record(101, price="from 12.99"),
    record(102, price=0.5),
    record(103, price=1500),
    record(104, description=[], features=["Short"]),
    record(105, title=GOOD[0]["title"].upper()),
]


def rows(tmp_path, *overrides):
    dataset = make_run(tmp_path / "run", "data=amazon", "model=constant", *overrides).dataset
    splits = dataset.train, dataset.val, dataset.test
    return pd.concat([s.inputs.assign(price=s.target) for s in splits]).sort_index()


@pytest.fixture
def lines(tmp_path):
    file = tmp_path / "raw/meta_categories/meta_Appliances.jsonl"
    file.parent.mkdir(parents=True)
    file.write_text("\n".join(map(json.dumps, GOOD + BAD)))
    return file


def test_curates_json_lines_parquet_and_downloads_alike(tmp_path, lines, monkeypatch):
    from_lines = rows(tmp_path, f"data.path={lines}")
    assert from_lines.price.tolist() == [product["price"] for product in GOOD]
    assert from_lines.text[3].startswith("Boils water, take 3. Replaces . Holds")
    assert from_lines.details[3] == '{"Item Weight": "4 pounds"}'

    (folder := tmp_path / "parquet/raw_meta_Appliances").mkdir(parents=True)
    frame = pd.DataFrame(
        [r | {"price": str(r["price"]), "details": json.dumps(r["details"])} for r in GOOD + BAD]
    )
    frame.to_parquet(folder / "full-00000-of-00001.parquet")
    pd.testing.assert_frame_equal(rows(tmp_path, f"data.path={folder.parent}"), from_lines)

    with pytest.raises(UserError, match=r"Can't download .*meta_Appliances.*data\.path"):
        rows(tmp_path)
    monkeypatch.setattr(
        huggingface_hub, "hf_hub_download", lambda _, name, repo_type: tmp_path / name
    )
    pd.testing.assert_frame_equal(rows(tmp_path), from_lines)


def test_balancing_thins_the_cheap_and_keeps_the_dear(tmp_path, lines):
    balanced = rows(tmp_path, f"data.path={lines}", "data.balance=5")
    assert (balanced.price < 60).sum() <= 25
    assert (balanced.price > 60).sum() == sum(product["price"] > 60 for product in GOOD)


def test_scrubbing_keeps_what_tells_a_price():
    assert (
        scrub("<b>12000BTU</b> unit AB-1234-XY, 【2 PACK】 Learn more") == "12000BTU unit, 2 PACK"
    )


def test_a_prepared_folder_is_read_unchanged(tmp_path):
    dataset = make_run(
        tmp_path, "data=amazon", f"data.path={shared('amazon')}", "model=constant"
    ).dataset
    assert len(dataset.train) + len(dataset.val) == 6179
    assert dataset.test.target.tolist() == pd.read_csv(shared("amazon/test.csv")).price.tolist()
