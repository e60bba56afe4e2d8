import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bakeoff.models.hosted.answers import class_shares, read_class, read_value


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("For the 2-pack, about **$1,299.50**.", 1299.5),
        ('{"answer": 12.5}', 12.5),
        ('```json\n{"price": "$1,200"}\n```', 1200),
        ("0.125", 0.125),
        ("-5", -5),
        ("-$5.20", -5.2),
        ("1.2k", 1200),
        ("1e-3", 0.001),
        ("About $1.5 million.", 1.5e6),
        ("The 2 pack costs 15.99", 15.99),
        ("This 4K 12V monitor from 2021 is around 240 dollars", 240),
        ("Es kostet 1.299,50 €", 1299.5),
        ("₹1,29,999", 129999),
        ("Between $20 and $30.", 25),
        ("I'd say 20-30", 25),
        ("Price: 45", 45),
        ("<think>Maybe $9 or $99</think>19", 19),
        ("I can't be sure, but roughly $40.", 40),
        ("Sorry, I cannot give a price for 2 items like iPhone 12.", None),
        ("The Galaxy 10 has 4 cameras", None),
        ("It is $10 new and it is $7 used", None),
        ('{"answer": null}', None),
        ('{"answer": true}', None),
        ('{"answer": NaN}', None),
        ('{"answer": 1e999}', None),
        ("No idea.", None),
    ],
)
def test_values(reply, value):
    assert read_value(reply) == value


@given(
    st.integers(-(10**9), 10**9),
    st.sampled_from(["{}", "It costs {}.", "For the 3-pack of 12V cells: **{}**", "{} USD"]),
    st.sampled_from([",.2f", ".2f"]),
)
def test_a_written_number_is_read_back(cents, sentence, form):
    assert read_value(sentence.format(format(cents / 100, form))) == cents / 100


@pytest.mark.parametrize(
    ("reply", "names", "found"),
    [
        ('{"answer": "Spam"}', ["ham", "spam"], "spam"),
        ('{"answer": "spammy"}', ["ham", "spam"], None),
        ('{"answer": 1}', ["0", "1"], "1"),
        ('{"answer": true}', ["no", "yes"], "yes"),
        ("**Not spam**", ["spam", "not spam"], "not spam"),
        ("This is not spam.", ["spam", "not spam"], "not spam"),
        ("This is not spam.", ["ham", "spam"], None),
        ("It isn't ham; it is spam.", ["ham", "spam"], "spam"),
        ("Either ham or spam.", ["ham", "spam"], None),
        ("Yes, as there is no warranty.", ["no", "yes"], "yes"),
        ("There is no way to tell.", ["no", "yes"], None),
        ("The answer is no.", ["no", "yes"], "no"),
        ("Sorry, no.", ["no", "yes"], None),
        ("I would give it 10.", ["1", "10"], "10"),
        ("A hammer", ["ham", "spam"], None),
        ("c++", ["c", "c++"], "c++"),
    ],
)
def test_classes(reply, names, found):
    at = read_class(reply, names)
    assert (at if at is None else names[at]) == found


def test_shares_follow_classes_that_begin_alike():
    def token(text, **chances):
        return text, math.log(chances[text]), {t: math.log(p) for t, p in chances.items()}

    tokens = [
        ('{"answer":"', 0.0, {}),
        token("home", home=0.6, to=0.3, banana=0.1),
        (" garden", math.log(0.75), {" garden": math.log(0.75), " office": math.log(0.25)}),
        ('"}', -3.0, {}),
    ]
    shares = class_shares(tokens, 0, ["Home garden", "Home office", "tools", "toys", "answer"])
    assert shares == pytest.approx([0.45 / 0.9, 0.15 / 0.9, 0.15 / 0.9, 0.15 / 0.9, 0], abs=1e-4)
