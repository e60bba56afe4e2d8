"""`pretrained_lm`: any causal language model, scored on the corpus as it is or trained further."""

from pathlib import Path
from typing import Any

from bakeoff.models.hub import load_tokenizer
from bakeoff.models.llm.bases import fetch_base, load_network
from bakeoff.models.llm.footprint import Footprint
from bakeoff.models.llm.memory import require_room_to_read
from bakeoff.models.llm.text_model import TextModel
from bakeoff.schema import Split
from bakeoff.training.context import FitContext
from bakeoff.training.devices import Hardware

USUAL_LENGTH = 1024


class PretrainedLM(TextModel):
    """conf/model/pretrained_lm.yaml explains each setting."""

    def __init__(self, *, base: str, revision: str | None, epochs: int, **training: Any) -> None:
        super().__init__(epochs=epochs or 1, **training)
        self.name, self.revision, self.trains = str(base), revision, bool(epochs)

    @property
    def variant(self) -> str:
        return self.base.short_name + ", trained" * self.trains

    @property
    def settled(self) -> dict[str, Any]:
        return {"base": self.base.name, "revision": self.base.revision}

    def check_rows(self, train: Split, val: Split, context: FitContext) -> None:
        self.trains |= bool(context.trainer.max_steps or context.trainer.max_epochs)
        self.base = base = fetch_base(self.name, self.revision, weights=False)
        self.max_length = base.context_length(self.max_length, USUAL_LENGTH)
        self.config = base.config
        self.use_tokenizer(load_tokenizer(base.folder))
        if self.trains:
            self.plan_training(train, context)
        else:
            shape = Footprint(self.config, self.hardware, self.max_length)
            require_room_to_read(shape, context.trainer)
        if not context.dry_run:
            fetch_base(base.name, base.revision)

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        context.details.update(self.settled)
        if self.trains:
            super().fit(train, val, context)
        else:
            self.wrap(load_network(self.base, False, self.hardware)).eval()
            self.describe(context)

    def network_to_train(self, home: Hardware) -> Any:
        return load_network(self.base, False, home).requires_grad_(True)

    def save(self, folder: Path) -> None:
        if self.trains:
            super().save(folder)
        else:
            self.save_blueprint(folder, **self.settled)
