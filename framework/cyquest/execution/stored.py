"""What a run's folder holds about one polytope, looked up as each comes to be searched again."""

import json
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from cyquest.execution import tables
from cyquest.execution.folder import TABLES, RunFolder
from cyquest.search.archive import Archive, Columns
from cyquest.search.budget import Progress

_KEYS = ["key0", "key1"]
# Polytopes come in order, so those that share a part follow each other.
_PARTS_REMEMBERED = 64


class Stored:
    """The parts that a folder has now. Later ones are not seen."""

    def __init__(self, folder: RunFolder) -> None:
        self._parts = {table: folder.parts(table) for table in TABLES}
        self._spans = cache(lambda table: [tables.layout(p)[:2] for p in self._parts[table]])
        self._remembered = lru_cache(_PARTS_REMEMBERED)(_read)

    def header(self, polytope: int) -> dict[str, Any] | None:
        """The polytope's `description` and `constants`, if it has been begun."""
        return self._last("polytopes", polytope)

    def progress(self, polytope: int) -> Progress | None:
        values = self._last("progress", polytope)
        return None if values is None else Progress(**values)

    def restore(self, polytope: int, archive: Archive) -> None:
        """Tell an archive of the polytope's solutions so far."""
        archive.restore(
            self._columns("solutions", [*_KEYS, *archive.ranking_columns], polytope),
            self._columns("draws", [*_KEYS, "draws"], polytope),
            self._columns("undecided", _KEYS, polytope),
        )

    def _columns(self, table: str, names: Sequence[str], polytope: int) -> Columns:
        pieces: dict[str, list[np.ndarray]] = {name: [] for name in names}
        for columns, rows in self._holding(table, tuple(names), polytope):
            for name, column in zip(names, columns, strict=True):
                pieces[name].append(tables.cells(column)[rows])
        return {name: np.concatenate(p) if p else np.empty(0, int) for name, p in pieces.items()}

    def _last(self, table: str, polytope: int) -> Any:
        for (texts,), rows in self._holding(table, ("json",), polytope, backwards=True):
            return json.loads(texts[int(rows[-1])].as_py())
        return None

    def _holding(
        self, table: str, names: tuple[str, ...], polytope: int, backwards: bool = False
    ) -> Iterator[tuple[list[pa.Array], np.ndarray]]:
        """Some columns of each part that has rows of the polytope, and those rows."""
        parts = list(zip(self._parts[table], self._spans(table), strict=True))
        for path, (first, last) in reversed(parts) if backwards else parts:
            if first <= polytope <= last:
                owners, columns = (self._remembered if first < last else _read)(path, names)
                if len(rows := np.flatnonzero(owners == polytope)):
                    yield columns, rows


def _read(path: Path, names: tuple[str, ...]) -> tuple[np.ndarray, list[pa.Array]]:
    stored = tables.stored_names(path, names)
    columns = tables.arrays(tables.read_table(path, list({"polytope", *stored})))
    return tables.cells(columns["polytope"]), [columns[name] for name in stored]
