"""`model=lambdamart`: LightGBM's trees, grown to order each list."""

from collections.abc import Iterator
from typing import Any

import lightgbm
import numpy as np
import pandas as pd

from bakeoff.errors import require, require_choice, require_positive
from bakeoff.features.list_features import ListFeatures, has_texts
from bakeoff.features.lists import Lists
from bakeoff.features.negatives import with_negatives
from bakeoff.models.classical.lightgbm_model import LightGBM
from bakeoff.schema import QUERY_ID, Role, Split, Task
from bakeoff.tasks.grading import Grading
from bakeoff.training.context import FitContext

# LightGBM's own limit. A longer list trains in parts.
LONGEST_LIST = 10_000
# rank_xendcg doubles the gain at each grade, whatever the labels are.
FEW_GRADES = 5


class LambdaMART(LightGBM):
    """conf/model/lambdamart.yaml explains each setting."""

    tasks = (Task.RANKING,)  # type: ignore[assignment]

    def __init__(self, *, match_text: bool, negatives: int, **settings: Any) -> None:
        require_choice("model.match_text", match_text, (True, False))
        require_positive("model", int, 0, negatives=negatives)
        super().__init__(features=None, target_scale="plain", **settings)  # type: ignore[arg-type]
        self._match_text, self._negatives = match_text, negatives

    def check(self, context: FitContext) -> None:
        require(
            context.schema.names(Role.NUMBER) or (self._match_text and has_texts(context.schema)),
            "lambdamart needs numeric features, or the text of both queries and documents.",
        )

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema = schema = context.schema
        train = with_negatives(train, schema, self._negatives)
        self.numbers = ListFeatures(train.inputs, schema, self._match_text)
        x = self.numbers(train.inputs)
        self._boost(self._rounds_on(x, train, val, context), list(x), context)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.schema.frame(self._predict(self.numbers(inputs).to_numpy(float)), inputs.index)

    def _rounds_on(
        self, x: pd.DataFrame, train: Split, val: Split, context: FitContext
    ) -> Iterator[np.ndarray]:
        gains, levels = np.unique(Grading.of(self.schema).gains(train.target), return_inverse=True)
        usual = "rank_xendcg" if len(gains) <= FEW_GRADES else "lambdarank"
        parameters = self._settings(
            len(train), context, objective=usual, label_gain=gains.tolist(), eval_at=[10]
        )
        val_x = self.numbers(val.inputs).to_numpy(float)
        rows = lightgbm.Dataset(x.to_numpy(float), levels, group=_groups(train), params=parameters)
        # The evaluator has the validation labels; LightGBM only keeps the scores up to date.
        watched = rows.create_valid(val_x, np.zeros(len(val)), group=_groups(val))
        yield from self._updates(parameters, rows, watched)

    def _outputs(self, raw: np.ndarray) -> np.ndarray:
        return raw

    def _train_loss(self) -> float:
        _, _, value, higher_is_better = self._booster.eval_train()[0][:4]
        return 1 - value if higher_is_better else value


def _groups(split: Split) -> list[int]:
    sizes = Lists(split.inputs[QUERY_ID]).sizes.tolist()
    return [min(size - at, LONGEST_LIST) for size in sizes for at in range(0, size, LONGEST_LIST)]
