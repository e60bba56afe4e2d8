"""How `ensemble` keeps to its time limit, and its time and memory on a large catalogue.

The large one is Amazon's training products, repeated with words dropped and model numbers added.
"""

import argparse

import numpy as np
import pandas as pd
from benchmark_ensemble import STUDIES
from common import fit, prepare, say_machine, scratch, timed

from bakeoff.evaluation.cost import measure_cost
from bakeoff.run import Run


def write_catalogue(rows: int) -> str:
    rng, file = np.random.default_rng(0), scratch() / "catalogue.csv"
    table: pd.DataFrame = (
        STUDIES["amazon"].cells("train").sample(rows, replace=True, random_state=0)
    )
    for name in ("title", "text"):
        table[name] = [
            " ".join(word for word in text.split() if rng.random() > 0.2) + f" m{rng.integers(1e7)}"
            for text in table[name].fillna("")
        ]
    table.assign(price=(table.price * rng.lognormal(0, 0.3, rows)).round(2)).to_csv(
        file, index=False
    )
    return str(file)


def report(run: Run, limit: float | None) -> None:
    seconds, _ = timed(lambda: fit(run))
    val, details = run.dataset.val, run.context.details
    predict_seconds, predicted = timed(lambda: run.model.predict(val.inputs))
    run.model.save(scratch())
    peak = measure_cost(seconds, predict_seconds, len(val), run.config["rates"], 1)[
        "peak_memory_gb"
    ]
    print(
        f"{details['rows_used']:,} rows fitted in {seconds:.1f} s"
        + (f", {seconds / limit:.2f} of the limit" if limit else "")
        + f"; validation MAE {run.evaluator.validate(predicted.to_numpy()).value:.1f}"
        f"; {len(val) / predict_seconds:,.0f} rows predicted a second; peak {peak:.1f} GB"
        f"; left out: {', '.join(details['left_out']) or 'none'}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limits", nargs="*", type=float, default=[5, 10, 20], help="seconds")
    parser.add_argument("--rows", type=int, help="of a large catalogue, in place of Amazon's own")
    options = parser.parse_args()
    say_machine()
    large = options.rows and (f"data.path={write_catalogue(options.rows)}", "data.target=price")
    for limit in options.limits or [None]:
        own = "model=ensemble", f"model.time_limit={limit or 'null'}"
        if large:
            report(prepare(*large, "data.test_size=0.01", *own), limit)
        else:
            report(STUDIES["amazon"].prepare(*own), limit)
