"""Sorts lines of text into records. A line that could be data or a header is never skipped."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from cyquest import UserError

from .. import lattice
from . import stated, tables, weights
from .record import COMMENT, MAX_RECORD_CHARACTERS, Line, Record, longest_run
from .tables import Block

# "4 5", and after it either nothing or words.
_SHAPE = re.compile(r"([2-9]|\d{2,9})[\s,;]+([2-9]|\d{2,9})(?:[\s,;]+([^\W\d].*)?)?")
_PLAIN_ROW = re.compile(r"-?\d+(?:\s+-?\d+){2,}")
# PALP can print several matrices of one polytope, below the line with its Hodge numbers.
_PALP_MATRIX = re.compile(r"\bof P\b.*", re.IGNORECASE)
# A line of a list that has one number on each, and whose start was not recognised.
_STRAY_ENTRY = re.compile(r"\W*\d+\W*")
_MOST_NOTES = 4096


def read(items: Iterable[Record | Line], mostly_weights: bool) -> Iterator[Record]:
    """The records of a text, given those that are nested lists and the lines between them."""
    found = _Sorter(mostly_weights).sort(items)
    # Empty lines keep matrices apart, or have strayed into one. They have if no part is a polytope.
    parts: list[Block] = []
    count = 0
    for item in found:
        if isinstance(item, Block) and not (item.announced or (item.title and parts)):
            count += len(item.rows)
            if count <= lattice.MAX_POINTS and not item.is_polytope():
                parts.append(item)
                continue
        for each in chain(parts, [item], found):
            yield each.record() if isinstance(each, Block) else each
        return
    if parts:
        rows, notes = [row for part in parts for row in part.rows], (part.notes for part in parts)
        yield Block(
            parts[0].first, title=parts[0].title, notes="\n".join(notes), rows=rows
        ).record()


class _Sorter:
    """Holds the last record back, since the lines after it may add to it."""

    def __init__(self, mostly_weights: bool) -> None:
        self._mostly_weights = mostly_weights
        self._last: Block | Record | None = None
        self._open = False  # whether a row would join the last block
        self._notes = ""  # the text since the last record
        self._adjacent = False  # whether no empty line has come since then
        self._entries = 0  # how many lines in a row have had a lone number
        self._title: list[str] = []
        self._palp: tuple[str, set[str]] = "", set()  # PALP's last notes, and the matrices below

    def sort(self, items: Iterable[Record | Line]) -> Iterator[Block | Record]:
        try:
            for item in items:
                new = self._list(item) if isinstance(item, Record) else self._line(item)
                if new is not None:
                    if self._last is not None:
                        yield self._last
                    self._last, self._open = new, isinstance(new, Block)
                    self._notes, self._adjacent = "", True
        except Exception:
            # The fault ends the reading, but what came before it stands.
            if self._last is not None and not self._open:
                yield self._last
            raise
        if self._last is not None:
            self._give_notes_to_last()
            yield self._last

    def _list(self, record: Record) -> Record:
        if isinstance(last := self._last, Block) and not last.rows:
            self._notes, self._last = f"{last.notes}\n{self._notes}", None
        return record._replace(notes=f"{self._notes}\n{record.notes}")

    def _line(self, line: Line) -> Block | Record | None:
        number, whole = line.number, line.text.strip()
        if len(line.text) >= MAX_RECORD_CHARACTERS:
            raise UserError(f"line {number} is past the limit of {len(line.text):,} characters")
        block = self._last if self._open and isinstance(self._last, Block) else None
        if block and block.awaits_rows() and _PLAIN_ROW.fullmatch(whole):
            return self._rows(number, [whole.split()], "")
        text = COMMENT.sub("", whole).strip()
        if text[:1] == text[-1:] in "\"'" and text.count(text[:1]) == 2:
            text = text[1:-1].strip()
        bare, in_palp = stated.without_statements(text), stated.palp_notes_at(text) is not None
        run = longest_run(bare)
        self._entries = self._entries + 1 if _STRAY_ENTRY.fullmatch(bare) else 0
        if self._is_weights(bare, run, in_palp, block):
            self._palp = whole if in_palp else "", set()
            read = partial(weights.read, bare, self._title)
            return Record(f"line {number}", read, f"{self._notes}\n{whole}")
        shape = _SHAPE.fullmatch(bare.strip())
        if in_palp or (shape and len(run) < 3):
            return self._header(number, whole, list(shape.groups()[:2]) if shape else run, in_palp)
        is_data = len(run) > 2 or self._entries > 2
        if rows := tables.rows_in(bare, is_data, block is not None and not block.announced):
            return self._rows(number, rows, whole)
        self._prose(whole, text, block)
        return None

    def _is_weights(self, text: str, run: list[str], in_palp: bool, block: Block | None) -> bool:
        if in_palp or len(run) < 3:
            lone = self._mostly_weights and run and not re.search(r"[^\W\d]", text)
            return len(run) > 4 or bool(lone and not in_palp and not _SHAPE.fullmatch(text))
        if block and (block.awaits_rows() or len(run) == block.width):
            return False
        # Five numbers may be a point in 5D, so only their company makes them a weight system.
        return self._mostly_weights or (len(run) > 5 and weights.is_valid(run))

    def _header(self, number: int, line: str, sizes: list[str], in_palp: bool) -> Block:
        notes, (palp_notes, matrices) = f"{self._notes}\n{line}", self._palp
        if in_palp:
            self._palp = line, set()
        elif (
            palp_notes
            and _PALP_MATRIX.search(line)
            and (kind := line.split(None, 2)[-1]) not in matrices
        ):
            if not matrices and not getattr(self._last, "rows", None):
                self._last = None  # the line above is about this matrix, and is no record itself
            notes += f"\n{palp_notes}" if matrices or self._last is None else ""
            matrices.add(kind)
        else:
            self._palp = "", set()
        known = len(sizes) > 1 and all(size.isdecimal() for size in sizes[-2:])
        return Block(number, True, (int(sizes[-2]), int(sizes[-1])) if known else None, notes=notes)

    def _rows(self, number: int, rows: list[list[str]], line: str) -> Block | None:
        block, new = self._last, None
        if not (self._open and isinstance(block, Block)):
            block = new = Block(number, title=self._title, notes=self._notes)
            self._palp = "", set()
        block.rows += [(number, row) for row in rows]
        if stated.in_text(line):
            block.notes += f"\n{line}"
        self._title = []
        if len(block.rows) > lattice.MAX_POINTS:
            raise UserError(
                f"the matrix that starts on line {block.first} is past the limit of "
                f"{lattice.MAX_POINTS:,} points"
            )
        return new

    def _prose(self, line: str, uncommented: str, block: Block | None) -> None:
        """An empty line, a title or a comment, which may state something of a record beside it."""
        self._open = block is not None and block.awaits_rows()
        if any(cells := tables.cells_in(uncommented)):
            self._title = cells
        elif not line and self._adjacent:
            self._give_notes_to_last()
            self._adjacent = False
        # A record that is commented out states nothing of the next one.
        if line and len(longest_run(stated.without_statements(line))) < 3:
            self._notes = f"{self._notes}\n{line}"[-_MOST_NOTES:]
        if self._open:
            self._give_notes_to_last()

    def _give_notes_to_last(self) -> None:
        """What the record's own lines state comes last, and so wins."""
        if isinstance(self._last, Block):
            self._last.notes = f"{self._notes}\n{self._last.notes}"
        elif self._last is not None:
            self._last = self._last._replace(notes=f"{self._notes}\n{self._last.notes}")
        self._notes = ""
