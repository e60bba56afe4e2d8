"""A file's bytes and text, whatever its compression and encoding."""

import math
import re
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import charset_normalizer
import fsspec

from bakeoff.data.files.limits import MAX_CELL_CHARACTERS, MAX_LINE_BYTES
from bakeoff.errors import UserError, require

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".xz": "xz", ".zip": "zip"}
ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Other scripts read as Windows-1252 come out as runs of odd letters.
NOT_WESTERN = re.compile(r"([^\x00-\x7f])(?!\1)[^\x00-\x7f]{3}")


@contextmanager
def reading(source: object) -> Iterator[None]:
    try:
        yield
    except (OSError, EOFError, ValueError, zlib.error, zipfile.BadZipFile) as error:
        fix = " Name its encoding in data.encoding." * isinstance(error, UnicodeDecodeError)
        raise UserError(f"{source} can't be read: {error}{fix}") from error


def open_file(path: Path, mode: str = "rb") -> Any:
    """A binary stream, compressed if the file's name says so."""
    compression = COMPRESSIONS.get(path.suffix.lower())
    return fsspec.filesystem("file").open(path, mode, compression=compression)


def read_text_file(path: Path, encoding: str | None) -> str:
    with reading(path), open_file(path) as stream:
        text = decode(stream.read(), encoding, str(path))
    return text if "\n" in text else text.replace("\r", "\n")


def format_of(path: Path) -> str:
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()


def decode(content: bytes, encoding: str | None, name: str) -> str:
    return decoded(content, encoding, name)[0]


def decoded(content: bytes, encoding: str | None, name: str) -> tuple[str, str]:
    """The text, and the encoding that it had."""
    best: Any = charset_normalizer.from_bytes(
        content,
        cp_isolation=[encoding] if encoding else ENCODINGS,
        preemptive_behaviour=False,
        threshold=math.inf,  # a table of symbols and figures is not prose, and would be rejected
    ).best()
    text = str(best)
    require(
        best and (encoding or best.encoding != "cp1252" or not NOT_WESTERN.search(text)),
        f"{name} is not text in {encoding or 'UTF-8, UTF-16 or Windows-1252'}. "
        "Name its encoding, as in data.encoding=cp949 (in predict, --encoding).",
    )
    return text, best.encoding


def blocks_of_lines(path: Path, size: int) -> Iterator[bytes]:
    """Each ends where a line does. None has under `size` bytes, unless it is the whole file."""
    with open_file(path) as stream:
        block = stream.read(size)
        if b"\0" in block[:1000] or (b"\r" in block and b"\n" not in block):
            block += stream.read()  # in UTF-16 or from an old Mac, that byte ends no line
        while True:
            end = stream.readline(MAX_LINE_BYTES)
            require(
                len(end) < MAX_LINE_BYTES,
                f"A line of {path} has over {MAX_LINE_BYTES:,} bytes, which is the limit; a cell "
                f"may hold {MAX_CELL_CHARACTERS:,} characters. Shorten it.",
            )
            if len(following := stream.read(size)) < size:
                yield block + end + following
                return
            yield block + end
            block = following
