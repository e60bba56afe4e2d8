"""`wide_deep`: a linear model and a network over the same feature columns, added together."""

from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import Tensor, nn

from bakeoff.errors import require, require_choice, require_positive, require_share
from bakeoff.features.feature_columns import Columns, FeatureColumns
from bakeoff.features.reuse import fit_features
from bakeoff.features.scales import TargetScale, natural_scale
from bakeoff.models.storage import Stored
from bakeoff.schema import TABLE_TASKS, Split
from bakeoff.training.batches import even_batches
from bakeoff.training.context import FitContext
from bakeoff.training.devices import choose_hardware
from bakeoff.training.fit import fit
from bakeoff.training.learner import Learner
from bakeoff.training.recipe import Recipe

WEIGHTS = "weights.safetensors"
READ_ROWS = 4096


class WideDeep(Stored):
    """conf/model/wide_deep.yaml explains each setting."""

    tasks = TABLE_TASKS

    def __init__(
        self,
        *,
        columns: list[dict[str, Any]] | None,
        parts: str,
        hidden: list[int],
        dropout: float,
        learning_rate: float,
        weight_decay: float,
        **recipe: Any,
    ) -> None:
        require_choice("model.parts", parts, ("linear", "deep", "both"))
        require(isinstance(hidden, list), "model.hidden lists the layers' widths, as in [256,128].")
        for width in hidden:
            require_positive("model", hidden=width)
        require_positive("model", float, learning_rate=learning_rate)
        require_share("model", dropout=dropout, weight_decay=weight_decay)
        self.features, self._recipe = FeatureColumns(columns), Recipe(**recipe)
        self.shape: dict[str, Any] = {"parts": parts, "hidden": hidden, "dropout": dropout}
        self._optimiser = {"lr": learning_rate, "weight_decay": weight_decay}

    def check(self, context: FitContext) -> None:
        self._hardware = choose_hardware(context.trainer)._replace(dtype=torch.float32)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        torch.manual_seed(context.seed)
        self.schema = schema = context.schema
        self.features, x = fit_features(self.features, train, schema, context.seed)
        y = schema.encode(train.target)
        self.scale = None
        if not schema.classes:
            self.scale = TargetScale(natural_scale(y, context.wants_mean), y, standardise=True)
            y = self.scale.forward(y).astype(np.float32)
        self._network = network = self._build()
        network.study(
            x, y, self.features.transform(val.inputs), context.wants_mean, self._optimiser
        )
        if schema.classes:
            network.bias.data.copy_(torch.tensor(schema.fallback).log())
        val_batches = even_batches(np.arange(len(val)), READ_ROWS)
        fit(network, self._recipe, len(y), val_batches, self._hardware, context)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        x, batches = (
            self.features.transform(inputs),
            even_batches(np.arange(len(inputs)), READ_ROWS),
        )
        outputs = np.concatenate([self._network.read(x, rows) for rows in batches])
        return self.schema.frame(outputs, inputs.index)

    def save(self, folder: Path) -> None:
        super().save(folder)
        self._network.save_weights(folder / WEIGHTS)

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self._network = self._build().eval()
        self.restore(folder / WEIGHTS)

    def restore(self, checkpoint: Path) -> None:
        self._network.load_weights(checkpoint)

    def _build(self) -> _Network:
        numbers = len(self.features.columns) - len(self.features.with_ids)
        return _Network(
            numbers, self.features.with_ids, len(self.schema.outputs), self.scale, **self.shape
        )


class _Network(Learner):
    offsets: Tensor

    def __init__(
        self,
        numbers: int,
        columns: list[dict[str, Any]],
        outputs: int,
        scale: TargetScale | None,
        parts: str,
        hidden: list[int],
        dropout: float,
    ) -> None:
        super().__init__()
        self.scale, self.wide, self.deep = scale, parts != "deep", parts != "linear"
        self.bias = nn.Parameter(torch.zeros(outputs))
        sizes = np.array([column["size"] for column in columns], int)
        self.register_buffer("offsets", torch.from_numpy(sizes.cumsum() - sizes), persistent=False)
        if self.wide:
            self.slopes = nn.Parameter(torch.zeros(numbers, outputs))
            self.effects = nn.Parameter(torch.zeros(sizes.sum(), outputs))
        if self.deep:
            # One table for each width. Crosses are the linear part's job, where there is one.
            self.groups: dict[int, list[int]] = {}
            for i, column in enumerate(columns):
                if column["kind"] != "crossed" or not self.wide:
                    self.groups.setdefault(column["dimensions"], []).append(i)
            self.starts = [
                torch.from_numpy(sizes[at].cumsum() - sizes[at]) for at in self.groups.values()
            ]
            self.tables = nn.ParameterList(
                0.05 * torch.randn(sizes[at].sum(), width) for width, at in self.groups.items()
            )
            widths = [numbers + sum(width * len(at) for width, at in self.groups.items()), *hidden]
            self.layers = nn.Sequential(
                *(
                    m
                    for a, b in pairwise(widths)
                    for m in (nn.Linear(a, b), nn.SiLU(), nn.Dropout(dropout))
                ),
                nn.Linear(widths[-1], outputs, bias=False),
            )

    def forward(self, x: Columns, rows: np.ndarray) -> Tensor:
        numbers, ids = (torch.from_numpy(part[rows]).to(self.device) for part in x)
        out: Tensor = self.bias
        if self.wide:
            out = out + numbers @ self.slopes + F.embedding(ids + self.offsets, self.effects).sum(1)
        if self.deep:
            embedded = [
                F.embedding(ids[:, at] + start.to(ids.device), table).flatten(1)
                for at, start, table in zip(
                    self.groups.values(), self.starts, self.tables, strict=True
                )
            ]
            # Far-out values are drawn in, or one of them would swamp every unit.
            out = out + self.layers(torch.cat([torch.asinh(numbers), *embedded], 1))
        return out

    def study(
        self, x: Columns, y: np.ndarray, val_x: Columns, squared: bool, settings: dict[str, Any]
    ) -> None:
        self.x, self.y, self.val_x, self.squared, self.settings = x, y, val_x, squared, settings

    def loss(self, rows: np.ndarray) -> Tensor:
        out, y = self(self.x, rows), torch.from_numpy(self.y[rows]).to(self.device)
        if self.scale is None:
            return F.cross_entropy(out, y)
        return (
            F.mse_loss(out[:, 0], y) if self.squared else F.smooth_l1_loss(out[:, 0], y, beta=0.2)
        )

    @torch.no_grad()
    def read(self, x: Columns, rows: np.ndarray) -> np.ndarray:
        out = self(x, rows).cpu().double()
        return out.softmax(1).numpy() if self.scale is None else self.scale.back(out[:, 0].numpy())

    def val_outputs(self, rows: np.ndarray) -> np.ndarray:
        return self.read(self.val_x, rows)

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.AdamW(self.parameters(), fused=True, **self.settings)
