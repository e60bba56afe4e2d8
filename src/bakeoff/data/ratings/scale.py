"""Which ratings are likes and which are dislikes."""

import pandas as pd

from bakeoff.data.ratings.options import RatingsOptions
from bakeoff.errors import require

FIVE_STARS = 4, 2.5


def thresholds(ratings: pd.Series, options: RatingsOptions) -> tuple[float, float | None]:
    """The lowest rating that is a like, and the highest that is a dislike, if any is."""
    low, high = float(ratings.min()), float(ratings.max())
    usual: tuple[float, float | None] | None = None
    if high == 1 and ratings.isin([-1, 0, 1]).all():
        usual = 1, (low if low < 1 else None)
    elif low > 0 and 4 < high <= 5:
        usual = FIVE_STARS
    if usual is None:
        # Where 4 and 2.5 lie on a scale from 1 to 5.
        guess = [f"{low + share * (high - low):.2g}" for share in (0.75, 0.375)]
        guess = [f"{float(each):.0f}" for each in guess] if high > 5 else guess
        require(
            options.liked != "auto",
            f"The ratings run from {low:g} to {high:g}, which is neither five stars nor thumbs. "
            f"Set the lowest like, and any dislike, as in data.liked={float(guess[0]):g} "
            f"data.disliked={float(guess[1]):g}. If every row is a like, set data.rating=null.",
        )
        usual = high, None
    liked = usual[0] if isinstance(options.liked, str) else options.liked
    disliked = usual[1] if isinstance(options.disliked, str) else options.disliked
    require(
        disliked is None or disliked < liked,
        f"data.disliked={disliked} must be below data.liked={liked}.",
    )
    require(liked <= high, f"No rating is a like: data.liked={liked}, and the highest is {high:g}.")
    return liked, disliked
