"""TF-Ranking's ExampleListWithContext records, to and from a table with a row per example."""

import hashlib
import math
import re
from collections import Counter, defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path
from typing import Any

import pandas as pd
from google.protobuf import descriptor_pb2, message, message_factory, text_format

from bakeoff.data.files.limits import MAX_COLUMNS
from bakeoff.data.files.names import natural
from bakeoff.data.files.streams import open_file
from bakeoff.data.lists.tfrecord import framed, read_records
from bakeoff.errors import UserError, require

# Columns that reading adds: a record's number from 1, and a name that follows from its content.
RECORD, RECORD_ID = "elwc_record", "elwc_id"
ELEMENT = re.compile(r"(.*)\[(\d{1,5})\]")
LISTS = """
message_type { name: "Bytes" field { name: "value" number: 1 label: 3 type: TYPE_BYTES } }
message_type { name: "Floats" field { name: "value" number: 1 label: 3 type: TYPE_FLOAT } }
message_type { name: "Ints" field { name: "value" number: 1 label: 3 type: TYPE_INT64 } }
"""
MESSAGES = """
name: "elwc.proto" syntax: "proto3"
message_type { name: "Feature" oneof_decl { name: "kind" }
  field { name: "bytes_list" number: 1 type_name: "Bytes" oneof_index: 0 }
  field { name: "float_list" number: 2 type_name: "Floats" oneof_index: 0 }
  field { name: "int64_list" number: 3 type_name: "Ints" oneof_index: 0 } }
message_type { name: "Features"
  field { name: "feature" number: 1 label: 3 type_name: "FeatureEntry" }
  nested_type { name: "FeatureEntry" options { map_entry: true }
    field { name: "key" number: 1 type: TYPE_STRING }
    field { name: "value" number: 2 type_name: "Feature" } } }
message_type { name: "Example" field { name: "features" number: 1 type_name: "Features" } }
message_type { name: "ExampleList"
  field { name: "examples" number: 1 label: 3 type_name: "Example" }
  field { name: "context" number: 2 type_name: "Example" } }
"""


@cache
def example_list() -> Any:
    file = text_format.Parse(MESSAGES + LISTS, descriptor_pb2.FileDescriptorProto())
    return message_factory.GetMessages([file])["ExampleList"]


def read_elwc(path: Path) -> pd.DataFrame:
    """Tokens are joined by spaces, the elements of a vector are `name[0]`, `name[1]`, ..., and a
    feature that an example lacks is missing."""
    rows: list[dict[str, Any]] = []
    copies, in_context, names = Counter[str](), set[str](), set[str]()
    with open_file(path) as stream:
        for number, content in enumerate(read_records(stream, str(path)), 1):
            record = _parse(content, f"Record {number:,} of {path}")
            context, examples = _cells(record.context), [_cells(e) for e in record.examples]
            own = set[str]().union(*examples)
            context = {f"context_{k}" if k in own else k: cell for k, cell in context.items()}
            in_context |= context.keys()
            names |= own
            require(
                len(names) + len(in_context) <= MAX_COLUMNS,
                f"{path} has over {MAX_COLUMNS:,} features by record {number:,}, the limit.",
            )
            digest = _digest(record)
            copies[digest] += 1
            known = {RECORD: number, RECORD_ID: f"{digest}-{copies[digest]}"}
            rows += [context | example | known for example in examples]
    require(rows, f"{path} has no examples.")
    shared = sorted(in_context, key=natural)
    columns = [RECORD, RECORD_ID, *shared, *sorted(names, key=natural)]
    # As objects first, or a column of whole numbers with a gap would turn into floats.
    frame = pd.DataFrame(rows, columns=list(dict.fromkeys(columns)), dtype=object)
    return frame.apply(lambda column: pd.array(column.to_numpy()))


def write_elwc(rows: pd.DataFrame, lists: pd.Series, context: Collection[str], file: Path) -> None:
    """A record for each value of `lists`. Text is split at spaces if its name ends in `tokens`."""
    rows = rows.drop(columns=[RECORD, RECORD_ID], errors="ignore")
    context = rows.columns.intersection(list(context))
    records: dict[Any, Any] = defaultdict(example_list())
    for key, row in zip(lists, rows.to_dict("records"), strict=True):
        if key not in records and len(context):
            _fill(records[key].context, {name: row[name] for name in context})
        _fill(records[key].examples.add(), {k: v for k, v in row.items() if k not in context})
    with open_file(file, "wb") as stream:
        for record in records.values():
            stream.write(framed(record.SerializeToString(deterministic=True)))


def _parse(content: bytes, where: str) -> Any:
    wrong = f"{where} is not an ExampleListWithContext. Convert other formats to it first."
    try:
        record = example_list().FromString(content)
    except message.DecodeError as error:
        raise UserError(wrong) from error
    # A plain Example can parse as one, into features that have no names.
    require(not any("" in example.features.feature for example in record.examples), wrong)
    return record


def _cells(example: Any) -> dict[str, Any]:
    cells: dict[str, Any] = {}
    for name, feature in example.features.feature.items():
        kind = feature.WhichOneof("kind")
        values: Any = getattr(feature, kind).value if kind else ()
        if kind == "bytes_list":
            cells[name] = b" ".join(values).decode(errors="backslashreplace")
        elif len(values) == 1:
            cells[name] = values[0]
        else:
            cells |= {f"{name}[{i}]": value for i, value in enumerate(values)}
    return cells


def _fill(example: Any, cells: dict[str, Any]) -> None:
    for name, cell in cells.items():
        if pd.isna(cell):
            continue
        element = None if isinstance(cell, str) else ELEMENT.fullmatch(name)
        feature = example.features.feature[element[1] if element else name]
        if isinstance(cell, float):
            gap = int(element[2]) - len(feature.float_list.value) if element else 0
            feature.float_list.value.extend([math.nan] * gap)
            feature.float_list.value.append(cell)
        elif isinstance(cell, int):
            feature.int64_list.value.append(int(cell))
        else:
            words = str(cell).split() if name.endswith("tokens") else [str(cell)]
            feature.bytes_list.value.extend(word.encode() for word in words)


def _digest(record: Any) -> str:
    """The same in whatever order the examples are."""
    context, *examples = (
        part.SerializeToString(deterministic=True) for part in (record.context, *record.examples)
    )
    return hashlib.sha256(b"".join([context, *sorted(examples)])).hexdigest()[:12]
