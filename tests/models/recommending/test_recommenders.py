"""Every recommender's YAML faces the same checks, and each model's maths has an oracle."""

import numpy as np
import pandas as pd
import pytest
import torch
import transformers
from support import ROOT, executed, fitted, make_run, save_tiny_base

import bakeoff
from bakeoff.data.ratings.builtin import demo_ratings
from bakeoff.errors import UserError
from bakeoff.models.llm import likelihood
from bakeoff.models.recommending import base
from bakeoff.predictors.ratings import Finder
from bakeoff.tasks.recommending_lists import Catalogue, users_frame

MODELS = sorted(
    path.stem for path in (ROOT / "conf/model").glob("*.yaml") if "demo_ratings" in path.read_text()
)
assert "hybrid" in MODELS
UNTRAINED = ("random", "lm_zeroshot", "bert_nsp")
SMALL = ["data=demo_ratings", "data.users=150", "trainer.precision=fp32"]


@pytest.fixture(autouse=True)
def few_lists(monkeypatch):
    monkeypatch.setitem(base.PRACTICE_LISTS, True, 400)
    monkeypatch.setitem(base.PRACTICE_LISTS, False, 50)


@pytest.fixture(scope="module")
def bases(tmp_path_factory, tiny_llama):
    root = tmp_path_factory.mktemp("rec")
    words = sorted({word for name in demo_ratings(30)["item"] for word in name.lower().split()})
    vocabulary = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", ",", "like", "products", *words]
    transformers.BertTokenizer({w: i for i, w in enumerate(vocabulary)}).save_pretrained(
        root / "bert"
    )
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(
        vocab_size=len(vocabulary), intermediate_size=16, initializer_range=0.5, **sizes
    )
    torch.manual_seed(0)
    transformers.BertForPreTraining(config).save_pretrained(root / "bert")
    own = {kind: save_tiny_base(root / kind, kind) for kind in ("gpt2", "gemma2")}
    return own | {"llama": tiny_llama, "bert": root / "bert"}


def chosen(name, bases):
    kind = {"lm_zeroshot": "gpt2", "hybrid": "gpt2", "bert_nsp": "bert"}.get(name)
    return [f"model={name}", *([f"model.base={bases[kind]}"] if kind else [])]


def prompts(run, users):
    names = Catalogue.of(run.dataset.schema).names
    for history, candidates in zip(users.history, users.candidates, strict=True):
        yield from (([names[i] for i in history], names[item]) for item in candidates)


@pytest.mark.parametrize("protocol", ["paper", "catalogue"])
@pytest.mark.parametrize("name", ["random", *MODELS])
def test_learns_and_reloads(name, protocol, bases, tmp_path):
    few = ["data.max_test_rows=2"] * (name in UNTRAINED)
    few += ["model.few_users=999"] * (name == "hybrid")  # so that it reads prompts too
    run = executed(
        tmp_path / "run", *SMALL, f"data.protocol={protocol}", *chosen(name, bases), *few
    )
    result, test, stored = run.folder.result, run.dataset.test, run.folder.predictions()
    run.folder.check_whole()
    assert result["fallback_rows"] == 0
    if name not in UNTRAINED:
        # Chance is 0.2, and about 0.1.
        assert result["metrics"][result["metric"]] > (0.4 if protocol == "paper" else 0.25)

    loaded = bakeoff.load((tmp_path / "run").rename(tmp_path / "moved"))
    again = run.evaluator.scoring.rows(test, loaded.model.predict(test.inputs))
    pd.testing.assert_frame_equal(again, stored)
    assert not [f for f in (tmp_path / "moved").rglob("*") if f.suffix in (".pkl", ".pt", ".bin")]

    liked = [Catalogue.of(run.dataset.schema).names[i] for i in test.inputs.history.iloc[0]]
    loaded.add_items(["Aldren deluxe kettle", "Bexo basic kettle"])
    best = loaded.recommend(*liked, "Bexo basic kettle", top_k=1000)
    assert len(best) == len(Catalogue.of(run.dataset.schema).ids) + 1 - 5
    assert "Aldren deluxe kettle" in set(best.name) and not set(liked) & set(best.name)
    assert best.prediction.is_monotonic_decreasing and np.isfinite(best.prediction).all()


@pytest.mark.parametrize("name", ["bpr", "ease", "hybrid"])
def test_the_history_lifts_it_above_popularity(name, tmp_path):
    def score(*model):
        run = executed(tmp_path / model[0], "data.protocol=catalogue", *model)
        return run.folder.result["metrics"]["ndcg@10"]

    own = score(f"model={name}", *["model.base=null"] * (name == "hybrid"))
    assert own > 1.1 * score("model=popularity")


def test_recommend_uses_settings_that_were_chosen_for_the_catalogue(tmp_path):
    paper, catalogue = (
        fitted(tmp_path / protocol, *SMALL, "model=ease", f"data.protocol={protocol}").model
        for protocol in ("paper", "catalogue")
    )
    users = users_frame([(np.array([1, 2]), None)])
    served, twin = (each.predict(users).prediction[0] for each in (paper, paper.for_catalogue))
    assert served.tolist() == twin.tolist()
    assert catalogue.for_catalogue is None


def test_a_file_of_titles_is_never_read_as_ids():
    finder = Finder(Catalogue(["300", "7", "9"], ["Quiz Show", "300", "Toy Story"], {}))
    assert finder.find_all(["300", "Toy Story (1995)"]) == {"300": [1], "Toy Story (1995)": [2]}
    as_saved = Finder(Catalogue(["1", "2"], ["Matrix, The (1999)", "Alien (1979)"], {}))
    assert as_saved.one("the matrix") == 0
    with pytest.raises(UserError, match="Did you mean 'Alien"):
        as_saved.one("Alein")
    assert finder.find_all(["300", "9"]) == {"300": [0], "9": [2]}


@pytest.mark.parametrize(
    ("kind", "template", "history", "normalise"),
    [
        ("gpt2", "Products like {history}, {item}", 5, "none"),
        ("gpt2", "{history}, {item}", 0, "none"),
        ("llama", "After {history} buy {item}.", 2, "tokens"),
        ("gemma2", "Products like {history}, {item}", 0, "characters"),  # which runs padded
    ],
)
def test_scores_are_those_of_each_whole_prompt_alone(
    kind, template, history, normalise, bases, tmp_path, monkeypatch
):
    monkeypatch.setitem(likelihood.NODES, "cpu", 70)  # so that a user's tree is cut in two
    settings = (
        f"model.template={template}",
        f"model.history={history}",
        f"model.normalise={normalise}",
    )
    run = fitted(tmp_path, *SMALL, "model=lm_zeroshot", f"model.base={bases[kind]}", *settings)
    users = run.dataset.test.inputs[:6]
    network = transformers.AutoModelForCausalLM.from_pretrained(bases[kind])
    tokenizer, expected = transformers.AutoTokenizer.from_pretrained(bases[kind]), []
    for liked, item in prompts(run, users):
        wording = template if history else template.replace("{history}, ", "")
        prefix = wording.partition("{item}")[0].format(history=", ".join(liked[:history]))
        whole = wording.format(history=", ".join(liked[:history]), item=item)
        given, ids = (tokenizer(text).input_ids for text in (prefix.rstrip(), whole))
        given, ids = (given, ids) if given else ([0], [0, *ids])
        labels = torch.tensor([[-100] * len(given) + ids[len(given) :]])
        mean = -network(torch.tensor([ids]), labels=labels).loss.item()
        total = mean * (len(ids) - len(given))
        expected.append({"none": total, "tokens": mean, "characters": total / len(item)}[normalise])
    scores = np.concatenate(run.model.predict(users).prediction.tolist())
    assert scores == pytest.approx(expected, abs=1e-3)


def test_bert_scores_are_the_log_odds_of_the_next_sentence(bases, tmp_path):
    run = fitted(tmp_path, *SMALL, *chosen("bert_nsp", bases))
    users = run.dataset.test.inputs[:3]
    network = transformers.BertForPreTraining.from_pretrained(bases["bert"])
    tokenizer, expected = transformers.AutoTokenizer.from_pretrained(bases["bert"]), []
    for liked, item in prompts(run, users):
        pair = tokenizer(f"Products like {', '.join(liked)},", item, return_tensors="pt")
        expected.append(network(**pair).seq_relationship_logits.softmax(1)[0, 0].logit().item())
    scores = np.concatenate(run.model.predict(users).prediction.tolist())
    assert scores == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("most", [6000, 40])  # more items than users, and fewer
def test_ease_is_stecks_closed_form(most, tmp_path):
    run = fitted(
        tmp_path, *SMALL, "model=ease", "model.regularisation=7", f"model.max_items={most}"
    )
    size, kept = run.model.items, run.model.modelled
    likes = base.matrix([own.liked for own in run.dataset.train.target], size).toarray()[:, kept]
    inverse = np.linalg.inv(likes.T.astype(float) @ likes + 7 * np.eye(len(kept)))
    histories = base.matrix(run.dataset.test.inputs.history.tolist(), size)
    given = histories.toarray()[:, kept]
    expected = given @ (np.eye(len(kept)) - inverse / inverse.diagonal())
    assert run.model.scores(histories)[:, kept][given == 0] == pytest.approx(
        expected[given == 0], abs=1e-4
    )


def test_like_rate_counts_training_users_alone(tmp_path):
    run = fitted(tmp_path, *SMALL, "model=like_rate", "model.smoothing=3")
    rows = demo_ratings(150).query("rating != 3")
    rows = rows[rows.user.isin(run.dataset.train.units + 1)].assign(up=lambda r: r.rating > 3)
    by_item = rows.groupby("item").up.agg(["sum", "size"])
    expected = (by_item["sum"] + 3 * rows.up.mean()) / (by_item["size"] + 3)
    values = pd.Series(run.model.values[:-1], Catalogue.of(run.dataset.schema).names)
    assert values[expected.index].tolist() == pytest.approx(expected.tolist(), abs=1e-3)


def test_hybrid_is_personal_and_places_a_new_item_by_its_name(tmp_path):
    executed(tmp_path, *SMALL, "model=hybrid", "model.base=null")
    hybrid, new = (
        bakeoff.load(tmp_path),
        ["Zed deluxe blender", "Zed deluxe laptop", "Zed basic laptop"],
    )
    hybrid.add_items(new)

    def ranks(kind):
        liked = [
            f"{brand} classic {kind}" for brand in ("Aldren", "Bexo", "Corvane", "Dunmo", "Elvik")
        ]
        return hybrid.recommend(liked, top_k=999).set_index("name")["rank"][new].tolist()

    cook, typist = ranks("blender"), ranks("laptop")
    assert cook[0] < cook[1] < cook[2] and typist[1] < typist[0]


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["model.template=Like {item}"], "must hold {history} and then {item}"),
        (["model.history=9"], "data.history=9"),
        (
            ["data.protocol=catalogue", "model.max_minutes=1e-12"],
            "prompts, which will take.*max_test_rows",
        ),
        (["model.template=" + "so " * 1100 + "{history}, {item}"], "reads at most 1,024"),
    ],
)
def test_a_language_model_refuses_before_any_work(overrides, message, bases, tmp_path):
    with pytest.raises(UserError, match=message):
        make_run(tmp_path, *SMALL, *chosen("lm_zeroshot", bases), *overrides)


def test_items_without_names(bases, tmp_path):
    rows = demo_ratings(60).rename(columns={"item": "title"})
    rows["item_id"] = pd.factorize(rows.title)[0]
    data = ["data=ratings", f"data.path={tmp_path}/r.csv", *chosen("lm_zeroshot", bases)]
    rows.drop(columns="title").to_csv(tmp_path / "r.csv", index=False)
    with pytest.raises(UserError, match="needs the items' names"):
        make_run(tmp_path / "a", *data)
    rows.assign(title=rows.title.mask(rows.item_id < 2, "")).to_csv(tmp_path / "r.csv", index=False)
    executed(tmp_path / "b", *data)
    assert bakeoff.load(tmp_path / "b").recommend("1", top_k=999).name.iloc[-1] == "0"
