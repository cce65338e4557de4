"""From the `polytope` settings to the polytopes of a run."""

import re
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

from cyquest import UserError

from . import lattice
from .catalogue import CATALOGUES, vertices_of
from .polytope import Polytope
from .readers import Record, Written, read_records, stated
from .readers.lists import parse
from .readers.record import plain


def select(
    name: str | None = None,
    file: str | None = None,
    vertices: Any = None,
    index: int | None = None,
    dual: bool | None = None,
    shard: str | None = None,
) -> Iterator[tuple[int, Callable[[], Polytope]]]:
    """Stream the chosen polytopes, each as its index and a function that loads it.

    Args:
        name: A named polytope or a catalogue. `file` and `vertices` replace it.
        file: A file of one or many polytopes.
        vertices: Lattice points, a list of several polytopes' points, or a CYTools polytope.
        index: Take only this polytope, counting from 0.
        dual: Whether to take the dual of what is written. By default the Hodge numbers and counts
            that a record states decide. Where they do not, only weight systems and Kreuzer-Skarke
            records are dualised, since they describe the M lattice.
        shard: `k/n` takes the indices that equal k modulo n.

    Examples:
        >>> [(index, load().h21) for index, load in select("ks1", shard="1/2")]
        [(1, 101), (3, 145)]
    """
    if file is not None and vertices is not None:
        raise UserError("give polytope.file or polytope.vertices, not both")
    if index is not None and index < 0:
        raise UserError(f"polytope.index={index} is refused: it counts from 0")
    part, parts = _shard(shard)
    records: Iterator[Record]
    if vertices is not None:
        origin, name = "polytope.vertices", None
        several = isinstance(vertices, list) and all(map(_is_matrix, vertices or [None]))
        records = (
            Record("", partial(_given, each)) for each in (vertices if several else [vertices])
        )
    elif file is not None:
        origin, name, records = file, None, read_records(Path(file))
    elif name is None:
        raise UserError("choose a polytope: polytope=NAME, polytope.file or polytope.vertices")
    elif name in CATALOGUES:
        origin, records, name = name, read_records(CATALOGUES[name]), None
    else:
        origin, records = name, iter([Record("", partial(Written, vertices_of(name)))])

    count = 0
    for count, record in enumerate(records, 1):
        # Every shard must learn that the file broke off, since each has lost polytopes.
        wanted = record.ends_file or (index in (None, count - 1) and (count - 1) % parts == part)
        if wanted:
            yield count - 1, partial(_load, origin, record, dual, name)
        if count - 1 == index or record.ends_file:
            return
    if index is not None:
        raise UserError(f"polytope.index={index} is refused: the last in {origin} is {count - 1}")


def _shard(shard: str | None) -> tuple[int, int]:
    if shard is None:
        return 0, 1
    match = re.fullmatch(r"(\d{1,9})/([1-9]\d{0,8})", shard)
    if match is None or int(match[1]) > int(match[2]):
        raise UserError(
            f"polytope.shard={shard} is refused: write k/n with 0 <= k <= n, as in 3/16"
        )
    # So 0/n to (n-1)/n and 1/n to n/n both cover a file exactly once.
    return int(match[1]) % int(match[2]), int(match[2])


def _is_matrix(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(row, list) for row in value)


def _given(vertices: Any) -> Written:
    return parse(plain(vertices)) if isinstance(vertices, str) else Written(vertices)


def _in_lattice(written: Written, dual: bool, name: str | None) -> Polytope:
    if not dual:
        return Polytope(written.points, name)
    vertices = lattice.dual_vertices(lattice.as_points(written.points))
    return Polytope(vertices, name and f"dual of {name}")


def _as_stated(written: Written, notes: str, name: str | None) -> Polytope:
    """The polytope or its dual, whichever has the numbers that the record states."""
    numbers = stated.in_text(notes) | dict(written.stated)
    usual = written.in_m_lattice or {"M points", "N points"} <= set(numbers)
    faults = {}
    for dual in usual, not usual:
        polytope = _in_lattice(written, dual, name)
        if not (fault := stated.contradiction(numbers, polytope, dual)):
            return polytope
        faults[dual] = fault
    raise UserError(
        f"the record's own numbers fit neither lattice: as written it has {faults[False]}, and "
        f"dualised {faults[True]}; correct it, or choose with polytope.dual"
    )


def _load(origin: str, record: Record, dual: bool | None, name: str | None) -> Polytope:
    try:
        if dual is None:
            return _as_stated(record.read(), record.notes, name)
        return _in_lattice(record.read(), dual, name)
    except UserError as error:
        place = f"{origin}, {record.place}" if record.place else origin
        raise UserError(f"{place}: {error}") from None
