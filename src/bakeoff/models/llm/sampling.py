"""A language model writes on from a prompt."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

import torch
from transformers import GenerationConfig

from bakeoff.errors import require
from bakeoff.models.llm.packing import plain_rows
from bakeoff.training import team

MOST_TOKENS = 100_000


@dataclass(frozen=True)
class Sampling:
    max_tokens: int = 100
    # 0 always takes the likeliest token.
    temperature: float = 0.8
    top_p: float = 0.95
    seed: int = 0

    def __post_init__(self) -> None:
        require(0 < self.max_tokens <= MOST_TOKENS, f"--max-tokens is from 1 to {MOST_TOKENS:,}.")
        require(
            self.temperature == 0 or 0.001 <= self.temperature <= 100,
            "--temperature is 0, or from 0.001 to 100.",
        )
        require(0 < self.top_p <= 1, "--top-p is above 0 and at most 1.")
        require(0 <= self.seed < 2**63, "--seed is a whole number from 0.")


def continue_rows(network: Any, prompts: Any, end: int, how: Sampling) -> list[list[int]]:
    """The tokens that follow each prompt, up to the `end` mark."""
    length = max(map(len, prompts))
    ids = [[end] * (length - len(prompt)) + list(prompt) for prompt in prompts]
    mask = [[0] * (length - len(prompt)) + [1] * len(prompt) for prompt in prompts]
    chance = {"do_sample": True, "temperature": how.temperature, "top_p": how.top_p, "top_k": 0}
    # In place of the base's own settings, which may sample or penalise repeated digits.
    own, network.generation_config = (
        network.generation_config,
        GenerationConfig(
            max_new_tokens=how.max_tokens,
            # With sharded layers, no process may stop before the others.
            eos_token_id=end if team.seat.size == 1 else None,
            pad_token_id=end,
            **(chance if how.temperature else {}),
        ),
    )
    try:
        with plain_rows(network):
            written = network.generate(
                input_ids=torch.tensor(ids, device=network.device),
                attention_mask=torch.tensor(mask, device=network.device),
                use_cache=True,
                synced_gpus=False,
            )
    finally:
        network.generation_config = own
    return [
        list(takewhile(lambda token: token != end, row)) for row in written[:, length:].tolist()
    ]


def continue_text(
    write: Callable[[list[int], Sampling], list[int]],
    tokenizer: Any,
    start: list[int],
    prompt: str,
    longest: int,
    how: Sampling,
) -> str:
    """Past `longest` tokens, the model goes on from the later half of what it has read."""
    torch.manual_seed(how.seed)
    tokens = [*start, *tokenizer(prompt, add_special_tokens=False, verbose=False).input_ids]
    require(tokens, "This model needs a prompt to go on from.")
    given, left, ended = len(tokens), how.max_tokens, False
    while left and not (ended and team.seat.size == 1):
        context = tokens if len(tokens) < longest else tokens[-(longest // 2) :]
        count = min(left, longest - len(context))
        new = write(context, Sampling(count, how.temperature, how.top_p))
        tokens += [] if ended else new
        left, ended = left - count, ended or len(new) < count
    # Decoded together, as a space or a character can span two tokens.
    whole, head = (tokenizer.decode(t, skip_special_tokens=True) for t in (tokens, tokens[:given]))
    return whole[len(head) :]
