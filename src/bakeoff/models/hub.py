"""Finds a pretrained network, on the Hub or in a folder, and opens it without running its code."""

import hashlib
import logging
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import huggingface_hub
import transformers
from huggingface_hub import errors
from transformers import AutoConfig, AutoTokenizer

from bakeoff.cache import remembered
from bakeoff.digests import digest
from bakeoff.errors import UserError, require
from bakeoff.imports import hiding
from bakeoff.run_folder import RunFolder

# Where `kernels` can be imported, bitsandbytes downloads code from the Hub and runs it.
# So nothing may import it, or peft, before this module.
logging.getLogger("bitsandbytes").setLevel(logging.ERROR)
with hiding("kernels"):
    import bitsandbytes  # noqa: F401
# Or transformers would download kernels from the Hub, and run them in place of its own layers.
os.environ.setdefault("USE_HUB_KERNELS", "0")
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()

SMALL = "HuggingFaceTB/SmolLM2-135M"
SMALL_FILES, WEIGHTS = ["*.json", "*.txt", "*.model", "*.tiktoken"], ["*.safetensors"]
LOCAL = "files-"


@dataclass(frozen=True)
class Base:
    name: str
    # The Hub commit or a folder's digest, so that a run always meets the weights it was trained on.
    revision: str
    folder: Path
    config: Any

    @classmethod
    def fetch(cls, name: str, revision: str | None, weights: bool, wanted: str) -> Base:
        """Without `weights` it fetches little, and enough to plan with. `wanted` is the fix."""
        files = SMALL_FILES + WEIGHTS * weights
        name, revision, folder = locate("model.base", name, revision, files)
        require(
            (folder / "config.json").is_file() and (not weights or any(folder.glob(WEIGHTS[0]))),
            f"model.base={name} has no config.json with .safetensors weights. {wanted}",
        )
        try:
            config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        except (OSError, ValueError) as error:
            reason = str(error).splitlines()[0]
            raise UserError(f"model.base={name} can't be opened: {reason} {wanted}") from error
        return cls(name, revision, folder, config)

    def open(self, kind: Any, attention: str = "eager", **options: Any) -> Any:
        """As an instance of one of transformers' Auto classes."""
        return kind.from_pretrained(
            self.folder,
            attn_implementation=attention,  # never the base's own, which can name code on the Hub
            use_safetensors=True,
            trust_remote_code=False,
            **options,
        )

    @property
    def is_local(self) -> bool:
        return self.revision.startswith(LOCAL)

    @property
    def width(self) -> int:
        return self.config.get_text_config().hidden_size

    @property
    def longest(self) -> int:
        text = self.config.get_text_config()
        return getattr(text, "max_position_embeddings", None) or sys.maxsize

    @property
    def short_name(self) -> str:
        """A folder's own name, or a Hub name without its owner."""
        return Path(self.name).name

    def context_length(self, setting: Any, usual: int) -> int:
        """What model.max_length comes to. `auto` is `usual`, if this base reads that much."""
        length = min(usual, self.longest) if setting == "auto" else setting
        require(
            length <= self.longest,
            f"{self.name} reads at most {self.longest:,} tokens. Lower model.max_length.",
        )
        return length


def fetch_tokenizer(name: str) -> Any:
    return load_tokenizer(locate("model.tokenizer", name, None, SMALL_FILES)[2])


def load_tokenizer(folder: Path, as_text: bool = True) -> Any:
    """With `as_text`, a row that spells out "<|endoftext|>" stays text."""
    try:
        tokenizer = AutoTokenizer.from_pretrained(
            folder, split_special_tokens=as_text, trust_remote_code=False
        )
    except (OSError, ValueError, TypeError) as error:
        raise UserError(f"{folder} has no tokenizer that transformers can open.") from error
    require(len(tokenizer) > 10, f"{folder} has no tokenizer files.")
    return tokenizer


def locate(key: str, name: str, revision: str | None, files: list[str]) -> tuple[str, str, Path]:
    """The full name, the revision and the folder."""
    folder, is_commit = Path(name).expanduser(), re.fullmatch("[0-9a-f]{40}", str(revision))
    if folder.is_dir() and not is_commit:
        run = RunFolder(folder.resolve())
        folder = run.model if run.finished else run.path
        found = _digest(folder)
        require(
            revision == found or not str(revision).startswith(LOCAL),
            f"The files of {key}={name} have changed since this run was trained on them. "
            "Put them back, or train anew.",
        )
        return str(run.path), found, folder
    is_path = name.startswith((".", "~")) or folder.is_absolute() or name.count("/") > 1
    require(not is_path, f"{key}: there is no folder {name}.")
    folder = _download(key, name, revision, files)
    return name, folder.name, folder


def _digest(folder: Path) -> str:
    """Of its weights, configs and vocabulary. A large file is read once, until it changes."""

    def of(file: Path) -> str:
        def read() -> str:
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()

        at = file.stat()
        return remembered("digests", [file, at.st_size, at.st_mtime_ns, at.st_ctime_ns], read)

    files = sorted(file for pattern in SMALL_FILES + WEIGHTS for file in folder.glob(pattern))
    return LOCAL + digest({file.name: of(file) for file in files})[:16]


def _download(key: str, name: str, revision: str | None, files: list[str]) -> Path:
    try:
        return Path(
            huggingface_hub.snapshot_download(
                name,
                revision=revision,
                allow_patterns=files,
                ignore_patterns=None if "/" in files[0] else ["*/*", "consolidated*"],
            )
        )
    except errors.GatedRepoError as error:
        raise UserError(
            f"{name} is gated. Accept its licence at https://huggingface.co/{name}, then run "
            f"`hf auth login` or set HF_TOKEN. Or use an open base: model.base={SMALL}."
        ) from error
    except Exception as error:  # the Hub's client raises its transport's errors too
        raise UserError(
            f"Can't fetch {key}={name} from the Hugging Face Hub ({type(error).__name__}). "
            "Check the name and your connection, run `hf auth login` if it is private or gated, "
            "or give a local folder."
        ) from error
