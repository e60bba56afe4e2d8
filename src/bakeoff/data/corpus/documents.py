"""Documents from text files and tables, one at a time, so that no large file is held whole."""

import io
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TextIO

import pandas as pd

from bakeoff.data.cells.text import as_text
from bakeoff.data.corpus.options import CorpusOptions
from bakeoff.data.corpus.sources import TABLES
from bakeoff.data.files.hub import HUB_PREFIX, open_hub
from bakeoff.data.files.names import find_column
from bakeoff.data.files.read import Source, read_pieces
from bakeoff.data.files.stored import plain_cells
from bakeoff.data.files.streams import decode, format_of, open_file, reading
from bakeoff.errors import require

# A larger text file is streamed, and must be UTF-8 unless its encoding is named.
READ_WHOLE_BYTES, PIECE_ROWS = 64_000_000, 2000
# A text file's document is cut at this many characters.
LONGEST = 1_000_000
# With fewer files than this, whole files are too few to split.
MANY_FILES = 20
MARKER = "<|endoftext|>"


class Reader:
    def __init__(self, options: CorpusOptions, files: int) -> None:
        self.options, self.many = options, files >= MANY_FILES
        self.column = options.text
        # How many documents were of each kind, such as "paragraph".
        self.kinds: Counter[str] = Counter()

    def documents(self, source: Source) -> Iterator[str]:
        with reading(source):
            for kind, text in self._texts(source):
                text = text.replace("\r\n", "\n").strip()
                if text := unicodedata.normalize("NFC", text):
                    self.kinds[kind] += 1
                    yield text

    def _texts(self, source: Source) -> Iterator[tuple[str, str]]:
        if isinstance(source, Path) and format_of(source) not in TABLES and not self.options.text:
            yield from self._from_text_file(source)
            return
        for cells in self._pieces(source):
            if self.column is None:
                self.column = text_column(cells)
            column = find_column(self.column, cells, "data.text")
            yield from ((f"cell of {column!r}", text) for text in as_text(cells[column]).tolist())

    def _pieces(self, source: Source) -> Iterable[pd.DataFrame]:
        name, options = str(source), self.options
        if isinstance(source, str) and source.startswith(HUB_PREFIX):
            frames = open_hub(source).with_format("pandas").iter(PIECE_ROWS)
            return (plain_cells(frame, name) for frame in frames)
        wanted = [self.column] if self.column else []
        return (t.cells for t in read_pieces(source, wanted, options.encoding, options.sheet))

    def _stream(self, file: Path) -> TextIO:
        if _is_large(file):
            return io.TextIOWrapper(open_file(file), self.options.encoding or "utf-8-sig")
        with open_file(file) as stream:
            return io.StringIO(decode(stream.read(), self.options.encoding, str(file)), None)

    def _from_text_file(self, file: Path) -> Iterator[tuple[str, str]]:
        with self._stream(file) as stream:
            head = stream.read(LONGEST)
            require("\0" not in head, f"{file} is not text. Leave it out of data.path.")
            kind = self._kind(head) if self.options.document == "auto" else self.options.document
            lines = chain(
                io.StringIO(head + stream.readline(LONGEST)),
                iter(partial(stream.readline, LONGEST), ""),
            )
            yield from ((kind, text) for text in _gather(lines, kind))

    def _kind(self, head: str) -> str:
        if MARKER in head:
            return f"text between {MARKER} marks"
        if self.many and len(head) < LONGEST:
            return "file"
        # A stray blank line does not make paragraphs of a file with a document to a line.
        return "paragraph" if len(re.findall(r"\S\s*\n\s*\n", head)) >= MANY_FILES else "line"


def text_column(cells: pd.DataFrame) -> str:
    """The one with the most text."""
    return max(cells, key=lambda name: as_text(cells[name]).str.len().sum())


def _gather(lines: Iterable[str], kind: str) -> Iterator[str]:
    held: list[str] = []
    length = 0
    for line in lines:
        *ended, rest = line.split(MARKER) if MARKER in kind else [line]
        if kind == "line" or (kind == "paragraph" and line.isspace()) or length > LONGEST:
            ended = ended or [""]
        for end in ended:
            yield "".join([*held, end])
            held, length = [], 0
        held.append(rest)
        length += len(rest)
    yield "".join(held)


def _is_large(file: Path) -> bool:
    packed = format_of(file) != file.suffix.lower()
    return file.stat().st_size * (4 if packed else 1) > READ_WHOLE_BYTES
