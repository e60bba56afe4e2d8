"""Fits features once for all the jobs that have the same rows and settings."""

from typing import Any

import joblib

from bakeoff.cache import remembered
from bakeoff.digests import code_digest, content_digest
from bakeoff.features.base import Features
from bakeoff.schema import Schema, Split


def fit_features[F: Features](
    features: F, train: Split, schema: Schema, seed: int
) -> tuple[F, Any]:
    """The fitted features, which may be another object, and what they make of `train`."""

    def fit() -> tuple[F, Any]:
        return features, features.fit_transform(train, schema, seed)

    if not type(features).__module__.startswith("bakeoff."):  # its code could change unseen
        return fit()
    rows = content_digest(train.inputs), content_digest(train.target.to_frame())
    key = code_digest(), joblib.hash([features, train.units], "sha1"), repr(schema), rows, seed
    return remembered("features", key, fit)
