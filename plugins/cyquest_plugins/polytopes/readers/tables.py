"""Matrices in text: plain, CSV, and the records of PALP and of the Kreuzer-Skarke list."""

import csv
import re
from dataclasses import dataclass, field
from functools import partial
from itertools import dropwhile

from cyquest import UserError

from .. import lattice
from .record import ROW, Record, Written, integers, longest_run, span

# A cell that is meant as a number, even if it is none: a row with one is never taken for a title.
_NUMERIC = re.compile(r"[^\w]*\d[\d\W_eE]*|[-+]?(?:nan|inf)", re.IGNORECASE)
_MOST_JOINED_ROWS = 100


@dataclass
class Block:
    """Rows that follow one another, each with its line number.

    Attributes:
        announced, shape: Whether it has a header, and the rows and columns that this gives.
        title: The cells of the line of words above it, which may name the columns.
    """

    first: int
    announced: bool = False
    shape: tuple[int, int] | None = None
    title: list[str] = field(default_factory=list)
    notes: str = ""
    rows: list[tuple[int, list[str]]] = field(default_factory=list)

    @property
    def width(self) -> int:
        return sum(map(bool, map(_NUMERIC.fullmatch, self.rows[-1][1]))) if self.rows else 0

    def awaits_rows(self) -> bool:
        return self.announced and len(self.rows) < (self.shape[0] if self.shape else 1)

    def is_polytope(self) -> bool:
        return _is_polytope(_matrix_or_none(self))

    def record(self) -> Record:
        place = span(self.first, self.rows[-1][0] if self.rows else self.first)
        return Record(place, partial(_written, self), self.notes)


def rows_in(line: str, is_data: bool, below_rows: bool) -> list[list[str]]:
    """The rows of numbers on a line: none if it is words, several if each is in brackets."""
    groups = [cells_in(row) for group in ROW.findall(line) for row in group.split(";")]
    bracketed = groups and min(map(len, groups)) > 2 and not set(ROW.sub("", line)) & set("[]()")
    rows = groups if bracketed else [cells_in(line)]
    filled = [cell for row in rows for cell in row if cell]
    numeric = [bool(_NUMERIC.fullmatch(cell)) for cell in filled]
    mostly = sum(numeric) > max(1, len(filled) / 2)
    return rows if is_data or mostly or (below_rows and numeric[:1] == [True]) else []


def cells_in(line: str) -> list[str]:
    # The last two delimiters are those of LaTeX's and Markdown's tables.
    for delimiter in ";,&|":
        if delimiter in line.rstrip(";, "):
            line = line.removesuffix("\\\\")
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            return [cell.strip() for cell in cells]
    cells = [cell.strip("\"'`") for cell in line.rstrip(";, ").split()]
    # Labels before the numbers need not be on every row. A lone sign is no label.
    numbers = list(dropwhile(lambda cell: not _NUMERIC.fullmatch(cell) and cell != "-", cells))
    return numbers if len(longest_run(line)) > 2 else cells


def _written(block: Block) -> Written:
    matrix = _matrix(block)
    if not block.announced and (cut := _joint(matrix)):
        raise UserError(
            f"two polytopes seem to be joined at line {block.rows[cut - len(matrix)][0]}; put an "
            "empty line between them or, if they are one, delete the repeated points"
        )
    return Written(matrix)


def _joint(matrix: list[list[int]]) -> int | None:
    """Where a matrix with repeated rows falls into the vertices of two different polytopes."""
    rows = [tuple(row) for row in matrix]
    if len(set(rows)) < len(rows) <= _MOST_JOINED_ROWS:
        for cut in range(len(rows[0]) + 1, len(rows) - len(rows[0])):
            if set(rows[:cut]) != set(rows[cut:]) and all(
                map(_are_vertices, (matrix[:cut], matrix[cut:]))
            ):
                return cut
    return None


def _are_vertices(matrix: list[list[int]]) -> bool:
    if not _is_polytope(matrix):
        return False
    return len(lattice.dual_vertices(lattice.dual_vertices(lattice.as_points(matrix)))) == len(
        matrix
    )


def _matrix(block: Block) -> list[list[int]]:
    if block.shape:
        return _announced(block, *block.shape)
    if not block.rows:
        raise UserError("the header has no matrix below it")
    (number, first), *rest = block.rows
    labels = [cell for cell in first if cell]
    if block.title or not rest or labels != [str(k) for k in range(len(labels))]:
        return _table(block.rows, block.title)

    # pandas writes "0,1,2,3" above columns without names, but that can also be a point.
    whole, body = (_matrix_or_none(Block(number, title=["-"], rows=r)) for r in (block.rows, rest))
    if not _is_polytope(body):
        return _table(block.rows, [])
    if _is_polytope(whole):
        raise UserError(
            f"line {number} may be a point or the columns' labels; "
            "delete it, or put a line of column names above it"
        )
    return _table(rest, [])


def _announced(block: Block, height: int, width: int) -> list[list[int]]:
    """The matrix under a header that gives its shape."""
    if len(block.rows) != height:
        fault = "is truncated" if len(block.rows) < height else "is too long"
        raise UserError(f"the matrix {fault}: its header says {height} rows, not {len(block.rows)}")
    rows = [(number, _unpadded(cells)) for number, cells in block.rows]
    for number, cells in rows:
        if len(cells) != width:
            raise UserError(f"line {number} has {len(cells)} numbers; the header says {width}")
    return [integers(cells, f"on line {number}") for number, cells in rows]


def _unpadded(cells: list[str]) -> list[str]:
    """A spreadsheet pads each row to the length of the header."""
    return list(dropwhile(lambda cell: not cell, cells[::-1]))[::-1]


def _table(rows: list[tuple[int, list[str]]], names: list[str]) -> list[list[int]]:
    """The numbers of a table, without its columns of labels and notes."""
    width = max(len(cells) for _, cells in rows)
    columns = []
    for k in range(width):
        column = [cells[k] if k < len(cells) else "" for _, cells in rows]
        if any(map(_NUMERIC.fullmatch, column)):
            columns.append(k)
        elif not any(column) and len(names) == width and names[k]:
            raise UserError(f"the column {names[k]!r} is empty")
    for number, cells in rows:
        if len(cells) <= columns[-1]:
            raise UserError(f"line {number} has {len(cells)} entries where others have {width}")
    matrix = [integers([cells[k] for k in columns], f"on line {n}") for n, cells in rows]

    # Around the origin every coordinate takes both signs, so 0, 1, 2, ... numbers the rows.
    counter = [row[0] - k for k, row in enumerate(matrix)]
    if len(matrix) >= len(columns) > 3 and set(counter) in ({0}, {1}):
        return [row[1:] for row in matrix]
    return matrix


def _matrix_or_none(block: Block) -> list[list[int]] | None:
    try:
        return _matrix(block)
    except UserError:
        return None


def _is_polytope(matrix: list[list[int]] | None) -> bool:
    try:
        lattice.dual_vertices(lattice.as_points(matrix))
    except UserError:
        return False
    return True
