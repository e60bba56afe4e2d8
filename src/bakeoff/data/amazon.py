"""`data=amazon`: products and prices curated from Amazon Reviews 2023 (McAuley Lab)."""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet

from bakeoff.console import progress
from bakeoff.data.cells.text import fold
from bakeoff.data.files.streams import format_of, open_file
from bakeoff.data.table import load_table
from bakeoff.disk import existing_file
from bakeoff.errors import UserError, require, require_positive
from bakeoff.json_fields import parse_json
from bakeoff.schema import Dataset

REPOSITORY = "McAuley-Lab/Amazon-Reviews-2023"
PRICE_BANDS = 50
BOILERPLATE = re.compile(
    r"(?i)\b(product description|from the manufacturer|about this item|learn more"
    r"|(see|read|show) more( product details)?|make sure this fits by entering your model number)\b"
)
# Seven or more capitals, digits and hyphens, with a digit: "W10295370A", but not "12000BTU".
PART_NUMBER = re.compile(r"\b(?!\d{1,5}-?[A-Z]{1,5}\b)(?=[A-Z_-]*\d)[A-Z0-9][A-Z0-9_-]{6,}\b")
USELESS_DETAILS = re.compile(r"(?i)(part|model) number|^(asin|upc|batteries (incl|req).*)$")


def load_amazon(
    *,
    path: str | None,
    categories: list[str],
    price_range: list[float],
    min_characters: int,
    max_characters: int,
    balance: int | None,
    **options: Any,
) -> Dataset:
    folder = Path(path or "").expanduser()
    if path is not None and (folder / "train.csv").is_file():
        options["test_path"] = options.get("test_path") or existing_file(folder / "test.csv")
        return load_table(path=folder / "train.csv", **options)

    require(
        isinstance(price_range, list) and len(price_range) == 2,
        "data.price_range takes the lowest and the highest price, as in [1,999].",
    )
    categories = [categories] if isinstance(categories, str) else categories
    products = pd.DataFrame(
        product
        for category, file in _files(path, categories)
        for record in _records(file)
        if (product := curate(record, category, price_range, min_characters, max_characters))
    )
    require(
        len(products),
        f"No product has a price in data.price_range={price_range} and "
        f"data.min_characters={min_characters} of text. For a table of your own, use data=table.",
    )
    products = products[~fold(products.title).duplicated() & ~fold(products.text).duplicated()]
    if balance is not None:
        require_positive("data", balance=balance)
        products = balance_by_price(products, balance, options.get("split_seed", 0))
    return load_table(path=products, **options)


def curate(
    record: dict[str, Any], category: str, price_range: list[float], shortest: int, longest: int
) -> dict[str, Any] | None:
    """One product as a table row, or None if it has no usable price or too little text."""
    try:
        price = float(str(record.get("price")).replace("$", "").replace(",", ""))
    except ValueError:
        return None
    if not price_range[0] <= price <= price_range[1]:
        return None
    title = scrub(record.get("title") or "")
    text = scrub(" ".join([*(record.get("description") or []), *(record.get("features") or [])]))
    if not title or len(text) < shortest:
        return None
    details = record.get("details")
    details = parse_json(details) if isinstance(details, str) else details
    fields = details.items() if isinstance(details, dict) else ()
    kept = {key: value for key, value in fields if not USELESS_DETAILS.search(key)}
    return {
        "title": title,
        "text": text[:longest],
        "category": category,
        "details": json.dumps(kept, ensure_ascii=False),
        "price": price,
    }


def scrub(text: str) -> str:
    text = re.sub(r"</?[a-zA-Z][^<>]{0,200}>|[【】\[\]{}]", " ", text)
    text = PART_NUMBER.sub(" ", BOILERPLATE.sub(" ", text))
    return re.sub(r"( ?,)+", ",", " ".join(text.split())).strip(" ,")


def balance_by_price(products: pd.DataFrame, most: int, seed: int) -> pd.DataFrame:
    """At most `most` products from each of 50 equal price bands, so cheap ones don't dominate."""
    shuffled = products.iloc[np.random.default_rng(seed).permutation(len(products))]
    bands = pd.cut(shuffled.price, PRICE_BANDS, labels=False)
    return shuffled.groupby(bands).head(most).sort_index()


def _files(path: str | None, categories: list[str]) -> Iterator[tuple[str, Path]]:
    if path is None:
        yield from ((category, _download(category)) for category in categories)
    elif (folder := Path(path).expanduser()).is_dir():
        for category in categories:
            patterns = f"meta_{category}.jsonl*", f"raw_meta_{category}/*.parquet"
            files = sorted(folder.rglob(patterns[0]))[:1] or sorted(folder.rglob(patterns[1]))
            require(
                files,
                f"{folder} has neither train.csv and test.csv nor meta_{category}.jsonl. "
                "Check data.path, or list the categories it has in data.categories.",
            )
            yield from ((category, file) for file in files)
    else:
        file = existing_file(path)
        yield file.name.split(".")[0].removeprefix("meta_"), file


def _download(category: str) -> Path:
    from huggingface_hub import hf_hub_download

    name = f"raw/meta_categories/meta_{category}.jsonl"
    try:
        return Path(hf_hub_download(REPOSITORY, name, repo_type="dataset"))
    except Exception as error:  # the Hub's client raises its transport's errors too
        raise UserError(
            f"Can't download {name} of {REPOSITORY} ({type(error).__name__}). Check "
            "data.categories and your connection, or give a local copy in data.path."
        ) from error


def _records(file: Path) -> Iterator[dict[str, Any]]:
    if format_of(file) == ".parquet":
        for batch in pyarrow.parquet.ParquetFile(file).iter_batches():
            yield from batch.to_pylist()
        return
    with open_file(file) as lines, progress(file.name, total=file.stat().st_size) as bar:
        for number, line in enumerate(lines, 1):
            bar.update(len(line))
            if not line.strip():
                continue
            try:
                yield dict(json.loads(line))
            except (ValueError, TypeError) as error:
                raise UserError(
                    f"Line {number} of {file} is not a product in JSON. data=amazon reads "
                    "meta_*.jsonl files; for a table of your own, use data=table."
                ) from error
