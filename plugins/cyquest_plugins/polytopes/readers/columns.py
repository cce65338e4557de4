"""Tables in text with a polytope in each row, and its Hodge numbers in other columns."""

import csv
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import dropwhile

from cyquest import UserError

from . import lists, stated
from .record import COMMENT, Line, Record, Written

_DELIMITERS = ",;\t|"


def heading(lines: Iterable[Line]) -> tuple[int, str] | None:
    """The number and the delimiter of the line that names such a table's columns."""
    for number, text in lines:
        if "[" in text or "{" in text.replace("^{", ""):
            break
        for delimiter in _DELIMITERS:
            names = [name.strip().strip('"').lower() for name in text.split(delimiter)]
            fields = sum(name in lists.FIELDS for name in names)
            if fields > 1 or (fields and any(map(stated.field_name, names))):
                return number, delimiter
    return None


def read(lines: Iterable[Line], first: int, delimiter: str) -> Iterator[Record]:
    texts = (line.text for line in dropwhile(lambda line: line.number < first, lines))
    rows = csv.reader(texts, delimiter=delimiter, skipinitialspace=True)
    names = next(rows)
    for cells in rows:
        if cells != names and COMMENT.sub("", "".join(cells)).strip(" -:"):
            place = f"line {first + rows.line_num - 1}"
            yield Record(place, partial(_row, names, cells, delimiter))


def _row(names: list[str], cells: list[str], delimiter: str) -> Written:
    if len(cells) < len(names):
        raise UserError(f"the row has {len(cells)} cells, under {len(names)} column names")
    # A list that was not quoted has been cut at its own commas.
    start = names.index(lists.field_of_points(names))
    end = start + 1 + len(cells) - len(names)
    joined = [*cells[:start], delimiter.join(cells[start:end]), *cells[end:]]
    return lists.from_fields(dict(zip(names, joined, strict=True)))
