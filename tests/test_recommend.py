"""Using a recommender's run, and the studies, from the command line."""

import pandas as pd
import pytest
from support import executed

import bakeoff
from bakeoff.data.ratings.builtin import demo_ratings
from bakeoff.launch.plan import make_plan
from bakeoff.launch.studies import refined

TITLES = ["The Matrix", "Alien", "Hamlet", "Hamlet", "Amélie", "=1+1"]


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder, rows = tmp_path_factory.mktemp("shop"), demo_ratings(60)
    codes, names = pd.factorize(rows.pop("item"))
    rows.assign(ref=codes).to_csv(folder / "ratings.csv", index=False)
    items = pd.DataFrame({"ref": range(len(names)), "title": [*TITLES, *names[len(TITLES) :]]})
    items.to_csv(folder / "items.csv", index=False)
    files = f"data.path={folder}/ratings.csv", f"data.items_path={folder}/items.csv"
    executed(folder / "run", "model=ease", "model.regularisation=50", "data.item=ref", *files)
    return folder / "run"


def test_recommend(run, cli):
    printed = cli("recommend", run, "Matrix, The (1999)", "amelie", "Hamlet (3)", "-k", 4).out
    best = bakeoff.load(run).recommend(["0", "4", "3"], top_k=4)
    assert printed.splitlines() == [f"  {i}  {name}" for i, name in enumerate(best.name, 1)]
    assert list(best) == ["rank", "item", "name", "prediction"] and len(best) == 4
    assert "Did you mean 'The Matrix'" in cli("recommend", run, "matrix").err
    assert "Did you mean 'Alien'" in cli("recommend", run, "Aleen").err
    assert "Choose from: 'Hamlet (2)', 'Hamlet (3)'" in cli("recommend", run, "Hamlet").err
    assert "above 0" in cli("recommend", run, "Alien", "-k", 0).err


def test_predict_writes_each_users_list(run, cli, tmp_path):
    recommender = bakeoff.load(run)
    expected = recommender.recommend("The Matrix", "Alien", top_k=999)["item"].tolist()
    rows = [("z", "0", 5), ("a", "gone", 5), ("z", "Alien", 4), ("z", expected[0], 1)]
    pd.DataFrame(rows, columns=["user", "ref", "rating"]).to_csv("users.csv", index=False)
    outcome = cli("predict", run, "users.csv", "-o", "lists.csv", "--top-k", 999)
    lists = pd.read_csv(tmp_path / "lists.csv", dtype=str)
    assert lists.user.unique().tolist() == ["z", "a"] and "'=1+1" in set(lists.name)
    assert lists["item"][lists.user == "z"].tolist() == expected[1:]
    assert "ignored: 1 ('gone')" in outcome.err and "for a stranger: 1" in outcome.err
    for frame, message in [
        (pd.DataFrame({"user": [1], "ref": [0], "rating": [9]}), "on its scale"),
        (pd.DataFrame({"user": [1, 2]}), "a row for each user and liked item"),
        (pd.DataFrame({"user": [1], "ref": ["?"]}), "No row names one item"),
    ]:
        with pytest.raises(bakeoff.UserError, match=message):
            recommender.predict(frame)


def planned(*arguments):
    def plan(*more):
        return make_plan([*arguments, "data=demo_ratings", "data.users=60", *more], False)

    return [job.config for job in refined(plan(), plan).jobs]


def test_cold_start_runs_no_job_twice_and_has_the_control():
    jobs = planned(
        "experiment=rec_cold_start",
        "model=ease,lm_zeroshot",
        "data.max_train_rows=2,500,null",
        "data.split_seed=0",
    )
    found = [(job["data"]["max_train_rows"], job["model"].get("history", "-")) for job in jobs]
    assert found == [(2, "-"), (None, "-"), (None, None), (None, 0)]


def test_prompts_adds_mined_templates_to_the_papers(tmp_path):
    name = demo_ratings(1)["item"][0]
    (tmp_path / "forum.txt").write_text(f"Gear such as {name}. Products like {name}.\n" * 3)
    jobs = planned("experiment=rec_prompts", f"study.corpus={tmp_path / 'forum.txt'}")
    templates = [job["model"]["template"] for job in jobs if job["model"]["history"] == 0]
    assert len(templates) == len(jobs) / 2 == 7
    assert templates[1::5] == ["{kind} like {history}, {item}", "Gear such as {history}, {item}"]


def test_a_study_ends_with_its_chart(cli, tiny_llama, tmp_path):
    data = "data=demo_ratings", "data.users=60", "logger=none", "hydra.sweep.dir=study"
    outcome = cli(
        "train", "experiment=rec_history", "model.history=0,20", f"model.base={tiny_llama}", *data
    )
    assert outcome.code == 0 and "0 (the control)" in outcome.out
    assert (tmp_path / "study/study.png").read_bytes().startswith(b"\x89PNG")


def test_training_from_a_dataframe(tmp_path):
    settings = {"data": "ratings", "logger": "none"}
    rows = demo_ratings(40)[["user", "item"]]
    board = bakeoff.train(rows, models="popularity", settings=settings, folder=tmp_path)
    assert board.table.metric.tolist() == ["ndcg@10"]
    assert bakeoff.load(board.best).recommend().name[0] in rows["item"].value_counts().index[:10]
