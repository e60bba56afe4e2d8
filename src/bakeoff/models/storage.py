"""Saves a model's fitted state with skops, which runs no code of the file's choosing on loading."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import scipy.special
import scipy.stats  # It fails to load while torch is hidden.

from bakeoff.errors import distrust, examples, require
from bakeoff.imports import hiding
from bakeoff.schema import Schema

# Or skops would search every loaded module for each of these, which takes a second.
for name, function in vars(scipy.special).items():
    if isinstance(function, np.ufunc) and function.__name__ == name:
        function.__module__ = "scipy.special"
# skops walks all of sklearn, whose array support and test helpers would load these.
with hiding("torch"), hiding("pytest"):
    import skops.io

STATE = "state.skops"
# Beside skops' own list. A file can have these built with any arguments and attributes, so a class
# that reads files or keys, or talks to a server, must never be here.
TRUSTED = {
    "bakeoff.features.attributes.Attributes",
    "bakeoff.features.examples.Examples",
    "bakeoff.features.feature_columns.FeatureColumns",
    "bakeoff.features.list_features.ListFeatures",
    "bakeoff.features.matching.Matching",
    "bakeoff.features.measures.Measures",
    "bakeoff.features.ngram_blocks.NgramBlocks",
    "bakeoff.features.ngrams.WordNgrams",
    "bakeoff.features.parts.PartsReader",
    "bakeoff.features.products.ProductFacts",
    "bakeoff.features.ridge.SparseRidge",
    "bakeoff.features.scales.TargetScale",
    "bakeoff.features.standardised.Scaler",
    "bakeoff.features.standardised.Standardised",
    "bakeoff.features.standardised.WordsAndColumns",
    "bakeoff.features.text_score.TextScore",
    "bakeoff.features.vocabulary.Vocabulary",
    "bakeoff.features.word2vec.MeanWord2Vec",
    "bakeoff.models.classical.kernel_block.KernelBlock",
    "bakeoff.models.classical.kernels.Weighing",
    "bakeoff.models.ensemble.correction.Correction",
    "bakeoff.models.ensemble.stack.Stack",
    "bakeoff.models.recommending.bpr.Bpr",
    "bakeoff.models.recommending.counts.LikeRate",
    "bakeoff.models.recommending.counts.Popularity",
    "bakeoff.models.recommending.ease.Ease",
    "bakeoff.models.recommending.names.Fame",
    "bakeoff.models.recommending.names.Words",
    "bakeoff.models.recommending.signals.Signals",
    "numpy.dtype",
    "scipy.sparse._csr.csr_matrix",
    "sklearn.calibration._CalibratedClassifier",
    "sklearn.calibration._SigmoidCalibration",
    "sklearn.tree._tree.Tree",
}


class Stored:
    """`save` and `load` for every attribute whose name has no leading underscore."""

    schema: Schema

    def save(self, folder: Path) -> None:
        state: dict[str, Any] = {k: v for k, v in vars(self).items() if not k.startswith("_")}
        skops.io.dump(state | {"schema": json.dumps(self.schema.to_dict())}, folder / STATE)

    def load(self, folder: Path, trust: bool = False) -> None:
        types = skops.io.get_untrusted_types(file=folder / STATE)
        foreign = sorted(set(types) - TRUSTED)
        require(trust or not foreign, distrust(folder.parent, examples(foreign)))
        state = skops.io.load(folder / STATE, trusted=types)
        vars(self).update(state, schema=Schema.from_dict(json.loads(state["schema"])))
