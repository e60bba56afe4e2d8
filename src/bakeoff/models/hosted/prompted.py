"""`openai` and `openai_rag`: an API model, asked about each row."""

import secrets
import time
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.console import say
from bakeoff.errors import require
from bakeoff.features.examples import Examples
from bakeoff.features.prompts import describe, ordered_fields
from bakeoff.models.hosted import answers
from bakeoff.models.hosted.asker import WHOLE_BATCH, Asker
from bakeoff.models.hosted.budget import NOTHING, Amount, Budget
from bakeoff.models.hosted.chats import Chat, Script
from bakeoff.models.hosted.prices import Price, Usage, listed, total
from bakeoff.models.hosted.replies import Replies, Reply
from bakeoff.models.hosted.service import Service
from bakeoff.models.hosted.settings import Settings
from bakeoff.models.storage import Stored
from bakeoff.schema import TABLE_TASKS, Split
from bakeoff.training.context import FitContext

MOST_CLASSES = 500
# A run stops paying once this many replies have come and nearly all are of no use.
FIRST_REPLIES, HOPELESS_SHARE = 30, 0.9


class Prompted(Stored):
    tasks = TABLE_TASKS
    _budget: Budget

    def __init__(self, server: str | None = None, **settings: Any) -> None:
        """`server` is the one that an earlier attempt asked."""
        self.address = server
        self.settings, self.variant = settings, Settings(**settings).name
        self.validates = settings["validate"] is True
        # What to ask for, and the name that its price is listed under.
        self.asked = self.priced = self.variant

    @property
    def settled(self) -> dict[str, Any]:
        return {"server": self.address}

    def check_rows(self, train: Split, val: Split, context: FitContext) -> None:
        """Works out every prompt, so that the cost is known before anything is sent."""
        own, self.schema = Settings(**self.settings), context.schema
        require(
            len(self.schema.classes) <= MOST_CLASSES,
            f"An API model takes {MOST_CLASSES} classes, not {len(self.schema.classes):,}.",
        )
        self._connect(context.run_id, sends=not context.dry_run)
        self.address, y = self._service.address, self.schema.encode(train.target)
        start = time.perf_counter()
        self.fields = ordered_fields(own.field_order, train, self.schema)
        self.usual = [float(f"{value:.3g}") for value in np.quantile(y, [0.05, 0.5, 0.95])]
        self.examples = Examples(train, self.schema, own.shots, own.retrieve, context.seed)
        shown = self.examples.rows
        # As one array of bytes, which is stored far faster than a list of strings.
        joined = "\0".join(self.texts(train.inputs.iloc[shown], 3)) if len(shown) else ""
        self.example_texts = np.frombuffer(joined.encode(), np.uint8)
        self.example_targets = y[shown]
        # One wild reply, such as a part number, must not decide a mean error.
        self.limits = float(y.min() - np.ptp(y)), float(y.max() + np.ptp(y))
        context.clock.earlier = time.perf_counter() - start  # this was the fitting

        inputs = [context.test_inputs, *[val.inputs] * self.validates]
        chats = [chat for rows in inputs for chat in self._chats(rows)]
        context.notes.append(self.approve(chats, self.fitting_cost(train, val, context)))

    def fitting_cost(self, train: Split, val: Split, context: FitContext) -> Amount:
        return NOTHING

    def approve(self, chats: list[Chat], fitting: Amount = NOTHING) -> str:
        """Refuses what would pass the budget. Returns the estimate, as a sentence."""
        count, likely, most = self._asker().estimate(chats)
        needed, what = likely, "This would take about"
        if self.settings["batch"]:
            needed, what = most, WHOLE_BATCH
        if fitting.tokens:
            needed, what = needed.plus(fitting), "With tuning, this could take"
        self._budget.require_room(needed, what, self._service.remote)
        free = len(chats) - count
        cached = f", and {free:,} more are in the cache or repeats" if free else ""
        return f"{count:,} requests to {self._service.address} will take about {likely}{cached}."

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        self._context = context
        price = str(self._price) + ", halved in batches" * self.settings["batch"]
        context.details.update(self.settled, api_model=self.asked, price=price)

    def predict(self, inputs: pd.DataFrame) -> pd.DataFrame:
        chats, script, context = self._chats(inputs), self.script, getattr(self, "_context", None)
        if not context:  # a saved run: no check has come first
            say(self.approve(chats))
        faults: Counter[str | None] = Counter()

        def watch(reply: Reply) -> None:
            faults[self._read(reply)[1]] += 1
            if faults.total() >= FIRST_REPLIES:
                self._require_usable(faults, 1 - HOPELESS_SHARE, reply)

        replies = self._asker().ask(chats, watch)
        values, whys = zip(*map(self._read, replies), strict=True)
        bad = [reply for reply, why in zip(replies, whys, strict=True) if why]
        if bad and (context or len(replies) >= FIRST_REPLIES):
            self._require_usable(Counter(whys), 0.5, bad[0])
        if context and inputs is context.test_inputs:
            context.details["unusable"] = dict(Counter(filter(None, whys)))
            context.cost.update(self._cost(replies))
        if not self.schema.classes:
            return self.schema.frame(np.array(values, float).clip(*self.limits), inputs.index)
        answered = [(i, r) for i, (r, why) in enumerate(zip(replies, whys, strict=True)) if not why]
        if not all(reply.logprobs for _, reply in answered):
            labels = [None if at is None else self.schema.classes[at] for at in values]
            return pd.DataFrame({"prediction": pd.Series(labels, inputs.index, object)})
        shares = np.full((len(inputs), len(script.names)), np.nan)
        for i, reply in answered:
            shares[i] = answers.class_shares(reply.logprobs or (), values[i], script.names)
        return self.schema.frame(shares, inputs.index)

    def load(self, folder: Path, trust: bool = False) -> None:
        super().load(folder, trust)
        self._connect(None)

    def new_budget(self, usd: float | None, tokens: int | None) -> None:
        """For one `predict` of a saved run. None is the run's own."""
        self._connect(None)
        own = self._budget
        self._budget = Budget(
            own.usd if usd is None else usd, own.tokens if tokens is None else tokens
        )

    @property
    def script(self) -> Script:
        return Script(
            self.schema, self.settings["question"], self.settings["structured"], self.usual
        )

    def texts(self, inputs: pd.DataFrame, shrink: int = 1) -> list[str]:
        fields, most = [(n, k) for n, k in self.fields], self.settings["max_characters"] // shrink
        return [text[:most].replace("\0", " ") for text in describe(inputs, self.schema, fields)]

    def _connect(self, payer: str | None, sends: bool = True) -> None:
        own = Settings(**self.settings)
        self._service = Service(self.asked, own.timeout, sends)
        self._payer = payer or secrets.token_hex(6)
        self._service.require_same(self.address)
        self._budget = Budget(own.budget_usd, own.budget_tokens)
        self._made: dict[str, Asker] = {}

    @property
    def _price(self) -> Price:
        return Price.of(self.priced, self.settings["price"])

    def _asker(self) -> Asker:
        if self.asked not in self._made:
            self._service.model, own = self.asked, Settings(**self.settings)
            replies = Replies(self._service, self._price, self._payer)
            wanted = own.parameters(self.asked, listed(self.priced), self.script)
            asker = Asker(replies, self._budget, wanted, own.batch, own.concurrency)
            self._made[self.asked] = asker
        return self._made[self.asked]

    def _chats(self, inputs: pd.DataFrame) -> list[Chat]:
        script, texts = self.script, self.example_texts.tobytes().decode().split("\0")
        return [
            script.chat(row, ((texts[i], self.example_targets[i]) for i in chosen))
            for row, chosen in zip(self.texts(inputs), self.examples.choose(inputs), strict=True)
        ]

    def _read(self, reply: Reply) -> tuple[Any, str | None]:
        """The value or the class's position, or why there is none."""
        if reply.fault or not reply.text.strip():
            return None, reply.fault or "empty"
        if self.schema.classes:
            found: Any = answers.read_class(reply.text, self.script.names)
            return found, "of no known class" if found is None else None
        found = answers.read_value(reply.text)
        return found, "with no clear number" if found is None else None

    def _require_usable(self, faults: Counter[str | None], least: float, example: Reply) -> None:
        kinds = ", ".join(f"{count:,} {why}" for why, count in faults.most_common() if why)
        fix = (
            "Raise model.max_tokens"
            if faults["cut off"]
            else "Try model.shots=3 or model.question=TEXT"
        )
        require(
            faults[None] >= least * faults.total(),
            f"Most of {faults.total():,} replies are unusable ({kinds}), so a score would only be "
            f"the fallback's. One was: {example.text[:200]!r}. {fix}, or another model.name.",
        )

    def _cost(self, replies: list[Reply]) -> dict[str, Any]:
        """What they cost when they were first made."""
        usages = [Usage(*reply.usage) for reply in replies]
        dollars = [
            self._price.usd(u) if r.usd is None else r.usd
            for r, u in zip(replies, usages, strict=True)
        ]
        known, per_1000 = None not in dollars, 1000 / len(replies)
        return {
            "predict_usd_per_1000": sum(filter(None, dollars)) * per_1000 if known else None,
            "predict_seconds_per_1000": sum(reply.seconds for reply in replies) * per_1000,
            "input_tokens": total(usages).input,
            "output_tokens": total(usages).output,
        }
