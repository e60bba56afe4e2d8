"""`ensemble` against AutoGluon at medium_quality, on the same rows and cores with twice our time.

AutoGluon needs an environment of its own:
    pip install "autogluon.tabular[lightgbm,catboost,xgboost,fastai]>=1.6,<1.7"
"""

import argparse
import json
import subprocess
from pathlib import Path
from typing import Any, NamedTuple

import joblib
import numpy as np
import pandas as pd
from common import DATA, fit, prepare, say_machine, scratch, timed

from bakeoff.evaluation.intervals import paired_margins
from bakeoff.run import Run
from bakeoff.schema import Split
from bakeoff.tasks.metric import Estimate

PEER = Path(__file__).parent / "peers" / "autogluon_tabular.py"


class Study(NamedTuple):
    path: str
    target: str
    least_peer_seconds: float = 0

    def prepare(self, *overrides: str) -> Run:
        kind = "amazon" if self.path == "amazon" else "table"
        source = f"data={kind}", f"data.path={DATA / self.path}", f"data.target='{self.target}'"
        return prepare(*source, *overrides)

    def cells(self, part: str) -> pd.DataFrame:
        path = DATA / self.path
        return pd.read_csv(path / f"{part}.csv" if path.is_dir() else path)


STUDIES = {
    "amazon": Study("amazon", "price", 240),
    "myntra": Study("myntra/catalog.csv", "Price (INR)"),
    "king_county": Study("tables/king_county.csv", "price"),
    "santander": Study("tables/santander.csv.gz", "TARGET"),
    "mammography": Study("tables/mammography.csv", "label"),
    "bbc": Study("news/bbc.csv.gz", "topic"),
}
TEXT_WITH_PRICES = ("amazon", "myntra")


def ask_peer(
    python: str, study: Study, run: Run, scored: Split, seconds: float | None
) -> dict[str, Any]:
    """It gets the file's own cells for all our rows but those scored, and holds out its own."""
    data, folder = run.dataset, scratch()
    known = pd.concat([part.target for part in (data.train, data.val) if part is not scored])
    train = study.cells("train").loc[known.index]
    train.assign(**{study.target: data.schema.encode(known)}).to_csv(
        folder / "train.csv", index=False
    )
    test = study.cells("test" if scored is data.test else "train").loc[scored.target.index]
    test.drop(columns=study.target).to_csv(folder / "test.csv", index=False)
    arguments = [folder, study.target, data.schema.task, run.context.metric, joblib.cpu_count()]
    command = [python, PEER, *arguments, *([seconds] if seconds else [])]
    done = subprocess.run(
        list(map(str, command)),
        capture_output=True,
        text=True,
        timeout=seconds and 2 * seconds + 90,
    )
    if done.returncode:
        raise RuntimeError(f"AutoGluon failed: {done.stderr[-1500:]}")
    return json.loads((folder / "peer.json").read_text())


def estimate(run: Run, scored: Split, outputs: Any) -> Estimate:
    scoring, predicted = (
        run.evaluator.scoring,
        run.dataset.schema.frame(outputs, scored.inputs.index),
    )
    return scoring.estimate(run.context.metric, scoring.rows(scored, predicted))


def compare(name: str, options: argparse.Namespace) -> float:
    """Prints the result, and returns the share by which ours is better."""
    study = STUDIES[name]
    run = study.prepare("model=ensemble", *options.overrides)
    seconds, _ = timed(lambda: fit(run))
    scored = run.dataset.val if options.rehearse else run.dataset.test
    predict_seconds, predicted = timed(lambda: run.model.predict(scored.inputs))
    ours, metric = estimate(run, scored, predicted[run.dataset.schema.outputs]), run.context.metric
    print(
        f"{name}, {metric} on {len(scored):,} {'validation' if options.rehearse else 'test'} rows\n"
        f"  ours       {ours.value:.5g}, fitted in {seconds:.0f} s, "
        f"predicted in {predict_seconds:.1f} s",
        flush=True,
    )
    limit = max(2 * seconds, study.least_peer_seconds)
    try:
        peer = ask_peer(options.python, study, run, scored, limit)
    except (RuntimeError, subprocess.TimeoutExpired) as error:
        print(error, flush=True)
        return np.nan
    theirs = estimate(run, scored, peer["outputs"])
    gap, margin = ours.value - theirs.value, paired_margins([ours, theirs], scored.units)[0, 1]
    gain = -run.evaluator.scoring.metrics[metric].sign * gap / theirs.value
    print(
        f"  AutoGluon  {theirs.value:.5g}, fitted in {peer['seconds']:.0f} s of {limit:.0f} s: "
        f"{', '.join(peer['models'])}\n"
        f"  difference {gap:+.4g} (paired 95% interval {gap - margin:+.4g} to {gap + margin:+.4g})"
        f": ours is {abs(gain):.2%} {'better' if gain >= 0 else 'worse'}",
        flush=True,
    )
    return gain


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python", help="the Python of AutoGluon's environment")
    parser.add_argument("overrides", nargs="*", help="for our runs, such as data.split_seed=1")
    parser.add_argument("--studies", nargs="+", choices=STUDIES, default=list(STUDIES))
    parser.add_argument(
        "--rehearse",
        action="store_true",
        help="score the validation rows, which neither side then trains on, and no test rows",
    )
    options = parser.parse_args()
    say_machine()
    gains = {name: compare(name, options) for name in options.studies}
    if all(name in gains for name in TEXT_WITH_PRICES):
        mean = np.mean([gains[name] for name in TEXT_WITH_PRICES])
        print(f"Text with prices: {mean:.1%} less error on average")
