import gzip
import json
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from support import shared

from bakeoff.data.corpus import builtin, documents, load
from bakeoff.data.corpus.load import load_corpus
from bakeoff.errors import UserError

WORDS = "the a cat dog café sat ran on under mat tree quickly never always red green".split()  # noqa: SIM905


def sentence(rng):
    return " ".join(rng.choice(WORDS, 12)).capitalize() + "."


def stories(count, sentences=12, seed=0):
    rng = np.random.default_rng(seed)
    return [" ".join(sentence(rng) for _ in range(sentences)) for _ in range(count)]


def texts_of(split):
    return split.inputs.text.tolist()


def saved(form, texts, folder):
    table = pd.DataFrame({"topic": "pets", "Body Text": texts})
    file = folder / form
    if form == "folder":
        for i, text in enumerate(texts):
            (file / "deep").mkdir(parents=True, exist_ok=True)
            (file / f"deep/{i:03d}.txt").write_text(text + "\n")
        (file / "logo.png").write_bytes(b"\0")
        (file / ".hidden.txt").write_text("no document")
    elif form == "shards":
        file.mkdir()
        (file / "README.md").write_text("About these shards")
        for i in range(0, len(texts), 25):
            table[i : i + 25].to_parquet(file / f"{i:03d}.parquet")
    elif form.endswith(".xlsx"):
        table.to_excel(file, index=False)
    elif form.endswith(".parquet"):
        table.to_parquet(file)
    else:
        file.write_bytes(
            {
                "lines.txt": "\n".join(texts).encode(),
                "paragraphs.txt": "\n \n\n".join(texts).encode(),
                "marked.txt": "<|endoftext|>\n".join(texts).encode(),
                "windows.txt": "\r\n".join(texts).encode("utf-8-sig"),
                "notepad.txt": "\r\n".join(texts).encode("utf-16"),
                "ansi.txt": "\n".join(texts).encode("cp1252"),
                "lines.txt.gz": gzip.compress("\n".join(texts).encode()),
                "table.csv": table.to_csv(index=False, sep=";").encode(),
                "table.csv.gz": gzip.compress(table.to_csv(index=False).encode()),
                "table.jsonl": "\n".join(map(json.dumps, table.to_dict("records"))).encode(),
            }[form]
        )
    return file


STREAMED = ["paragraphs.txt", "marked.txt", "windows.txt", "lines.txt.gz"]
STREAMED += ["table.csv", "table.csv.gz", "table.jsonl", "table.parquet"]
WHOLE = [*STREAMED, "lines.txt", "notepad.txt", "ansi.txt", "table.xlsx", "folder", "shards"]


@pytest.mark.parametrize(
    ("form", "large"), [*((f, False) for f in WHOLE), *((f, True) for f in STREAMED)]
)
def test_every_form_gives_the_same_splits(tmp_path, monkeypatch, form, large):
    if large:
        monkeypatch.setattr(documents, "READ_WHOLE_BYTES", 0)
        monkeypatch.setattr("bakeoff.data.files.read.PIECE_BYTES", 3000)
    texts = stories(60)
    found = load_corpus(path=str(saved(form, texts, tmp_path)))
    assert found.digests == load_corpus(path=pd.DataFrame({"text": texts})).digests
    assert sorted(texts_of(found.train) + texts_of(found.val) + texts_of(found.test)) == sorted(
        texts
    )
    assert found.test.target.tolist() == [len(text.encode()) for text in texts_of(found.test)]


@pytest.mark.parametrize("seed", range(3))
def test_copies_and_near_copies_stay_together_and_boilerplate_links_nothing(seed):
    footer = " All rights are reserved by the owners of this."
    footer += " Write to us if you want the right to print it. Thanks."
    texts = [text + footer for text in stories(80, 20, seed)]
    copies = [text.upper().replace(" ", "  ") for text in texts[:30]]
    edited = ["A new headline. " + text.partition(". ")[2] for text in texts[30:60]]
    frame = pd.DataFrame({"text": texts + copies + edited})
    corpus = load_corpus(path=frame, split_seed=seed, test_size=0.3, val_size=0.3)
    splits = corpus.train, corpus.val, corpus.test
    side = pd.concat([pd.Series(i, s.inputs.index) for i, s in enumerate(splits)]).sort_index()
    assert side[:60].tolist() == side[80:].tolist()
    assert len(np.unique(np.concatenate([s.units for s in splits]))) == 80


def test_no_bbc_test_article_is_mostly_in_training():
    from sklearn.feature_extraction.text import CountVectorizer

    corpus = load_corpus(path=str(shared("news/bbc.csv.gz")), text="article")
    phrases = CountVectorizer(ngram_range=(8, 8), binary=True)
    test = phrases.fit_transform(texts_of(corpus.test))
    shared_with_one = (test @ phrases.transform(texts_of(corpus.train)).T).max(1).toarray()
    assert (shared_with_one / test.sum(1)).max() < 0.6


def test_cnn_dailymail_keeps_its_own_splits_and_takes_the_first_articles(tmp_path, monkeypatch):
    import datasets

    texts = stories(40)
    parts = {"train": texts[:20], "validation": texts[20:30], "test": [texts[0], *texts[31:]]}
    tables = {
        name: pd.DataFrame({"article": part, "highlights": "short"}) for name, part in parts.items()
    }
    for name, table in tables.items():
        table.to_parquet(tmp_path / f"{name}-00000-of-00001.parquet")

    def hub(address):
        assert address.startswith("hf://abisee/cnn_dailymail:3.0.0@")
        return datasets.Dataset.from_pandas(tables[address.partition("@")[2]])

    for module in (documents, load):
        monkeypatch.setattr(module, "open_hub", hub)
    for path in (None, str(tmp_path)):
        corpus = builtin.load_cnn_dailymail(
            train_articles=12, held_articles=4, path=path, val_path=None, test_path=None
        )
        assert (texts_of(corpus.train), corpus.train.spare_texts.tolist()) == (
            texts[:12],
            texts[12:20],
        )
        assert (texts_of(corpus.val), texts_of(corpus.test)) == (texts[20:24], parts["test"][:4])
        assert corpus.overlap.tolist() == [True, False, False, False]


def test_a_folders_own_splits_survive_a_readme_and_a_stray_file_is_named(tmp_path):
    for seed, name in enumerate(("wiki.train.raw", "wiki.dev.raw", "wiki.test.raw", "README.md")):
        (tmp_path / name).write_text("\n".join(stories(5, seed=seed)))
    assert texts_of(load_corpus(path=str(tmp_path)).test) == stories(5, seed=2)
    (tmp_path / "more.txt").write_text("Which split is this?")
    with pytest.raises(UserError, match=r"others: 'more\.txt'"):
        load_corpus(path=str(tmp_path))


def test_a_changed_file_is_read_again_and_a_test_file_is_not_trained_on(tmp_path):
    for name, seed in (("a.txt", 0), ("held.txt", 1)):
        (tmp_path / name).write_text("\n".join(stories(30, seed=seed)))
    settings = {"path": str(tmp_path), "test_path": str(tmp_path / "held.txt")}
    first = load_corpus(**settings)
    assert (len(first.train) + len(first.val), len(first.test)) == (30, 30)
    (tmp_path / "a.txt").write_text((tmp_path / "a.txt").read_text().replace("cat", "rat"))
    assert "cat" not in "".join(texts_of(load_corpus(**settings).train))


@pytest.mark.parametrize(
    ("name", "content", "settings", "message"),
    [
        ("a.txt", b"", {}, "corpus is empty"),
        ("a.txt", b" \n\n \n", {}, "corpus is empty"),
        ("a.txt", b"Too short.", {}, "too short: 10 characters in 1 distinct document"),
        ("a.txt", b"same\n" * 99, {}, "in 1 distinct document"),
        ("a.bin", b"\0\1\2" * 99, {}, "is not text"),
        ("a.txt.gz", b"not gzip", {}, "can't be read"),
        ("a.csv", b"id,body\n1,x\n", {"text": "bodi"}, "Did you mean 'body'"),
        ("a.txt", b"x", {"document": "page"}, "data.document=page"),
    ],
)
def test_refusals(tmp_path, name, content, settings, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=message):
        load_corpus(path=str(tmp_path / name), **settings)


def test_the_text_is_held_in_no_process(tmp_path):
    with (tmp_path / "large.txt").open("w") as file:
        for i in range(3000):
            file.write(f"Document {i} {'x' * 30_000}\n")
    script = (
        "import sys, tracemalloc, pyarrow; from bakeoff.data.corpus.load import load_corpus;"
        "tracemalloc.start(); load_corpus(path=sys.argv[1]);"
        "print(tracemalloc.get_traced_memory()[1] + pyarrow.default_memory_pool().max_memory())"
    )
    peak = subprocess.check_output([sys.executable, "-c", script, tmp_path / "large.txt"])
    assert int(peak) < 45e6  # of 90 MB
    assert len(pickle.dumps(load_corpus(path=str(tmp_path / "large.txt")))) < 10_000
