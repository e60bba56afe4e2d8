"""The settings that every ratings data set takes."""

from dataclasses import dataclass

from bakeoff.data.files.read import Source
from bakeoff.data.options import require_split_settings
from bakeoff.errors import require, require_choice, require_positive
from bakeoff.tasks.recommending_lists import CATALOGUE, PAPER


@dataclass
class RatingsOptions:
    """conf/data/ratings.yaml explains each."""

    path: Source
    items_path: Source | None = None
    user: str = "auto"
    item: str = "auto"
    name: str | None = "auto"
    rating: str | None = "auto"
    time: str | None = "auto"
    kind: str = "Items"
    liked: float | str = "auto"
    disliked: float | str | None = "auto"
    protocol: str = "auto"
    min_liked: int | str = "auto"
    min_disliked: int | str = "auto"
    history: int = 5
    negatives: int = 4
    decimal: str | None = None
    day_first: bool | None = None
    encoding: str | None = None
    sheet: str | None = None
    split_seed: int = 0
    test_size: float = 0.2
    val_size: float = 0.2
    max_train_rows: int | None = None
    max_test_rows: int | None = None

    def __post_init__(self) -> None:
        require(self.path is not None, "Name your ratings: data.path=FILE.")
        require(self.user and self.item, "data.user and data.item must each name a column.")
        require_split_settings(self)
        require_choice("data.protocol", self.protocol, ("auto", PAPER, CATALOGUE))
        require_positive("data", negatives=self.negatives)
        require_positive("data", int, 0, history=self.history)
        require_positive("data", int, "auto", min_liked=self.min_liked)
        require_positive("data", int, "auto", 0, min_disliked=self.min_disliked)
        for key, value in (("liked", self.liked), ("disliked", self.disliked or 0)):
            good = value == "auto" or type(value) in (int, float)
            require(good, f"data.{key}={value} must be a rating, such as 4.")
        self.sheet = None if self.sheet is None else str(self.sheet)
