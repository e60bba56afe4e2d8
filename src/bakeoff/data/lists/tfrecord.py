"""TFRecord framing: each record's length and content, and a checksum of each."""

import struct
from collections.abc import Iterator
from itertools import count
from typing import BinaryIO

import google_crc32c

from bakeoff.errors import require

MAX_RECORD_BYTES = 2**31 - 1  # protobuf's own limit


def looks_like_tfrecord(head: bytes) -> bool:
    return head[8:12] == _checksum(head[:8])


def read_records(stream: BinaryIO, name: str) -> Iterator[bytes]:
    for number in count(1):
        if not (head := stream.read(12)):
            return
        where, fix = f"Record {number:,} of {name}", "Copy or write the file again."
        require(len(head) == 12, f"{where} is cut short. {fix}")
        (size,) = struct.unpack("<Q", head[:8])
        require(
            looks_like_tfrecord(head) and size <= MAX_RECORD_BYTES,
            f"{where} is corrupt: its length fails its checksum. {fix}"
            + " If it is compressed with GZIP, end its name in .gz." * (number == 1),
        )
        record, checksum = stream.read(size), stream.read(4)
        require(len(checksum) == 4, f"{where} is cut short. {fix}")
        require(checksum == _checksum(record), f"{where} is corrupt: it fails its checksum. {fix}")
        yield record


def framed(record: bytes) -> bytes:
    size = struct.pack("<Q", len(record))
    return size + _checksum(size) + record + _checksum(record)


def _checksum(content: bytes) -> bytes:
    crc = google_crc32c.value(content)
    return struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) % 2**32)
