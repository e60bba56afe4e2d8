"""Sentence embeddings from plain transformers, pooled as the model's own files say."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch
from transformers import AutoModel

from bakeoff.cache import remembered
from bakeoff.console import progress
from bakeoff.digests import code_digest, content_digest
from bakeoff.errors import require
from bakeoff.models.hub import Base, load_tokenizer, locate
from bakeoff.training.context import TrainerSettings
from bakeoff.training.devices import choose_hardware

BATCH_ROWS, CHARACTERS_A_TOKEN = 32, 12
# Each takes states, (rows, tokens, width), and a mask, (rows, tokens, 1), padded on the right.
POOLINGS = {
    "cls": lambda states, mask: states[:, 0],
    "max": lambda states, mask: states.masked_fill(mask == 0, -torch.inf).amax(1),
    "mean": lambda states, mask: (states * mask).sum(1) / mask.sum(1),
    "lasttoken": lambda states, mask: states[torch.arange(len(mask)), mask.sum((1, 2)) - 1],
}
OLD_NAMES = {"cls_token": "cls", "max_tokens": "max", "mean_tokens": "mean"}


class Embedder:
    def __init__(
        self, name: str, revision: str | None, max_length: int, trainer: TrainerSettings
    ) -> None:
        base = Base.fetch(name, revision, True, "Name a sentence embedding model.")
        self.name, self.revision, folder = base.name, base.revision, base.folder
        locate("model.base", self.name, self.revision, ["*Pooling/config.json"])
        self.poolings = _poolings(folder, name)
        self.device = choose_hardware(trainer).device
        network = base.open(AutoModel, dtype=torch.float32)
        self.network, self.tokenizer = network.to(self.device).eval(), load_tokenizer(folder)
        self.tokenizer.pad_token = self.tokenizer.pad_token or self.tokenizer.eos_token
        own = _read(folder / "sentence_bert_config.json", {}).get("max_seq_length")
        positions = getattr(network.config, "max_position_embeddings", None)
        self.max_length = min(
            filter(None, [max_length, own, positions, self.tokenizer.model_max_length])
        )

    def once(self, texts: list[str]) -> np.ndarray:
        """The same, from the cache if these texts have been embedded before."""
        cells, settings = pd.DataFrame({"text": texts}), [self.max_length, self.device.type]
        key = code_digest(), self.revision, self.poolings, settings, content_digest(cells)
        return remembered("embeddings", key, lambda: self(texts))

    @torch.inference_mode()
    def __call__(self, texts: list[str]) -> np.ndarray:
        """Unit vectors. Equal texts are embedded once, and a batch holds texts of like length."""
        cut = [text[: self.max_length * CHARACTERS_A_TOKEN] or "." for text in texts]
        distinct, vectors = sorted(set(cut), key=lambda text: (len(text), text)), []
        for start in progress("embedding", range(0, len(distinct), BATCH_ROWS)):
            batch = self.tokenizer(
                distinct[start : start + BATCH_ROWS],
                padding=True,
                padding_side="right",
                truncation=True,
                max_length=self.max_length,
                return_tensors="pt",
            ).to(self.device)
            states, mask = self.network(**batch)[0], batch["attention_mask"][:, :, None]
            pooled = torch.cat([POOLINGS[name](states, mask) for name in self.poolings], 1)
            vectors.append(torch.nn.functional.normalize(pooled).cpu().numpy())
        place = {text: at for at, text in enumerate(distinct)}
        return np.concatenate(vectors)[[place[text] for text in cut]]


def _poolings(folder: Path, name: str) -> list[str]:
    """The mean, for a model that does not say."""
    chosen = ["mean"]
    for module in _read(folder / "modules.json", []):
        kind = module["type"].rpartition(".")[2]
        require(
            kind in ("Transformer", "Pooling", "Normalize"),
            f"model.base={name} has a {kind} module, which embed_knn can't run. Choose another.",
        )
        if kind == "Pooling":
            config = json.loads((folder / module["path"] / "config.json").read_text("utf-8"))
            flags = [key.partition("pooling_mode_")[2] for key, on in config.items() if on is True]
            mode = config.get("pooling_mode") or [
                OLD_NAMES.get(flag, flag) for flag in flags if flag
            ]
            chosen = [mode] if isinstance(mode, str) else mode
    require(
        chosen and set(chosen) <= set(POOLINGS),
        f"model.base={name} pools by {chosen}. embed_knn knows {', '.join(POOLINGS)}.",
    )
    return chosen


def _read(file: Path, absent: Any) -> Any:
    return json.loads(file.read_text("utf-8")) if file.is_file() else absent
