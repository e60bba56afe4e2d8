import numpy as np
import pandas as pd
import pytest
from support import executed

import bakeoff
from bakeoff.evaluation.conformal import Conformal


def rows(rng, count, power):
    guess = rng.lognormal(3, 1, count)
    errors = (rng.exponential(1, count) - 1) * guess**power
    return pd.DataFrame({"prediction": guess, "truth": guess + errors})


@pytest.mark.parametrize(("calibrating", "level"), [(19, 0.9), (99, 0.9), (99, 0.5)])
def test_skewed_errors_are_covered_at_the_level_on_average(calibrating, level):
    rng = np.random.default_rng(0)
    test = rows(rng, 3000, 1)
    shares = [
        Conformal.calibrated(rows(rng, calibrating, 1), level, False).measure(test)["coverage"]
        for _ in range(150)
    ]
    assert np.mean(shares) == pytest.approx(level, abs=0.025)


@pytest.mark.parametrize("power", [0, 1])
def test_widths_follow_the_errors_so_small_and_large_predictions_are_both_covered(power):
    rng = np.random.default_rng(0)
    conformal = Conformal.calibrated(rows(rng, 3000, power), 0.9, False)
    test = rows(rng, 8000, power).sort_values("prediction")
    for part in (test[:4000], test[4000:]):
        assert conformal.measure(part)["coverage"] == pytest.approx(0.9, abs=0.06)


def test_predict_adds_them_when_asked(cli, products, tmp_path):
    frame = products.drop(columns=["current_estimate", "returned"])
    run = executed(tmp_path / "run", "data.target=price", "data.val_size=0.2", frame=frame)
    test = frame.iloc[run.folder.predictions().row]
    test.to_csv("new.csv", index=False)
    assert cli("predict", "run", "new.csv", "--interval", "0.9", "-o", "out.csv").code == 0
    out = pd.read_csv("out.csv")
    assert list(out) == [*frame, "prediction", "lower", "upper"]
    assert ((out.lower >= 0) & out.prediction.between(out.lower, out.upper)).all()
    covered = out.price.between(out.lower, out.upper).mean()
    assert covered == run.folder.result["prediction_interval"]["coverage"] > 0.7

    model = bakeoff.load("run")
    assert list(model.predict(test)) == ["prediction"]
    for level, message in ((90, "between 0 and 1"), (0.999, "needs 1,999 validation rows")):
        with pytest.raises(bakeoff.UserError, match=message):
            model.predict(test, interval=level)
