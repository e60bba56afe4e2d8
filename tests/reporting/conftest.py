import json
import shutil

import numpy as np
import pandas as pd
import pytest
from support import make_run

HOSTILE = "<script>document.title='run'</script>|[a](b)$x$\\input{y}"


@pytest.fixture(scope="session")
def hostile():
    return HOSTILE


@pytest.fixture(scope="session")
def pattern(tmp_path_factory):
    """A real run on 400 test rows, with markup in its target's name, a column's name and cells."""
    rng = np.random.default_rng(0)
    words = rng.choice([f"word{i}" for i in range(500)], (2000, 12))
    frame = pd.DataFrame(
        {
            HOSTILE: rng.uniform(50, 150, 2000),
            f"kind{HOSTILE}": rng.choice(["<img src=x>", "plain"], 2000),
            "note": [f"<b>{' '.join(row[: 6 + i % 7])}" for i, row in enumerate(words)],
        }
    )
    folder = tmp_path_factory.mktemp("pattern")
    run = make_run(folder, "model=constant", f"data.target={HOSTILE}", frame=frame)
    run.folder.begin(run.config)
    run.execute()
    return folder


@pytest.fixture
def contender(pattern, tmp_path):
    """Adds a run to `tmp_path` whose errors are a common draw times `error`, plus `own` noise."""

    def add(label, error, price=1e-6, own=0.0, val=None, seed=0, kind="Mine", **details):
        folder = shutil.copytree(pattern, tmp_path / f"run{len(list(tmp_path.glob('run*')))}")
        rows = pd.read_parquet(folder / "predictions.parquet")
        common = np.random.default_rng(0).normal(size=len(rows))
        noise = np.random.default_rng([*label.encode(), seed]).normal(size=len(rows))
        rows["prediction"] = rows.truth + error * common + own * noise
        rows.to_parquet(folder / "predictions.parquet")
        result = json.loads((folder / "result.json").read_text())
        result |= {"label": label, "details": details, "model_class": f"naive.{kind}"}
        result["cost"]["predict_usd_per_1000"] = price
        result["val_metrics"]["mae"] = val or error
        (folder / "result.json").write_text(json.dumps(result))
        return folder

    return add
