"""What `lm_zeroshot` and `bert_nsp` share. They know items by name alone, and learn nothing."""

import sys
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import torch

from bakeoff.console import progress, say
from bakeoff.errors import require, require_choice, require_positive
from bakeoff.models.hub import Base, load_tokenizer
from bakeoff.models.recommending.templates import Template
from bakeoff.models.storage import Stored
from bakeoff.schema import Split, Task
from bakeoff.tasks.recommending_lists import (
    CANDIDATES,
    HISTORY,
    PAPER,
    Catalogue,
    Lists,
    candidates_of,
    shortlists,
)
from bakeoff.training.context import FitContext, TrainerSettings
from bakeoff.training.devices import Hardware, choose_hardware

# Prompts that are held at once, and that are counted to estimate the cost.
CHUNK_PROMPTS, SAMPLE_PROMPTS = 2000, 2000
# Of a new user's likes, unless the run was given more.
MOST_HISTORY = 20
# The share of a bare matrix product's speed that a whole network reaches.
EFFICIENCY = 0.85


class ZeroShot(Stored):
    """A subclass fetches its base, counts the tokens of prompts and scores them."""

    tasks = (Task.RECOMMENDING,)
    _base: Base
    _network: Any

    def __init__(
        self,
        *,
        base: str,
        revision: str | None,
        template: str = "{kind} like {history}, {item}",
        separator: str = ", ",
        history: int | None = None,
        validate: bool | str = "auto",
        max_minutes: float | None = None,
    ) -> None:
        require(base is not None, "model.base=null is for hybrid. This model needs a base.")
        require_positive("model", int, None, 0, history=history)
        require_positive("model", float, None, max_minutes=max_minutes)
        require_choice("model.validate", validate, ("auto", True, False))
        Template.parse(template, separator, "")
        self.name, self.revision, self.history = str(base), revision, history
        self.template, self.separator = template, separator
        self.validates, self.max_minutes = validate, max_minutes

    def fetch(self, weights: bool) -> None:
        """Sets `_base`. Without `weights` it downloads little."""
        raise NotImplementedError

    def open(self) -> None:
        """Sets `_network`."""
        raise NotImplementedError

    def read(self, prefixes: list[str], endings: list[list[str]]) -> np.ndarray:
        """The score of each prefix with each of its endings, flat."""
        raise NotImplementedError

    def work(self, prefixes: list[str], endings: list[list[str]]) -> float:
        """The floating-point operations that `read` would take."""
        raise NotImplementedError

    @property
    def variant(self) -> str:
        return self._base.short_name

    @property
    def settled(self) -> dict[str, Any]:
        return {"base": self.name, "revision": self.revision}

    def prepare(self, context: FitContext) -> None:
        self.schema, self.precision = context.schema, context.trainer.precision
        self._start(choose_hardware(context.trainer, context.dry_run))
        require(
            any(self._names),
            "A language model needs the items' names. Give them in data.name=COLUMN, or in a "
            "second file, data.items_path=FILE.",
        )
        self.fetch(weights=False)
        self._tokenizer = load_tokenizer(self._base.folder)
        self.name, self.revision = self._base.name, self._base.revision

    def check_rows(self, train: Split, val: Split, context: FitContext) -> None:
        given = context.schema.settings["history"]
        require(
            (self.history or 0) <= given,
            f"model.history={self.history}, but each user has {given} items of history. "
            f"Set data.history={self.history} too.",
        )
        self.prepare(context)
        if self.validates == "auto":
            self.validates = self.schema.settings["protocol"] == PAPER
        users = pd.concat([context.test_inputs, *[val.inputs] * bool(self.validates)])
        minutes, note = self.cost(users)
        context.notes.append(note)
        require(
            minutes <= (self.max_minutes or np.inf),
            f"{note} That is over model.max_minutes={self.max_minutes}. Raise it, use a GPU, or "
            f"test fewer users: data.max_test_rows="
            f"{max(int(len(context.test_inputs) * (self.max_minutes or 0) / minutes), 2)}.",
        )
        if not context.dry_run:
            self.fetch(weights=True)

    def cost(self, users: pd.DataFrame) -> tuple[float, str]:
        """Minutes to score these users on this machine, and a sentence that says so."""
        size, given = len(self._names), users[CANDIDATES]
        prompts = sum(size if own is None else len(own) for own in given)
        sample = users.iloc[:: max(prompts // SAMPLE_PROMPTS, 1)]
        lists = [
            candidates_of(*own, size)
            for own in zip(sample[HISTORY], sample[CANDIDATES], strict=True)
        ]
        # By name, as neighbours share their first tokens.
        lists = [self._by_name(own)[:SAMPLE_PROMPTS] for own in lists]
        work = self.work(*self._prompts(sample[HISTORY].tolist(), lists))
        work *= prompts / max(sum(map(len, lists)), 1)
        note = f"{self.variant} scores {prompts:,} prompts"
        if self._hardware.device.type == "cuda" and not torch.cuda.is_available():
            return 0, f"{note}: {work / 1e12:,.0f} TFLOP."
        minutes = work / (EFFICIENCY * _speed(self._hardware)) / 60
        about = f"{minutes:,.0f} min" if minutes >= 2 else f"{max(60 * minutes, 1):.0f} s"
        return minutes, f"{note}, which will take about {about} here."

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self.open()
        precision = str(self._hardware.dtype).removeprefix("torch.")
        context.details.update(self.settled, precision=precision, learns=False)
        context.details.update(parameters=self._network.num_parameters())
        if self._base.longest < sys.maxsize:
            context.details.update(max_length=self._base.longest)

    def announce(self, users: pd.DataFrame) -> None:
        minutes, note = self.cost(users)
        if minutes > 0.1:
            say(note)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        each = max(len(self._names) if c is None else len(c) for c in inputs[CANDIDATES])
        return shortlists(inputs, len(self._names), self.score, CHUNK_PROMPTS // max(each, 1) + 1)

    def score(self, histories: Lists, candidates: Lists) -> Lists:
        flat = np.concatenate(candidates)
        named = np.array([bool(self._names[item]) for item in flat], bool)
        scores = np.full(len(flat), -np.inf)
        if named.any():
            scores[named] = self.read(*self._prompts(histories, candidates))
        return np.split(scores, np.cumsum([len(own) for own in candidates])[:-1])

    def score_names(self, names: Sequence[str]) -> np.ndarray:
        """After an empty history."""
        self._names = list(names)
        parts = np.array_split(
            self._by_name(np.arange(len(names))), len(names) // CHUNK_PROMPTS + 1
        )
        scores = np.zeros(len(names))
        for part in progress("reading names", parts):
            (scores[part],) = self.score([np.zeros(0, int)], [part])
        return scores

    def add_items(self, names: Sequence[str]) -> None:
        self._names = [*self._names, *names]

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self.wake()

    def wake(self) -> None:
        """Makes it ready to score, from what is stored."""
        usual = TrainerSettings(precision=self.precision)
        self._start(getattr(self, "_hardware", None) or choose_hardware(usual))
        self.fetch(weights=True)
        self._tokenizer = load_tokenizer(self._base.folder)
        self.open()

    def require_room(self, tokens: int) -> None:
        require(
            tokens <= self._base.longest,
            f"A prompt has {tokens:,} tokens, and {self.name} reads at most "
            f"{self._base.longest:,}. Lower model.history, or shorten the items' names.",
        )

    def _by_name(self, items: np.ndarray) -> np.ndarray:
        return np.array(sorted(items, key=self._names.__getitem__), int)

    def _start(self, hardware: Hardware) -> None:
        self._hardware, self._names = hardware, Catalogue.of(self.schema).names
        self._template = Template.parse(self.template, self.separator, self.schema.settings["kind"])

    def _prompts(self, histories: Lists, candidates: Lists) -> tuple[list[str], list[list[str]]]:
        """Items that have no name are left out."""
        names, template = self._names, self._template
        most = self.history
        most = max(self.schema.settings["history"], MOST_HISTORY) if most is None else most
        return (
            [template.prefix([names[i] for i in own if names[i]][:most]) for own in histories],
            [[names[i] + template.end for i in own if names[i]] for own in candidates],
        )


def operations_a_token(base: Base) -> float:
    """In the layers of a transformer of the usual proportions."""
    return 24 * base.width**2 * base.config.get_text_config().num_hidden_layers


def _speed(hardware: Hardware) -> float:
    """Operations a second in a matrix product."""
    side, times = 4096 if hardware.device.type == "cuda" else 768, []
    matrix = torch.ones(side, side, dtype=hardware.dtype, device=hardware.device)
    for _ in range(4):
        start = time.perf_counter()
        float((matrix @ matrix)[0, 0])
        times.append(time.perf_counter() - start)
    return 2 * side**3 / min(times)
