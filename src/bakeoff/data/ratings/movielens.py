"""`data=movielens`: ML-1M by download, or a folder or zip in the ml-1m or ml-latest layout."""

import io
import zipfile
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from bakeoff.data.download import download
from bakeoff.data.files.delimited import read_delimited
from bakeoff.data.files.streams import decode, reading
from bakeoff.data.ratings.load import split_ratings
from bakeoff.data.ratings.options import RatingsOptions
from bakeoff.data.ratings.read import read_ratings
from bakeoff.data.ratings.titles import parse_title
from bakeoff.errors import UserError, require
from bakeoff.schema import Dataset

URL = "https://files.grouplens.org/datasets/movielens/ml-1m.zip"
MD5 = "c4d9eecfca2ab87c1945afe126590906"
COLUMNS = {
    "ratings": ["userId", "movieId", "rating", "timestamp"],
    "movies": ["movieId", "title", "genres"],
}


def load_movielens(*, path: str | None, items_path: None = None, **settings: Any) -> Dataset:
    require(items_path is None, "data=movielens finds its own titles. For yours, use data=ratings.")
    options = RatingsOptions(path or URL, **settings)
    fix = "Download it yourself, and name the zip or its folder in data.path."
    root = Path(path).expanduser() if path else download(URL, fix, MD5)
    with reading(root):
        rows, movies = (_read(file, options.encoding) for file in _files(root))
    ratings = read_ratings(replace(options, path=rows, items_path=movies))
    parsed = {key: parse_title(title) for key, title in ratings.names.items()}
    names = pd.Series({key: name for key, (name, _) in parsed.items()})
    years = {key: year for key, (_, year) in parsed.items()}
    return split_ratings(replace(ratings, names=names), options, years)


def _files(root: Path) -> list[Any]:
    """The ratings and the movies, at the top or one folder down."""
    require(root.exists(), f"There is no folder {root}.")
    top: Any = zipfile.Path(root) if zipfile.is_zipfile(root) else root
    top = top if top.is_dir() else root.parent
    for folder in (top, *sorted((f for f in top.iterdir() if f.is_dir()), key=str)):
        for ending in (".dat", ".csv"):
            if all((folder / f"{name}{ending}").is_file() for name in COLUMNS):
                return [folder / f"{name}{ending}" for name in COLUMNS]
    raise UserError(
        f"{root} has neither ratings.dat with movies.dat (ml-1m) nor ratings.csv with movies.csv "
        "(ml-latest). For another table of ratings, use data=ratings."
    )


def _read(file: Any, encoding: str | None) -> pd.DataFrame:
    content, columns = file.read_bytes(), COLUMNS[Path(file.name).stem]
    if file.name.endswith(".csv"):
        return next(read_delimited([decode(content, encoding, str(file))], columns, str(file)))[0]
    try:
        text = content.decode(encoding or "utf-8-sig")
    except UnicodeDecodeError:
        text = content.decode("latin-1")  # as ML-1M is published
    # pandas reads a separator of one character many times as fast.
    stream = io.StringIO(text.replace("::", "\x1f"))
    cells = pd.read_csv(stream, sep="\x1f", header=None, dtype=str, quoting=3, na_filter=False)
    require(cells.shape[1] == len(columns), f"Each line of {file} must be {'::'.join(columns)}.")
    return cells.set_axis(columns, axis=1)
