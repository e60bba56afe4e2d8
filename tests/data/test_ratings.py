import io
import zipfile

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import shared

from bakeoff.data.ratings import movielens
from bakeoff.data.ratings.builtin import demo_ratings
from bakeoff.data.ratings.load import load_ratings
from bakeoff.data.ratings.phrases import commonest, count_phrases
from bakeoff.data.ratings.titles import parse_title
from bakeoff.errors import UserError
from bakeoff.tasks.recommending_lists import Catalogue, Verdicts, draw

RATINGS = demo_ratings(60)


def users(split):
    return zip(split.inputs.history, split.inputs.candidates, split.target, strict=True)


@pytest.mark.parametrize(
    ("title", "name", "year"),
    [
        ("Matrix, The (1999)", "The Matrix", "1999"),
        (
            "City of Lost Children, The (Cité des enfants perdus, La) (1995)",
            "The City of Lost Children",
            "1995",
        ),
        ("Misérables, Les (1995)", "Les Misérables", "1995"),
        ("Avventura, L' (Adventure, The) (1960)", "L'Avventura", "1960"),
        ("Boot, Das (Boat, The) (1981)", "Das Boot", "1981"),
        ("Seven (a.k.a. Se7en) (Sieben) (1995) ", "Seven", "1995"),
        ("(500) Days of Summer (2009)", "(500) Days of Summer", "2009"),
        ("Librarian, The: The Curse (2008)", "The Librarian: The Curse", "2008"),
        ("Good, the Bad and the Ugly, The (1966)", "The Good, the Bad and the Ugly", "1966"),
        ("I, Robot (2004)", "I, Robot", "2004"),
        ("Big Bang Theory, The (2007-)", "The Big Bang Theory", "2007"),
        ("1984(1956)", "1984", "1956"),
        ("Stranger Things", "Stranger Things", ""),
    ],
)
def test_titles(title, name, year):
    assert parse_title(title) == (name, year)


def test_the_papers_protocol():
    rows = RATINGS[(RATINGS.user % 5 > 0) | (RATINGS.index % 2 > 0)]  # some now fall short
    data = load_ratings(path=rows)
    names = np.array(Catalogue.of(data.schema).names)
    stars = RATINGS.set_index(["user", "item"]).rating.sort_index()
    counts = rows.assign(up=rows.rating >= 4, down=rows.rating <= 2.5).groupby("user").sum()
    passing = counts.index[(counts.up >= 21) & (counts.down >= 4)]

    parts = [data.train.units + 1, data.val.units + 1, data.test.units + 1]
    assert sorted(np.concatenate(parts)) == list(passing) and len(passing) < 60
    assert len(data.test) == round(0.2 * len(passing))
    assert len(data.val) == round(0.2 * (len(passing) - len(data.test)))
    for user, (history, candidates, _) in zip(parts[2], users(data.test), strict=True):
        assert (stars[user][names[history]] >= 4).sum() == len(history) == 5
        held = stars[user][names[candidates]]
        assert ((held >= 4).sum(), (held <= 2.5).sum(), len(held)) == (1, 4, 5)
        assert not set(history) & set(candidates)


@given(st.integers(2, 30), st.integers(0, 20), st.integers(0, 20), st.integers(0, 99))
def test_a_longer_history_changes_nothing_else(likes, short, more, seed):
    verdicts = Verdicts(np.arange(likes), np.arange(100, 107), np.zeros(likes + 7))
    (first, held), (second, again) = (
        draw(verdicts, n, 4, np.random.default_rng(seed)) for n in (short, short + more)
    )
    assert list(second[:short]) == list(first) and list(held) == list(again)
    assert held[0] < 100 and held[0] not in second


def test_fewer_training_users_are_a_subset_with_the_same_test_users():
    small, large = (load_ratings(path=RATINGS, max_train_rows=n) for n in (3, 9))
    assert set(small.train.units) < set(large.train.units)
    assert (
        small.fingerprint
        == large.fingerprint
        != load_ratings(path=RATINGS, split_seed=1).fingerprint
    )


def test_the_files_order_and_spelling_change_nothing(tmp_path):
    saved = RATINGS.sample(frac=1, random_state=0).set_axis(
        ["Customer ID", "Product", "Stars"], axis=1
    )
    saved.to_csv(tmp_path / "r.csv", sep=";", decimal=",", index=False, encoding="utf-16")
    assert load_ratings(path=tmp_path / "r.csv").digests == load_ratings(path=RATINGS).digests


@pytest.mark.parametrize("times", [(1, 20), ("2023-12-31 10:00", "2024-01-02 09:00")])
def test_the_latest_of_repeated_ratings_is_kept(times):
    stale = RATINGS[:7].assign(rating=6 - RATINGS.rating[:7], time=times[0])
    data = load_ratings(path=pd.concat([RATINGS.assign(time=times[1]), stale]))
    assert data.digests == load_ratings(path=RATINGS).digests
    assert "7 ratings repeat a user and an item. The latest by 'time' is kept." in data.notes


def test_names_from_a_second_file_with_gaps_twins_and_an_unrated_item():
    codes, names = pd.factorize(RATINGS["item"])
    items = pd.DataFrame({"sku": range(len(names) + 1), "title": [*names, "Brand new"]})
    items.loc[1, "title"], items.loc[3, "title"] = "", items.title[2]
    data = load_ratings(path=RATINGS.drop(columns="item").assign(sku=codes), items_path=items[1:])
    catalogue = Catalogue.of(data.schema)
    assert [catalogue.label(i) for i in (0, 1, 2, 3, -1)] == [
        *("0", "1", f"{names[2]} (2)", f"{names[2]} (3)", "Brand new")
    ]
    assert "2 items have no name" in data.notes[0] and "2 items share a name" in data.notes[1]


def test_other_scales():
    ten = RATINGS.assign(rating=2 * RATINGS.rating)
    with pytest.raises(UserError, match=r"run from 2 to 10.*data.liked=8 data.disliked=5"):
        load_ratings(path=ten)
    thumbs = RATINGS.assign(
        rating=RATINGS.rating.map({5: "Yes", 4: "yes", 3: "", 2: "No", 1: "no"})
    )
    expected = [list(own) for own in load_ratings(path=RATINGS).test.inputs.candidates]
    for data in (load_ratings(path=ten, liked=8, disliked=5), load_ratings(path=thumbs)):
        assert [list(own) for own in data.test.inputs.candidates] == expected


def test_without_dislikes_the_whole_catalogue_is_ranked():
    lone = pd.DataFrame({"user": [999], "item": [RATINGS["item"][0]]})
    data = load_ratings(path=pd.concat([RATINGS[["user", "item"]], lone]))
    assert data.schema.settings["protocol"] == "catalogue"
    assert data.test.inputs.candidates.isna().all() and 60 in data.train.units


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"min_liked": 59}, r"0 of 60 users have at least 59 liked and 4 dis.*median.*min_liked=N"),
        ({"min_disliked": 2}, "Lower data.negatives"),
        ({"liked": 2}, "must be below data.liked"),
        ({"liked": 6}, "No rating is a like"),
        ({"user": "usr"}, "Did you mean 'user'"),
        ({"path": RATINGS.rename(columns={"user": "who"})}, "data.user=COLUMN"),
        ({"path": RATINGS.rename(columns={"rating": "note"})}, "data.rating=note"),
        ({"path": RATINGS.assign(rating="fine")}, "should hold numbers"),
        ({"items_path": pd.DataFrame({"id": [1], "name": ["x"]})}, "must use the same ids"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(UserError, match=message):
        load_ratings(**{"path": RATINGS} | settings)


def test_movielens_layouts_agree(tmp_path, monkeypatch):
    codes, names = pd.factorize(RATINGS["item"])
    rows = RATINGS.assign(item=codes + 1, rating=RATINGS.rating.astype(int), timestamp=978300760)
    titles = ["Misérables, Les (1995)", "Misérables, Les (1998)", '"Up": 2:30 (1999)', *names[3:]]
    movies = pd.DataFrame({"movieId": range(1, len(names) + 1), "title": titles, "genres": "A|B"})
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, table in (("ratings", rows), ("movies", movies)):
            lines = "".join("::".join(map(str, row)) + "\n" for row in table.to_numpy())
            archive.writestr(f"ml-1m/{name}.dat", lines.encode("latin-1"))
        archive.extractall(tmp_path / "old")
    (tmp_path / "ml-1m.zip").write_bytes(packed.getvalue())
    rows.set_axis(movielens.COLUMNS["ratings"], axis=1).to_csv(
        tmp_path / "ratings.csv", index=False
    )
    movies.to_csv(tmp_path / "movies.csv", index=False)
    monkeypatch.setattr(movielens, "download", lambda *_: tmp_path / "ml-1m.zip")

    first, *others = (
        movielens.load_movielens(path=p) for p in (None, tmp_path / "old/ml-1m", tmp_path)
    )
    labels = list(map(Catalogue.of(first.schema).label, range(3)))
    assert labels == ["Les Misérables (1995)", "Les Misérables (1998)", '"Up": 2:30']
    assert all((o.digests, o.schema) == (first.digests, first.schema) for o in others)
    (tmp_path / "empty").mkdir()
    with pytest.raises(UserError, match=r"neither ratings\.dat"):
        movielens.load_movielens(path=tmp_path / "empty")


def test_the_real_small_set():
    data = movielens.load_movielens(path=shared("ml-latest-small"))
    assert (len(data.train), len(data.val), len(data.test)) == (241, 60, 75)
    assert "The Matrix" in Catalogue.of(data.schema).names


def test_mined_templates():
    texts = [
        *["Any films like Alien, The Matrix and Heat? Thanks."] * 2,
        "I want films like The Matrix Reloaded.\nHeat rises. Heat kills.",
        *['If you loved "Alien", you should see Heat.'] * 2,
        "Seen once: Alien",
    ]
    counts = count_phrases(texts, ["Alien", "Heat", "The Matrix", "The Matrix Reloaded"])
    assert commonest(counts, 9) == {
        "Films like {history}, {item}": 3,
        "Any films like {history}, {item}": 2,
        "If you loved {history}, you should see {item}": 2,
    }
