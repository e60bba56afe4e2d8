import html
import json
import re

import pandas as pd
import pytest
import yaml
from markdown_it import MarkdownIt

from bakeoff.reporting import wandb_report

NAMES = ["=cmd|' /C calc'!A0", "_a_ *b* ~~c~~ `d` &amp; 100% #1", "[x] two\nlines"]


def test_an_export_never_replaces_a_table_of_data(contender, cli, tmp_path):
    contender("trees", 5)
    (tmp_path / "train.csv").write_text("a,b\n1,2\n")
    assert "no leaderboard" in cli("compare", tmp_path, "-o", "train.csv").err
    assert (tmp_path / "train.csv").read_text() == "a,b\n1,2\n"
    assert [cli("compare", tmp_path, "-o", "board.csv").code for _ in range(2)] == [0, 0]


def test_names_stay_text_in_every_export(cli, contender, hostile, tmp_path):
    names = [hostile, *NAMES]
    for i, name in enumerate(names):
        contender(name, 5 + i)
    assert cli("compare", ".", "-o", "b.md", "-o", "b.csv", "-o", "b.tex").code == 0

    shown = MarkdownIt("js-default", {"html": True}).render((tmp_path / "b.md").read_text())
    cells = re.findall(r"<tr>\n<td>(.*?)</td>", shown)
    assert list(map(html.unescape, cells)) == [name.replace("\n", " ") for name in names]
    assert not re.search("<(script|a|em|code|s)[ >]", shown)

    table = pd.read_csv(tmp_path / "b.csv")
    assert table.model.tolist() == [hostile, "'" + NAMES[0], *NAMES[1:]]
    assert table.value.is_monotonic_increasing

    latex = (tmp_path / "b.tex").read_text()
    body = latex.partition("\\midrule\n")[2].partition("\\bottomrule")[0].splitlines()
    assert [len(re.split(r"(?<!\\)&", line)) for line in body] == [9] * len(names)
    assert "\\input" not in latex
    assert not re.search(r"(?<!\\)[_%#~^$]|^\[", "\n".join(body).replace(r"$\pm$", ""), re.M)

    assert "must end in .html, .md" in cli("compare", ".", "-o", "b.pdf").err


@pytest.fixture
def logged(contender, hostile):
    for name, error in (("llm", 5), (hostile, 8)):
        folder = contender(name, error)
        result = json.loads((folder / "result.json").read_text())
        (folder / "result.json").write_text(json.dumps(result | {"tracker": "wandb/offline-run"}))
        (folder / "job.json").write_text(json.dumps({"id": f"id{error}"}))
        config = yaml.safe_load((folder / "config.yaml").read_text())
        config["logger"] = {"project": "shop", "entity": "team"}
        (folder / "config.yaml").write_text(yaml.safe_dump(config))
    contender("unlogged", 9)


def test_the_wandb_report_is_built_offline(cli, logged, tmp_path):
    done = cli("report", tmp_path)
    assert "published nothing" in done.out
    assert "wandb sync" in done.err
    assert "1 runs were not logged" in done.err
    blocks = {
        b["type"]: b for b in json.loads((tmp_path / "wandb-report.json").read_text())["blocks"]
    }
    assert "Ship llm" in json.dumps(blocks["callout-block"])
    assert "\\<script\\>" in blocks["markdown-block"]["content"]
    grid = blocks["panel-grid"]["metadata"]
    (only,) = grid["runSets"][0]["filters"]["filters"]
    assert (only["key"], only["value"]) == ({"section": "run", "name": "name"}, ["id5", "id8"])
    panels = json.dumps(grid["panelBankSectionConfig"]["panels"])
    for key in ("test/mae", "val/mae", "cost/predict_usd_per_1000", "charts/predictions"):
        assert key in panels


def test_logged_in_it_is_saved_to_the_runs_project(cli, logged, tmp_path, monkeypatch):
    saved = []

    def save(report):
        saved.append((report.entity, report.project))
        raise ConnectionError("no route")

    monkeypatch.setattr(wandb_report, "can_publish", lambda: True)
    monkeypatch.setattr("wandb_workspaces.reports.v2.Report.save", save)
    assert cli("report", tmp_path, "--offline").code == 0
    assert "W&B did not take the report" in cli("report", tmp_path).err
    assert saved == [("team", "shop")]
