"""Solutions as text: JSON Lines, CSV, or a Mathematica list of associations.

Rows are written a block at a time, column by column, and what a block's rows share only once.
"""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from typing import IO, Any

import numpy as np
from pydantic_core import to_json

from cyquest.errors import UserError
from cyquest.results.blocks import Block, Fields, hodge_numbers
from cyquest.results.solutions import Solutions
from cyquest.results.text import nested_lists
from cyquest.search.archive import QUANTITY

# The kernel is worth loading for an array of this many integers.
_MANY_INTEGERS = 2000
_WRITTEN_BYTES = 1 << 18
_ONLY_INTEGERS = re.compile(rb"[-\d,\[\]]*")
_NEEDS_QUOTES = re.compile(rb'[,"\r\n]')

Piece = bytes | list[bytes]
"""Of a line: the same on all of a block's, or one for each."""


def export(solutions: Solutions, file: IO[str], form: str, limit: int | None = None) -> None:
    """Write the first `limit` solutions in the format "jsonl", "csv" or "mathematica"."""
    style = {"jsonl": _Json, "csv": _Csv, "mathematica": _Mathematica}[form](solutions)
    lines = solutions.converted(np.arange(len(solutions))[:limit], partial(_lines, style))
    file.write(style.opening.decode())
    count, skipped = 1, len(style.separator)
    while text := b"".join(itertools.chain.from_iterable(itertools.islice(lines, count))):
        file.write(text[skipped:].decode())
        count, skipped = min(2 * count, 1 + count * _WRITTEN_BYTES // len(text)), 0
    file.write(style.closing.decode())


def _lines(style: "_Json", block: Block) -> Iterator[tuple[bytes, ...]]:
    done, fields = block.in_bulk()
    n = int(done.sum())
    ready = _spread(style.line(fields, block), n) if n else iter(())
    if n == len(block):
        return ready
    others = (
        next(_spread(style.line(block.finish(solution), block), 1))
        for solution in block.unfinished(~done)
    )
    return (next(ready if flag else others) for flag in done.tolist())


def _spread(pieces: Iterable[Piece], n: int) -> Iterator[tuple[bytes, ...]]:
    """The pieces of each of `n` lines."""
    columns: list[Any] = []
    for kind, run in itertools.groupby(pieces, type):
        alike: list[Any] = list(run)
        columns += [itertools.repeat(b"".join(alike), n)] if kind is bytes else alike
    return zip(*columns, strict=True)


class _Json:
    opening = separator = closing = b""
    brackets = b"[]"

    def __init__(self, solutions: Solutions) -> None:
        pass

    def line(self, fields: Fields, block: Block) -> Iterator[Piece]:
        yield from self.mapping(fields, b"{", b":", b",", b"}")
        yield b"\n"

    def mapping(self, fields: Fields, *signs: bytes) -> Iterator[Piece]:
        left, colon, comma, right = signs
        yield left
        for place, (name, value) in enumerate(fields.items()):
            yield comma * bool(place) + self.cell(name) + colon
            nested = name == "values" and isinstance(value, dict)
            yield from self.mapping(value, *signs) if nested else self.pieces(value)
        yield right

    def pieces(self, value: Any) -> Iterator[Piece]:
        if not isinstance(value, np.ndarray):
            yield self.cell(value)
        elif value.dtype.kind in "iu" and value.dtype != np.uint64 and value.size > _MANY_INTEGERS:
            yield from self.integers(value)
        else:
            rows = value.tolist() if value.ndim == 1 else (row.tolist() for row in value)
            yield list(map(self.cell, rows))

    def integers(self, array: np.ndarray) -> Iterator[Piece]:
        yield nested_lists(array, self.brackets)

    cell = staticmethod(to_json)


class _Csv(_Json):
    """A column for each field and for each term's value. Arrays are JSON within their cell."""

    def __init__(self, solutions: Solutions) -> None:
        def names(block: Block) -> Iterator[Fields]:
            return (_flattened(solution, block) for solution in block.solutions())

        firsts = solutions.converted(solutions.firsts(), names)
        self._names = dict.fromkeys(name for first in firsts for name in first)
        self.opening = b",".join(map(self.cell, self._names)) + b"\n"

    def line(self, fields: Fields, block: Block) -> Iterator[Piece]:
        flat = _flattened(fields, block)
        if more := flat.keys() - self._names.keys():
            raise UserError(f"only some solutions have '{min(more)}', so export them as jsonl")
        for place, name in enumerate(self._names):
            yield b"," * bool(place)
            yield from self.pieces(flat.get(name))
        yield b"\n"

    def integers(self, array: np.ndarray) -> Iterator[Piece]:
        quote = b'"' * (array[0].size > 1)
        yield from (quote, *super().integers(array), quote)

    @staticmethod
    def cell(value: Any) -> bytes:  # type: ignore[override]
        if isinstance(value, int | float):
            return str(value).encode()
        if isinstance(value, str):
            # A spreadsheet would run such text as a formula.
            text = b"'" * value.startswith(("=", "+", "-", "@", "\t", "\r")) + value.encode()
        else:
            text = b"" if value is None else to_json(value)
        return b'"%b"' % text.replace(b'"', b'""') if _NEEDS_QUOTES.search(text) else text


class _Mathematica(_Json):
    opening, separator, closing = b"{", b",", b"\n}\n"
    brackets = b"{}"

    def line(self, fields: Fields, block: Block) -> Iterator[Piece]:
        yield self.separator + b"\n"
        yield from self.mapping(fields, b"<|", b" -> ", b", ", b"|>")

    @classmethod
    def cell(cls, value: Any) -> bytes:  # type: ignore[override]
        if isinstance(value, float):
            special = {"nan": "Indeterminate", "inf": "Infinity", "-inf": "-Infinity"}
            mantissa, _, exponent = repr(value).partition("e")
            if exponent:
                mantissa = f"{mantissa if '.' in mantissa else mantissa + '.'}*^{int(exponent)}"
            return special.get(mantissa, mantissa).encode()
        if isinstance(value, list):
            if _ONLY_INTEGERS.fullmatch(text := to_json(value)):
                return text.replace(b"[", b"{").replace(b"]", b"}")
            return b"{%b}" % b",".join(map(cls.cell, value))
        if isinstance(value, dict):
            rules = (cls.cell(key) + b" -> " + cls.cell(item) for key, item in value.items())
            return b"<|%b|>" % b", ".join(rules)
        if isinstance(value, str):
            return json.dumps(value, ensure_ascii=False).encode()
        return b"Null" if value is None else str(value).encode()


def _flattened(fields: Fields, block: Block) -> Fields:
    flat = {"polytope": block.polytope, **(hodge := hodge_numbers(block.header))}
    flat |= {QUANTITY * (k in hodge) + k: value for k, value in fields.items() if k != "values"}
    return flat | {f"values.{name}": value for name, value in fields["values"].items()}
