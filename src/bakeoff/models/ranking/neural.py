"""`model=neural_ranker`: a small scoring network, as TF-Ranking would build."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from bakeoff.errors import require, require_choice, require_positive, require_share
from bakeoff.features.list_features import ListFeatures, has_texts
from bakeoff.features.lists import Lists, content_order, row_hashes
from bakeoff.features.negatives import with_negatives
from bakeoff.features.standardised import Scaler
from bakeoff.features.vocabulary import Vocabulary
from bakeoff.models.ranking.learner import Lesson, ListLearner
from bakeoff.models.ranking.network import Encoded, ScoringNetwork
from bakeoff.models.storage import Stored
from bakeoff.schema import QUERY_ID, Role, Split, Task
from bakeoff.training.context import FitContext
from bakeoff.training.devices import choose_hardware
from bakeoff.training.recipe import Recipe

WEIGHTS = "weights.safetensors"
READ_ROWS = 8192
OPTIMISERS: dict[str, Any] = {
    "adamw": partial(torch.optim.AdamW, fused=True),
    # With TensorFlow's starting sum, so that its learning rates carry over.
    "adagrad": partial(torch.optim.Adagrad, initial_accumulator_value=0.1),
}


class NeuralRanker(Stored):
    """conf/model/neural_ranker.yaml explains each setting."""

    tasks = (Task.RANKING,)

    def __init__(
        self,
        *,
        vocabulary: str | None,
        min_count: int,
        dimensions: int,
        match_text: bool,
        hidden: list[int],
        batch_norm: bool,
        dropout: float,
        group_size: int,
        loss: str,
        list_size: int,
        negatives: int,
        optimiser: str,
        learning_rate: float,
        weight_decay: float,
        **recipe: Any,
    ) -> None:
        require(isinstance(hidden, list), "model.hidden lists the layers' widths, as in [64,32].")
        for width in hidden:
            require_positive("model", hidden=width)
        require_positive("model", min_count=min_count, group_size=group_size)
        require_positive("model", int, 0, dimensions=dimensions)
        require_positive("model", float, learning_rate=learning_rate)
        require_share("model", dropout=dropout, weight_decay=weight_decay)
        require_choice("model.optimiser", optimiser, OPTIMISERS)
        require_choice("model.batch_norm", batch_norm, (True, False))
        require_choice("model.match_text", match_text, (True, False))
        self._lesson, self._recipe = Lesson(loss, list_size, negatives), Recipe(**recipe)
        require(group_size <= list_size, "model.group_size can't be above model.list_size.")
        self._file, self._min_count, self._match_text = vocabulary, min_count, match_text
        self._optimiser = partial(
            OPTIMISERS[optimiser], lr=learning_rate, weight_decay=weight_decay
        )
        self.shape: dict[str, Any] = {
            "dimensions": dimensions,
            "hidden": hidden,
            "batch_norm": batch_norm,
            "dropout": dropout,
            "group_size": group_size,
        }

    def check(self, context: FitContext) -> None:
        self.schema = schema = context.schema
        self._hardware = choose_hardware(context.trainer)._replace(dtype=torch.float32)
        self.texts = schema.names(Role.TEXT) if self.shape["dimensions"] else []
        self._given = None if self._file is None else Vocabulary.read(str(self._file))
        require(
            self.texts or schema.names(Role.NUMBER) or (self._match_text and has_texts(schema)),
            "The network has no input. Set model.dimensions above 0 to embed the text.",
        )

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        torch.manual_seed(context.seed)
        train = with_negatives(train, self.schema, self._lesson.negatives)
        texts = pd.Series(train.inputs[self.texts].to_numpy().ravel(), dtype=str)
        self.vocabulary = self._given or Vocabulary.learnt(texts, self._min_count)
        self.numbers = ListFeatures(train.inputs, self.schema, self._match_text)
        numbers = self.numbers(train.inputs)
        self.gappy = numbers.columns[numbers.isna().any()].tolist()
        self.scaler = Scaler(_tamed(numbers))
        x, val_x = self._encode(train.inputs, numbers), self._encode(val.inputs)
        self.shape |= {"numbers": x.numbers.shape[1], "texts": len(self.texts)}
        self._learner = learner = self._build().to(self._hardware.device)
        learner.study(
            *(x, train, val, partial(self._score, val_x, val.inputs), self._lesson, self._recipe),
            *(self._optimiser(learner.parameters()), self._hardware, context),
        )

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        order = content_order(inputs)
        ordered, scores = inputs.iloc[order], np.empty(len(inputs))
        scores[order] = self._score(self._encode(ordered), ordered)
        return self.schema.frame(scores, inputs.index)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._learner.save_weights(folder / WEIGHTS)

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self._learner = self._build().eval()
        self.restore(folder / WEIGHTS)

    def restore(self, checkpoint: Path) -> None:
        self._learner.load_weights(checkpoint)

    def _build(self) -> ListLearner:
        return ListLearner(ScoringNetwork(tokens=self.vocabulary.size, **self.shape))

    def _encode(self, inputs: pd.DataFrame, numbers: pd.DataFrame | None = None) -> Encoded:
        numbers = self.numbers(inputs) if numbers is None else numbers
        scaled = np.arcsinh(self.scaler(_tamed(numbers)))
        dense = np.concatenate([scaled, numbers[self.gappy].isna()], 1, dtype=np.float32)
        return Encoded(dense, [self.vocabulary(inputs[name]) for name in self.texts])

    @torch.no_grad()
    def _score(self, x: Encoded, inputs: pd.DataFrame) -> np.ndarray:
        lists = Lists(inputs[QUERY_ID])
        parts = [
            self._learner.network(x, rows, lists.sizes[np.unique(lists.of_row[rows])])
            for rows in lists.batches(READ_ROWS)
        ]
        # Rows that are alike must tie, whatever their groups and the rounding.
        scores = pd.Series(torch.cat(parts).cpu().double().numpy())
        return scores.groupby(row_hashes(inputs)).transform("mean").to_numpy()


def _tamed(numbers: pd.DataFrame) -> pd.DataFrame:
    """Counts such as clicks run over many orders of magnitude."""
    return np.sign(numbers) * np.log1p(numbers.abs())
