"""`time_limit` and `trials`, which bound a whole plan."""

import time
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from bakeoff.errors import require
from bakeoff.launch.job import Plan, TimeLimit

LIMITS = ("time_limit", "trials")


def check_limits(limits: Mapping[str, Any]) -> None:
    seconds, trials = (limits.get(key) for key in LIMITS)
    require(
        seconds is None or (type(seconds) in (int, float) and 0 < seconds < 1e9),
        f"time_limit={seconds} must be a number of seconds above 0.",
    )
    require(
        trials is None or (type(trials) is int and trials > 0),
        f"trials={trials} must be a whole number above 0.",
    )


def limited(plan: Plan, limits: Mapping[str, Any], start: float | None = None) -> Plan:
    """Jobs that are tuned share the time equally, and each keeps its share when it resumes."""
    check_limits(limits)
    seconds, trials = (limits.get(key) for key in LIMITS)
    searches = sum(job.search is not None for job in plan.jobs)
    require(
        searches or not trials,
        "trials is for `bakeoff tune`, and for resuming a search that has no winner yet.",
    )
    if not searches:
        return replace(plan, time_limit=seconds and TimeLimit(seconds, start or time.time()))
    own = ({"trials": trials} if trials else {}) | (
        {"seconds": seconds / searches} if seconds else {}
    )
    jobs = [replace(job, search=job.search | own) if job.search else job for job in plan.jobs]
    return replace(plan, jobs=jobs)
