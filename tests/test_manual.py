"""Every command in the README and the manual, on small files and with tiny stand-ins for bases."""

import json
import os
import re
import shlex
import shutil
from pathlib import Path

import pytest
from support import ROOT, stand_in_for

from bakeoff.data.lists.builtin import demo_searches
from bakeoff.data.ratings.builtin import demo_ratings

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
COMMANDS = sorted(
    {
        line.partition("  #")[0].strip()
        for page in PAGES
        for block in re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL)
        for line in block.replace("\\\n", "").splitlines()
        if line.startswith(("python train.py", "bakeoff "))
    }
)
assert len(COMMANDS) > 40
# What a reader would put in place of the manual's capitals, and of data that needs a download.
FILLED_IN = {
    r"data.path=(FILE|FOLDER|\.\./shared/data/amazon)(?= |$)": "data=table data.path=products.csv",
    r"experiment=price": "experiment=price data.target=price",
    "rec_cold_start": "rec_cold_start data.split_seed=0 data.max_train_rows=2,null",
    "COLUMN": "price",
    "MODELS": "lightgbm",
    "data=movielens": "data=demo_ratings data.users=30",
    r"outputs/DATE/TIME/\d_": "runs/",
    r"(?<=report )\S+|(?<=compare )outputs": "runs",
    r"(?<=generate )\S+|(?<=export )\S+": "runs/tiny_llama",
    r"RUN(?= first)": "runs/bm25",
    r"RUN(?=.*neighbours)": "runs/embed_knn",
    r"RUN trainer.max_steps=TOTAL": "runs/wide_deep trainer.max_steps=6",
    r"(?<=resume )(outputs/\w+|RUN|SWEEP)": "stopped",
    "RUN": "runs/lightgbm",
    "INPUT": "new.csv",
    r"(?<=--output )FILE": "out.csv",
    r"--interval 0\.9": "--interval 0.6",  # the stored runs have few validation rows
    r'"The Matrix" "Alien"': '"Bexo basic laptop"',
    r" \[--\w+( NAME)?\]": "",
    r"SmolLM2-135M-Instruct": "local",
}
BASES = {
    "stored--llama": [
        *("HuggingFaceTB/SmolLM2-135M", "openai-community/gpt2", "meta-llama/Llama-3.1-8B"),
        "sentence-transformers/all-MiniLM-L6-v2",
    ],
    "stored--reranker": ["cross-encoder/ms-marco-MiniLM-L6-v2", "google-bert/bert-base-uncased"],
}


@pytest.fixture(scope="module")
def desk(stored_runs, tmp_path_factory, products):
    """A reader's folder, with the files that the manual speaks of."""
    desk, hub = tmp_path_factory.mktemp("desk"), Path(os.environ["HF_HUB_CACHE"])
    table = products.assign(details=products.details.map(json.dumps)).drop(columns="returned")
    lists, ratings = demo_searches(30), demo_ratings(60)
    files = {"products": table, "new": table[:5], "articles": table[["title"]], "ratings": ratings}
    files |= {"judgments": lists, "candidates": lists[:20], "users": ratings[:5]}
    for name, rows in files.items():
        rows.to_csv(desk / f"{name}.csv", index=False)
    (desk / "my_texts").write_text("\n".join(table.title + table.text))
    (desk / "first.run").write_text("q1 Q0 d1 1 2.0 first\nq1 Q0 d2 2 1.0 first\n")
    (desk / "queries.tsv").write_text("q1\tred laptop\n")
    (desk / "collection.tsv").write_text("d1\ta blue drill\nd2\ta red laptop\n")
    (desk / "my_conf/model").mkdir(parents=True)
    (desk / "my_conf/model/forest.yaml").write_text(
        "_target_: sklearn.ensemble.ExtraTreesRegressor"
    )
    shutil.copytree(stored_runs / "format-1/runs", desk / "runs")

    before = set(hub.iterdir())
    for stored, names in BASES.items():
        for name in names:
            stand_in_for(name, next(hub.glob(f"models--{stored}/snapshots/*")), hub)
    yield desk
    for folder in set(hub.iterdir()) - before:
        shutil.rmtree(folder)


@pytest.mark.parametrize("command", COMMANDS)
def test_command(command, desk, cli, api, monkeypatch):
    """Training commands stop once every job has read its data and passed its checks."""
    monkeypatch.chdir(desk)
    for pattern, filled in FILLED_IN.items():
        command = re.sub(pattern, filled, command)
    _, name, *arguments = shlex.split(command.replace("train.py", "train"))
    if "stopped" in arguments:
        shutil.copytree("runs/constant", "stopped", dirs_exist_ok=True)
        Path("stopped/result.json").unlink()
    if name == "export":
        shutil.rmtree(arguments[-1], ignore_errors=True)
    done = cli(name, *["dry_run=true"] * (name in ("train", "tune")), *arguments)
    assert done.code == 0, done.err


def test_every_link_leads_somewhere():
    for page in PAGES:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            target = page.parent / path if path else page
            assert target.exists(), f"{page.name}: {path}"
            titles = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
            slugs = [re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles]
            assert anchor in slugs, f"{page.name}: {path}#{anchor}"


def test_the_config_reference_names_every_choice():
    reference = (ROOT / "docs/config.md").read_text()
    named = set(re.findall(r"`(\w+)`", reference))
    assert {file.stem for file in ROOT.glob("conf/*/*.yaml")} <= named
