"""Nested lists: JSON, JSON Lines, and Python's, NumPy's and Mathematica's notation."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import partial
from itertools import islice, tee
from typing import Any

from cyquest import UserError

from . import stated
from .record import (
    COMMENT,
    MAX_RECORD_CHARACTERS,
    ROW,
    Line,
    Record,
    Written,
    integers,
    longest_run,
    span,
)

# DVERTS and NVERTS are the dual and the Newton polytope in the database of arXiv:1411.1418.
FIELDS = ("vertices", "verts", "dverts", "nverts", "points")

_OBJECT = re.compile(r"""\{\s*["']""")
# A list whose first item is a row of numbers, and not of a label and a list.
_START = re.compile(
    rf"""{_OBJECT.pattern}|[\[({{]\s*[\[({{]\s*"?[-+]?\.?\d(?![^\[\](){{}}]*[\[({{])"""
)
_MATRIX = re.compile(rf"[\[({{]((?:[\s,]*{ROW.pattern})*)[\s,]*[\])}}]")
_NUMPY_SCALAR = re.compile(r"np\.\w+\(([-\d.]+)\)")
_BRACKET = re.compile(r"[\[\](){}]")
_TOKEN = re.compile(r'\(\*|\*\)|\\.|["\[\](){}]|(?<!\S)(?:#|//)')
_LOOK_AHEAD = 256


class Lists:
    """Finds the polytopes that are written as nested lists, however they fall on lines."""

    def __init__(self) -> None:
        self._around = self._depth = 0  # the open brackets outside a polytope, and inside one
        self._first = self._on_line = 0
        self._held = self._label = self._closer = ""
        self._found = False

    def split(self, lines: Iterable[Line]) -> Iterator[Record | Line]:
        """Each list as a record, and all other text as it is."""
        upcoming, number = tee(lines, 1)[0], 0
        for number, text in upcoming:
            if self._depth and text[:1] == self._held[:1] and _START.match(text):
                # One polytope a line, and the last one broke off. It must spoil no other.
                yield self._record(number - 1, "")
            if self._depth or self._closer or _BRACKET.search(text):
                yield from self._scan(Line(number, text), upcoming)
            else:
                yield Line(number, text)
        if self._depth or (self._around and self._found):
            raise UserError(f"the file is truncated: a bracket is still open on line {number}")

    def _scan(self, line: Line, upcoming: Iterator[Line]) -> Iterator[Record | Line]:
        (number, text), begin, outside = line, 0, ""
        self._on_line = 0
        for token in _TOKEN.finditer(text):
            mark = token[0]
            if self._closer:
                if mark == self._closer == "*)" and not self._depth and "(*" not in text:
                    begin = token.end()
                self._closer = "" if mark == self._closer else self._closer
            elif mark == "(*" or (mark == '"' and self._depth):
                self._closer = "*)" if mark == "(*" else mark
            elif mark in ("#", "//"):
                break
            elif mark in "[({" and (self._depth or self._starts(text, token.start(), upcoming)):
                if not self._depth:
                    self._label, begin = text[begin : token.start()], token.start()
                    self._first = number
                    outside += f"{self._label} list "
                self._depth += 1
            elif mark in "])}" and self._depth:
                self._depth -= 1
                if not self._depth:
                    self._held, begin = self._held + text[begin : token.end()], token.end()
                    rest = text[begin : begin + _LOOK_AHEAD]
                    yield self._record(number, "" if _START.search(rest) else rest)
            elif mark in "[({])}":
                self._around = max(0, self._around + (1 if mark in "[({" else -1))
        if self._closer == '"' and text.endswith("\n"):
            self._closer = ""
        if self._depth:
            self._held += text[begin:]
            if len(self._held) > MAX_RECORD_CHARACTERS:
                raise UserError(
                    f"the polytope that starts on line {self._first} is past the limit of "
                    f"{MAX_RECORD_CHARACTERS:,} characters"
                )
        elif self._closer:
            return
        else:
            outside += text[begin:]
        # A few numbers beside a list are its labels. More may be a polytope of their own.
        if (
            not (self._on_line or self._depth)
            or len(longest_run(stated.without_statements(outside))) > 4
        ):
            yield Line(number, outside)

    def _starts(self, text: str, at: int, upcoming: Iterator[Line]) -> bool:
        ahead = text[at : at + _LOOK_AHEAD]
        # After a whole polytope, a line that breaks off in its first row is still a record.
        if self._found and not self._around and _START.match(ahead):
            return True
        if len(ahead) < _LOOK_AHEAD and not re.search(r"[\])}]", ahead):
            following = islice(copy(upcoming), 12)
            ahead += "".join(line.text.lstrip()[:_LOOK_AHEAD] for line in following)
        return bool(_START.match(_plain_numbers(ahead)))

    def _record(self, last: int, after: str) -> Record:
        place = span(self._first, last) + (f", item {self._on_line}" if self._on_line else "")
        record = Record(place, partial(parse, self._held), f"{self._label} {after}")
        self._held, self._depth, self._found = "", 0, True
        self._on_line += 1
        return record


def _plain_numbers(text: str) -> str:
    return _NUMPY_SCALAR.sub(r"\1", COMMENT.sub("", text))


def parse(text: str) -> Written:
    """One matrix, or one JSON object."""
    text = text.strip().rstrip(",;")
    if _OBJECT.match(text):
        try:
            return from_fields(json.loads(text))
        except (ValueError, RecursionError) as error:
            raise UserError(
                f"the record is not valid JSON: {getattr(error, 'msg', error)}"
            ) from None
    text = _plain_numbers(text).strip().rstrip(",;")
    matrix = _MATRIX.fullmatch(text)
    if matrix is None:
        if sum(map(text.count, "[({")) > sum(map(text.count, "])}")):
            raise UserError("the list is truncated: a bracket is never closed")
        raise UserError(f"expected a list of points, not {' '.join(text[:40].split())!r}")
    rows = [
        integers(re.split(r"\s*,\s*|\s+", row.strip().removesuffix(",")), f"in row {number}")
        for number, row in enumerate(ROW.findall(matrix[1]), 1)
    ]
    return Written(rows)


def from_fields(fields: Mapping[str, Any]) -> Written:
    """The polytope of a JSON object, or of a table's row with named columns."""
    name = field_of_points(list(fields))
    points = parse(fields[name]).points if isinstance(fields[name], str) else fields[name]
    return Written(points, name.strip().lower() == "nverts", stated.in_fields(fields))


def field_of_points(names: list[str]) -> str:
    """Which of a record's fields holds the polytope."""
    by_lower = {name.strip().lower(): name for name in names}
    for field in FIELDS:
        if field in by_lower:
            return by_lower[field]
    raise UserError(f"there is no field 'vertices' or 'points', only {str(names)[1:-1]:.80}")
