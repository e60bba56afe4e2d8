import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.data.cells.columns import given_spelling, type_columns
from bakeoff.data.cells.roles import infer_role
from bakeoff.data.files.read import Table, read_table
from bakeoff.data.files.write import write_table
from bakeoff.errors import UserError
from bakeoff.schema import Role


def read(cells, role=Role.NUMBER, separator=";", decimal=None, day_first=None):
    table = Table(pd.DataFrame({"c": pd.Series(cells, dtype=str)}), "file", separator)
    return type_columns(
        table, {"c": role}, {}, given_spelling(decimal, day_first)
    ).columns.c.tolist()


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["$1,299.00", "-$5", "$ 0.125"], [1299, -5, 0.125]),
        (["1.299", "2.5"], [1.299, 2.5]),
        (["1.299", "1.200.000"], [1299, 1_200_000]),
        (["1,299", "0,5"], [1.299, 0.5]),
        (["1'299.50", "₹1,23,456"], [1299.5, 123456]),
        (["12%", "0.5 %", "1e-3"], None),
        (["(45)", "45-", "−3"], [-45, -45, -3]),
    ],
)
def test_numbers(cells, numbers):
    if numbers is None:
        with pytest.raises(UserError, match="mixes percentages"):
            read(cells)
    else:
        assert read(cells) == numbers


@given(
    st.lists(st.integers(-(10**11), 10**11), min_size=1, max_size=20),
    st.sampled_from([",.", ".,", " ,", "'."]),
    st.sampled_from(["{}", "${}", "{} €", "USD {}"]),
)
def test_any_amount_reads_back(cents, marks, pattern):
    table = str.maketrans(",.", marks)
    assert read([pattern.format(f"{c / 100:,.2f}".translate(table)) for c in cents]) == [
        c / 100 for c in cents
    ]


@given(st.lists(st.text("0123456789.,-+%$€() eE/:T", max_size=12), min_size=1, max_size=6))
def test_no_cell_crashes_a_reader(cells):
    role = infer_role("c", pd.Series(cells, dtype=str), [])
    try:
        assert len(read(cells, role)) == len(cells)
    except UserError as error:
        assert "'c'" in str(error)


def test_what_is_ambiguous_names_the_column_and_the_override():
    with pytest.raises(UserError, match=r"'c' is ambiguous.*1\.299.*data\.decimal"):
        read(["1.299", "12", "3.450"])
    assert read(["1.299", "12"], decimal="comma") == [1299, 12]
    with pytest.raises(UserError, match=r"'c' is ambiguous.*03/04/2024.*data\.day_first"):
        read(["03/04/2024", "05/06/2024"], Role.DATE)
    assert read(["03/04/2024"], Role.DATE, day_first=True) == [pd.Timestamp("2024-04-03")]
    assert read(["03/04/2024", "03/25/2024"], Role.DATE)[0] == pd.Timestamp("2024-03-04")
    with pytest.raises(UserError, match="mixes currencies"):
        read(["$5", "€5"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"a,b\n", "no rows of data"),
        (b"a,b\n1,2\n1,2,3\n4,5\n", "Line 3 .* has 3 cells"),
        (b'a,b\n1,2\n3,"open\n4,5\n', "Line 3 .* unclosed quote"),
        (b"a,b,a\n1,2,3\n", "several columns named 'a'"),
        (bytes(range(256)) * 9, "is not text"),
        (
            b",".join(b"c%d" % i for i in range(20_001)) + b"\n" + b"1," * 20_000 + b"1",
            "limit is 20,000",
        ),
    ],
    ids=range(7),
)
def test_broken_files_are_refused(tmp_path, content, message):
    (tmp_path / "t.csv").write_bytes(content)
    with pytest.raises(UserError, match=message):
        read_table(tmp_path / "t.csv")


def test_a_hub_name_is_read_by_the_datasets_library(tmp_path, monkeypatch):
    import datasets

    labels = datasets.Features(
        {"text": datasets.Value("string"), "label": datasets.ClassLabel(names=["bad", "good"])}
    )
    rows = datasets.Dataset.from_dict({"text": ["a", "b"], "label": [1, 0]}, labels)
    (tmp_path / "owner/name").mkdir(parents=True)
    rows.to_parquet(tmp_path / "owner/name/test.parquet")
    monkeypatch.chdir(tmp_path)  # the library looks for a folder of that name before the Hub
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    assert read_table("hf://owner/name@test").cells.label.tolist() == ["good", "bad"]
    with pytest.raises(UserError, match="can't be loaded"):
        read_table("hf://owner/other")


def test_text_never_becomes_a_formula(tmp_path):
    import openpyxl

    table = pd.DataFrame({"=name": ["=1+1", "@cmd", "-5", "+A1"], "n": [-1.5, 0, 1, np.nan]})
    write_table(table, tmp_path / "t.csv")
    lines = (tmp_path / "t.csv").read_text().splitlines()
    assert lines == ["'=name,n", "'=1+1,-1.5", "'@cmd,0.0", "-5,1.0", "'+A1,"]
    write_table(table, tmp_path / "t.xlsx")
    column = openpyxl.load_workbook(tmp_path / "t.xlsx").active["A"]
    assert [(cell.value, cell.data_type) for cell in column[:2]] == [("=name", "s"), ("=1+1", "s")]


def test_another_columns_mark_does_not_turn_thousands_into_decimals():
    def prices(*cells):
        table = Table(pd.DataFrame({"rating": ["4.5", "3.25"], "price": cells}), "file", ";")
        roles = dict.fromkeys(table.cells, Role.NUMBER)
        return type_columns(table, roles, {}, given_spelling(None, None)).columns.price.tolist()

    with pytest.raises(UserError, match="'price' is ambiguous"):
        prices("2.272 €", "584 €")
    assert prices("2,272 €", "584 €") == [2272, 584]
    assert prices("$3.459", "$3.299") == [3.459, 3.299]


def test_a_two_digit_year_in_front_is_not_read_as_a_day():
    days = pd.date_range("2023-01-01", periods=60)
    with pytest.raises(UserError, match="year could come first"):
        read(days.strftime("%y-%m-%d"), Role.DATE)
    assert read(days.strftime("%d-%m-%y"), Role.DATE) == days.tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("cell", ["£77", "1 €", "é", "25°", "Größe", "½ × ¾ ™"])
@pytest.mark.parametrize("rows", [1, 300])
def test_symbols_survive_each_usual_encoding(tmp_path, encoding, cell, rows):
    (tmp_path / "t.csv").write_text("id,price\n" + f"1,{cell}\n" * rows, encoding)
    assert set(read_table(tmp_path / "t.csv").cells.price) == {cell}


def test_another_encoding_must_be_named(tmp_path):
    (tmp_path / "t.csv").write_text(
        "이름,가격\n" + "빨간 면 셔츠,1200\n가죽 가방,90\n" * 9, "cp949"
    )
    with pytest.raises(UserError, match=r"data\.encoding"):
        read_table(tmp_path / "t.csv")
    assert list(read_table(tmp_path / "t.csv", encoding="cp949").cells) == ["이름", "가격"]


def test_a_category_is_one_however_it_is_typed():
    assert set(read(["York", "YORK ", "ｙｏｒｋ", "york."], Role.CATEGORY)) == {"york"}
    assert set(read(["New\xa0York", "new  york"], Role.CATEGORY)) == {"new york"}
