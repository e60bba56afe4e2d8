"""Saves a model's fitted state with skops, which runs no code of the file's choosing on loading."""

import json
from pathlib import Path
from typing import Any

import scipy.stats  # noqa: F401  It fails to load while torch is hidden.

from bakeoff.errors import distrust, examples, require
from bakeoff.imports import hiding, own_class
from bakeoff.schema import Schema

# skops walks all of sklearn, whose array support would load torch.
with hiding("torch"):
    import skops.io

STATE = "state.skops"
# Beside skops' own list and our own classes.
TRUSTED = {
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
        foreign = sorted(name for name in set(types) - TRUSTED if not own_class(name))
        require(trust or not foreign, distrust(folder.parent, examples(foreign)))
        state = skops.io.load(folder / STATE, trusted=types)
        vars(self).update(state, schema=Schema.from_dict(json.loads(state["schema"])))
