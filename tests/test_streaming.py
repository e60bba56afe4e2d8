"""`predict` on a file in pieces gives what it gives on the whole."""

import json
import tracemalloc
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import executed

import bakeoff
from bakeoff.data.files import read
from bakeoff.data.files.read import read_pieces, read_table
from bakeoff.data.files.write import write_table


@pytest.fixture(scope="module")
def rows(products):
    days = pd.Timestamp("2024-01-13") + pd.to_timedelta(products.index, "D")
    text = products.text.str.replace(". ", '.\n"')
    return products[["title", "price"]].assign(text=text, listed=days.strftime("%m/%d/%Y"))


@pytest.fixture(scope="module")
def model(rows, tmp_path_factory):
    run = executed(tmp_path_factory.mktemp("run"), "data.target=price", frame=rows)
    return bakeoff.load(run.folder.path)


@pytest.mark.parametrize(
    ("source", "output"),
    [
        ("csv", "csv.gz"),
        ("tsv.gz", "parquet"),
        ("jsonl", "json"),
        ("parquet", "jsonl"),
        ("csv", "xlsx"),
        ("xlsx", "csv.zip"),
    ],
)
def test_any_format_in_pieces(model, rows, tmp_path, monkeypatch, source, output):
    write_table(rows, file := tmp_path / f"new.{source}")
    model.predict_to(file, whole := tmp_path / f"whole.{output}", interval=0.8)
    monkeypatch.setattr(read, "PIECE_BYTES", 2500)
    assert source == "xlsx" or len(list(read_pieces(file, ["title"]))) > 3
    assert model.predict_to(file, tmp_path / f"pieces.{output}", interval=0.8) == len(rows)
    found = read_table(tmp_path / f"pieces.{output}").cells
    pd.testing.assert_frame_equal(found, read_table(whole).cells)
    assert found.text.tolist() == rows.text.tolist()


@given(
    st.lists(st.lists(st.text('ab é"\n\r,;', max_size=6), min_size=2, max_size=2), max_size=30),
    st.integers(1, 60),
)
def test_no_cut_splits_a_row(tmp_path_factory, cells, size):
    file = tmp_path_factory.getbasetemp() / "cut.csv"
    table = pd.DataFrame([["x", "y", "z"]] * 20 + [[*row, "end"] for row in cells])
    table.to_csv(file, index=False, lineterminator="\r\n")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(read, "PIECE_BYTES", 60 + size)
        found = pd.concat(piece.cells for piece in read_pieces(file))
    assert found.to_numpy().tolist() == table.to_numpy().tolist()


def test_keys_that_come_and_go_in_json_lines(model, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "PIECE_BYTES", 3000)
    records = rows.to_dict("records")
    for record in records[100:]:
        del record["text"]
        record["late"] = 1
    (file := tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, records)))
    model.predict_to(file, tmp_path / "out.csv")
    found = pd.read_csv(tmp_path / "out.csv")
    assert found.late.count() == 200
    assert found.prediction.tolist() == pytest.approx(
        model.predict(pd.DataFrame(records)).prediction
    )


def test_a_late_surprise_gives_its_cause_and_no_output(model, rows, cli, monkeypatch):
    monkeypatch.setattr(read, "PIECE_BYTES", 3000)
    rows.to_csv("old.csv", index=False)
    run = executed(Path("run"), "data.path=old.csv", "data.target=price").folder.path
    day_first = rows.assign(listed=["01/02/2024"] * 290 + ["25/02/2024"] * 10)
    day_first.to_csv("new.csv", index=False)
    done = cli("predict", run, "new.csv")
    assert (done.out, "Say which holds: --day-first" in done.err) == ("", True)
    assert cli("predict", run, "new.csv", "--day-first").code == 0

    text = Path("old.csv").read_text()
    Path("new.csv").write_text(text + "one,cell,too,many,here\n")
    assert f"Line {text.count(chr(10)) + 1} " in cli("predict", run, "new.csv", "-o", "out.csv").err
    assert sorted(file.name for file in Path().iterdir()) == ["new.csv", "old.csv", "run"]


def test_memory_does_not_grow_with_the_file(model, rows, tmp_path, monkeypatch):
    monkeypatch.setattr(read, "PIECE_BYTES", 100_000)
    peaks = []
    for copies in (10, 50):
        pd.concat([rows] * copies).to_csv(tmp_path / "new.csv", index=False)
        tracemalloc.start()
        model.predict_to(tmp_path / "new.csv", tmp_path / "out.csv")
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.4 * peaks[0]
