"""A row as the mean of its words' Word2Vec vectors, trained on the training rows."""

from collections.abc import Iterator
from importlib.util import find_spec

import numpy as np
import pandas as pd

from bakeoff.console import progress
from bakeoff.errors import require, require_positive
from bakeoff.features.terms import Terms
from bakeoff.features.words import WORD, documents, word_columns
from bakeoff.schema import Role, Schema, Split

ENOUGH_WORDS, MOST_EPOCHS = 2_000_000, 100


class MeanWord2Vec:
    def __init__(self, *, dimensions: int, window: int, epochs: int, min_count: int) -> None:
        self.settings = {
            "vector_size": dimensions,
            "window": window,
            "epochs": epochs,
            "min_count": min_count,
        }
        require_positive(
            "model.features",
            dimensions=dimensions,
            window=window,
            epochs=epochs,
            min_count=min_count,
        )

    def check(self, schema: Schema) -> None:
        require(
            word_columns(schema),
            "Word2Vec needs a text column, and this table has none. Try model=lightgbm, "
            "or name one with data.roles.COLUMN=text.",
        )
        require(find_spec("gensim"), "Word2Vec needs gensim. Run `bakeoff install-gensim`, once.")

    def fit_transform(self, train: Split, schema: Schema, seed: int) -> np.ndarray:
        from gensim.models import Word2Vec

        self.columns = word_columns(schema, Role.CATEGORY)
        terms = self._terms(train.inputs)
        words = terms.names.to_numpy()[terms.ids]
        distinct = [each.tolist() for each in np.split(words, terms.lengths.cumsum()[:-1])]
        sentences = [distinct[at] for at in terms.text_of_row]
        # One worker, as gensim repeats itself only then.
        model = Word2Vec(seed=seed, workers=1, **self.settings)
        model.build_vocab(sentences)
        require(len(model.wv), "No word is repeated. Set model.features.min_count=1.")
        # A small table needs more passes to see enough words.
        epochs = max(model.epochs, min(ENOUGH_WORDS // model.corpus_total_words, MOST_EPOCHS))
        total = len(sentences) * epochs
        model.train(
            progress("Word2Vec", _passes(sentences, epochs), total=total),
            total_examples=total,
            epochs=1,
        )
        # One string, as a list of words takes far longer to save and load.
        self.words, self.vectors = " ".join(model.wv.index_to_key), model.wv.vectors
        return self._means(terms)

    def transform(self, inputs: pd.DataFrame) -> np.ndarray:
        return self._means(self._terms(inputs))

    def _terms(self, inputs: pd.DataFrame) -> Terms:
        return Terms(documents(inputs, self.columns), WORD)

    def _means(self, terms: Terms) -> np.ndarray:
        at = pd.Index(self.words.split(), object).get_indexer(terms.names)
        known = np.flatnonzero(at >= 0)
        counts = terms.counts()[:, known]
        sums = counts @ self.vectors[at[known]].astype(float)
        return (sums / counts.sum(1).clip(1)[:, None])[terms.text_of_row]


def _passes(sentences: list[list[str]], epochs: int) -> Iterator[list[str]]:
    for _ in range(epochs):
        yield from sentences
