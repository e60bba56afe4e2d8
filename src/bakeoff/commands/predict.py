"""`bakeoff predict`, `generate` and `export`: putting a saved run to use."""

import argparse
import sys
from argparse import Namespace
from itertools import chain
from pathlib import Path
from typing import Any

from bakeoff.errors import UserError

# Each of `predict`'s flags, by the tasks that have it.
EVERY_TASK = ("encoding", "sheet", "decimal")
FOR_TABLES = ("day_first", "interval", "neighbours", "budget_usd", "budget_tokens")
FOR_OTHERS = {"ranking": ("queries", "documents"), "recommending": ("day_first", "top_k")}


def add_to(commands: Any) -> None:
    predict = commands.add_parser("predict", help="score new rows with a saved run")
    predict.add_argument("folder", metavar="RUN")
    predict.add_argument("input", metavar="INPUT")
    predict.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: CSV on stdout")
    predict.add_argument(
        "--interval", type=float, metavar="LEVEL", help="such as 0.9: adds lower and upper"
    )
    predict.add_argument("--encoding", help="such as cp949")
    predict.add_argument("--sheet", help="of a workbook")
    predict.add_argument("--decimal", choices=["point", "comma"], help="where 1.299 is ambiguous")
    predict.add_argument(
        "--day-first", action=argparse.BooleanOptionalAction, help="where 03/04 is ambiguous"
    )
    predict.add_argument("--queries", metavar="FILE", help="ranking: texts for a TREC run's ids")
    predict.add_argument("--documents", metavar="FILE")
    predict.add_argument("--budget-usd", type=float, help="for an API model; default: its run's")
    predict.add_argument("--budget-tokens", type=int, metavar="N")
    predict.add_argument("-k", "--top-k", type=int, metavar="N", help="items a user; default: 10")
    predict.add_argument(
        "--neighbours", type=int, metavar="N", help="embed_knn: adds the N nearest training rows"
    )
    predict.set_defaults(run=_predict)

    generate = commands.add_parser("generate", help="continue a prompt with a language model's run")
    generate.add_argument("folder", metavar="RUN")
    generate.add_argument("prompt", metavar="PROMPT")
    generate.add_argument("--max-tokens", type=int, metavar="N", help="default: 100")
    generate.add_argument("--temperature", type=float, help="default: 0.8; 0 takes the likeliest")
    generate.add_argument("--top-p", type=float, help="default: 0.95")
    generate.add_argument("--seed", type=int, help="default: 0")
    generate.set_defaults(run=_generate)

    export = commands.add_parser("export", help="write a language model for transformers or peft")
    export.add_argument("folder", metavar="RUN")
    export.add_argument("output", type=Path, metavar="FOLDER")
    export.add_argument("--merge", action="store_true", help="LoRA: one model, not the adapter")
    export.set_defaults(run=_export)

    for command in (predict, generate, export):
        command.add_argument("--checkpoint", metavar="NAME", help="use this one of RUN/checkpoints")
        command.add_argument("--trust", action="store_true", help="let the run load others' code")


def _predict(arguments: Namespace) -> None:
    from bakeoff.disk import existing_file
    from bakeoff.launch.build import load_predictor
    from bakeoff.run_folder import RunFolder

    task = RunFolder(arguments.folder).result["task"]
    if "://" not in arguments.input and not Path(arguments.input).expanduser().is_dir():
        existing_file(arguments.input)
    keys = chain(EVERY_TASK, FOR_TABLES, *FOR_OTHERS.values())
    given = {key: value for key in keys if (value := getattr(arguments, key)) is not None}
    for key in given.keys() - {*EVERY_TASK, *FOR_OTHERS.get(task, FOR_TABLES)}:
        raise UserError(f"--{key.replace('_', '-')} is not for {task} runs.")
    predictor = load_predictor(arguments.folder, arguments.trust, arguments.checkpoint)
    rows = predictor.predict_to(arguments.input, arguments.output, **given)
    if arguments.output:
        print(f"Wrote {rows:,} predictions to {arguments.output}", file=sys.stderr)


def _generate(arguments: Namespace) -> None:
    from bakeoff.console import printable
    from bakeoff.launch.build import load_predictor

    given = {key: getattr(arguments, key) for key in ("max_tokens", "temperature", "top_p", "seed")}
    sampling = {key: value for key, value in given.items() if value is not None}
    predictor = load_predictor(arguments.folder, arguments.trust, arguments.checkpoint)
    print(printable(arguments.prompt + predictor.generate(arguments.prompt, **sampling)))


def _export(arguments: Namespace) -> None:
    from bakeoff.launch.build import load_predictor
    from bakeoff.predictors.base import require_empty

    require_empty(arguments.output.expanduser())
    predictor = load_predictor(arguments.folder, arguments.trust, arguments.checkpoint)
    loader = predictor.export(arguments.output, merge=arguments.merge)
    print(f"Wrote {arguments.output}. It opens with {loader}.from_pretrained.", file=sys.stderr)
