"""The same table, saved in each ordinary way, gives the same rows in training and in predict."""

import csv
import io
import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from support import make_run

import bakeoff
from bakeoff.data.table import load_table
from bakeoff.schema import Role


def clean_table():
    rng, rows = np.random.default_rng(0), 120
    words = ["café", "crème", "small", "large; wide", 'a "fine"', "one, two", "new\nline", "€uro"]
    return pd.DataFrame(
        {
            "order id": [f"{i:05d}" for i in rng.permutation(rows)],
            "note": [f"{' '.join(rng.choice(words, 5))} {i}" for i in range(rows)],
            "shop": rng.choice(["Köln", "Paris", "York"], rows),
            "sold": pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 700, rows), "D"),
            "weight": np.where(rng.random(rows) < 0.1, np.nan, rng.integers(1, 9000, rows) / 4),
            "discount": rng.integers(0, 60, rows) / 100,
            "stock": rng.integers(-5, 50_000, rows),
            "price": rng.integers(100, 900_000, rows) / 100,
        }
    )


CLEAN = clean_table()


def text(frame=CLEAN, encoding="utf-8", before="", after="", **options):
    return (before + frame.to_csv(index=False, **options) + after).encode(encoding)


def spelled(**formats):
    cells = {name: CLEAN[name].map(write, na_action="ignore") for name, write in formats.items()}
    return CLEAN.assign(**cells)


def german(value, decimals=2):
    return f"{value:,.{decimals}f}".translate(str.maketrans(",.", ".,"))


def written(write):
    buffer = io.BytesIO()
    write(buffer)
    return buffer.getvalue()


def workbook(buffer):
    with pd.ExcelWriter(buffer, engine="openpyxl") as book:
        pd.DataFrame({"Read me": ["Exported on Monday"]}).to_excel(book, sheet_name="About")
        CLEAN.to_excel(book, sheet_name="Sales", index=False, startrow=2, startcol=1)
        book.sheets["Sales"]["A1"] = "Sales report"


def zipped(buffer):
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr("sales.csv", text())


def with_gaps():
    blank = pd.DataFrame("", [10.5, 50.5, 999], CLEAN.columns)
    rows = pd.concat([CLEAN.assign(sold=CLEAN.sold.dt.date).astype(object), blank]).sort_index()
    rows.insert(2, "", "")
    return text(rows, after="\n\n")


RECORDS = CLEAN.to_json(orient="records", date_format="iso")
FORMS = {
    "clean.csv": text,
    "tabs.tsv": lambda: text(sep="\t"),
    "pipes.txt": lambda: text(sep="|"),
    "quoted.csv": lambda: text(quoting=csv.QUOTE_ALL),
    "semicolons.csv": lambda: text(sep=";", decimal=","),
    "bom-crlf.csv": lambda: text(encoding="utf-8-sig", lineterminator="\r\n"),
    "windows.CSV": lambda: text(encoding="cp1252"),
    "unicode-text.txt": lambda: text(encoding="utf-16", sep="\t", lineterminator="\r\n"),
    "title.csv": lambda: text(before="Sales report\nExported 2025-01-01, 09:00\n\n"),
    "padded-title.csv": lambda: text(before="Sales report;;;;;;;\n", sep=";", decimal=","),
    "sep-line.csv": lambda: text(before="sep=;\n", sep=";"),
    "total.csv": lambda: text(after="Total,,,,,,,99999\n"),
    "gaps.csv": with_gaps,
    "headers.csv": lambda: text(CLEAN.rename(columns=lambda name: f" {name.upper()} ")),
    "case.csv": lambda: text(
        CLEAN.assign(shop=CLEAN.shop.mask(CLEAN.index % 2 == 0, CLEAN.shop.str.upper() + " "))
    ),
    "dollars.csv": lambda: text(spelled(price="${:,.2f}".format, stock="{:,}".format)),
    "accounts.csv": lambda: text(spelled(stock=lambda n: f"({-n})" if n < 0 else f"{n:,}")),
    "euros.csv": lambda: text(
        spelled(price=lambda v: f"{german(v)} €", stock=lambda n: german(n, 0)),
        sep=";",
        decimal=",",
    ),
    "french.csv": lambda: text(
        spelled(price=lambda v: german(v).replace(".", "\u202f")), sep=";", decimal=","
    ),
    "percent.csv": lambda: text(spelled(discount="{:.0%}".format)),
    "us-dates.csv": lambda: text(date_format="%m/%d/%Y"),
    "uk-dates.csv": lambda: text(date_format="%d/%m/%y"),
    "dotted-dates.csv": lambda: text(date_format="%d.%m.%Y %H:%M"),
    "named-dates.csv": lambda: text(date_format="%b %d, %Y"),
    "excel-dates.csv": lambda: text(date_format="%d-%b-%y"),
    **{
        f"missing-{i}.csv": lambda word=word: text(na_rep=word)
        for i, word in enumerate(["NA", "null", "#N/A", "-", "?"])
    },
    "packed.csv.gz": lambda: written(lambda b: CLEAN.to_csv(b, index=False, compression="gzip")),
    "packed.zip": lambda: written(zipped),
    "book.xlsx": lambda: written(workbook),
    "table.parquet": lambda: written(CLEAN.to_parquet),
    "records.json": RECORDS.encode,
    "wrapped.json": lambda: json.dumps({"count": 120, "rows": json.loads(RECORDS)}).encode(),
    "compact-dates.csv": lambda: text(date_format="%Y%m%d"),
    "epoch.json": lambda: (
        CLEAN.assign(sold=CLEAN.sold.dt.as_unit("ms").astype(int)).to_json().encode()
    ),
    "footnote.csv": lambda: text(
        after=f"Total,,,,,,,{CLEAN.price.sum():.2f}\nSource: ERP,,,,,,,\n"
    ),
    "autosum.csv": lambda: text(after=f",,,,,,,{CLEAN.price.sum():.2f}\n"),
    "columns.json": lambda: CLEAN.to_json(date_format="iso").encode(),
    "lines.jsonl": lambda: CLEAN.to_json(orient="records", lines=True, date_format="iso").encode(),
}


@pytest.fixture(scope="module")
def predictor(tmp_path_factory):
    folder = tmp_path_factory.mktemp("run")
    run = make_run(folder, "model=tfidf_linear", "data.target=price", frame=CLEAN)
    run.folder.begin(run.config)
    run.execute()
    return bakeoff.load(folder)


@pytest.mark.parametrize("name", FORMS)
def test_same_result(name, tmp_path, predictor):
    (tmp_path / name).write_bytes(FORMS[name]())
    dataset = load_table(path=tmp_path / name, target="price")

    roles = [Role.TEXT, Role.CATEGORY, Role.DATE, Role.NUMBER, Role.NUMBER, Role.NUMBER]
    assert list(dataset.schema.columns.values()) == roles
    splits = dataset.train, dataset.val, dataset.test
    rows = pd.concat([pd.concat([s.inputs, s.target], axis=1) for s in splits]).sort_index()
    expected = CLEAN.drop(columns="order id").assign(shop=CLEAN.shop.str.lower())
    pd.testing.assert_frame_equal(rows.rename(columns=str.lower), expected, check_dtype=False)
    assert dataset.test.target.index.tolist() == predictor.run.predictions().row.tolist()
    assert dataset.fingerprint == predictor.run.result["fingerprint"]

    predicted = predictor.predict(tmp_path / name, keep_inputs=True)[: len(CLEAN)]
    np.testing.assert_allclose(predicted.prediction, predictor.predict(CLEAN).prediction)
    assert predicted.iloc[:, 0].tolist() == CLEAN["order id"].tolist()
