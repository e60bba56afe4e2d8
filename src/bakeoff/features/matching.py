"""How well a document's words match its query's: BM25 and its relatives."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
import Stemmer
from scipy import sparse

from bakeoff.errors import require, require_choice, require_positive
from bakeoff.features.terms import Terms
from bakeoff.schema import DOCUMENT, QUERY, QUERY_ID

# Chinese and Japanese have no spaces, and Korean joins endings on: each character is a term.
TERM = "[^\\W\u3040-\u9fff\uac00-\ud7af]+|[\u3040-\u9fff\uac00-\ud7af]"
MOST_POSTINGS, QUERIES_AT_A_TIME = 2000, 500


class _Hits(NamedTuple):
    """An entry for each term of each row's query."""

    row: np.ndarray
    term: np.ndarray
    in_query: np.ndarray
    in_document: np.ndarray


class Matching:
    """How rare a term is comes from the training documents, so a row's score is its own."""

    def __init__(self, *, k1: float = 1.2, b: float = 0.75, stem: bool = True) -> None:
        require_positive("model", float, 0, k1=k1)
        require(type(b) in (int, float) and 0 <= b <= 1, f"model.b={b} must be from 0 to 1.")
        require_choice("model.stem", stem, (True, False))
        self.k1, self.b, self.stem = k1, b, stem

    def fit(self, documents: pd.Series) -> Matching:
        terms = self._terms(documents)
        # As one string, which is stored many times as fast as a list.
        self.vocabulary, self.holding = " ".join(terms.names), terms.texts_holding()
        self.documents, self.usual_length = len(terms.lengths), max(terms.lengths.mean(), 1)
        return self

    def bm25(self, inputs: pd.DataFrame) -> np.ndarray:
        terms, queries, documents = self._read(inputs)
        hits = _hits(terms.counts(), queries, documents)
        return self._bm25(hits, self._rarity(terms), terms.lengths[documents])

    def features(self, inputs: pd.DataFrame) -> pd.DataFrame:
        terms, queries, documents = self._read(inputs)
        counts, rarity, length = terms.counts(), self._rarity(terms), terms.lengths[documents]
        hits, pairs = (_hits(each, queries, documents) for each in (counts, terms.pair_counts()))

        def share(of: _Hits, weights: np.ndarray) -> np.ndarray:
            found, wanted = (
                np.bincount(of.row, w, len(inputs))
                for w in (weights * (of.in_document > 0), weights)
            )
            return found / np.maximum(wanted, 1e-9)

        weights = hits.in_query * hits.in_document * rarity[hits.term] ** 2
        norms = np.sqrt(counts.power(2) @ rarity**2).clip(1e-9)
        columns = {
            "bm25": self._bm25(hits, rarity, length),
            "cosine": np.bincount(hits.row, weights, len(inputs))
            / norms[queries]
            / norms[documents],
            "terms found": share(hits, hits.in_query),
            "rare terms found": share(hits, rarity[hits.term]),
            "phrases found": share(pairs, pairs.in_query),
            "log length": np.log1p(length),
        }
        own = pd.DataFrame(columns, inputs.index)
        behind = own.groupby(inputs[QUERY_ID].to_numpy()).transform("max") - own
        others = {
            "query length": terms.lengths[queries],
            "distinct terms": np.diff(counts.indptr)[documents] / length.clip(1),
            "mean rarity": (counts @ rarity)[documents] / length.clip(1),
        }
        return own.join(behind.add_suffix(", behind the list's highest")).assign(**others)

    def nearest(
        self, queries: pd.Series, documents: pd.Series, most: np.ndarray
    ) -> list[np.ndarray]:
        """For each query, the positions of its `most` best `documents` by BM25, in order."""
        terms = self._terms(pd.concat([queries, documents]))
        asked, known = np.split(terms.text_of_row, [len(queries)])
        counts, rarity = terms.counts(), self._rarity(terms)
        index = counts[known].tocoo()
        index.data = rarity[index.col] * self._saturated(
            index.data, terms.lengths[known][index.row]
        )
        # Common terms decide little, and would make each query visit every document.
        index.data *= np.bincount(index.col)[index.col] <= MOST_POSTINGS
        index = index.T.tocsr()
        index.eliminate_zeros()
        found: list[np.ndarray] = []
        for start in range(0, len(asked), QUERIES_AT_A_TIME):
            scores = counts[asked[start : start + QUERIES_AT_A_TIME]] @ index
            for low, high in pairwise(scores.indptr):
                at, values = scores.indices[low:high], scores.data[low:high]
                found.append(at[np.lexsort((at, -values))[: most[len(found)]]])
        return found

    def _read(self, inputs: pd.DataFrame) -> tuple[Terms, np.ndarray, np.ndarray]:
        terms = self._terms(pd.concat([inputs[QUERY], inputs[DOCUMENT]]))
        return terms, terms.text_of_row[: len(inputs)], terms.text_of_row[len(inputs) :]

    def _terms(self, texts: pd.Series) -> Terms:
        return Terms(texts, TERM, Stemmer.Stemmer("english", 0).stemWord if self.stem else None)

    def _rarity(self, terms: Terms) -> np.ndarray:
        """Lucene's IDF. A term that training never saw is the rarest."""
        at = pd.Index(self.vocabulary.split(), object).get_indexer([*terms.names] or [""])
        holding = np.r_[self.holding, 0][at]
        return np.log1p((self.documents - holding + 0.5) / (holding + 0.5))

    def _saturated(self, counts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        damping = self.k1 * (1 - self.b + self.b * lengths / self.usual_length)
        return counts / np.maximum(counts + damping, 1e-9)

    def _bm25(self, hits: _Hits, rarity: np.ndarray, lengths: np.ndarray) -> np.ndarray:
        each = rarity[hits.term] * self._saturated(hits.in_document, lengths[hits.row])
        # Rounded, so that sums which differ only in their order still tie.
        return np.bincount(hits.row, hits.in_query * each, len(lengths)).round(10)


def _hits(counts: sparse.csr_array, queries: np.ndarray, documents: np.ndarray) -> _Hits:
    asked = counts[queries].tocoo()
    found = counts[documents[asked.row], asked.col] if asked.nnz else np.zeros(0)
    return _Hits(asked.row, asked.col, asked.data, found)
