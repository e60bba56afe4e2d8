"""TF-IDF of word and character n-grams, in blocks: the whole row, and each column apart."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.preprocessing import normalize

from bakeoff.console import progress
from bakeoff.features.hashing import count_ngrams, count_runs
from bakeoff.features.terms import Terms
from bakeoff.features.words import WORD, documents, word_columns
from bakeoff.schema import Role, Schema

TOKEN, SLOT_BITS = rf"\d+\.\d+|{WORD}", 22
CHUNK_ROWS, MOST_KEPT_ROWS, MOST_NGRAMS, MOST_BLOCK_COLUMNS = 5000, 100_000, 2_000_000, 4
# A title or a name, whose model numbers and misspellings are told by their characters.
SHORT_TEXT = 150
# Each block's share of a row's squared length.
WEIGHTS = {"words": 1.5, "pairs": 0.5, "column": 0.5, "fields": 0.5, "characters": 0.7}


class NgramBlocks:
    """Rows have length at most 1, and the commonest n-grams come first. No label is read."""

    def fit_transform(self, train: pd.DataFrame, schema: Schema) -> Any:
        self.columns = word_columns(schema, Role.CATEGORY) if word_columns(schema) else {}
        self.apart = list(word_columns(schema))[:MOST_BLOCK_COLUMNS]
        lengths = {name: train[name].str.len().mean() for name in schema.names(Role.TEXT)}
        self.short = [name for name, length in lengths.items() if length <= SHORT_TEXT][:1]
        self.rows = len(train)
        # A large table is read twice, as holding its counts too would double the peak memory.
        kept = list(self._chunks(train)) if len(train) <= MOST_KEPT_ROWS else None
        seen = np.zeros(0, np.int32)
        for blocks in kept or self._chunks(train):
            seen = seen if seen.size else np.zeros(len(blocks) << SLOT_BITS, np.int32)
            for at, (_, counts) in enumerate(blocks):
                np.add.at(seen, counts.indices + (at << SLOT_BITS), np.int32(1))
        used = np.flatnonzero(seen > 0)
        self.slots = used[np.argsort(-seen[used], kind="stable")[:MOST_NGRAMS]].astype(np.int32)
        self.seen = seen[self.slots]
        return self._weighted(kept or self._chunks(train), len(train))

    def transform(self, inputs: pd.DataFrame) -> Any:
        return self._weighted(self._chunks(inputs), len(inputs))

    def _weighted(self, counted: Iterable[list[tuple[float, Any]]], rows: int) -> Any:
        if not len(self.slots) or not rows:
            return sparse.csr_matrix((rows, len(self.slots)), dtype=np.float32)
        known = pd.Index(self.slots)
        # An unknown n-gram, at -1, is as rare as any and still takes up its share of the row.
        rarity = 1 + np.log((self.rows + 1) / (np.r_[self.seen, 1] + 1), dtype=np.float32)
        chunks = []
        for blocks in counted:
            total, parts = sum(weight for weight, _ in blocks), []
            for at, (weight, counts) in enumerate(blocks):
                column = known.get_indexer(counts.indices + (at << SLOT_BITS)).astype(np.int32)
                counts.data = (1 + np.log(counts.data)) * rarity[column]
                values = normalize(counts).data * (weight / total) ** 0.5 * (column >= 0)
                shape = (counts.shape[0], len(known))
                parts.append(sparse.csr_matrix((values, column.clip(0), counts.indptr), shape))
            chunks.append(sum(parts[1:], parts[0]))
        return sparse.vstack(chunks, "csr")

    def _chunks(self, inputs: pd.DataFrame) -> Iterator[list[tuple[float, Any]]]:
        for start in progress("reading words", range(0, len(inputs), CHUNK_ROWS)):
            if self.columns:
                yield self._blocks(inputs.iloc[start : start + CHUNK_ROWS])

    def _blocks(self, inputs: pd.DataFrame) -> list[tuple[float, Any]]:
        """Each block's weight and hashed counts."""
        words, pairs, blocks = {}, {}, []
        for name, is_json in self.columns.items():
            texts = documents(inputs, {name: is_json})
            words[name], pairs[name] = count_ngrams(Terms(texts, TOKEN), range(1, 3), SLOT_BITS)
            if name in self.short:
                texts = [
                    f" {' '.join(re.findall(TOKEN, t.lower()))} "[: 2 * SHORT_TEXT] for t in texts
                ]
                letters = np.frombuffer("".join(texts).encode("utf-32-le"), np.uint32)
                runs = [count_runs(letters, list(map(len, texts)), n, SLOT_BITS) for n in (3, 5)]
                blocks.append((WEIGHTS["characters"], runs[0] + runs[1]))
            if name in self.apart and len(self.apart) > 1:
                blocks.append((WEIGHTS["column"], words[name].copy()))
            if name in self.apart and is_json:
                blocks.append((WEIGHTS["fields"], pairs[name].copy()))
        whole = [(WEIGHTS["words"], sum(words.values())), (WEIGHTS["pairs"], sum(pairs.values()))]
        return whole + blocks
