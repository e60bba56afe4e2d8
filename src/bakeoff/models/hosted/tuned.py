"""`openai_finetune`: a model that the service tunes on the training rows."""

from typing import Any

from bakeoff.errors import require, require_positive
from bakeoff.models.hosted.budget import NOTHING, Amount
from bakeoff.models.hosted.chats import Chat
from bakeoff.models.hosted.prices import likely_usage, listed, most_usage
from bakeoff.models.hosted.prompted import Prompted
from bakeoff.models.hosted.tuning import LEAST_EXAMPLES, Tuning, as_jsonl
from bakeoff.schema import Split
from bakeoff.training.context import FitContext

# For the service's own validation curve.
VAL_EXAMPLES = 200


class Tuned(Prompted):
    """conf/model/openai_finetune.yaml explains each setting."""

    def __init__(
        self,
        *,
        epochs: int,
        learning_rate_multiplier: float | str,
        job: str | None,
        tuned: str | None,
        **settings: Any,
    ) -> None:
        super().__init__(**settings)
        require_positive("model", epochs=epochs)
        require_positive("model", float, "auto", learning_rate_multiplier=learning_rate_multiplier)
        require(not settings["shots"], "A tuned model needs no examples: leave out model.shots.")
        self._tuning_settings = {
            "n_epochs": epochs,
            "learning_rate_multiplier": learning_rate_multiplier,
        }
        self._job, self._tuned = job, tuned
        self.asked = tuned or f"ft:{self.variant}"  # until the job names its model
        self.priced = self.asked if listed(self.asked) else f"ft:{self.variant}"
        if tuned and not job:
            self.variant = self.priced = tuned

    def fitting_cost(self, train: Split, val: Split, context: FitContext) -> Amount:
        if self._tuned and not self._job:
            return NOTHING
        require(len(train) >= LEAST_EXAMPLES, f"Tuning needs {LEAST_EXAMPLES} training rows.")
        chats = self._lessons(train)
        method = {"type": "supervised", "supervised": {"hyperparameters": self._tuning_settings}}
        recipe = {"model": self.settings["name"], "seed": context.seed, "method": method}
        files = {
            "training_file": as_jsonl(chats),
            "validation_file": as_jsonl(self._lessons(val, VAL_EXAMPLES)),
        }
        self._tuning = Tuning(self._service, recipe, files)
        likely, self._most_tokens = (
            self._tuning_settings["n_epochs"] * sum(judge({"messages": c}).input for c in chats)
            for judge in (likely_usage, most_usage)
        )
        if job := self._job or self._tuning.known.get("id"):
            if not self._job:
                self.asked = self._tuning.known.get("model", self.asked)
            context.notes.append(f"Tuning job {job} exists already, and no other will be made.")
            return NOTHING
        context.notes.append(
            f"Tuning on {len(chats):,} rows will take about {self._training(likely)}."
        )
        return self._training(self._most_tokens)  # a job can't be stopped at a sum

    def fit(self, train: Split, val: Split, context: FitContext) -> None:
        context.cost["fit_usd"] = None
        if self._job or not self._tuned:
            job = self._tuning.follow(
                self._job or self._tuning.start(context.run_id), context.evaluator.log_curve
            )
            self.asked, self.priced = self._tuned or job.fine_tuned_model, f"ft:{job.model}"
            self.variant = job.model
            context.details.update(job=job.id, trained_tokens=job.trained_tokens)
            if job.trained_tokens is not None:
                context.cost["fit_usd"] = self._training(job.trained_tokens).usd
            if not self._job and self._tuning.known.get("payer") == context.run_id:
                self._budget.spend(self._training(job.trained_tokens or self._most_tokens))
            self._service.if_unknown = (
                "On Azure, deploy the tuned model, then run this again or resume it with "
                f"model.job={job.id} model.tuned=DEPLOYMENT."
            )
            if job.finished_at:
                context.cost["fit_seconds"] = job.finished_at - job.created_at
        super().fit(train, val, context)

    def _lessons(self, split: Split, most: int | None = None) -> list[Chat]:
        script, y = self.script, self.schema.encode(split.target)[:most]
        texts = self.texts(split.inputs.iloc[:most])
        return [
            [*script.chat(text), script.answer(value)] for text, value in zip(texts, y, strict=True)
        ]

    def _training(self, tokens: Any) -> Amount:
        rate = self._price.training
        return Amount(tokens, None if rate is None else tokens * rate / 1e6)
