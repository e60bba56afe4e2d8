"""An API model's settings, and the parameters that they put in each request."""

from dataclasses import dataclass
from typing import Any

from bakeoff.errors import require, require_choice, require_positive
from bakeoff.features.prompts import FIELD_ORDERS
from bakeoff.models.hosted.chats import Script

REPLY_TOKENS, REASONING_TOKENS = 100, 4000
MOST_SHOTS, MOST_AT_ONCE = 500, 1000


@dataclass(frozen=True)
class Settings:
    """conf/model/openai.yaml explains each."""

    name: str
    shots: int
    retrieve: bool
    budget_usd: float
    budget_tokens: int | None
    price: dict[str, float | None]
    batch: bool
    validate: bool | str
    question: str | None
    field_order: str
    max_characters: int
    structured: bool
    reasoning_effort: str | None
    max_tokens: int | str
    concurrency: int
    timeout: float

    def __post_init__(self) -> None:
        for key in ("retrieve", "batch", "structured"):
            require_choice(f"model.{key}", getattr(self, key), (True, False))
        require_choice("model.validate", self.validate, ("auto", True, False))
        require_choice("model.field_order", self.field_order, FIELD_ORDERS)
        require_positive("model", max_characters=self.max_characters, concurrency=self.concurrency)
        require_positive("model", int, 0, shots=self.shots)
        require_positive("model", int, "auto", max_tokens=self.max_tokens)
        require_positive("model", float, timeout=self.timeout)
        require(self.name, "Name the model: model.name=NAME.")
        require(self.shots <= MOST_SHOTS, f"model.shots may be at most {MOST_SHOTS}.")
        require(
            self.concurrency <= MOST_AT_ONCE, f"model.concurrency may be at most {MOST_AT_ONCE}."
        )

    def parameters(self, model: str, entry: dict[str, Any], script: Script) -> dict[str, Any]:
        """A request without its messages. `entry` is the model's in the price list."""
        reasons = self.reasoning_effort != "none" and (
            self.reasoning_effort or entry.get("reasons")
        )
        usual = REASONING_TOKENS if reasons else REPLY_TOKENS
        parameters: dict[str, Any] = {
            "model": model,
            "max_completion_tokens": usual if self.max_tokens == "auto" else self.max_tokens,
        }
        # An unlisted name may be a deployment of a model that reasons unless it is told not to.
        if self.reasoning_effort and (reasons or not entry or entry.get("reasons")):
            parameters["reasoning_effort"] = self.reasoning_effort
        if not reasons:
            parameters["temperature"] = 0
            if classes := len(script.names):
                parameters |= {"logprobs": True, "top_logprobs": 5 if classes <= 3 else 20}
        if self.structured:
            parameters["response_format"] = script.response_format()
        return parameters
