"""Trains a tokenizer, and turns a corpus into token rows that stay on disk."""

from collections.abc import Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import tokenizers
from transformers import PreTrainedTokenizerFast

from bakeoff.cache import cached
from bakeoff.console import progress
from bakeoff.digests import code_digest, digest
from bakeoff.errors import require
from bakeoff.schema import TEXT, Split

CODE, END = code_digest("models/llm"), "<|endoftext|>"
PIECE_CHARACTERS = 1_000_000
# A tokenizer that can't give this back would be scored on less than every byte.
PROBE = "Café  №5\n\tcosts ¥1,299 , 東京 🙂"


def train_tokenizer(train: Split, fingerprint: str, size: int) -> str:
    """GPT-2's kind of byte-level BPE, learnt from the training documents, as its JSON."""

    def fill(folder: Path) -> None:
        byte_level = tokenizers.pre_tokenizers.ByteLevel
        tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE())
        tokenizer.pre_tokenizer = byte_level(add_prefix_space=False)
        tokenizer.decoder = tokenizers.decoders.ByteLevel()
        trainer = tokenizers.trainers.BpeTrainer(
            vocab_size=size,
            special_tokens=[END],
            initial_alphabet=byte_level.alphabet(),
            show_progress=False,
        )
        texts = [train.inputs[TEXT], *([] if train.spare_texts is None else [train.spare_texts])]
        stream = chain.from_iterable(pieces(each, "learning a vocabulary") for each in texts)
        tokenizer.train_from_iterator(chain.from_iterable(stream), trainer)
        tokenizer.save(str(folder / "tokenizer.json"))

    return (cached("tokenizers", [CODE, fingerprint, size], fill) / "tokenizer.json").read_text(
        "utf-8"
    )


def as_pretrained(learnt: str, max_length: int, marks_start: bool) -> Any:
    tokenizer = tokenizers.Tokenizer.from_str(learnt)
    if marks_start:  # so that plain transformers begins a prompt as training began a document
        tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
            f"{END} $A", special_tokens=[(END, tokenizer.token_to_id(END))]
        )
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, bos_token=END, eos_token=END, model_max_length=max_length
    )


class Encoder:
    """Text to tokens, with the marks that open and close a document."""

    def __init__(self, tokenizer: Any) -> None:
        name, self.end = tokenizer.name_or_path, tokenizer.eos_token_id
        require(
            hasattr(tokenizer, "backend_tokenizer") and self.end is not None,
            f"{name} has no tokenizer.json with an end-of-text token, as GPT-2's and Llama's do.",
        )
        self.start = self.end if tokenizer.bos_token_id is None else tokenizer.bos_token_id
        self._tokenizer = tokenizers.Tokenizer.from_str(tokenizer.backend_tokenizer.to_str())
        self._tokenizer.no_truncation()
        self._tokenizer.no_padding()
        self._tokenizer.encode_special_tokens = True  # a document that spells one out stays text
        self.digest = digest([self._tokenizer.to_str(), self.start, self.end])[:16]
        self.dtype = np.min_scalar_type(len(tokenizer))
        require(
            self.decode(self.encode([PROBE])[0].tolist()).strip() == PROBE,
            f"The tokenizer of {name} loses letter case, spacing or rare characters, so its bits "
            "per byte would flatter it. Use one that keeps every byte, as GPT-2's and Llama's do.",
        )

    def encode(self, texts: list[str]) -> list[np.ndarray]:
        found = self._tokenizer.encode_batch_fast(texts, add_special_tokens=False)
        return [np.array(each.ids, self.dtype) for each in found]

    def decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens)


class Blocks:
    """A corpus as rows of tokens. A row's first token is only read, and its last only predicted."""

    def __init__(self, tokens: np.ndarray, starts: np.ndarray, width: int) -> None:
        self.tokens, self.starts, self.width = tokens, starts, width

    @classmethod
    def of(
        cls, texts: pd.Series, fingerprint: str, encoder: Encoder, length: int, packed: bool
    ) -> Blocks:
        """Packed, documents follow each other and every token is predicted.

        Otherwise each is cut into blocks of `length`, with no marks, and its short tail is dropped.
        """
        folder = cached(
            "tokens", [CODE, fingerprint, encoder.digest], partial(_store, texts, encoder)
        )
        tokens = np.memmap(folder / "tokens.bin", encoder.dtype, "r")
        firsts, sizes = np.fromfile(folder / "documents.bin", np.int64).reshape(-1, 2).T
        longest = len(tokens) - 1 if packed else sizes.max()
        require(
            longest >= length,
            f"{'The training text' if packed else 'Even the longest training document'} is shorter "
            f"than one block: {longest:,} tokens, with model.max_length={length}. Add text, or "
            f"{'' if packed else 'set model.packed=true, or '}lower model.max_length.",
        )
        if packed:
            starts = np.arange(0, len(tokens) - 1, length).clip(max=len(tokens) - 1 - length)
            return cls(tokens, starts, length + 1)
        counts = sizes // length
        within = np.arange(counts.sum()) - np.repeat(counts.cumsum() - counts, counts)
        return cls(tokens, np.repeat(firsts, counts) + within * length, length)

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, row: int) -> np.ndarray:
        return self.tokens[self.starts[row] :][: self.width]


def pieces(texts: pd.Series, label: str) -> Iterator[list[str]]:
    """About a megabyte at a time."""
    ends = texts.str.len().to_numpy().cumsum() // PIECE_CHARACTERS
    starts = np.flatnonzero(np.diff(ends, prepend=-1)).tolist()
    for start, stop in progress(label, list(zip(starts, [*starts[1:], len(texts)], strict=True))):
        yield texts.iloc[start:stop].tolist()


def _store(texts: pd.Series, encoder: Encoder, folder: Path) -> None:
    # Where one mark serves for both, it stands once between two documents.
    between = np.array(list(dict.fromkeys([encoder.end, encoder.start])), encoder.dtype)
    with (
        (folder / "tokens.bin").open("wb") as tokens,
        (folder / "documents.bin").open("wb") as index,
    ):
        tokens.write(between[-1:].tobytes())
        for piece in pieces(texts, "tokenising"):
            for document in encoder.encode(piece):
                place = [tokens.tell() // document.itemsize, len(document)]
                index.write(np.array(place, np.int64).tobytes())
                tokens.write(document.tobytes() + between.tobytes())
