"""`tfidf_linear` as a script of one's own: `fit TABLE MODEL`, then `predict MODEL TABLE OUTPUT`."""

import pickle
import sys

import pandas as pd


def read(file: str) -> tuple[pd.DataFrame, pd.Series]:
    rows = pd.read_csv(file)
    return rows, rows.title + " " + rows.text + " " + rows.category + " " + rows.details


if sys.argv[1] == "fit":
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline

    rows, texts = read(sys.argv[2])
    model = make_pipeline(TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True), Ridge(0.2))
    with open(sys.argv[3], "wb") as file:
        pickle.dump(model.fit(texts, rows.price), file)
else:
    rows, texts = read(sys.argv[3])
    with open(sys.argv[2], "rb") as file:
        rows.assign(prediction=pickle.load(file).predict(texts)).to_csv(sys.argv[4], index=False)
