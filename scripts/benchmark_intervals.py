"""How many test rows the 90% prediction intervals hold, over 20 splits. About five minutes."""

import argparse

import numpy as np
from common import DATA, fit, prepare

from bakeoff.evaluation.conformal import USUAL_LEVEL, Conformal

STUDIES = {
    "amazon": ("amazon/train.csv", "price", "tfidf_linear"),
    "myntra": ("myntra/catalog.csv", "Price (INR)", "tfidf_linear"),
    "king_county": ("tables/king_county.csv", "price", "lightgbm"),
}


def one_split(study: str, model: str | None, seed: int) -> list[float]:
    file, target, usual = STUDIES[study]
    data = f"data.path={DATA / file}", f"data.target={target}", f"data.split_seed={seed}"
    run = prepare(*data, f"model={model or usual}")
    fit(run)
    scoring, dataset = run.evaluator.scoring, run.dataset
    val, test = (scoring.rows(s, run.model.predict(s.inputs)) for s in (dataset.val, dataset.test))
    conformal = Conformal.calibrated(val, USUAL_LEVEL, dataset.schema.nonnegative)
    ordered, quarter = test.sort_values("prediction"), len(test) // 4
    ends = [conformal.measure(part)["coverage"] for part in (ordered[:quarter], ordered[-quarter:])]
    return [*conformal.measure(test).values(), *ends]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=20)
    parser.add_argument("--model", help="default: tfidf_linear on text, else lightgbm")
    parser.add_argument("--only", choices=STUDIES)
    given = parser.parse_args()
    for study in [given.only] if given.only else STUDIES:
        splits = np.array([one_split(study, given.model, seed) for seed in range(given.splits)])
        covered, width, lowest, highest = splits.mean(0)
        print(
            f"{study}: {covered:.1%} (splits {min(splits[:, 0]):.1%} to {max(splits[:, 0]):.1%}), "
            f"median width {width:,.0f}; {lowest:.1%} of the lowest quarter of predictions, "
            f"{highest:.1%} of the highest",
            flush=True,
        )
