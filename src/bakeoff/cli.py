"""The commands. Heavy imports wait until a command needs them."""

import argparse
import io
import shlex
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from bakeoff.errors import Stopped, UserError, require

if TYPE_CHECKING:
    from bakeoff.launch.job import Plan

SOME_JOBS_FAILED = 3
# Hydra's own flags for looking at configs.
HYDRA_FLAGS = ("--cfg", "-c", "--info", "-i", "--hydra-help", "--shell-completion", "-sc")
TRAIN_HELP = """\
examples:
  python train.py model=llama_qlora
  python train.py -m data=table data.path=FILE data.target=COLUMN model=lightgbm,llama_qlora
  python train.py -m experiment=price
  python train.py model=tiny_llama data.path=TEXT trainer=ddp
  python train.py model=lightgbm --cfg job      show every setting

groups:
"""


def main(argv: Sequence[str] | None = None) -> None:
    argv = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would refuse most names
    try:
        if argv[:1] == ["train"] and any(a.split("=")[0] in HYDRA_FLAGS for a in argv):
            return _ask_hydra(argv[1:])
        parser, commands = _parsers()
        if argv[:1] and argv[0] in commands:
            arguments = commands[argv[0]].parse_intermixed_args(argv[1:])
        else:
            arguments = parser.parse_args(argv or ["--help"])
        arguments.run(arguments)
    except (UserError, OSError) as error:
        from bakeoff.console import printable

        sys.exit(f"Error: {printable(str(error))}")
    except KeyboardInterrupt as stop:
        print("\nStopped. Finished runs and checkpoints are kept.", file=sys.stderr)
        for hint in getattr(stop, "__notes__", ()):
            print(hint, file=sys.stderr)
        sys.exit(128 + (stop.args[0] if isinstance(stop, Stopped) else signal.SIGINT))


def _parsers() -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    parser = argparse.ArgumentParser("bakeoff", description="Is the LLM worth it on my data?")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    train = commands.add_parser(
        "train",
        help="train and score a model, or sweep several",
        epilog=TRAIN_HELP + _groups(),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    train.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    train.add_argument("-m", "--multirun", action="store_true", help="sweep every KEY=A,B,C")
    train.add_argument("-cd", "--config-dir", metavar="FOLDER", help="your own config groups")
    train.set_defaults(run=_train)

    compare = commands.add_parser("compare", help="leaderboard and report.html from finished runs")
    compare.add_argument("folders", nargs="*", metavar="FOLDER", help="default: outputs")
    compare.add_argument("--metric", help="rank by this, not by the runs' own headline")
    compare.add_argument("-o", "--output", type=Path, metavar="FILE", help="where the report goes")
    compare.set_defaults(run=_compare)

    predict = commands.add_parser("predict", help="score new rows with a saved run")
    predict.add_argument("folder", metavar="RUN")
    predict.add_argument("input", metavar="INPUT")
    predict.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: CSV on stdout")
    predict.add_argument("--encoding", help="such as cp949")
    predict.add_argument("--sheet", help="of a workbook")
    predict.add_argument("--decimal", choices=["point", "comma"], help="where 1.299 is ambiguous")
    predict.add_argument(
        "--day-first", action=argparse.BooleanOptionalAction, help="where 03/04 is ambiguous"
    )
    predict.add_argument("--budget-usd", type=float, help="for an API model; default: its run's")
    predict.add_argument("--budget-tokens", type=int, metavar="N")
    predict.set_defaults(run=_predict)

    resume = commands.add_parser("resume", help="finish a stopped run or sweep, or train further")
    resume.add_argument("folder", metavar="RUN", help="a run's or a sweep's folder")
    resume.add_argument(
        "overrides", nargs="*", metavar="KEY=VALUE", help="such as trainer.max_steps=TOTAL"
    )
    resume.set_defaults(run=_resume)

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
    for command in (predict, generate, export, resume):
        command.add_argument("--trust", action="store_true", help="let the run load others' code")
    return parser, commands.choices


def _groups() -> str:
    from importlib.resources import files
    from textwrap import fill

    lines = []
    for group in ("model", "data", "trainer", "logger", "experiment"):
        names = sorted(
            file.name.removesuffix(".yaml") for file in (files("bakeoff.conf") / group).iterdir()
        )
        lines.append(
            fill(", ".join(names), 90, initial_indent=f"  {group:12}", subsequent_indent=" " * 14)
        )
    return "\n".join(lines)


def _ask_hydra(argv: list[str]) -> None:
    import hydra

    sys.argv[1:] = argv
    hydra.main("pkg://bakeoff.conf", "config", version_base="1.3")(lambda config: None)()


def _train(arguments: argparse.Namespace) -> None:
    from bakeoff.launch.plan import make_plan

    _carry_out(make_plan(arguments.overrides, arguments.multirun, arguments.config_dir))


def _resume(arguments: argparse.Namespace) -> None:
    from bakeoff.launch.resume import resume_plan

    _carry_out(resume_plan(arguments.folder, arguments.overrides, arguments.trust))


def _carry_out(plan: "Plan") -> None:
    from bakeoff.launch.sweep import carry_out, leads

    try:
        failures = carry_out(plan)
    except Stopped as stop:
        if (folder := plan.sweep_folder or plan.jobs[0].folder.path).exists():
            stop.add_note(f"To go on: bakeoff resume {shlex.quote(str(folder))}")
        raise
    if not leads(plan):
        return
    from bakeoff.reporting import terminal

    if plan.sweep_folder and not plan.jobs[0].config["dry_run"]:
        runs = [job.folder for job in plan.jobs if job.folder.finished]
        _report([run.path for run in runs], None, plan.sweep_folder / "report.html", failures)
        for line in terminal.tracker_lines(runs):
            print(line)
    elif plan.jobs[0].folder.finished:
        print(terminal.summary(plan.jobs[0].folder))
    if failures:
        sys.exit(SOME_JOBS_FAILED)


def _compare(arguments: argparse.Namespace) -> None:
    folders = [Path(folder).expanduser() for folder in arguments.folders or ["outputs"]]
    home = folders[0] if len(folders) == 1 else Path()
    report = arguments.output or home / "report.html"
    require(report.suffix.lower() in (".html", ".htm"), f"--output {report} must end in .html.")
    _report(folders, arguments.metric, report, [])


def _report(folders: list[Path], metric: str | None, report: Path, failures: list[str]) -> None:
    from bakeoff.reporting.leaderboard import Leaderboard

    board = Leaderboard.of(folders, metric, failures)
    print(board)
    print(f"Report: {board.write_report(report)}")


def _predict(arguments: argparse.Namespace) -> None:
    from bakeoff.data.files.write import check_output, write_delimited, write_table
    from bakeoff.launch.build import load_predictor
    from bakeoff.run_folder import RunFolder

    if output := arguments.output:
        check_output(output)
        needed = [Path(arguments.input), *RunFolder(arguments.folder).stored_files]
        require(
            output.resolve() not in [file.expanduser().resolve() for file in needed],
            f"--output would overwrite {output}, which this command reads. Name another file.",
        )
    predictor = load_predictor(arguments.folder, arguments.trust, arguments.checkpoint)
    keys = ("encoding", "sheet", "decimal", "day_first", "budget_usd", "budget_tokens")
    reading = {key: getattr(arguments, key) for key in keys}
    table = predictor.predict(arguments.input, keep_inputs=True, **reading)
    if output:
        write_table(table, output)
        print(f"Wrote {len(table):,} predictions to {output}", file=sys.stderr)
    else:
        write_delimited(table, sys.stdout, ",")


def _generate(arguments: argparse.Namespace) -> None:
    from bakeoff.console import printable
    from bakeoff.launch.build import load_predictor

    given = {key: getattr(arguments, key) for key in ("max_tokens", "temperature", "top_p", "seed")}
    sampling = {key: value for key, value in given.items() if value is not None}
    predictor = load_predictor(arguments.folder, arguments.trust, arguments.checkpoint)
    print(printable(arguments.prompt + predictor.generate(arguments.prompt, **sampling)))


def _export(arguments: argparse.Namespace) -> None:
    from bakeoff.launch.build import load_predictor
    from bakeoff.predictor import require_empty

    require_empty(arguments.output.expanduser())
    predictor = load_predictor(arguments.folder, arguments.trust, arguments.checkpoint)
    loader = predictor.export(arguments.output, merge=arguments.merge)
    print(f"Wrote {arguments.output}. It opens with {loader}.from_pretrained.", file=sys.stderr)
