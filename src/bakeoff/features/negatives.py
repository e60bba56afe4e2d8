"""Irrelevant documents for training lists that have too few, taken from other queries' lists.

A model that has seen only answers to the right question learns nothing about wrong ones.
"""

import numpy as np
import pandas as pd

from bakeoff.features.lists import Lists, content_order
from bakeoff.features.matching import Matching
from bakeoff.schema import DOCUMENT, QUERY, QUERY_ID, Role, Schema, Split
from bakeoff.tasks.grading import Grading

# With this share of irrelevant rows, the data shows well enough what they are like.
ENOUGH = 0.25


def with_negatives(train: Split, schema: Schema, least: int) -> Split:
    """Tops each list up to `least` rows of no gain, with those that BM25 would confuse with it.

    Lists with features of their own are left alone: a borrowed document would have none.
    """
    grading, inputs = Grading.of(schema), train.inputs
    irrelevant = grading.gains(train.target) == 0
    if schema.names(Role.NUMBER) or QUERY not in schema.columns or irrelevant.mean() >= ENOUGH:
        return train
    lists = Lists(inputs[QUERY_ID])
    lacking = least - np.bincount(lists.of_row, irrelevant).astype(int)
    if not (short := np.flatnonzero(lacking > 0)).size:
        return train
    text, documents = pd.factorize(inputs[DOCUMENT])
    judged, firsts = set(zip(train.units, text, strict=True)), lists.starts[short]
    reach = least + np.bincount(train.units)[train.units[firsts]]
    pool = pd.Series(documents)
    # With the usual b they would be longer than other documents, and length would give them away.
    nearest = Matching(b=1.0).fit(pool).nearest(inputs[QUERY].iloc[firsts], pool, reach)
    chosen = [
        [at for at in near if (train.units[first], at) not in judged][:count]
        for first, near, count in zip(firsts, nearest, lacking[short], strict=True)
    ]
    rows = np.r_[np.arange(len(train)), firsts.repeat([len(each) for each in chosen])]
    texts = documents[np.concatenate([text, *chosen]).astype(int)]
    grown = inputs.iloc[rows].reset_index(drop=True).assign(**{DOCUMENT: texts})
    labels = train.target.reset_index(drop=True).reindex(grown.index, fill_value=grading.zero)
    order = content_order(grown)
    return Split(grown.iloc[order], labels.iloc[order], train.units[rows][order])
