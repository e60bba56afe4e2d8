"""The stored format of a run, read and written here alone. docs/run-folder.md describes it."""

import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from filelock import FileLock, Timeout

from bakeoff.disk import atomic, flush, require_writable, write_json
from bakeoff.errors import UserError, require

if TYPE_CHECKING:
    import pandas as pd

    from bakeoff.schema import Schema

FORMAT_VERSION = 1
RESULT, CONFIG, PREDICTIONS, LOG = "result.json", "config.yaml", "predictions.parquet", "run.log"
# What `bakeoff resume` needs beside the config, for a run and for a sweep.
JOB, SWEEP, LOCK = "job.json", "sweep.json", ".lock"
CASES = "cases.parquet"
FOLDERS = ("model", "checkpoints", "charts", "tuning")
ASIDE = "unfinished-"
CONFIG_HEADER = "# The resolved config of a bakeoff run.\n"
REQUIRED = (
    *(
        "model",
        "label",
        "task",
        "model_class",
        "data",
        "source",
        "synthetic",
        "schema",
        "unused_columns",
    ),
    *("rows", "metric", "metrics", "val_metrics", "intervals", "hit_absolute", "fallback_rows"),
    *("worst_misses", "details", "cost", "hardware", "tracker"),
    *("fingerprint", "val_fingerprint", "train_fingerprint"),
)


def step_files(checkpoints: Path) -> list[Path]:
    return sorted(checkpoints.glob("step-*.safetensors"), key=lambda f: (len(f.name), f.name))


class RunFolder:
    def __init__(self, path: str | Path) -> None:
        self.path = Path(path).expanduser().absolute()
        self.model, self.checkpoints, self.charts, self.tuning = (self.path / n for n in FOLDERS)
        self.log = self.path / LOG

    @classmethod
    def under(cls, root: Path) -> list[RunFolder]:
        """Every run at or below `root`, finished or not."""
        found = []
        for path, folders, _ in os.walk(root):
            folders.sort()
            if (run := cls(path)).finished or run.started:
                found.append(run)
                folders[:] = [
                    f for f in folders if f not in (*FOLDERS, "wandb") and not f.startswith(ASIDE)
                ]
        return found

    @property
    def finished(self) -> bool:
        return (self.path / RESULT).exists()

    @property
    def stored_files(self) -> list[Path]:
        return [
            self.path / RESULT,
            self.path / PREDICTIONS,
            self.path / CASES,
            *self.model.rglob("*"),
        ]

    @property
    def started(self) -> bool:
        config = self.path / CONFIG
        return config.is_file() and config.read_bytes().startswith(CONFIG_HEADER.encode())

    def check_free(self) -> None:
        """Refuses a folder in which writing a run would destroy something."""
        fix = "Choose another with hydra.run.dir=FOLDER."
        require(not self.path.is_file(), f"{self.path} is a file, not a folder. {fix}")
        require(not self.finished, f"{self.path} already holds a result. {fix}")
        taken = [
            n for n in (CONFIG, JOB, PREDICTIONS, CASES, LOG, *FOLDERS) if (self.path / n).exists()
        ]
        require(self.started or not taken, f"{self.path} has its own {', '.join(taken)}. {fix}")
        require_writable(self.path, fix)

    def record(self, name: str = JOB) -> Any:
        """The content of job.json or sweep.json, or None."""
        with self.reading(name) as file:
            return json.loads(file.read_text("utf-8")) if file.is_file() else None

    def holds(self, job_id: str) -> bool:
        return (self.record() or {}).get("id") == job_id

    def begin(self, config: Mapping[str, Any], job: Mapping[str, Any] | None = None) -> ExitStack:
        """Claims the folder while this object lives, or for a `with` block.

        The same job keeps its checkpoints and trials.
        """
        self.check_free()
        self.path.mkdir(parents=True, exist_ok=True)
        self._lock = FileLock(self.path / LOCK)
        try:
            self._lock.acquire(timeout=2)
        except Timeout:
            raise UserError(f"Another process is training in {self.path}. Stop it first.") from None
        self.check_free()  # whoever held the lock may have finished meanwhile
        for draft in [*self.path.glob(".draft-*"), *self.checkpoints.glob(".draft-*")]:
            shutil.rmtree(draft, ignore_errors=True)
        if job and self.holds(job["id"]):
            for leftover in (self.model, self.charts):
                shutil.rmtree(leftover, ignore_errors=True)
        elif any((self.path / name).exists() for name in FOLDERS):
            # An unfinished attempt may hold hours of training.
            aside = Path(tempfile.mkdtemp(prefix=ASIDE, dir=self.path))
            for name in (CONFIG, JOB, LOG, *FOLDERS):
                if (self.path / name).exists():
                    (self.path / name).rename(aside / name)
        with atomic(self.path / CONFIG) as draft:
            text = yaml.safe_dump(dict(config), sort_keys=False, allow_unicode=True)
            draft.write_bytes((CONFIG_HEADER + text).encode())
        write_json(job, self.path / JOB)
        claim = ExitStack()
        claim.callback(self._lock.release)
        return claim

    def finish(
        self, result: Mapping[str, Any], predictions: pd.DataFrame, cases: pd.DataFrame
    ) -> None:
        for name, table in ((PREDICTIONS, predictions), (CASES, cases)):
            with atomic(self.path / name) as draft:
                table.to_parquet(draft, index=False)
        for file in self.model.rglob("*.safetensors"):  # which are written for their owner alone
            shutil.copymode(self.path / CONFIG, file)
        flush(self.model)
        write_json({"format_version": FORMAT_VERSION, **result}, self.path / RESULT)

    @cached_property
    def result(self) -> dict[str, Any]:
        require(self.path.is_dir(), f"There is no folder {self.path}.")
        if not self.finished:
            inside = [run.path for run in self.under(self.path) if run.finished]
            hint = f"Name a run in it: {', '.join(map(str, inside[:12]))}." if inside else ""
            if self.started:
                hint = f"To finish it: bakeoff resume {shlex.quote(str(self.path))}"
            raise UserError(
                f"{self.path} is not a finished run: it has no {RESULT}. {hint}".strip()
            )
        with self.reading(RESULT) as file:
            result = json.loads(file.read_text("utf-8"))
            require(
                result["format_version"] <= FORMAT_VERSION,
                f"{self.path} was written by a later bakeoff. Upgrade to open it.",
            )
            return result | {key: result[key] for key in REQUIRED}

    @property
    def lacks_probabilities(self) -> bool:
        return bool(self.schema.classes) and "log_loss" not in self.result["metrics"]

    @cached_property
    def config(self) -> dict[str, Any]:
        with self.reading(CONFIG) as file:
            return dict(
                yaml.load(file.read_text("utf-8"), getattr(yaml, "CSafeLoader", yaml.SafeLoader))
            )

    @cached_property
    def schema(self) -> Schema:
        from bakeoff.schema import Schema

        with self.reading(RESULT):
            return Schema.from_dict(self.result["schema"])

    def check_whole(self) -> None:
        """Raises unless all that a leaderboard reads can be read."""
        with self.reading(RESULT):
            outputs, count = self.schema.outputs, self.result["rows"]["test"]
        with self.reading(PREDICTIONS):
            rows = self.predictions()[["row", "unit", "truth", *outputs]]
            # A user has a row for each item.
            found = rows["row"].nunique() if self.schema.task == "recommending" else len(rows)
            require(
                self.config and found == count,
                f"{self.path / PREDICTIONS} does not match its {RESULT}.",
            )

    def predictions(self, split: str = "test") -> pd.DataFrame:
        import pandas as pd

        with self.reading(PREDICTIONS) as file:
            rows = pd.read_parquet(file, filters=[("split", "==", split)])
            return rows.drop(columns="split")

    def cases(self) -> pd.DataFrame | None:
        """What reports show of the test rows' inputs, unless the user has deleted it."""
        import pandas as pd

        with self.reading(CASES) as file:
            return pd.read_parquet(file) if file.exists() else None

    @contextmanager
    def reading(self, name: str) -> Iterator[Path]:
        try:
            yield self.path / name
        except UserError, MemoryError:
            raise
        except Exception as error:  # each format's library has errors of its own
            raise UserError(
                f"{self.path / name} is damaged or is not bakeoff's ({error!r:.200})."
            ) from error
