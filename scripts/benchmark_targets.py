"""Starting up, `predict` against bare sklearn, sweeps, the cache, and memory on large files."""

import argparse
import os
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import made_up
import psutil
from common import BAKEOFF, command, empty_the_cache, result_of, say_machine, scratch

BARE = (sys.executable, Path(__file__).parent / "peers/bare_sklearn.py")


def usual(work: Callable[[], float]) -> float:
    return median(work() for _ in range(3))


def catalogue(rows: int, words: int = 60, seed: int = 0) -> Path:
    made_up.catalogue(rows, words, seed).to_csv(file := scratch() / "rows.csv", index=False)
    return file


def training(file: Path, folder: Path, *more: str) -> list[str]:
    data = f"data.path={file}", "data.target=price", "data.drop=estimate"
    return ["train", *data, "logger=none", f"hydra.run.dir={folder}", *more]


def watched(*arguments: Any) -> tuple[float, float]:
    """A command's seconds, and the most memory that all its processes held together, in GB."""
    start, peak = time.perf_counter(), 0
    job = psutil.Popen([*BAKEOFF, *map(str, arguments)], stdout=subprocess.DEVNULL)
    while job.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(p.memory_info().rss for p in [job, *job.children(True)]))
        time.sleep(0.05)
    assert job.returncode == 0
    return time.perf_counter() - start, peak / 1e9


def start() -> None:
    for words in (
        "train --help",
        "train model=lama_qlora",
        "train data.path=absent.csv data.target=price",
        "predict absent new.csv",
        "compare absent",
    ):
        seconds = usual(partial(command, *words.split(), fails="help" not in words))
        print(f"{words}: {seconds:.2f} s")


def predict() -> None:
    file, run, model, out = catalogue(5000), scratch(), scratch() / "model", scratch() / "out.csv"
    command(*training(file, run, "data.test_size=0.01", "data.val_size=0.01"))
    command("fit", file, model, program=BARE)
    for rows in (100, 10_000, 100_000):
        new = catalogue(rows, seed=1)
        ours = usual(partial(command, "predict", run, new, "-o", out))
        bare = usual(partial(command, "predict", model, new, out, program=BARE))
        print(f"predict {rows:,} rows: {ours:.2f} s, bare sklearn {bare:.2f} s: {ours / bare:.2f}x")


def sweep() -> None:
    def instant(*more: str) -> float:
        return command(
            "train", "model=constant", "logger=none", f"hydra.run.dir={scratch()}", *more
        )

    one, ten = usual(instant), usual(partial(instant, "-m", "seed=range(10)"))
    print(f"one instant job {one:.1f} s, ten {ten:.1f} s: {ten / one:.2f}x")


def word2vec() -> None:
    file = catalogue(5000)
    for limit in ("0", "20"):
        empty_the_cache()
        os.environ["BAKEOFF_CACHE_GB"], runs = limit, scratch()
        seconds = command(*training(file, runs, "-m", "model=w2v_linear,w2v_svr,w2v_forest"))
        fits = [f"{result_of(run)['cost']['fit_seconds']:.1f}" for run in sorted(runs.glob("?_*"))]
        print(
            f"Word2Vec sweep, cache of {limit} GB: {seconds:.1f} s; reported fits {', '.join(fits)}"
        )
    os.environ["BAKEOFF_CACHE_GB"] = "0"


def stream() -> None:
    piece, run = catalogue(50_000, 200), scratch()
    command(*training(piece, run, "data.max_train_rows=2000", "data.max_test_rows=100"))
    header, _, body = piece.read_bytes().partition(b"\n")
    for copies in (1, 10):
        with piece.open("wb") as file:
            file.writelines([header, b"\n", *[body] * copies])
        seconds, peak = watched("predict", run, piece, "-o", run / "out.csv")
        print(f"predict {piece.stat().st_size / 1e9:.2f} GB: {seconds:.0f} s in {peak:.2f} GB")


@cache
def large_catalogue(rows: int) -> Path:
    return catalogue(rows, 200)


def large(model: str) -> None:
    """With the cache on, as by default, and empty."""
    os.environ["BAKEOFF_CACHE_GB"] = "20"
    for rows in (40_000, 400_000):
        empty_the_cache()
        words = training(large_catalogue(rows), run := scratch(), f"model={model}")
        seconds, peak = watched(*words)
        fit, error = result_of(run)["cost"]["fit_seconds"], result_of(run)["metrics"]["mae"]
        print(
            f"{model}, {rows:,} products: {seconds:.0f} s (fit {fit:.0f}) in {peak:.1f} GB, "
            f"MAE {error:.1f}",
            flush=True,
        )


if __name__ == "__main__":
    parts = {part.__name__: part for part in (start, predict, sweep, word2vec, stream)}
    parts |= {model: partial(large, model) for model in ("tfidf_linear", "lightgbm", "ensemble")}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"default: {' '.join(parts)}")
    say_machine()
    for name in parser.parse_args().parts or parts:
        parts[name]()
