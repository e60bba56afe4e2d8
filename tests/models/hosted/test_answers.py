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
        ("**1. Brand:** Acme\n**Price:** $45", 45),
        ("**Step 1**: compare. It is $45.", 45),
        ("$12.99 and 3 stars", 12.99),
        ("$25 - 2 pack", 25),
        ("$30 - 40% off", 30),
        ("$2\n- 3 similar items sold", 2),
        ("1 299,50 €", 1299.5),
        ("It will take about 12 days.", 12),
        ("This drill is 20 volts and retails near 129.", 129),
        ("Between 300k and 400k", 350_000),
        ("99 cents", 0.99),
        ("$1.5 M", 1.5e6),
        ("The value is 1.2 x 10^5", None),
        ("There is 1 missing field, so no estimate is possible.", None),
        ("I would need more details to price the model for 2024.", None),
        ('{"error": 404}', None),
        ('{"price": 9, "confidence": 0.9}', 9),
        ("<think>maybe $40", None),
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
        ("This is not **spam**.", ["ham", "spam"], None),
        ("This is **not** spam", ["ham", "spam"], None),
        ("I don't think that this is spam.", ["ham", "spam"], None),
        ("Spam is unlikely here.", ["ham", "spam"], None),
        ("I refuse to label spam.", ["ham", "spam"], None),
        ("Ham, spam or neither: who knows", ["ham", "spam"], None),
        ("0.1", ["0", "1"], None),
        ("1. The tumour is small.\n2. So class 0", ["0", "1"], None),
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


def test_shares_come_from_the_answer_and_not_from_the_thoughts():
    def token(chances):
        logs = {text: math.log(chance) for text, chance in chances.items()}
        return next(iter(logs)), next(iter(logs.values())), logs

    thought = [token({"<think>": 1}), token({"2": 0.2, "10": 0.8}), token({"</think>": 1})]
    shares = class_shares([*thought, token({"2": 0.55, "1": 0.45})], 2, ["1", "10", "2"])
    assert shares == pytest.approx([0.45, 0, 0.55], abs=1e-4)
