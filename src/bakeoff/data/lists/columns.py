"""Which columns of a ranking table are the query, the document, their ids and the features."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace

import numpy as np
import pandas as pd

from bakeoff.data.cells.roles import ID_NAME, infer_role, sample_of
from bakeoff.data.cells.text import as_text, fold, read_ids, read_text
from bakeoff.data.files.names import find_column, loose, match_column, natural
from bakeoff.data.files.read import Table
from bakeoff.data.lists.elwc import RECORD
from bakeoff.data.lists.options import ListOptions
from bakeoff.data.options import listed
from bakeoff.errors import examples, require
from bakeoff.schema import DOCUMENT, QUERY, QUERY_ID, Role

FLAGS = {"true": "1", "yes": "1", "false": "0", "no": "0", "": ""}
# The likeliest first.
USUAL_NAMES = {
    "target": "label relevance rel grade judgment judgement utility target score",
    "query": "query querytokens querytext question searchterm keywords",
    "document": "document documenttokens documenttext doc passage answer text body content",
    "query_id": "queryid qid questionid topicid searchid srchid listid elwcid",
    "document_id": "documentid docid docno passageid pid answerid productid itemid corpusid",
}


@dataclass(frozen=True)
class Names:
    """As the file spells them. `query` and `document` hold text."""

    query_id: str | None
    query: str | None
    document: list[str]
    document_id: str | None

    @classmethod
    def of(cls, table: Table, options: ListOptions) -> Names:
        cells = table.cells
        named = {key: named_columns(key, table, options) for key in USUAL_NAMES if key != "target"}
        for key in (QUERY, DOCUMENT):  # given as an id, it says which rows belong together
            if len(named[key]) == 1 and _holds_ids(cells[named[key][0]]):
                chosen = getattr(options, key) and not getattr(options, f"{key}_id")
                if chosen or not named[f"{key}_id"]:
                    named[f"{key}_id"] = named[key]
                named[key] = []
        require(
            named[QUERY] or named[QUERY_ID],
            f"Name the column of {table.name} that says which query a row is for: "
            f"data.query=COLUMN, one of {examples(cells, 12)}.",
        )
        first = {key: next(iter(columns), None) for key, columns in named.items()}
        return cls(first[QUERY_ID], first[QUERY], named[DOCUMENT], first["document_id"])

    def within(self, table: Table) -> Names:
        """The same columns in another file, which may give them other usual names."""
        found = {}
        for key, names in asdict(self).items():
            same = [match_column(name, table.cells) for name in listed(names)]
            usual = _usual(key, table.cells) if names or key.endswith("_id") else []
            found[key] = [name for name in same if name] if names and all(same) else usual
            require(
                found[key] or not names or key == "document_id" or (key == QUERY_ID and self.query),
                f"{table.name} has no column {examples(listed(names))} for the "
                f"{key.replace('_', ' ')}, which the training data has.",
            )
        first = {key: next(iter(columns), None) for key, columns in found.items()}
        return Names(first[QUERY_ID], first[QUERY], found[DOCUMENT], first["document_id"])

    @property
    def columns(self) -> list[str]:
        return [name for names in asdict(self).values() for name in listed(names)]

    def read(self, table: Table) -> pd.DataFrame:
        """`query_id` and, where there is text, `query` and `document`."""
        cells, texts = table.cells, {}
        for key, columns in ((QUERY, listed(self.query)), (DOCUMENT, self.document)):
            if parts := [as_text(cells[name]) for name in columns]:
                joined = (
                    parts[0].str.cat(parts[1:], sep="\n").str.strip() if parts[1:] else parts[0]
                )
                texts[key] = read_text(joined)
        ids = read_ids(cells[self.query_id]) if self.query_id else fold(texts[QUERY])
        require(
            not (blank := np.flatnonzero(ids == "")).size,
            f"{len(blank):,} rows of {table.name} have no {self.query_id or self.query!r}, such as "
            f"data row {blank[:1].sum() + 1:,}. Fill it in on every row.",
        )
        if QUERY in texts:
            _require_one_text(ids, fold(texts[QUERY]), table.name)
        return pd.DataFrame({QUERY_ID: ids, **texts})


def with_flags_as_figures(table: Table, names: list[str]) -> Table:
    """Columns of yes and no, or of true and false, as 1 and 0."""
    flags = {}
    for name in table.cells[names].select_dtypes("str"):
        if as_text(table.cells[name].head(100)).str.lower().isin(FLAGS).all():
            words = as_text(table.cells[name])
            flags[name] = words.str.lower().map(FLAGS).fillna(words)
    return replace(table, cells=table.cells.assign(**flags))


def refuse_ranks(table: Table, target: str, ids: pd.Series) -> None:
    require(
        not re.search(r"(?i)rank|position|place", target)
        or not _counts_places(table.cells[target], pd.factorize(ids)[0]),
        f"{target!r} holds places in a list, where 1 may be best or worst. A label must rise with "
        "relevance: add a column of grades, such as 3 for the best, and name it in data.target.",
    )


def named_columns(key: str, table: Table, options: ListOptions) -> list[str]:
    given = [
        find_column(name, table.cells, f"data.{key}") for name in listed(getattr(options, key))
    ]
    return given or _usual(key, table.cells)


def sort_features(
    table: Table, ids: pd.Series, taken: list[str], options: ListOptions, missing: Mapping
) -> tuple[list[str], dict[str, str]]:
    """The features, and why each other column is left out."""
    drop, keep = (
        [find_column(name, table.cells, f"data.{key}") for name in listed(getattr(options, key))]
        for key in ("drop", "keep")
    )
    features, unused, lists = [], {}, pd.factorize(ids)[0]
    # In an order of their own, as the models' random draws go by position.
    others = sorted(table.cells.columns.difference(taken), key=natural)
    for name, column in with_flags_as_figures(table, others).cells[others].items():
        measured = column.dtype.kind in "fb" and not ID_NAME.search(name)
        role = Role.NUMBER if measured else infer_role(name, column, missing.get(name, []))
        if name in drop:
            unused[name] = "dropped"
        elif name in keep:
            features.append(name)
        elif name != RECORD and not ID_NAME.search(name) and _counts_places(column, lists):
            unused[name] = "the order of the rows"
        elif (
            role is Role.IDENTIFIER
            or name == RECORD
            or (role != Role.NUMBER and ID_NAME.search(name))
        ):
            unused[name] = "an identifier"
        elif role is not Role.NUMBER:
            unused[name] = (
                "text that is not in data.document" if role is Role.TEXT else "not numbers"
            )
        else:
            features.append(name)
    clashing = [name for name in features if name in (QUERY_ID, QUERY, DOCUMENT)]
    require(not clashing, f"Rename the feature {examples(clashing)}: that name is bakeoff's.")
    return features, unused


def _usual(key: str, cells: pd.DataFrame) -> list[str]:
    spelled = {loose(name): name for name in cells}
    return [spelled[name] for name in USUAL_NAMES[key].split() if name in spelled][:1]


def _holds_ids(column: pd.Series) -> bool:
    values = as_text(sample_of(column)).drop_duplicates()
    coded = values[values != ""].str.fullmatch(r"[!-~]*\d[!-~]*")
    return bool(coded.mean() > 0.9)


def _counts_places(column: pd.Series, lists: np.ndarray) -> bool:
    """Whether it numbers the file's rows or each list's, though half of them may be gone."""
    if not (pd.to_numeric(sample_of(column), errors="coerce") % 1 == 0).all():
        return False
    values = pd.to_numeric(column, errors="coerce").astype(float)
    for groups, least in ((0 * lists, 10), (lists, 3)):
        seen = (
            values.groupby(groups).agg(["size", "nunique", "min", "max"]).query(f"size >= {least}")
        )
        counts = (seen["nunique"] == seen["size"]) & (seen["max"] - seen["min"] < 2 * seen["size"])
        if counts.mean() > 0.9:
            return True
    return False


def _require_one_text(ids: pd.Series, texts: pd.Series, name: str) -> None:
    pairs = pd.DataFrame({"id": ids, "text": texts}).drop_duplicates()
    twice = pairs[pairs["id"].duplicated(keep=False)].sort_values("id", kind="stable")
    require(
        twice.empty,
        f"Query {examples(twice['id'][:1])} of {name} has several texts: "
        f"{examples(twice['text'][:2])}. Give every row of a query the same text, or name the "
        "right column in data.query_id.",
    )
