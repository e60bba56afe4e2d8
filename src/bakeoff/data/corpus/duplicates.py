"""Finds documents that are copies, or near copies, from a few numbers kept for each."""

import hashlib
import zlib
from itertools import combinations

import numpy as np
import pandas as pd

from bakeoff.data.copies import BOILERPLATE_ROWS, LARGEST_UNIT_SHARE, connect

SKETCH_SENTENCES, SHORTEST_SENTENCE = 5, 40
WIDTH = 1 + SKETCH_SENTENCES


def sketch(text: str) -> list[int]:
    """A digest of the text, whatever its case and spacing, then its lowest sentence digests.

    Documents that share most of their sentences very likely share two of the lowest five.
    """
    folded = " ".join(text.casefold().split()).encode()
    whole = int.from_bytes(hashlib.blake2b(folded, digest_size=8).digest())
    sentences = {zlib.crc32(s) for s in folded.split(b". ") if len(s) >= SHORTEST_SENTENCE}
    return [whole, *sorted(sentences), *[0] * SKETCH_SENTENCES][:WIDTH]


def find_units(sketches: np.ndarray) -> np.ndarray:
    """A number per document, equal for copies."""
    exact, _ = pd.factorize(sketches[:, 0])
    lowest = sketches[np.unique(exact, return_index=True)[1], 1:].T
    pairs = np.concatenate([np.where(b, a << 32 | b, 0) for a, b in combinations(lowest, 2)])
    codes, _ = pd.factorize(pairs)
    # Sentences that many different documents share are boilerplate, and link nothing.
    codes[(pairs == 0) | (np.bincount(codes)[codes] > BOILERPLATE_ROWS)] = -1
    units = connect(lowest.shape[1], [codes])
    chained = np.bincount(units).max() > max(BOILERPLATE_ROWS, LARGEST_UNIT_SHARE * len(units))
    return exact if chained else units[exact]
