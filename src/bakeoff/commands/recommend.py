"""`bakeoff recommend`."""

from argparse import Namespace
from typing import Any

from bakeoff.errors import require


def add_to(commands: Any) -> None:
    recommend = commands.add_parser("recommend", help="the best items for someone who liked these")
    recommend.add_argument("folder", metavar="RUN")
    recommend.add_argument("liked", nargs="*", metavar="ITEM", help="a name or an id")
    recommend.add_argument("-k", "--top-k", type=int, default=10, metavar="N", help="default: 10")
    recommend.add_argument(
        "--new",
        action="append",
        default=[],
        metavar="NAME",
        help="add an item that nobody has rated; may be repeated",
    )
    recommend.add_argument("--trust", action="store_true", help="let the run load others' code")
    recommend.set_defaults(run=_recommend)


def _recommend(arguments: Namespace) -> None:
    from bakeoff.console import printable
    from bakeoff.launch.build import load_predictor
    from bakeoff.run_folder import RunFolder
    from bakeoff.schema import Task

    task = RunFolder(arguments.folder).schema.task
    require(
        task is Task.RECOMMENDING,
        f"{arguments.folder} is a {task} run. To recommend, train on data=ratings.",
    )
    recommender: Any = load_predictor(arguments.folder, arguments.trust, None)
    if arguments.new:
        recommender.add_items(arguments.new)
    best = recommender.recommend(arguments.liked, top_k=arguments.top_k)
    for rank, name in zip(best["rank"], best["name"], strict=True):
        print(printable(f"{rank:>3}  {name}"))
