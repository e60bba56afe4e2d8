"""`tfidf_linear`'s fit against a bare sklearn script that does the same fits."""

import numpy as np
import pandas as pd
from common import DATA, fit, prepare, say_machine, timed
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import Ridge

SCALES = [(np.asarray, np.asarray), (np.sqrt, np.square), (np.log1p, np.expm1)]


def bare(train: pd.DataFrame, val: pd.DataFrame) -> float:
    texts = [rows.drop(columns="price").fillna("").agg(" ".join, axis=1) for rows in (train, val)]
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True, token_pattern=r"\w+")
    x, val_x = words.fit_transform(texts[0]), words.transform(texts[1])
    guesses = [back(Ridge(0.2).fit(x, to(train.price)).predict(val_x)) for to, back in SCALES]
    return min((val.price - guess).abs().mean() for guess in guesses)


if __name__ == "__main__":
    say_machine()
    run = prepare("data=amazon", f"data.path={DATA / 'amazon'}", "model=tfidf_linear")
    table = pd.read_csv(DATA / "amazon" / "train.csv")
    train, val = (table.loc[split.target.index] for split in (run.dataset.train, run.dataset.val))
    pairs = [(timed(lambda: fit(run))[0], *timed(lambda: bare(train, val))) for _ in range(3)]
    ours, theirs, error = np.median(pairs, axis=0)
    our_error = run.evaluator.validate(run.model.predict(run.dataset.val.inputs).to_numpy()).value
    print(f"ours {ours:.2f} s, validation MAE {our_error:.1f}")
    print(f"bare {theirs:.2f} s, validation MAE {error:.1f}; ours takes {ours / theirs:.2f}x")
