"""What a study's plan takes from the data: mined templates, and which sizes are worth a job."""

import json
from collections.abc import Callable
from dataclasses import replace

from bakeoff.console import say
from bakeoff.errors import require, require_positive
from bakeoff.launch.build import build_data
from bakeoff.launch.job import Job, Plan
from bakeoff.launch.overrides import Override

SIZE = "max_train_rows"
ZERO_SHOT = ("CausalZeroShot", "NextSentence")


def refined(plan: Plan, replan: Callable[[Override], Plan]) -> Plan:
    """`replan` makes the plan again with one more override."""
    study = plan.jobs[0].config.get("study") or {}
    if study.get("corpus") is not None:
        plan = replan(Override("model.template", _templates(plan.jobs, study)))
    if study.get("x") == f"data.{SIZE}":
        plan = replace(plan, jobs=_without_repeats(plan.jobs))
    return plan


def _templates(jobs: list[Job], study: dict) -> list[str]:
    from bakeoff.data.ratings.phrases import mine_templates
    from bakeoff.tasks.recommending_lists import Catalogue

    require_positive("study", mined=study["mined"])
    schema = build_data(jobs[0]).schema
    require("catalogue" in schema.settings, "study.corpus needs ratings, such as data=ratings.")
    mined = mine_templates(str(study["corpus"]), Catalogue.of(schema).names, study["mined"])
    require(
        mined,
        f"No phrase comes twice before an item's name in {study['corpus']}. Names are matched as "
        "the catalogue spells them, capitals too. Give more text, or leave study.corpus out.",
    )
    say("\n".join(["Mined from the corpus:", *(f"{n:>8,}  {text}" for text, n in mined.items())]))
    given = [job.config["model"]["template"] for job in jobs if "template" in job.config["model"]]
    spelt = {text.replace("{kind}", schema.settings["kind"]) for text in given}
    return [*dict.fromkeys(given), *(text for text in mined if text not in spelt)]


def _without_repeats(jobs: list[Job]) -> list[Job]:
    """Sizes past the data's all train on the same rows, and a zero-shot model trains on none."""
    unlimited = jobs[0].config | {"data": jobs[0].config["data"] | {SIZE: None}}
    whole = len(build_data(replace(jobs[0], config=unlimited)).train)
    kept = {}
    for job in jobs:
        data, learns = (
            job.config["data"],
            not str(job.config["model"].get("_target_")).endswith(ZERO_SHOT),
        )
        size = data[SIZE] if type(data[SIZE]) is int and data[SIZE] < whole else None
        config = job.config | {"data": data | {SIZE: size if learns else None}}
        kept[job.name, json.dumps(config, sort_keys=True, default=str)] = job
    return list(kept.values())
