"""Searches a job's settings with Optuna. Trials are never given the test rows."""

import secrets
import shutil
import time
from dataclasses import replace
from typing import Any

import numpy as np
import optuna
from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock, JournalStorage
from optuna.trial import FrozenTrial, TrialState

from bakeoff.console import say
from bakeoff.errors import UserError, require
from bakeoff.launch.apart import run_apart
from bakeoff.launch.command import as_override
from bakeoff.launch.job import Job
from bakeoff.launch.processes import OutOfTime
from bakeoff.launch.search import USUAL_TRIALS, with_settings
from bakeoff.reporting.wording import figure
from bakeoff.run_folder import RunFolder
from bakeoff.schema import Dataset
from bakeoff.tasks.choice import scoring_for

# Trials are drawn at random, and none is pruned, until this many have ended.
RANDOM_TRIALS, UNPRUNED_TRIALS = 8, 4
# Starting a job's process, and storing and charting its result.
OVERHEAD_SECONDS = 2
MOST_FAILURES_AT_FIRST, MOST_REPEATS = 3, 20
NO_LOGGER = {"_target_": "bakeoff.evaluation.trackers.Tracker"}


def tuned(job: Job, dataset: Dataset) -> Job:
    """The job with the settings that did best on validation."""
    claim = RunFolder(job.folder.path)
    began_with = claim.record()["data"] if claim.holds(job.id) else dataset.digests
    require(
        began_with == dataset.digests,
        "The data is not what this search began with. Put the files back, or tune anew.",
    )
    with claim.begin(job.public_config, job.record() | {"data": dataset.digests}):
        search = Search(job, dataset)
        while (allowed := search.next_allowance()) != 0:
            search.try_next(allowed)
        return search.winner()


class Search:
    def __init__(self, job: Job, dataset: Dataset) -> None:
        assert job.search
        self.job, self.seconds = job, job.search["seconds"]
        self.most = job.search["trials"] or (np.inf if self.seconds else USUAL_TRIALS)
        self.space = {
            key: span
            for key, span in job.search["space"].items()
            if dataset.schema.task in span.get("tasks", [dataset.schema.task])
        }
        require(self.space, f"No setting in model.search is for {dataset.schema.task} tasks.")
        self.dataset = replace(dataset, test=dataset.val, overlap=np.zeros(len(dataset.val), bool))
        scoring = scoring_for(dataset.schema)
        self.metric = scoring.headline(job.config["metric"])

        optuna.logging.set_verbosity(optuna.logging.ERROR)
        job.folder.tuning.mkdir(exist_ok=True)
        journal = str(job.folder.tuning / "journal.log")
        self.study = optuna.create_study(
            study_name="bakeoff",
            storage=JournalStorage(JournalFileBackend(journal, JournalFileOpenLock(journal))),
            direction="maximize" if scoring.metrics[self.metric].higher_is_better else "minimize",
            load_if_exists=True,
        )
        for cut_off in self.study.get_trials(False, [TrialState.RUNNING]):
            self.study.tell(cut_off.number, state=TrialState.FAIL)
        if ended := len(self._trials()):
            say(f"  Going on after {ended} trials")

    def next_allowance(self) -> float | None:
        """The seconds that another trial may take: None for any, and 0 if the search is over."""
        ended, complete = self._trials(), self._trials("complete")
        lately = [t.user_attrs.get("outcome") for t in self.study.get_trials(False)[-MOST_REPEATS:]]
        if (
            len(ended) >= (self.most if complete else min(self.most, MOST_FAILURES_AT_FIRST))
            or lately.count("repeat") == MOST_REPEATS
        ):
            return 0
        if not self.seconds:
            return None
        # The winner is trained once more, whether it is the best so far or this trial.
        left = self.seconds - self._spent() - OVERHEAD_SECONDS
        again = self.study.best_trial.user_attrs["fit_seconds"] if complete else 0
        allowed = min(left - again, left / 2)
        quickest = min((trial.user_attrs["seconds"] for trial in complete), default=0)
        too_slow = [trial.user_attrs["seconds"] for trial in self._trials("out of time")]
        return allowed if allowed > max([quickest, *too_slow]) else 0

    def try_next(self, allowed: float | None) -> None:
        start, ended, study = time.time(), self._trials(), self.study
        self._prepare(len(ended) + len(self._trials("repeat")))
        trial = study.ask()
        # The first trial has the model's own settings, so the winner is never worse than those.
        settings = {key: _draw(trial, key, span) for key, span in self.space.items() if ended}
        trial.set_user_attr("settings", settings)
        if twin := next((t for t in ended if t.user_attrs["settings"] == settings), None):
            trial.set_user_attr("outcome", "repeat")
            study.tell(trial, twin.user_attrs.get("value"), twin.state)
            return
        why = ""
        try:
            self._train(trial, settings, allowed and start + allowed)
            found = study.trials[trial.number].user_attrs
            outcome, value = ("complete", found["value"]) if "value" in found else ("pruned", None)
        except UserError as error:
            outcome, value = "out of time" if isinstance(error, OutOfTime) else "failed", None
            why = "" if isinstance(error, OutOfTime) else str(error)
        finally:
            trial.set_user_attr("seconds", time.time() - start)
        trial.set_user_attr("why", why)
        trial.set_user_attr("outcome", outcome)
        states = {"complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
        study.tell(trial, value, states.get(outcome, TrialState.FAIL))
        is_best = value is not None and study.best_trial.number == trial.number
        said = outcome if value is None else f"validation {self.metric} {figure(value)}"
        shown = " ".join(as_override(key, value) for key, value in settings.items())
        say(f"  trial {len(ended) + 1}: {said}{' (best)' * is_best}; {shown or 'its own settings'}")
        if why:
            say(f"    {why}")

    def winner(self) -> Job:
        job, ended = self.job, self._trials()
        whys = [why for trial in ended if (why := trial.user_attrs["why"])]
        require(
            self._trials("complete"),
            f"No trial finished. {whys[0]}"
            if whys
            else "No trial finished in half the time, and the winner would need the other half. "
            f"Give it more: bakeoff resume {job.folder.path} time_limit=SECONDS",
        )
        best = self.study.best_trial
        settings = best.user_attrs["settings"]
        keys = ("outcome", "value", "seconds", "settings")
        place = [trial.number for trial in ended].index(best.number)
        tuning = {
            "metric": self.metric,
            "seconds": self._spent(),
            "best": place,
            "trials": [{key: trial.user_attrs.get(key) for key in keys} for trial in ended],
        }
        say(f"  Training trial {place + 1} again, to score it on the test rows")
        return replace(
            job,
            config=with_settings(job.config, settings),
            public_config=with_settings(job.public_config, settings),
            command=[*job.command, *(as_override(f"model.{k}", v) for k, v in settings.items())],
            search=None,
            tuning=tuning,
        )

    def _prepare(self, turn: int) -> None:
        """Seeded by its turn, a trial is the same in a resumed search as in an unbroken one."""
        seed = int(np.random.SeedSequence([self.job.config["seed"], turn]).generate_state(1)[0])
        self.study.sampler = optuna.samplers.TPESampler(
            n_startup_trials=RANDOM_TRIALS, seed=seed, multivariate=False
        )
        # A slow starter gets a third of a usual trial's validations before it is judged.
        lengths = [len(trial.intermediate_values) for trial in self._trials("complete")]
        warm_up = max(int(np.median(lengths or [0])) // 3, 1)
        self.study.pruner = optuna.pruners.MedianPruner(UNPRUNED_TRIALS, warm_up, n_min_trials=2)

    def _train(self, trial: optuna.Trial, settings: dict[str, Any], end: float | None) -> None:
        job, folder = self.job, self.job.folder.tuning / "trial"
        attempt = replace(
            job,
            config=with_settings(job.config, settings) | {"logger": NO_LOGGER},
            public_config=with_settings(job.public_config, settings),
            folder=RunFolder(folder),
            id=secrets.token_hex(6),
            trial=trial,
        )
        try:
            run_apart(attempt, self.dataset, end)
        finally:
            for weights in folder.glob("*/"):  # only the log is kept
                shutil.rmtree(weights, ignore_errors=True)

    def _trials(self, *outcomes: str) -> list[FrozenTrial]:
        """By default, those that were trained and not cut off by a stop."""
        wanted = outcomes or ("complete", "pruned", "failed")
        return [t for t in self.study.get_trials(False) if t.user_attrs.get("outcome") in wanted]

    def _spent(self) -> float:
        return sum(t.user_attrs.get("seconds", 0) for t in self.study.get_trials(False))


def _draw(trial: optuna.Trial, key: str, span: dict[str, Any]) -> Any:
    if "choices" in span:  # by position, as a value may be a list
        return span["choices"][trial.suggest_categorical(key, range(len(span["choices"])))]
    low, high, log = span["low"], span["high"], bool(span.get("log"))
    if type(low) is type(high) is int:
        return trial.suggest_int(key, low, high, log=log)
    return float(np.clip(float(f"{trial.suggest_float(key, low, high, log=log):.3g}"), low, high))
