"""What every reader yields, and how they all read a number."""

import re
from collections.abc import Callable, Iterator, Mapping
from itertools import groupby
from typing import NamedTuple, TextIO

from cyquest import UserError

MAX_RECORD_CHARACTERS = 2**20

# One point in brackets: [1, 0, 0, 0], (1 0 0 0) or {1, 0, 0, 0}.
ROW = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
# A spreadsheet's #DIV/0! or #N/A is no comment: taking it for one would drop a point.
COMMENT = re.compile(
    r"\(\*.*?\*\)|(?:^|(?<=\s))(?:#(?![A-Z/0]+[!?]|N/A)|//|%|```)[^\n]*", re.DOTALL
)
# Typesetting turns the minus sign into any of these, and pages bring characters of no width.
_TYPESET = str.maketrans(
    "\N{MINUS SIGN}\N{EN DASH}\N{EM DASH}\N{HYPHEN}\N{NON-BREAKING HYPHEN}",
    "-----",
    "\N{ZERO WIDTH SPACE}\N{BYTE ORDER MARK}",
)
_TAG = re.compile(r"</?[a-z][a-z\d]*(?:\s[^<>]*)?/?>", re.IGNORECASE)
_NUMBER = re.compile(r"[-+]?\d+\.?\d*(?:e[-+]?\d+)?", re.IGNORECASE)
_SEPARATORS = re.compile(r"""[\s,;|&="'`()\[\]{}]+""")


class Line(NamedTuple):
    number: int
    text: str


class Written(NamedTuple):
    """A polytope as a file has it."""

    points: object
    in_m_lattice: bool = False
    """The usual lattice of its format, for when nothing is stated, or both lattices fit."""
    stated: Mapping[str, int] = {}


class Record(NamedTuple):
    """One polytope in a file. It is parsed only by `read`, so that skipping it is cheap."""

    place: str
    read: Callable[[], Written]
    notes: str = ""
    """Its header, and the titles and comments beside it."""
    ends_file: bool = False


def failure(place: str, cause: str) -> Record:
    """The last record of a file that cannot be read to its end."""

    def read() -> Written:
        raise UserError(cause)

    return Record(place, read, ends_file=True)


def span(first: int, last: int) -> str:
    """The place of a record that covers these lines."""
    return f"line {first}" if first == last else f"lines {first}-{last}"


def lines_of(text: TextIO) -> Iterator[Line]:
    """Numbered lines in plain characters. A very long line comes in several pieces."""
    number = 1
    while piece := text.readline(MAX_RECORD_CHARACTERS):
        # A byte order mark shows where two files were joined, which ends a matrix.
        for place, part in enumerate(piece.split("\N{BYTE ORDER MARK}")):
            if place:
                yield Line(number, "\n")
            if part:
                yield Line(number, plain(part))
        number += piece.endswith("\n")


def plain(text: str) -> str:
    """The text with its minus signs in ASCII, and without the tags of a saved web page."""
    text = text if text.isascii() else text.translate(_TYPESET)
    return _TAG.sub(" ", text) if "<" in text else text


def words_in(text: str) -> list[str]:
    return [word for word in _SEPARATORS.split(text) if word]


def longest_run(text: str) -> list[str]:
    """The most numbers that follow each other with no word between them."""
    groups = groupby(words_in(text), lambda word: bool(_NUMBER.fullmatch(word)))
    return max((list(words) for numbers, words in groups if numbers), key=len, default=[])


def integers(cells: list[str], where: str) -> list[int]:
    """The cells as integers, however they are spelled: 2, +2, 2.0 or 2e0."""
    values = []
    for cell in cells:
        try:
            value = float(cell)
        except ValueError:
            value = float("nan")
        if not value.is_integer():
            what = repr(cell[:40]) if cell else "an empty cell"
            raise UserError(f"{what} {where} is not an integer")
        values.append(int(value))
    return values
