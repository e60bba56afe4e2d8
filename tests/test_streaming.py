"""`predict` on a file in pieces gives what it gives on the whole."""

import json
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import executed

import bakeoff
from bakeoff.data.files import read
from bakeoff.data.files.read import Table, read_pieces, read_table
from bakeoff.data.files.write import write_table
from bakeoff.errors import UserError
from bakeoff.predictors.new_rows import new_rows
from bakeoff.schema import Role, Schema, Spelling, Task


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
    records = rows.assign(id=2**60 + rows.index, note=None).to_dict("records")
    for at, record in enumerate(records):
        del record["listed" if at < 100 else "text"]
        record |= {"id": None, "note": 1.5, "late": 7} if at > 200 else {}
    (file := tmp_path / "new.jsonl").write_text("\n".join(map(json.dumps, records)))
    model.predict_to(file, whole := tmp_path / "whole.jsonl")
    monkeypatch.setattr(read, "PIECE_BYTES", 3000)
    model.predict_to(file, tmp_path / "pieces.jsonl")
    assert (tmp_path / "pieces.jsonl").read_text() == whole.read_text()
    found = [json.loads(line)["id"] for line in whole.read_text().splitlines()]
    assert found == [record["id"] for record in records]

    model.predict_to(file, stored := tmp_path / "out.parquet")
    assert read_table(stored).cells.id[1] == 2**60 + 1


COLUMNS = {
    Role.NUMBER: [
        "1.299",
        "1,299",
        "12",
        "0.125",
        "2,5",
        "1.299,50",
        "3.25",
        "$5",
        "€5",
        "TBD",
        "",
    ],
    Role.DATE: ["03/04/2024", "25/04/2024", "04/25/2024", "2024-03-04", "03.04.2024", "soon", ""],
}


@settings(max_examples=50)
@given(st.data(), st.sampled_from(list(COLUMNS)), st.sampled_from([None, ","]))
def test_a_doubt_is_settled_by_the_whole_column(data, role, trained_with):
    """Each column is long runs of one spelling, so that most pieces see only part of the truth."""
    runs = st.lists(st.sampled_from(COLUMNS[role]), min_size=3, max_size=3)
    cells = pd.DataFrame({name: np.repeat(data.draw(runs), [7, 4, 1]) for name in "ab"}, dtype=str)
    roles = dict.fromkeys(cells, role)
    schema = Schema(Task.REGRESSION, "y", roles, [0], spelling=Spelling(";", trained_with))

    def typed(size):
        pieces = [
            Table(cells[at : at + size].reset_index(drop=True), "f", ";")
            for at in range(0, 12, size)
        ]
        try:
            found = list(new_rows(lambda: iter(pieces), lambda t: t, roles, schema, Spelling()))
        except UserError:
            return "refused"
        return pd.concat(inputs for _, inputs in found).to_csv(index=False)

    assert typed(4) == typed(12)


def test_a_bad_last_line_gives_its_number_and_no_output(model, rows, cli, monkeypatch):
    monkeypatch.setattr(read, "PIECE_BYTES", 3000)
    text = rows.to_csv(index=False)
    Path("new.csv").write_text(text + "one,cell,too,many,here\n")
    for output in (["-o", "out.csv"], []):
        done = cli("predict", model.run.path, "new.csv", *output)
        assert (done.out, f"Line {len(text.splitlines()) + 1} " in done.err) == ("", True)
    assert [file.name for file in Path().iterdir()] == ["new.csv"]


def test_json_lines_in_pieces_name_the_right_line_and_may_be_one_list(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "PIECE_BYTES", 100)
    (file := tmp_path / "t.jsonl").write_text('{"a": 1}\n' * 90 + "oops\n")
    with pytest.raises(UserError, match="Line 91 "):
        list(read_pieces(file))
    file.write_text(json.dumps([{"a": 1}] * 90, indent=1))
    assert [len(piece.cells) for piece in read_pieces(file)] == [90]


def test_what_earlier_pieces_showed_still_holds(tmp_path, monkeypatch):
    monkeypatch.setattr(read, "PIECE_BYTES", 100)
    lines = ["name,size", "Total,1", "crème,2", *["plain,3"] * 60, "CAFÉ’,4", "Total,5"]
    (tmp_path / "t.csv").write_text("\n".join(lines), "cp1252")
    *_, last = read_pieces(tmp_path / "t.csv")
    assert last.cells.name.tolist()[-2:] == ["CAFÉ’", "Total"]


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
