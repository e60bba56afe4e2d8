"""Turns config into objects: a job's data and model, and a saved run's model."""

import os
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from bakeoff.disk import existing_file
from bakeoff.errors import UserError, distrust, require
from bakeoff.imports import own_model
from bakeoff.run_folder import RunFolder

if TYPE_CHECKING:
    from bakeoff.launch.job import Job
    from bakeoff.predictors.base import Predictor
    from bakeoff.schema import Dataset

PREDICTORS = {"ranking": "lists:ListPredictor", "recommending": "ratings:Recommender"}


def build(group: str, config: Mapping[str, Any], **objects: Any) -> Any:
    """Calls the config's `_target_`. `objects` replace settings, and never pass through Hydra."""
    from hydra.errors import InstantiationException
    from hydra.utils import instantiate

    if re.search(r"'_target_': '(?!bakeoff\.|sklearn\.)", repr(config)):
        _look_in_working_folder()
    try:
        call = instantiate(dict(config), _convert_="all", _partial_=True)
    except InstantiationException as error:
        cause = error.__cause__ or error
        message = str(cause).splitlines()[0]
        raise UserError(
            message if isinstance(cause, UserError) else f"{group} can't be built: {message}"
        ) from error
    try:
        return call(**objects)
    except TypeError as error:
        if "keyword" not in str(error) and "required" not in str(error):
            raise
        raise UserError(f"{group} can't be built: {error}") from error


def check_files(job: Job) -> None:
    """Names a missing file before any library is loaded. Patterns are the loader's to judge."""
    data = job.config["data"]
    for key in data if str(data.get("_target_")).startswith("bakeoff.") else ():
        is_path = key.endswith("path") and isinstance(data[key], str) and key not in job.objects
        if is_path and not re.search(r"[*?\[]|://", data[key]):
            path = Path(data[key]).expanduser()
            if not path.is_dir():
                existing_file(path)


def build_data(job: Job) -> Dataset:
    frames = {name: value for name, value in job.objects.items() if name != "model"}
    return build("data", job.config["data"], **frames)


def build_model(config: Mapping[str, Any], instance: Any = None) -> Any:
    settings = {key: value for key, value in config.items() if key != "search"}
    model = build("model", settings) if instance is None else instance
    if isinstance(model, type):
        raise UserError(f"Pass an instance, {model.__name__}(), not the class.")
    if hasattr(model, "tasks"):
        lacking = [name for name in ("fit", "predict", "save", "load") if not hasattr(model, name)]
        require(not lacking, f"{type(model).__name__} lacks the methods {', '.join(lacking)}.")
        return model
    from bakeoff.models.classical.sklearn_model import SklearnModel

    require(
        hasattr(model, "get_params"),
        f"{model!r} is neither an sklearn estimator nor an object with `tasks`, `fit`, "
        "`predict`, `save` and `load`.",
    )
    return SklearnModel.around(model)


def load_predictor(folder: str | Path, trust: bool, checkpoint: str | None) -> Predictor:
    run = RunFolder(folder)
    name = run.result["model_class"]
    ours = own_model(name)
    require(trust or ours, distrust(run.path, name))
    if trust:
        _look_in_working_folder()
    with run.reading("model"):
        if ours:
            model: Any = object.__new__(ours)
            model.load(run.model, trust)
        else:
            config = run.config["model"]
            model = (
                build("model", config)
                if "_target_" in config
                else object.__new__(resolve_name(name))
            )
            model.load(run.model)
        if checkpoint is not None:
            saved = {file.stem: file for file in sorted(run.checkpoints.glob("*.safetensors"))}
            require(saved and hasattr(model, "restore"), f"{run.path} has no checkpoints.")
            stem = Path(checkpoint).stem
            require(
                stem in saved, f"{run.path} has no checkpoint {stem!r}, only {', '.join(saved)}."
            )
            model.restore(saved[stem])
    kind = PREDICTORS.get(run.schema.task, "table:TablePredictor")
    return resolve_name(f"bakeoff.predictors.{kind}")(run, model, checkpoint)


def _look_in_working_folder() -> None:
    """As `python train.py` would, so that the `bakeoff` command finds the user's own classes."""
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
