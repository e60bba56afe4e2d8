"""Data sets on the Hugging Face Hub."""

from typing import Any

import pandas as pd

from bakeoff.errors import UserError

HUB_PREFIX = "hf://"


def open_hub(address: str) -> Any:
    """`hf://OWNER/NAME[:SUBSET][@SPLIT]`; the split is `train` unless named."""
    import datasets

    rest, _, split = address.removeprefix(HUB_PREFIX).partition("@")
    name, _, subset = rest.partition(":")
    try:
        return datasets.load_dataset(name, subset or None, split=split or "train")
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(
            f"{address} can't be loaded: {error} Check the name and your connection; "
            "a private or gated data set needs `hf auth login`."
        ) from error


def read_hub(address: str) -> pd.DataFrame:
    import datasets

    rows = open_hub(address)
    frame = rows.to_pandas()
    for column, feature in rows.features.items():
        if isinstance(feature, datasets.ClassLabel):
            frame[column] = frame[column].map(dict(enumerate(feature.names)))
    return frame
