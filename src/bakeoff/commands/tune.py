"""`bakeoff tune`."""

import argparse
from argparse import Namespace
from typing import Any

from bakeoff.commands.train import carry_out_and_report

HELP = """\
It takes the overrides of `train`, and searches the `search` block of the model's YAML on the
validation rows. Only the winner is scored on the test rows. `bakeoff resume FOLDER` goes on.

examples:
  bakeoff tune model=lightgbm data.path=FILE data.target=COLUMN trials=50
  bakeoff tune -m model=lightgbm,xgboost time_limit=600       seconds, for both together
  bakeoff tune model=xgboost model.max_depth=6 'model.search.gamma={low:0.0,high:5.0}'
"""


def add_to(commands: Any) -> None:
    tune = commands.add_parser(
        "tune",
        help="search a model's settings on validation, then score the winner",
        epilog=HELP,
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    tune.add_argument("overrides", nargs="*", metavar="KEY=VALUE")
    tune.add_argument("-m", "--multirun", action="store_true", help="tune each of model=A,B,C")
    tune.add_argument("-cd", "--config-dir", metavar="FOLDER", help="your own config groups")
    tune.set_defaults(run=_tune)


def _tune(arguments: Namespace) -> None:
    from bakeoff.launch.plan import make_plan

    given = arguments.overrides, arguments.multirun, arguments.config_dir
    carry_out_and_report(make_plan(*given, tunes=True))
