"""Stream the records of a file of polytopes. The content decides the format, not the name."""

import csv
import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from itertools import islice
from pathlib import Path
from tokenize import TokenError
from typing import BinaryIO, cast

from cyquest import UserError

from . import arrays, blocks, columns, weights
from .lists import Lists
from .record import Line, Record, Written, failure, lines_of

__all__ = ["Record", "Written", "read_records"]

_HEAD_LINES, _HEAD_CHARACTERS = 50, 2**16
# What gzip, csv, NumPy and pyarrow raise on a damaged file.
_FAULTS = (UserError, OSError, EOFError, ValueError, SyntaxError, TokenError, csv.Error, zlib.error)


def read_records(path: Path) -> Iterator[Record]:
    """Each record in turn. A fault that ends the reading is the last record, which fails."""
    last = None
    try:
        for last in _read(path):
            yield last
    except _FAULTS as error:
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        if last is None:
            raise UserError(f"{path}: {cause}") from None
        yield failure(f"after {last.place}", f"{cause}; the rest of the file is not read")
    if last is None:
        raise UserError(f"{path}: the file holds no matrix, list of points or weight system")


def _read(path: Path) -> Iterator[Record]:
    with ExitStack() as stack:
        stream: BinaryIO = stack.enter_context(path.open("rb"))
        if _magic(stream).startswith(b"\x1f\x8b"):
            stream = cast(BinaryIO, stack.enter_context(gzip.open(stream)))
        magic = _magic(stream)
        if magic.startswith(b"\x93NUMPY"):
            yield from arrays.read_npy(stream)
        elif magic.startswith(b"PAR1"):
            yield from arrays.read_parquet(stream)
        elif b"\0" in magic:
            raise UserError("the file is not UTF-8 text, .npy or Parquet; save it as one of these")
        else:
            # Titles in another encoding do no harm, and a damaged number is reported as one.
            text = stack.enter_context(io.TextIOWrapper(stream, "utf-8-sig", "replace"))
            yield from _read_text(text)


def _magic(stream: BinaryIO) -> bytes:
    start = stream.read(64)
    stream.seek(0)
    return start


def _read_text(text: io.TextIOWrapper) -> Iterator[Record]:
    head = list(islice(lines_of(io.StringIO(text.read(_HEAD_CHARACTERS))), _HEAD_LINES))
    text.seek(0)
    if heading := columns.heading(head):
        return columns.read(lines_of(text), *heading)
    plain_lines: list[Line] = []
    with suppress(UserError):  # the head may end inside a list
        plain_lines += (item for item in Lists().split(head) if isinstance(item, Line))
    return blocks.read(Lists().split(lines_of(text)), weights.are_most(plain_lines))
