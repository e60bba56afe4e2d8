"""The Python API. It plans and runs jobs with the same code as the command line."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bakeoff.errors import require

if TYPE_CHECKING:
    import pandas as pd
    from numpy.typing import ArrayLike

    from bakeoff.launch.job import Plan
    from bakeoff.launch.overrides import Override
    from bakeoff.predictors.base import Predictor
    from bakeoff.reporting.leaderboard import Leaderboard

    type Rows = pd.DataFrame | ArrayLike | str | Path


def train(
    data: Rows,
    target: str | ArrayLike | None = None,
    models: str | Sequence[Any] | Mapping[str, Any] | None = None,
    *,
    test: Rows | tuple[Rows, ArrayLike] | None = None,
    val: Rows | tuple[Rows, ArrayLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    sweep: Mapping[str, Sequence[Any]] | None = None,
    folder: str | Path | None = None,
) -> Leaderboard:
    """Trains each model on the same rows and ranks them.

    `target` is a column's name or its values; with values, `test` and `val` are (X, y) pairs.
    With no target, `data` is text for language models: a path, a DataFrame or a list.
    A model is a name, an sklearn estimator or an object of your own; a mapping names them.
    `settings` and `sweep` take the command line's keys, such as {"model.max_depth": 4}.
    """
    return _carry_out(_plan(data, target, models, test, val, settings, sweep, folder, tunes=False))


def tune(
    data: Rows,
    target: str | ArrayLike | None = None,
    models: str | Sequence[str] | None = None,
    *,
    test: Rows | tuple[Rows, ArrayLike] | None = None,
    val: Rows | tuple[Rows, ArrayLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    folder: str | Path | None = None,
) -> Leaderboard:
    """As `train`, after searching each model's settings on validation.

    `settings` may hold "trials", "time_limit" in seconds, and "model.search.SETTING".
    """
    models = models or ("tiny_llama" if target is None else "lightgbm")
    return _carry_out(_plan(data, target, models, test, val, settings, None, folder, tunes=True))


def _plan(
    data: Any,
    target: Any,
    models: Any,
    test: Any,
    val: Any,
    settings: Any,
    sweep: Any,
    folder: Any,
    tunes: bool,
) -> Plan:
    from bakeoff.launch.job import FRAME
    from bakeoff.launch.plan import make_plan
    from bakeoff.launch.studies import refined

    name, sources, frames = _sources(data, target, test, val)
    values: dict[str, Any] = (
        {"data": "corpus"} if name is None else {"data": "table", "data.target": name}
    )
    values |= {f"data.{key}": FRAME if key in frames else rows for key, rows in sources.items()}
    values |= {} if folder is None else {"hydra.sweep.dir": str(folder)}
    if models is None and "experiment" not in (settings or {}):
        models = ("tiny_llama",) if name is None else ("constant", "tfidf_linear", "lightgbm")
    choices = {key: [value] for key, value in (values | dict(settings or {})).items()}
    choices |= {} if models is None else {"model": _model_choices(models)}
    choices |= {key: list(each) for key, each in (sweep or {}).items()}

    def planned(*more: Override) -> Plan:
        return make_plan([*_overrides(choices), *more], multirun=True, tunes=tunes, frames=frames)

    return refined(planned(), planned)


def resume(
    folder: str | Path,
    data: Rows | None = None,
    target: str | ArrayLike | None = None,
    *,
    test: Rows | tuple[Rows, ArrayLike] | None = None,
    val: Rows | tuple[Rows, ArrayLike] | None = None,
    settings: Mapping[str, Any] | None = None,
    trust: bool = False,
) -> Leaderboard:
    """Finishes a stopped run or sweep, or trains a finished run up to `trainer.max_steps`.

    Rows that `train` was given from memory must be given again, in the same way.
    """
    from bakeoff.launch.resume import resume_plan

    _, sources, frames = _sources(data, target, test, val)
    values = {f"data.{key}": path for key, path in sources.items() if key not in frames}
    choices = {key: [value] for key, value in (values | dict(settings or {})).items()}
    return _carry_out(resume_plan(folder, _overrides(choices), trust, frames))


def _sources(data: Any, target: Any, test: Any, val: Any) -> tuple[str | None, dict, dict]:
    """The target's name, each split's path or DataFrame, and the DataFrames among them."""
    import pandas as pd

    from bakeoff.data.frames import labelled_source

    if target is None:
        name, given = None, {"path": data, "test_path": test, "val_path": val}
        sources = {
            key: str(rows) if isinstance(rows, str | Path) else pd.DataFrame(rows)
            for key, rows in given.items()
            if rows is not None
        }
    else:
        name = target if isinstance(target, str) else str(getattr(target, "name", None) or "target")
        path = data if isinstance(target, str) else (data, target)
        given = {"path": path, "test_path": test, "val_path": val}
        sources = {k: labelled_source(rows, name) for k, rows in given.items() if rows is not None}
    return name, sources, {key: rows for key, rows in sources.items() if not isinstance(rows, str)}


def _overrides(choices: Mapping[str, list[Any]]) -> list[Override]:
    from bakeoff.launch.overrides import Override

    return [
        Override(
            key.lstrip("+"), [v.item() if hasattr(v, "item") else v for v in values], key[0] == "+"
        )
        for key, values in choices.items()
    ]


def _carry_out(plan: Plan) -> Leaderboard:
    from bakeoff.console import never_fatal
    from bakeoff.launch.sweep import carry_out
    from bakeoff.reporting.leaderboard import Leaderboard

    failures = carry_out(plan)
    if plan.jobs[0].config["dry_run"]:
        return Leaderboard([], failures)
    board = Leaderboard.of(
        [job.folder.path for job in plan.jobs if job.folder.finished], None, failures
    )
    if plan.sweep_folder:
        with never_fatal("Writing the report"):
            board.write_report(plan.sweep_folder / "report.html")
            board.write_study_charts(plan.sweep_folder)
    return board


def compare(*folders: str | Path, metric: str | None = None) -> Leaderboard:
    """Ranks the finished runs in these folders, or in `outputs`."""
    from bakeoff.reporting.leaderboard import Leaderboard

    return Leaderboard.of([Path(folder).expanduser() for folder in folders or ["outputs"]], metric)


def load(run: str | Path, *, trust: bool = False, checkpoint: str | None = None) -> Predictor:
    """A finished run's model. `trust` lets it load classes that are not bakeoff's or sklearn's."""
    from bakeoff.launch.build import load_predictor

    return load_predictor(run, trust, checkpoint)


def _model_choices(models: str | Sequence[Any] | Mapping[str, Any]) -> list[Any]:
    from bakeoff.launch.expand import OwnModel

    if isinstance(models, Mapping):
        named = list(models.items())
    else:
        listed = models if isinstance(models, list | tuple) else [models]
        named = [
            (model if isinstance(model, str) else type(model).__name__, model) for model in listed
        ]
    names = [name for name, _ in named]
    require(
        names and len(set(names)) == len(names),
        "models needs one or more, each with its own name: pass {name: model}.",
    )
    return [model if isinstance(model, str) else OwnModel(name, model) for name, model in named]
