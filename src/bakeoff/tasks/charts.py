"""Each task's chart, and the charts of how a model trained."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bakeoff.tasks.list_metrics import Ranked
from bakeoff.tasks.pictures import blank
from bakeoff.tasks.places import Places
from bakeoff.tasks.regression import RELATIVE_LIMITS, RegressionScoring, hit_bands
from bakeoff.tasks.scoring import Scoring

BAND_STYLES = (("#1b9e55", "o"), ("#f0961e", "^"), ("#d7302a", "x"))
BLUE = "#2b6cb0"
MOST_POINTS, MOST_CLASSES, MOST_BARS = 5000, 20, 20


def titled(title: str, wide: bool = False) -> Figure:
    figure = blank(12, 4) if wide else blank(6, 5.4)
    figure.suptitle(title)
    return figure


def class_chart(scoring: Scoring, rows: pd.DataFrame, title: str) -> Figure:
    truth, outputs = scoring.arrays(rows)
    classes = [str(name)[:20] for name in scoring.schema.classes]
    figure = titled(title, wide="roc_auc" in scoring.metrics)
    confusion, *others = figure.subplots(
        1, 3 if "roc_auc" in scoring.metrics else 1, squeeze=False
    )[0]
    _confusion(confusion, truth, outputs.argmax(1), classes)
    for draw, axes in zip((_roc, _calibration), others, strict=False):
        draw(axes, truth, outputs, classes)
    return figure


def language_chart(scoring: Scoring, rows: pd.DataFrame, title: str) -> Figure:
    figure, (sizes, outputs) = titled(title), scoring.arrays(rows)
    _bits_against_length(figure.subplots(), sizes, outputs[:, 0])
    return figure


def regression_chart(scoring: RegressionScoring, rows: pd.DataFrame, title: str) -> Figure:
    figure, (truth, guess) = titled(title), scoring.arrays(rows)
    _truth_against_guess(figure.subplots(), truth, guess, scoring)
    return figure


def ranking_chart(ranked: Ranked, scores: Sequence[np.ndarray], metric: str, title: str) -> Figure:
    """`scores` are each query's: by the model, and with all its documents tied."""
    figure, places = titled(title, wide=True), ranked.places
    by_place, by_query = figure.subplots(1, 2)
    sizes = places.total()
    ranks = np.arange(1, min(np.quantile(sizes, 0.75), MOST_BARS) + 1).astype(int)

    def mean_gains(places: Places, gains: np.ndarray) -> list[float]:
        at = [places.earned(gains, np.arange(1, k + 1) == k).sum() for k in ranks]
        return [total / np.sum(sizes >= k) for total, k in zip(at, ranks, strict=True)]

    chance = places.total(ranked.gains) / sizes
    by_place.plot(ranks, mean_gains(*ranked.judged.ideal), "--", color="#555", label="best order")
    by_place.plot(ranks, mean_gains(places, ranked.gains), "o-", color=BLUE, label="this model")
    by_place.plot(
        ranks, [chance[sizes >= k].mean() for k in ranks], ":", color="#555", label="random order"
    )
    by_place.set(title="Gain at each rank", xlabel="rank", ylabel="mean gain", xticks=ranks)
    by_place.legend()

    own, tied = (each[:: len(each) // MOST_POINTS + 1] for each in scores)
    by_query.scatter(tied, own, 12, BLUE, alpha=0.6)
    by_query.plot([0, 1], [0, 1], ":", color="#555")
    worse = np.mean(scores[0] < scores[1] - 1e-9)
    by_query.set(
        title=f"Each query: {worse:.0%} do worse than a random order",
        xlabel=f"{metric} with all documents tied",
        ylabel=f"{metric} of this model",
    )
    return figure


def curves_chart(curves: Mapping[str, Mapping[int, float]]) -> Figure:
    figure = blank(4.2 * len(curves), 3)
    panels = figure.subplots(1, len(curves), squeeze=False)[0]
    for axes, (name, points) in zip(panels, curves.items(), strict=True):
        marker = "o" if len(points) < 30 else ""
        axes.plot(list(points), list(points.values()), color=BLUE, marker=marker, linewidth=1.2)
        axes.set(title=name, xlabel="step")
    return figure


def importance_chart(importance: Mapping[str, float]) -> Figure:
    top = pd.Series(importance).nlargest(MOST_BARS)[::-1]
    figure = blank(6, 1 + 0.22 * len(top))
    axes = figure.subplots()
    axes.barh(range(len(top)), top, color=BLUE, tick_label=[name[:40] for name in top.index])
    axes.set(title="Feature importance", xlabel="share of the trees' gain")
    return figure


def _truth_against_guess(
    axes: Axes, truth: np.ndarray, guess: np.ndarray, scoring: RegressionScoring
) -> None:
    bands = hit_bands(truth, guess, scoring.hit_absolute)
    amounts = [f" or {amount:g}" for amount in scoring.hit_absolute or ()] or ["", ""]
    labels = [f"within {s:.0%}{a}" for s, a in zip(RELATIVE_LIMITS, amounts, strict=True)]
    shown = np.arange(len(truth)) % (len(truth) // MOST_POINTS + 1) == 0
    for band, label in enumerate([*labels, "further off"]):
        (colour, marker), at = BAND_STYLES[band], shown & (bands == band)
        label = f"{label}: {np.mean(bands == band):.0%}"
        axes.scatter(truth[at], guess[at], 12, colour, marker=marker, alpha=0.6, label=label)
    ends = [min(truth.min(), guess.min()), max(truth.max(), guess.max())]
    axes.plot(ends, ends, color="#555", linewidth=1)
    name = scoring.schema.target
    axes.set(xlabel=f"true {name}", ylabel=f"predicted {name}")
    axes.legend(loc="upper left")


def _bits_against_length(axes: Axes, sizes: np.ndarray, bits: np.ndarray) -> None:
    shown, overall = slice(None, None, len(sizes) // MOST_POINTS + 1), bits @ sizes / sizes.sum()
    axes.scatter(sizes[shown], bits[shown], 12, BLUE, alpha=0.6, label="a test document")
    axes.axhline(overall, color="#555", linewidth=1, label=f"all of them: {overall:.3f}")
    axes.set(xlabel="bytes", ylabel="bits per byte")
    if sizes.max() > 30 * sizes.min():
        axes.set_xscale("log")
    axes.legend(loc="upper right")


def _confusion(axes: Axes, truth: np.ndarray, guess: np.ndarray, classes: Sequence[str]) -> None:
    counts = np.zeros((len(classes), len(classes)), int)
    np.add.at(counts, (truth, guess), 1)
    shares = counts / counts.sum(1, keepdims=True).clip(1)
    shown = _commonest(truth, len(classes), MOST_CLASSES)
    counts, shares = counts[np.ix_(shown, shown)], shares[np.ix_(shown, shown)]
    axes.imshow(shares, cmap="Blues", vmin=0, vmax=1)
    for (i, j), count in np.ndenumerate(counts):
        if count or len(shown) < 8:
            colour, size = "white" if shares[i, j] > 0.5 else "black", 9 if len(shown) < 10 else 5
            axes.text(j, i, str(count), ha="center", va="center", color=colour, size=size)
    names = [classes[i] for i in shown]
    axes.set_xticks(range(len(shown)), names, rotation=45, ha="right")
    axes.set_yticks(range(len(shown)), names)
    axes.set(title="Confusion", xlabel="predicted", ylabel="true")


def _roc(axes: Axes, truth: np.ndarray, outputs: np.ndarray, classes: Sequence[str]) -> None:
    from sklearn.metrics import roc_curve

    for c in [1] if len(classes) == 2 else _commonest(truth, len(classes), 8):
        if (truth == c).any():
            axes.plot(*roc_curve(truth == c, outputs[:, c])[:2], label=classes[c])
    axes.plot([0, 1], [0, 1], ":", color="#555")
    axes.set(title="ROC", xlabel="false positive rate", ylabel="true positive rate")
    axes.legend(loc="lower right")


def _calibration(
    axes: Axes, truth: np.ndarray, outputs: np.ndarray, classes: Sequence[str]
) -> None:
    from sklearn.calibration import calibration_curve

    binary = len(classes) == 2
    said = np.ones_like(truth) if binary else outputs.argmax(1)
    probability = outputs[np.arange(len(truth)), said].clip(0, 1)
    bins = int(np.clip(len(truth) // 20, 2, 10))
    seen, stated = calibration_curve(
        truth == said, probability, pos_label=True, n_bins=bins, strategy="quantile"
    )
    top = min(1, 1.1 * max(seen.max(), stated.max()))
    axes.plot([0, top], [0, top], ":", color="#555")
    axes.plot(stated, seen, "o-", color=BLUE)
    subject = classes[1] if binary else "the predicted class"
    axes.set(
        title="Calibration", xlabel=f"stated probability of {subject}", ylabel="observed share"
    )


def _commonest(truth: np.ndarray, classes: int, most: int) -> np.ndarray:
    return np.sort(np.argsort(-np.bincount(truth, minlength=classes), kind="stable")[:most])
