"""Reading and typing a million rows, against pandas reading the clean file."""

import numpy as np
import pandas as pd
from common import say_machine, scratch, timed

from bakeoff.data.labelled import read_labelled
from bakeoff.data.options import TableOptions
from bakeoff.data.table import load_table

ROWS = 1_000_000


def tables() -> dict[str, pd.DataFrame]:
    rng = np.random.default_rng(0)
    words = np.array([f"word{i}" for i in range(5000)], object)
    price = {"price": rng.lognormal(6, 1, ROWS).round(2)}
    mixed = {
        "id": np.arange(ROWS),
        "title": rng.choice(words + " ", (6, ROWS)).sum(0) + "set",
        "city": rng.choice(words[:200], ROWS),
        "plan": rng.choice(["Gold", "Silver", "Basic"], ROWS),
        "sold": pd.Timestamp("2020") + pd.to_timedelta(rng.integers(0, 1500, ROWS), "D"),
        "weight": np.where(rng.random(ROWS) < 0.1, np.nan, rng.normal(50, 9, ROWS).round(1)),
        "stock": rng.integers(0, 5000, ROWS),
        "score": rng.random(ROWS).round(4),
    }
    numbers = {f"x{i}": rng.normal(size=ROWS).round(4) for i in range(20)}
    return {"mixed": pd.DataFrame(mixed | price), "numbers": pd.DataFrame(numbers | price)}


def compare(name: str, table: pd.DataFrame) -> None:
    clean, messy = scratch() / "clean.csv", scratch() / "messy.csv"
    table.to_csv(clean, index=False)
    euros = table.price.map("{:,.2f} €".format).str.translate(str.maketrans(",.", ".,"))
    table.assign(price=euros).to_csv(
        messy, index=False, sep=";", decimal=",", date_format="%d.%m.%Y"
    )
    work = {
        "pandas": lambda: pd.read_csv(clean),
        "pandas with the pyarrow engine": lambda: pd.read_csv(clean, engine="pyarrow"),
        "ours": lambda: read_labelled(TableOptions(clean, "price")),
        "ours, with splits and leak checks": lambda: load_table(path=clean, target="price"),
        "ours, on semicolons, decimal commas and euros": lambda: read_labelled(
            TableOptions(messy, "price")
        ),
    }
    seconds = {label: np.median([timed(read)[0] for _ in range(3)]) for label, read in work.items()}
    for label, taken in seconds.items():
        print(f"{name}, {label}: {taken:.2f} s, {taken / seconds['pandas']:.2f}x", flush=True)


if __name__ == "__main__":
    say_machine()
    for name, table in tables().items():
        compare(name, table)
