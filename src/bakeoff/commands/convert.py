"""`bakeoff convert`."""

import sys
from argparse import Namespace
from pathlib import Path
from typing import Any

from bakeoff.errors import require


def add_to(commands: Any) -> None:
    convert = commands.add_parser("convert", help="write ranking data as ELWC, or as a table")
    convert.add_argument("input", type=Path, metavar="INPUT", help="a table, LibSVM or ELWC")
    convert.add_argument("output", type=Path, metavar="OUTPUT", help="NAME.tfrecord, NAME.csv, ...")
    convert.add_argument("--query", metavar="COLUMN", help="if it has no usual name")
    convert.add_argument("--encoding", help="such as cp949")
    convert.add_argument("--decimal", choices=["point", "comma"], help="where 1.299 is ambiguous")
    convert.set_defaults(run=_convert)


def _convert(arguments: Namespace) -> None:
    from bakeoff.data.lists.convert import convert
    from bakeoff.data.lists.options import ListOptions

    source, output = arguments.input.expanduser(), arguments.output.expanduser()
    require(source.resolve() != output.resolve(), f"{output} is the input. Name another file.")
    reading = {key: getattr(arguments, key) for key in ("query", "encoding", "decimal")}
    rows = convert(ListOptions(source, **reading), output)
    print(f"Wrote {rows:,} rows to {output}", file=sys.stderr)
