"""`data=ratings`: the user's own ratings, split by user under one of the two protocols."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bakeoff.data.ratings.options import RatingsOptions
from bakeoff.data.ratings.read import Ratings, read_ratings
from bakeoff.data.ratings.scale import thresholds
from bakeoff.errors import examples, require
from bakeoff.schema import Dataset, Role, Schema, Split, Task
from bakeoff.tasks.recommending_lists import (
    CATALOGUE,
    INPUTS,
    PAPER,
    Catalogue,
    Verdicts,
    cells,
    draw,
    users_frame,
)

PAPER_LIKES, LEAST_USERS = 21, 10
MAX_VAL_USERS = 10_000


def load_ratings(**settings: Any) -> Dataset:
    options = RatingsOptions(**settings)
    return split_ratings(read_ratings(options), options)


def split_ratings(
    ratings: Ratings, options: RatingsOptions, marks: Mapping[str, str] | None = None
) -> Dataset:
    """`marks` tell items of one name apart, by id, in a way that people know: a film's year."""
    rows, notes = ratings.rows, list(ratings.notes)
    catalogue = _catalogue(ratings, marks or {}, notes)
    liked, disliked = thresholds(rows["rating"], options) if "rating" in rows else (None, None)
    verdicts = _verdicts(rows, catalogue, liked, disliked)
    counts = np.array([(len(own.liked), len(own.disliked)) for own in verdicts])
    protocol = options.protocol
    if protocol == "auto":
        protocol = PAPER if counts[:, 1].any() else CATALOGUE
    passing, rule = _passing(counts, protocol, options)

    rng = np.random.default_rng(options.split_seed)
    shuffled = rng.permutation(np.flatnonzero(passing))
    tested = int(np.clip(round(options.test_size * len(shuffled)), 2, len(shuffled) - 3))
    rest = len(shuffled) - tested
    validated = int(np.clip(round(options.val_size * rest), 2, min(rest - 1, MAX_VAL_USERS)))
    test, val, train = np.split(shuffled, [tested, tested + validated])
    if protocol == CATALOGUE:  # those with too few likes to test still have something to teach
        train = rng.permutation(np.r_[train, np.flatnonzero(~passing & counts.any(1))])
    most = options.max_train_rows
    chosen = train[:most], val[: most and max(most, 100)], test[: options.max_test_rows]

    negatives = options.negatives if protocol == PAPER else None
    splits = []
    for part, users in enumerate(map(np.sort, chosen)):
        drawn = [
            draw(verdicts[u], options.history, negatives, _own_stream(options, int(u)))
            if part
            else (verdicts[u].liked, None)
            for u in users
        ]
        target = pd.Series(verdicts[users], users, name="likes")
        splits.append(Split(users_frame(drawn, target.index), target, users))
    settings = {
        **{key: getattr(options, key) for key in ("history", "negatives", "kind")},
        "protocol": protocol,
        "liked": liked,
        "disliked": disliked,
        "highest": float(rows["rating"].max()) if "rating" in rows else None,
        "file_columns": ratings.columns,
        "catalogue": catalogue._asdict(),
    }
    columns = dict.fromkeys(INPUTS, Role.IDENTIFIER)
    scale = [f"liked: {liked:g} and above"] if liked is not None else []
    scale += [f"disliked: {disliked:g} and below"] if disliked is not None else []
    description = [
        f"recommending, protocol {protocol}",
        "columns: " + ", ".join(f"{key} {name!r}" for key, name in ratings.columns.items()),
        "; ".join([f"{len(rows):,} ratings of {len(catalogue.ids):,} items", *scale]),
        f"{passing.sum():,} of {len(counts):,} users have {rule}",
        "users: {:,} train, {:,} validation, {:,} test".format(*map(len, splits)),
    ]
    digests = [_fingerprint(split, catalogue) for split in splits]
    return Dataset(
        Schema(Task.RECOMMENDING, "likes", columns, [0.0], settings=settings),
        *(splits[0], splits[1], splits[2], digests[0], digests[1], digests[2]),
        overlap=np.zeros(len(splits[2]), bool),
        notes=notes,
        description=description,
    )


def _own_stream(options: RatingsOptions, user: int) -> np.random.Generator:
    """So that a user's draw does not depend on who else is held out."""
    return np.random.default_rng([options.split_seed, 2, user])


def _in_order(ids: Any) -> list[str]:
    """Numbers in their own order, and never in the file's."""
    return sorted(set(ids), key=lambda each: (len(each), each))


def _catalogue(ratings: Ratings, marks: Mapping[str, str], notes: list[str]) -> Catalogue:
    ids = _in_order([*ratings.rows["item"].unique().tolist(), *ratings.names.index.tolist()])
    names = ratings.names.reindex(ids, fill_value="").tolist()
    if not any(names):
        notes.append(
            "The items have no names, which language models need. "
            "Give them in data.name=COLUMN or data.items_path=FILE."
        )
    elif nameless := [key for key, name in zip(ids, names, strict=True) if not name]:
        notes.append(
            f"{len(nameless):,} items have no name ({examples(nameless)}). They go by their ids, "
            "and a language model puts them last."
        )
    uses = Counter(name.casefold() for name in names if name)
    twins = {key: name for key, name in zip(ids, names, strict=True) if uses[name.casefold()] > 1}
    marked = Counter((name.casefold(), marks.get(key)) for key, name in twins.items())
    own = {
        key: marks[key] if marks.get(key) and marked[name.casefold(), marks[key]] == 1 else key
        for key, name in twins.items()
    }
    if twins:
        first = next(iter(twins))
        notes.append(
            f"{len(twins):,} items share a name with another. They stay apart, "
            f"and are shown as in '{twins[first]} ({own[first]})'."
        )
    return Catalogue(ids, names, own)


def _verdicts(
    rows: pd.DataFrame, catalogue: Catalogue, liked: float | None, disliked: float | None
) -> np.ndarray:
    users = pd.Index(_in_order(rows["user"].unique().tolist()))
    user = users.get_indexer(rows["user"])
    item = pd.Index(catalogue.ids).get_indexer(rows["item"]).astype(np.int32)
    rating = rows["rating"].to_numpy() if "rating" in rows else np.zeros(len(rows))
    is_dislike = rating <= (-np.inf if disliked is None else disliked)
    # Each user's likes, then their dislikes.
    side = 2 * user + is_dislike
    order = np.lexsort((item, side))
    order = order[(is_dislike | (rating >= (liked or 0)))[order]]
    item, stars = item[order], rating[order].astype(np.float32)
    ends = np.searchsorted(side[order], range(2 * len(users) + 1)).tolist()
    spans = zip(ends[::2], ends[1::2], ends[2::2], strict=False)
    return cells([Verdicts(item[a:b], item[b:c], stars[a:c]) for a, b, c in spans])


def _passing(counts: np.ndarray, protocol: str, options: RatingsOptions) -> tuple[np.ndarray, str]:
    """Who can be held out, and the rule in words."""
    paper = protocol == PAPER
    usual = (max(PAPER_LIKES, options.history + 1), options.negatives) if paper else (2, 0)
    likes, dislikes = (
        auto if isinstance(given, str) else given
        for given, auto in zip((options.min_liked, options.min_disliked), usual, strict=True)
    )
    require(
        not paper or dislikes >= options.negatives,
        f"data.min_disliked={dislikes} is fewer than the {options.negatives} dislikes that each "
        f"user holds out. Lower data.negatives too, or set data.protocol={CATALOGUE}.",
    )
    enough = counts >= [likes, dislikes]
    passing = enough[:, 0] & enough[:, 1]
    rule = f"at least {likes} liked" + f" and {dislikes} disliked" * bool(dislikes) + " items"
    middle = np.median(counts, axis=0)
    fixes = "data.min_liked=N" + ", data.min_disliked=N data.negatives=N" * paper
    require(
        passing.sum() >= LEAST_USERS,
        f"{passing.sum()} of {len(counts):,} users have {rule}, and {LEAST_USERS} are needed. "
        f"{enough[:, 0].sum():,} have the likes and {enough[:, 1].sum():,} the dislikes; the "
        f"median user has {middle[0]:g} and {middle[1]:g}. Lower {fixes}, or move data.liked "
        "and data.disliked." + f" data.protocol={CATALOGUE} needs only two likes." * paper,
    )
    return passing, rule


def _fingerprint(split: Split, catalogue: Catalogue) -> str:
    digest = hashlib.sha256("\0".join(catalogue.ids).encode())
    for verdicts, *given in zip(split.target, *(split.inputs[c] for c in INPUTS), strict=True):
        digest.update(verdicts.stars.tobytes())
        for items in (verdicts.liked, verdicts.disliked, *given):
            digest.update(b"|" if items is None else np.asarray(items, "<i4").tobytes() + b"||")
    return digest.hexdigest()[:16]
