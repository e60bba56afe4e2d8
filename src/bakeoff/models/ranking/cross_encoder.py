"""`model=cross_encoder`: a pretrained transformer that reads query and document together."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from bakeoff.console import progress, say
from bakeoff.errors import require_positive, require_share
from bakeoff.features.list_features import require_texts
from bakeoff.features.negatives import with_negatives
from bakeoff.models.ranking.learner import Lesson, ListLearner
from bakeoff.models.ranking.pair_network import Pair, logits_of
from bakeoff.models.ranking.rerankers import Reranker
from bakeoff.models.storage import Stored
from bakeoff.schema import DOCUMENT, QUERY, Split, Task
from bakeoff.training.context import FitContext, TrainerSettings
from bakeoff.training.devices import Hardware, choose_hardware
from bakeoff.training.recipe import Recipe

WEIGHTS = "weights.safetensors"
# Tokens in a pass. On a CPU, few enough to stay in its cache.
READ_TOKENS = {"cpu": 1024, "cuda": 32_768}
# For the two weights outside the transformer, which start far from where they should end.
OUTER_RATE = 0.05


class CrossEncoder(Stored):
    """conf/model/cross_encoder.yaml explains each setting."""

    tasks = (Task.RANKING,)
    reads_features = False

    def __init__(
        self,
        *,
        base: str,
        revision: str | None,
        max_length: int | str,
        epochs: int,
        loss: str,
        list_size: int,
        negatives: int,
        learning_rate: float,
        weight_decay: float,
        **recipe: Any,
    ) -> None:
        require_positive("model", int, "auto", max_length=max_length)
        require_positive("model", int, 0, epochs=epochs)
        require_positive("model", float, learning_rate=learning_rate)
        require_share("model", weight_decay=weight_decay)
        self.source: dict[str, Any] = {
            "base": str(base),
            "revision": revision,
            "max_length": max_length,
        }
        self._lesson = Lesson(loss, list_size, negatives)
        self._recipe, self._trains = Recipe(epochs=epochs or 1, clip=1.0, **recipe), bool(epochs)
        self._optimiser: dict[str, Any] = {"lr": learning_rate, "weight_decay": weight_decay}
        self.tuned = False

    @property
    def variant(self) -> str:
        return Path(self.source["base"]).name

    @property
    def settled(self) -> dict[str, Any]:
        return self.source

    def check(self, context: FitContext) -> None:
        require_texts(context.schema)
        self._hardware = choose_hardware(context.trainer, context.dry_run)
        self._reranker = Reranker(**self.source, weights=not context.dry_run)
        self.source = self._reranker.source

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.schema, evaluator = context.schema, context.evaluator
        torch.manual_seed(context.seed)
        self._build()
        parameters = sum(weight.numel() for weight in self._learner.parameters())
        context.details.update(self.source, parameters=parameters, fine_tuned=False)
        if not self._trains:
            return
        as_it_is = evaluator.validate(self._score(val.inputs))
        evaluator.log_curve(0, {f"val/{context.metric}": as_it_is.value})
        train, network = with_negatives(train, self.schema, self._lesson.negatives), self._network
        groups: list[dict[str, Any]] = [
            {"params": [weight for weight in network.base.parameters() if weight.requires_grad]},
            {"params": [network.outer], "lr": OUTER_RATE, "weight_decay": 0.0},
        ]
        self._learner.study(
            *(self._reranker.encode(train.inputs), train, val, partial(self._score, val.inputs)),
            *(self._lesson, self._recipe, torch.optim.AdamW(groups, fused=True, **self._optimiser)),
            *(self._hardware, context),
        )
        tuned = evaluator.curves[f"val/{context.metric}"][context.details["best_step"]]
        self.tuned = evaluator.scoring.metrics[context.metric].sign * tuned < as_it_is.loss
        context.details.update(fine_tuned=self.tuned, val_as_it_is=as_it_is.value)
        say(
            f"  Validation {context.metric}: {as_it_is.value:.4f} as it is, {tuned:.4f} "
            f"fine-tuned. Keeping it {'fine-tuned' if self.tuned else 'as it is'}."
        )
        if not self.tuned:
            self._build()

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        return self.schema.frame(self._score(inputs), inputs.index)

    def save(self, folder: Path) -> None:
        super().save(folder)
        if self.tuned:
            self._learner.save_weights(folder / WEIGHTS)

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self._hardware, self._reranker = choose_hardware(TrainerSettings()), Reranker(**self.source)
        self._build()
        if self.tuned:
            self.restore(folder / WEIGHTS)

    def restore(self, checkpoint: Path) -> None:
        self._learner.load_weights(checkpoint)

    def _build(self) -> None:
        self._network = _Network(self._reranker.load(), self._hardware)
        self._learner = ListLearner(self._network).to(self._hardware.device).eval()

    def _score(self, inputs: pd.DataFrame) -> np.ndarray:
        """Each distinct pair once, in batches that owe nothing to the rows' order."""
        at, distinct = pd.MultiIndex.from_frame(inputs[[QUERY, DOCUMENT]]).factorize(sort=True)
        pairs = self._reranker.encode(distinct.to_frame(False, [QUERY, DOCUMENT]))
        order = np.argsort([-len(pair.ids) for pair in pairs], kind="stable")
        turn = (
            np.cumsum([len(pairs[i].ids) for i in order]) // READ_TOKENS[self._hardware.device.type]
        )
        batches = np.split(order, np.flatnonzero(np.diff(turn)) + 1)

        @torch.no_grad()
        def read(rows: np.ndarray) -> np.ndarray:
            return self._network(pairs, rows).cpu().numpy()

        # A core to each batch is quicker than all cores on every small step of one.
        threads, scores = torch.get_num_threads(), np.empty(len(pairs))
        workers = threads if self._hardware.device.type == "cpu" else 1
        pool = ThreadPoolExecutor(workers, initializer=torch.set_num_threads, initargs=(1,))
        try:
            read_all = progress("reranking", pool.map(read, batches), total=len(batches))
            scores[order] = np.concatenate(list(read_all))
        finally:
            pool.shutdown(cancel_futures=True)
            torch.set_num_threads(threads)
        return scores[at]


class _Network(nn.Module):
    """The base's logit, scaled, plus a term in the document's length, once trained."""

    def __init__(self, base: Any, hardware: Hardware) -> None:
        super().__init__()
        self.base, self.hardware, self.outer = base, hardware, nn.Parameter(torch.zeros(2))
        # Few of its rows are seen in a step, and it is half of a small model's weights.
        base.get_input_embeddings().requires_grad_(False)

    def forward(self, pairs: list[Pair], rows: np.ndarray, sizes: Any = None) -> Tensor:
        lengths = torch.tensor([len(pairs[row].ids) for row in rows])
        order = lengths.argsort(descending=True, stable=True)
        with self.hardware.autocast():
            logits = logits_of(self.base, [pairs[rows[at]] for at in order.tolist()])
        log_scale, slope = self.outer
        characters = logits.new_tensor([pairs[row].document_characters for row in rows])
        return logits[order.argsort()] * log_scale.exp() + slope * characters.log1p()
