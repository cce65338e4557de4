"""The columns of `results.table`: the numbers that there is one of for each solution."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cyquest.execution import tables
from cyquest.results.blocks import hodge_numbers
from cyquest.results.index import Index
from cyquest.search.archive import OWN_COLUMNS, QUANTITY, Columns


def scalars(index: Index, rows: Columns) -> Columns:
    """The run's own columns, then the terms' values, then the recorded quantities.

    A term or a quantity whose name is taken keeps the prefix "values." or "quantities.".
    """
    pieces: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {}
    order = np.argsort(rows["part"], kind="stable")
    for here in np.split(order, np.flatnonzero(np.diff(rows["part"][order])) + 1):
        if len(here):
            run, path = index.parts[rows["part"][here[0]]]
            shared = _of_polytopes(index.headers[run], rows["polytope"][here])
            own = ((name, column[rows["row"][here]]) for name, column in _of_part(path))
            for name, column in (*own, *shared):
                pieces.setdefault(name, []).append((here, column))
    found = {name: _filled(each, len(order)) for name, each in pieces.items()}
    table = {name: rows[name] for name in ["run"] * (len(index.folders) > 1) + ["polytope"]}
    table |= {name: found.pop(name) for name in list(found) if "." not in name and name[0] == "h"}
    table |= {"fitness": rows["fitness"], "draws": rows["draws"]}
    table["evaluation"] = found.pop("evaluation", np.zeros(0, np.int64))
    terms = (f"values.{name}" for folder in index.folders for name in folder.config["terms"])
    for name, column in ({term: np.full(len(order), np.nan) for term in terms} | found).items():
        short = name.partition(".")[2]
        table[name if short in table or short == "run" else short] = column
    return table


def _of_part(path: Path) -> Iterator[tuple[str, np.ndarray]]:
    for field in tables.layout(path).schema:
        name, kind = field.name, field.type
        wanted = name == "evaluation" or not (name in OWN_COLUMNS or name.startswith("scores."))
        if not wanted or not (pa.types.is_primitive(kind) or pa.types.is_string(kind)):
            continue
        array = tables.arrays(tables.read_table(path, [name]))[name]
        # Text is JSON, in which arrays can be long.
        if pa.types.is_string(kind) and array[0].as_py().startswith(("[", "{", '"')):
            continue
        if (column := _numeric(tables.cells(array))) is not None:
            yield name if name.startswith(("evaluation", "values.")) else _prefixed(name), column


def _of_polytopes(
    headers: Mapping[int, Any], polytopes: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    indices, inverse = np.unique(polytopes, return_inverse=True)
    shared = [
        hodge_numbers(header) | {_prefixed(k): v for k, v in header["constants"].items()}
        for header in map(headers.__getitem__, indices.tolist())
    ]
    for name in dict.fromkeys(name for each in shared for name in each):
        if (column := _numeric([each.get(name) for each in shared])) is not None:
            yield name, column[inverse]


def _prefixed(column: str) -> str:
    return QUANTITY + column.removeprefix(QUANTITY)


def _numeric(cells: Any) -> np.ndarray | None:
    """Cells as an array of numbers, with NaN for None, if that is what they are."""
    if isinstance(cells, np.ndarray) and cells.dtype != object:
        return cells
    if not all(cell is None or isinstance(cell, int | float) for cell in cells):
        return None
    return np.array([np.nan if cell is None else cell for cell in cells])


def _filled(pieces: list[tuple[np.ndarray, np.ndarray]], n: int) -> np.ndarray:
    """One column from values at some places; NaN elsewhere."""
    places, values = map(np.concatenate, zip(*pieces, strict=True))
    column = np.empty(n, values.dtype) if len(places) == n else np.full(n, np.nan)
    column[places] = values
    return column
