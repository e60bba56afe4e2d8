"""The command line: finds the commands, and turns errors into messages."""

import argparse
import io
import pkgutil
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import bakeoff.commands
from bakeoff.errors import Stopped, UserError

# Hydra's own flags for looking at configs.
HYDRA_FLAGS = ("--cfg", "-c", "--info", "-i", "--hydra-help", "--shell-completion", "-sc")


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
    for module in pkgutil.iter_modules(bakeoff.commands.__path__, "bakeoff.commands."):
        import_module(module.name).add_to(commands)
    return parser, commands.choices


def _ask_hydra(argv: list[str]) -> None:
    import hydra

    sys.argv[1:] = argv
    hydra.main("pkg://bakeoff.conf", "config", version_base="1.3")(lambda config: None)()
