"""Input past a stated limit is refused in little memory, and no input crashes a parser of ours."""

import gzip
import io
import json
import math
import resource

import pandas as pd
import psutil
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.data.files.read import read_table
from bakeoff.data.lists.tfrecord import framed, read_records
from bakeoff.data.table import load_table
from bakeoff.errors import UserError
from bakeoff.features.quantities import pounds, quantity
from bakeoff.json_fields import json_fields
from bakeoff.launch.processes import call_apart
from bakeoff.models.hosted.answers import read_class, read_value


def nested(depth):
    return "[" * depth + "]" * depth


def far_corner():
    with xlsxwriter.Workbook(file := io.BytesIO(), {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        sheet.write("A1", "y")
        sheet.write("XFD1048576", 1)
    return file.getvalue()


PAST_A_LIMIT = {
    "line.csv.gz": (
        lambda: gzip.compress(b"x,y\n") + gzip.compress(b"a" * 10**7) * 300,
        "A line of",
    ),
    "cell.csv": (lambda: b"x,y\n" + b"a" * 10_000_001 + b",1\n", "10,000,000"),
    "cell.jsonl": (lambda: b'{"y": 1, "x": "%s"}' % (b"a" * 10_000_001), "10,000,000"),
    "wide.csv": (lambda: (b"c," * 900_000 + b"y\n") * 3, "limit is 20,000"),
    "keys.jsonl": (lambda: b"".join(b'{"k%d": 1}\n' % i for i in range(50_000)), "limit is 20,000"),
    "deep.json": (lambda: nested(10**6).encode(), "100 levels"),
    "deep.jsonl": (lambda: b'{"y": 1, "x": %s}' % nested(101).encode(), "100 levels"),
    "deep.csv": (
        lambda: b"y,x\n" + b"1,[]\n" * 3000 + b"2," + nested(10**6).encode(),
        "100 levels",
    ),
    "corner.xlsx": (far_corner, "Cell limit exceeded"),
}


@pytest.mark.parametrize("name", PAST_A_LIMIT)
def test_refused_under_a_memory_cap(tmp_path, name):
    content, message = PAST_A_LIMIT[name]
    (tmp_path / name).write_bytes(content())

    def load():
        cap = psutil.Process().memory_info().data + 1_000_000_000
        resource.setrlimit(resource.RLIMIT_DATA, (cap, cap))
        load_table(path=str(tmp_path / name), target="y")

    with pytest.raises(UserError, match=message):
        call_apart(load)


def test_at_the_limits(tmp_path):
    pd.DataFrame({"x": [nested(100), "a" * 10_000_000]}).to_json(tmp_path / "t.json")
    deep, long = read_table(tmp_path / "t.json").cells.x
    assert (json_fields(deep), len(long)) == ({"": ""}, 10_000_000)


def test_half_an_emoji(tmp_path):
    (tmp_path / "t.jsonl").write_text(r'{"title": "cut \ud83d", "details": {"a": "\ud83d"}}')
    assert read_table(tmp_path / "t.jsonl").cells.iloc[0].tolist() == ["cut ?", '{"a": "?"}']
    assert json_fields(r'{"a": "\ud83d"}') == {"a": "?"}


def pieces_of(*pieces):
    return st.lists(st.sampled_from(pieces) | st.text(max_size=2), max_size=12).map("".join)


@given(st.integers(1, 10**8), st.sampled_from([("oz", 1 / 16), (" Kg", 2.2046226), (" lbs", 1)]))
def test_any_weight_reads_back(hundredths, unit):
    for figure in (f"{hundredths / 100:,.2f}", str(hundredths / 100)):
        assert pounds(figure + unit[0]) == pytest.approx(hundredths / 100 * unit[1])


@given(pieces_of("1", "9" * 400, ",000", ".", "e9", "-", " ", "lbs", "g", "nan", "٣"))
def test_any_text_is_a_finite_quantity_or_none(text):
    assert not math.isinf(quantity(text))


@given(
    pieces_of("{", "}", '"answer"', ":", "1", "9" * 5000, "e999", ",", "$", "k", "[", "yes", "NaN")
)
def test_any_reply_is_a_finite_answer_or_none(reply):
    assert (value := read_value(reply)) is None or math.isfinite(value)
    assert read_class(reply, ["no", "yes", "1"]) in (None, 0, 1, 2)


@given(
    pieces_of(
        "{", "}", "[", "]", "'a'", '"a"', ":", ",", "1", "None", "()", r'"\ud83d"', "9" * 5000
    )
)
def test_any_cell_has_fields_of_text(cell):
    assert json.dumps(fields := json_fields(cell), ensure_ascii=False).encode()
    assert all(isinstance(text, str) for text in (*fields, *fields.values()))


@given(st.lists(st.binary(max_size=30) | st.binary(max_size=9).map(framed), max_size=5))
def test_any_bytes_are_tfrecords_or_refused(parts):
    try:
        records = list(read_records(io.BytesIO(content := b"".join(parts)), "file"))
    except UserError as error:
        assert "of file is" in str(error)
    else:
        assert b"".join(map(framed, records)) == content
