"""Finds what a run's folder has lost since it was written."""

from collections import Counter
from collections.abc import Iterator

import numpy as np

from cyquest.execution import tables
from cyquest.execution.folder import TABLES, RunFolder


def losses(folder: RunFolder) -> Iterator[str]:
    """A line for each table that lacks a part or some rows.

    A lost part leaves a gap in the numbers, or fewer rows than the counters say, since these are
    written after the rows. There can be more, if the run was killed or is under way.
    """
    gaps = [path for table in TABLES if (path := _first_gap(folder, table))]
    if gaps:
        yield from (f"{path} is missing" for path in gaps)
        return
    counted: dict[str, Counter[int]] = {name: Counter() for name in TABLES[1:4]}
    for index, progress in folder.latest("progress"):
        for name, counts in counted.items():
            counts[index] = progress[name]
    held = {table: _rows(folder, table) for table in counted}
    # A solution's row stands for its first draw.
    held["draws"] += held["solutions"]
    for table, counts in counted.items():
        if short := counts - held[table]:
            places = "solutions or draws" if table == "draws" else table
            yield (
                f"{folder.path} has lost rows of its {places}: polytope {min(short)} lacks "
                f"{short[min(short)]:,}"
            )
            return
    if strangers := (held["draws"] + held["undecided"]).keys() - _rows(folder, "polytopes").keys():
        yield f"{folder.path} has lost the description of polytope {min(strangers)}"


def _first_gap(folder: RunFolder, table: str) -> str | None:
    for number, path in enumerate(folder.parts(table)):
        if path != (expected := folder.part(table, number)) and not expected.exists():
            return str(expected)
    return None


def _rows(folder: RunFolder, table: str) -> Counter[int]:
    """For each polytope its rows in a table, or for "draws" their sum."""
    total: Counter[int] = Counter()
    for path in folder.parts(table):
        columns = tables.read_columns([path], ["polytope", *["draws"] * (table == "draws")])
        indices, places = np.unique(columns["polytope"], return_inverse=True)
        sums = np.bincount(places, columns.get("draws")).astype(np.int64)
        total.update(dict(zip(indices.tolist(), sums.tolist(), strict=True)))
    return total
