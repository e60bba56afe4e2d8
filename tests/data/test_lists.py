import gzip
import json
import struct
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from io import BytesIO

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import dump_svmlight_file
from support import shared
from tensorboard.compat.tensorflow_stub.pywrap_tensorflow import masked_crc32c

from bakeoff.data.lists import builtin, libsvm
from bakeoff.data.lists.builtin import demo_searches
from bakeoff.data.lists.elwc import example_list
from bakeoff.data.lists.load import load_lists
from bakeoff.data.lists.tfrecord import framed, read_records
from bakeoff.errors import UserError


@pytest.fixture(scope="module")
def rows():
    return demo_searches(30)


def content(data):
    splits = (data.train, data.val, data.test)
    return [split.inputs.assign(y=split.target).to_numpy().tolist() for split in splits]


def write_trec(rows, folder, style="plain"):
    folder.mkdir(exist_ok=True)
    for kind, name, tagged in (
        ("query", "queries", "<top>\n<num> Number: {}\n<title> {}\n<desc> More words\n</top>\n"),
        ("document", "corpus", "<DOC>\n<DOCNO> {} </DOCNO>\n<TEXT>\n{}\n</TEXT>\n</DOC>\n"),
    ):
        pairs = rows[[f"{kind}_id", kind]].drop_duplicates().to_numpy()
        line = {
            "plain": "{}\t{}\r\n".format,
            "tagged": tagged.format,
            "beir": lambda name, text: json.dumps({"_id": name, "text": text}) + "\n",
        }[style]
        suffix = ".jsonl" if style == "beir" else ".txt"
        (folder / f"{name}{suffix}").write_text("".join(line(*pair) for pair in pairs))
    if style == "beir":
        (folder / "qrels").mkdir()
        judged = rows[["query_id", "document_id", "label"]]
        header = ["query-id", "corpus-id", "score"]
        judged.to_csv(folder / "qrels" / "train.tsv", sep="\t", index=False, header=header)
    else:
        lines = (f"{r.query_id} 0 {r.document_id}\t{r.label}\n" for r in rows.itertuples())
        (folder / "qrels.txt").write_text("".join(lines))
    return folder


@pytest.mark.parametrize("form", ["plain", "tagged", "beir", "elwc", "sheet"])
def test_every_format_gives_the_same_lists(form, rows, tmp_path, cli):
    if form == "elwc":
        rows.to_csv("rows.csv", index=False)
        assert cli("convert", "rows.csv", path := tmp_path / "rows.tfrecord.gz").code == 0
    elif form == "sheet":
        text = rows.rename(columns=lambda name: name.replace("_", " ").title()).to_csv(
            index=False, sep=";"
        )
        (path := tmp_path / "rows.csv").write_text(f"Judgments\n\n{text}", "utf-16")
    else:
        path = write_trec(rows, tmp_path, form)
    ours, clean = load_lists(path=path), load_lists(path=rows)
    assert content(ours) == content(clean)
    assert ours.digests == clean.digests


def test_a_query_stays_on_one_side_whatever_its_ids(rows):
    again = rows.assign(query_id=rows.query_id + "b", query=rows["query"].str.upper() + "?")
    data = load_lists(path=pd.concat([rows, again]), max_train_rows=100)
    sides = [
        set(s.inputs["query"].str.lower().str.rstrip("?"))
        for s in (data.train, data.val, data.test)
    ]
    assert len(set.union(*sides)) == sum(map(len, sides))
    assert len(set(data.test.units)) == len(sides[2]) <= data.test.inputs.query_id.nunique() / 2
    kept = data.train.inputs.query_id.value_counts()
    assert len(data.train) <= 100
    assert kept.to_dict() == pd.concat([rows, again]).query_id.value_counts()[kept.index].to_dict()


def test_ids_and_row_order_are_never_features(rows):
    rows = rows.sort_values(["query_id", "label"], ascending=[True, False])
    rng = np.random.default_rng(0)
    rows = rows.assign(
        position=rows.groupby("query_id").cumcount() + 1,
        line=np.arange(len(rows)) + 500,
        document_id=np.arange(len(rows)) * 7,
        shop_id=rng.integers(0, 5, len(rows)),
        clicks=rng.poisson(3, len(rows)),
    ).sample(frac=1, random_state=0)
    data = load_lists(path=rows)
    assert list(data.train.inputs) == ["query_id", "query", "document", "clicks"]
    assert data.unused["position"] == data.unused["line"] == "the order of the rows"
    by_label = (
        rows.sort_values("label").assign(line=range(len(rows))).sample(frac=0.9, random_state=0)
    )
    assert list(load_lists(path=by_label).train.inputs) == list(data.train.inputs)
    assert "position" in load_lists(path=rows, keep=["position"]).train.inputs
    as_ids = load_lists(
        path=rows.drop(columns=["query", "document"]), query="query_id", document="document_id"
    )
    assert list(as_ids.train.inputs) == ["query_id", "clicks"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda r: r.assign(stars=r.label * 2 + 1), "'stars' restates the label"),
        (lambda r: r.assign(label=1), "nothing to rank"),
        (lambda r: r.assign(label=r.label / 10), "No label reaches 1"),
        (lambda r: r.assign(label=r.label.map({0: "bad"}).fillna("good")), "must be numbers"),
        (lambda r: r.drop(columns="label"), "data.target=COLUMN"),
        (lambda r: r.drop(columns=["query", "query_id"]), "data.query=COLUMN"),
        (lambda r: r.drop(columns="document"), "nothing to rank by"),
        (lambda r: r.assign(query_id=r.query_id.mask(r.index == 4, "")), "data row 5"),
        (lambda r: r.assign(query=r["query"].mask(r.index == 0, "other")), "several texts"),
        (lambda r: r[r.query_id.isin(["q0", "q1"])], "too few queries"),
    ],
)
def test_bad_tables_are_refused(change, message, rows):
    with pytest.raises(UserError, match=message):
        load_lists(path=change(rows))


def test_a_query_in_both_train_and_test(rows):
    number = rows.query_id.str[1:].astype(int)
    files = {
        "path": rows[number <= 20],
        "test_path": rows[number >= 20].assign(query_id=lambda r: "t" + r.query_id),
    }
    with pytest.raises(UserError, match=f"in both .*{rows['query'][number == 20].iloc[0]}"):
        load_lists(**files)
    data = load_lists(**files, shared_queries="drop")
    assert "q20" not in {*data.train.inputs.query_id, *data.val.inputs.query_id}
    assert "tq20" in set(data.test.inputs.query_id)


@pytest.mark.parametrize("known_by", ["document", "document_id"])
def test_other_documents_are_other_test_rows_and_other_features_are_not(known_by, rows):
    rows = rows.drop(columns="document_id") if known_by == "document" else rows
    easier = rows.assign(**{known_by: rows[known_by].mask(rows.label == 0, "junk0")})
    richer = rows.assign(length=rows.document.str.len())
    usual, other, same = (load_lists(path=each).fingerprint for each in (rows, easier, richer))
    assert usual == same != other


def test_a_gap_in_a_vector_keeps_its_place(cli, tmp_path):
    (tmp_path / "rows.csv").write_text("qid,label,v[0],v[1],v[2]\n1,0,1.5,,3\n1,1,4,5.5,6\n")
    assert cli("convert", "rows.csv", "rows.tfrecord").code == 0
    assert cli("convert", "rows.tfrecord", "again.csv").code == 0
    again = pd.read_csv("again.csv")
    pd.testing.assert_frame_equal(again.iloc[:, 2:], pd.read_csv("rows.csv"), check_dtype=False)


def test_spellings_column_order_and_a_second_rater_change_nothing(rows):
    rng = np.random.default_rng(0)
    clean = rows.assign(
        query_id=rows.query_id.str[1:], new=rng.random(len(rows)) < 0.5, x=rng.random(len(rows))
    )
    typed = clean.assign(query_id=clean.query_id + ".0", new=np.where(clean.new, "Yes", "no"))
    data = load_lists(path=pd.concat([typed[:40].assign(label=0), typed]).iloc[:, ::-1])
    assert content(data) == content(load_lists(path=clean))
    assert list(data.train.inputs)[3:] == ["new", "x"]
    assert "judge a document again, set aside: 40" in data.notes[0]
    with pytest.raises(UserError, match="must rise with relevance"):
        load_lists(path=rows.assign(rank=rows.groupby("query_id").cumcount()), target="rank")


def test_qrels_that_name_a_missing_document(rows, tmp_path):
    with (write_trec(rows, tmp_path) / "qrels.txt").open("a") as file:
        file.write("q3 0 lost7 1\n")
    with pytest.raises(UserError, match=r"document ids are not in .*corpus.txt: 'lost7'"):
        load_lists(path=tmp_path)


def test_a_run_gives_the_lists_and_its_unjudged_documents_are_irrelevant(rows, tmp_path):
    write_trec(rows, tmp_path)
    relevant = rows[rows.label > 0]
    (tmp_path / "qrels.txt").write_text(
        "".join(f"{r.query_id} 0 {r.document_id} {r.label}\n" for r in relevant.itertuples())
    )
    rows = rows.drop(index=relevant.index[::3])  # the first stage missed these
    (run := tmp_path / "first.run").write_text(
        "".join(f"{r.query_id} Q0 {r.document_id} 1 0.5 x\n" for r in rows.itertuples())
    )
    judged = rows[rows.query_id.isin(relevant.query_id)]
    assert content(load_lists(path=tmp_path, candidates_path=run)) == content(
        load_lists(path=judged)
    )


def test_antique_downloads_once(rows, tmp_path, monkeypatch):
    write_trec(rows, tmp_path)
    for part, own in (
        ("train", rows[:200]),
        ("test", rows[~rows.query_id.isin(rows.query_id[:200])]),
    ):
        folder = write_trec(own.assign(label=own.label + 1), tmp_path / part)
        (folder / "qrels.txt").rename(tmp_path / f"antique-{part}.qrel")
        (folder / "queries.txt").rename(tmp_path / f"antique-{part}-queries.txt")
    (tmp_path / "corpus.txt").rename(tmp_path / "antique-collection.txt")
    options = dict.fromkeys(builtin.ANTIQUE_FILES) | {"zero": 1, "shared_queries": "drop"}
    with HTTPServer(
        ("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as site:
        threading.Thread(target=site.serve_forever, args=[0.01]).start()
        monkeypatch.setattr(builtin, "ANTIQUE", f"http://127.0.0.1:{site.server_port}/")
        try:
            first = builtin.load_antique(**options)
        finally:
            site.shutdown()
    assert len(first.test) == len(own)
    assert builtin.load_antique(**options).digests == first.digests
    assert builtin.load_antique(**options | {"path": tmp_path}).digests == first.digests
    monkeypatch.setattr(builtin, "ANTIQUE", f"{builtin.ANTIQUE}gone/")
    with pytest.raises(UserError, match=r"can't be downloaded.*data\.path"):
        builtin.load_antique(**options)


@given(seed=st.integers(0, 1000))
def test_libsvm_reads_what_sklearn_writes(seed):
    rng, file = np.random.default_rng(seed), BytesIO()
    x = rng.normal(size=(7, 4)) * 10.0 ** rng.integers(-20, 20, (7, 4)) * (rng.random((7, 4)) < 0.5)
    y, queries = rng.integers(0, 3, 7), rng.integers(1, 4, 7)
    dump_svmlight_file(x, y, file, query_id=queries, zero_based=False, comment="A title")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(libsvm, "CHUNK_LINES", 3)
        read = libsvm.read_libsvm(file.getvalue().decode(), "file")
    assert read.reindex(columns=["f1", "f2", "f3", "f4"], fill_value=0).to_numpy() == pytest.approx(
        x, abs=0, rel=1e-12
    )
    assert (read.label.tolist(), read.query_id.tolist()) == (
        y.tolist(),
        queries.astype(str).tolist(),
    )


def test_libsvm_shards_that_lack_a_feature_have_zeros(tmp_path):
    for shard in (1, 2):
        lines = (f"{i % 2} qid:{shard}{i // 4} {shard}:{i % 3 + 1}\n" for i in range(20))
        (tmp_path / f"train{shard}.txt").write_text("".join(lines))
    inputs = load_lists(path=tmp_path).train.inputs
    assert ((inputs.f1 == 0) ^ (inputs.f2 == 0)).all()


@pytest.mark.parametrize(
    "line",
    [
        "1 1:0.5",
        "x qid:1 1:0.5",
        "1 qid:1 1:0,5",
        "1 qid:1 1:0.5 2",
        "1 qid:1 a:1",
        "1 qid:1 1:1 1:2",
    ],
)
def test_a_malformed_libsvm_line_is_named(line, tmp_path):
    (file := tmp_path / "train.txt.gz").write_bytes(
        gzip.compress(f"# top\n\n0 qid:1 1:0.1\n{line}\n".encode())
    )
    with pytest.raises(UserError, match=r"Line 4 of .*train.txt.gz"):
        load_lists(path=file)


@pytest.mark.parametrize("name", ["train_elwc", "train_numerical_elwc", "test_numerical_elwc"])
@pytest.mark.parametrize("through", ["tfrecord", "parquet"])
def test_tensorflows_own_files_round_trip(name, through, cli, tmp_path):
    source = shared(f"elwc/{name}.tfrecord")
    assert cli("convert", source, f"between.{through}").code == 0
    assert cli("convert", f"between.{through}", "again.tfrecord").code == 0
    before, after = (
        [
            example_list().FromString(record)
            for record in read_records(BytesIO(file.read_bytes()), "")
        ]
        for file in (source, tmp_path / "again.tfrecord")
    )
    assert [(r.context.features, r.examples) for r in before] == [
        (r.context.features, r.examples) for r in after
    ]


@given(records=st.lists(st.binary(max_size=20), min_size=1, max_size=4), data=st.data())
def test_any_damage_to_a_tfrecord_names_its_record(records, data):
    sizes = [struct.pack("<Q", len(record)) for record in records]
    whole = b"".join(
        part + struct.pack("<I", masked_crc32c(part))
        for pair in zip(sizes, records, strict=True)
        for part in pair
    )
    assert whole == b"".join(map(framed, records))
    assert list(read_records(BytesIO(whole), "file")) == records

    at = data.draw(st.integers(0, len(whole) - 1))
    ends = np.cumsum([len(record) + 16 for record in records])
    number = np.searchsorted(ends, at, "right") + 1
    with pytest.raises(UserError, match=f"Record {number} of file is corrupt"):
        list(read_records(BytesIO(whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1 :]), "file"))
    if at not in (0, *ends):
        with pytest.raises(UserError, match=f"Record {number} of file is cut short"):
            list(read_records(BytesIO(whole[:at]), "file"))


def test_elwc_padding_is_dropped_and_vectors_are_features(tmp_path):
    rng, records = np.random.default_rng(0), []
    for _ in range(12):
        records.append(record := example_list()())
        for label in (1, 0, -1):
            feature = record.examples.add().features.feature
            feature["relevance"].int64_list.value.append(label)
            feature["vector"].float_list.value.extend(rng.random(2))
    (file := tmp_path / "no-extension").write_bytes(
        b"".join(framed(r.SerializeToString()) for r in records)
    )
    data = load_lists(path=file)
    assert list(data.train.inputs) == ["query_id", "vector[0]", "vector[1]"]
    assert len(data.train) + len(data.val) + len(data.test) == 24

    file.write_bytes(
        framed(records[0].SerializeToString()) + framed(records[1].examples[0].SerializeToString())
    )
    with pytest.raises(UserError, match=r"Record 2 of .* is not an ExampleListWithContext"):
        load_lists(path=file)
