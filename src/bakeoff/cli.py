"""The command line: finds the commands, and turns errors into messages."""

import argparse
import atexit
import gc
import io
import os
import pkgutil
import signal
import sys
from collections.abc import Sequence
from importlib import import_module

import bakeoff.commands
from bakeoff.disk import lacks_room
from bakeoff.errors import Stopped, UserError

# Hydra's own flags for looking at configs.
HYDRA_FLAGS = ("--cfg", "-c", "--info", "-i", "--hydra-help", "--shell-completion", "-sc")


def start(*command: str) -> None:
    """The program itself, which may tune the interpreter as a function must not."""
    os.environ["PYTHONSAFEPATH"] = "1"  # or helper processes would import from the working folder
    # Most objects are libraries' own. Looking through them for garbage took a fifth of `predict`.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    main([*command, *sys.argv[1:]])


def main(argv: Sequence[str]) -> None:
    argv = list(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")  # a pipe on Windows would refuse most names
    try:
        if argv[:1] == ["train"] and any(a.split("=")[0] in HYDRA_FLAGS for a in argv):
            return _ask_hydra(argv[1:])
        if argv[:1] in (["-sc"], ["--shell-completion"]):
            return _complete(argv)
        parser, commands = _parsers()
        if argv[:1] and argv[0] in commands:
            arguments, unknown = commands[argv[0]].parse_known_intermixed_args(argv[1:])
            hint = " Settings are KEY=VALUE, as in data.path=FILE." * hasattr(
                arguments, "overrides"
            )
            if unknown:
                commands[argv[0]].error(f"unrecognized arguments: {' '.join(unknown)}.{hint}")
        else:
            arguments = parser.parse_args(argv or ["--help"])
        arguments.run(arguments)
        sys.stdout.flush()
    except BrokenPipeError:  # as after `| head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(141)
    except MemoryError:
        sys.exit("Error: There is too little memory for this. Try with fewer rows or columns.")
    except (UserError, OSError) as error:
        from bakeoff.console import printable

        fix = ". Make room on the disk, and try again." * (
            isinstance(error, OSError) and lacks_room(error)
        )
        sys.exit(f"Error: {printable(str(error))}{fix}")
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


def _complete(argv: list[str]) -> None:
    """The command's name, and after `train` or `tune` whatever Hydra offers."""
    words = os.environ.get("COMP_LINE", "").split(" ")
    if len(words) == 2:
        print(*_parsers()[1])
    elif len(words) < 2 or words[1] in ("train", "tune"):
        os.environ["COMP_LINE"] = " ".join([words[0], *words[2:]])
        _ask_hydra(argv)


def _ask_hydra(argv: list[str]) -> None:
    from unittest.mock import patch

    import hydra

    sys.argv[1:] = argv
    # Hydra 1.3's parser has a help text that is no string, which Python 3.14 refuses.
    with patch.object(argparse.ArgumentParser, "_check_help"):
        hydra.main("pkg://bakeoff.conf", "config", version_base="1.3")(lambda config: None)()
