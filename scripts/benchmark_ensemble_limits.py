"""How `ensemble` keeps to its time limit."""

import argparse

from benchmark_ensemble import STUDIES
from common import fit, say_machine, timed

from bakeoff.run import Run


def report(run: Run, limit: float) -> None:
    seconds, _ = timed(lambda: fit(run))
    details, predicted = run.context.details, run.model.predict(run.dataset.val.inputs)
    print(
        f"{details['rows_used']:,} rows in {seconds:.1f} s, {seconds / limit:.2f} of the limit"
        f"; validation MAE {run.evaluator.validate(predicted.to_numpy()).value:.1f}"
        f"; left out: {', '.join(details['left_out']) or 'none'}",
        flush=True,
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--limits", nargs="+", type=float, default=[5, 10, 20], help="seconds")
    say_machine()
    for limit in parser.parse_args().limits:
        report(STUDIES["amazon"].prepare("model=ensemble", f"model.time_limit={limit}"), limit)
