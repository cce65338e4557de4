"""Rows and checkpoints on their way to a run's folder."""

import io
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Any

import numpy as np

from cyquest.core.computations import boxed
from cyquest.errors import FatalError
from cyquest.execution import tables
from cyquest.execution.folder import TABLES, RunFolder
from cyquest.files import Json, atomically, to_json
from cyquest.search.archive import Columns

_INTERVAL = 4.0
_MOST_BYTES = 32 << 20


class Buffer:
    """Writes what it is given every few seconds, even if the search is stuck in a slow term.

    Each process of a run has one. A table's parts are numbered without gaps, so that a lost one
    shows.

    Args:
        prepare: Makes the folder ready; it is called before each write.
        numbering: The lock under which the run's processes take their parts' numbers.
    """

    def __init__(
        self,
        folder: RunFolder,
        prepare: Callable[[], object],
        numbering: AbstractContextManager[Any],
    ) -> None:
        self._folder = folder
        self._prepare = prepare
        self._numbering = numbering
        self._rows: dict[str, list[Columns]] = {table: [] for table in TABLES}
        self._checkpoints: dict[int | None, bytes | None] = {}
        self._bytes = 0
        self._numbers = dict.fromkeys(TABLES, 0)
        self._lock = threading.RLock()
        self._closed = threading.Event()
        self._failure: FatalError | None = None

    def __enter__(self) -> "Buffer":
        self._thread = threading.Thread(target=self._flush_regularly, daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._thread.join()

    @property
    def has_results(self) -> bool:
        """Whether it holds more than the description of a polytope."""
        return any(self._rows[table] for table in TABLES[1:])

    def add(self, polytope: int, table: str, columns: Columns) -> None:
        if self._failure:
            raise self._failure
        n = len(next(iter(columns.values())))
        with self._lock:
            self._rows[table].append({"polytope": np.full(n, polytope), **columns})
            self._count(sum(map(_size, columns.values())))

    def add_json(self, polytope: int, table: str, value: Any) -> None:
        self.add(polytope, table, {"json": boxed(Json(to_json(value)))})

    def add_checkpoint(self, polytope: int, state: Mapping[str, Any], own: bool) -> None:
        """The agent's state, as the polytope's `own` or as the run's last. Empty removes it."""
        data = _archived(polytope, state) if state else None
        with self._lock:
            self._checkpoints[polytope if own else None] = data
            self._count(len(data or b""))

    def flush(self) -> None:
        with self._lock:
            self._prepare()
            for table, chunks in self._rows.items():
                if chunks:
                    self._write_part(table, chunks)
                    chunks.clear()
            for polytope, data in self._checkpoints.items():
                path = self._folder.checkpoint_path(polytope)
                if data:
                    path.parent.mkdir(exist_ok=True)
                    with atomically(path) as file:
                        file.write(data)
                else:
                    path.unlink(missing_ok=True)
            self._checkpoints.clear()
            self._bytes = 0

    def _count(self, size: int) -> None:
        self._bytes += size
        if self._bytes > _MOST_BYTES:
            self.flush()

    def _write_part(self, table: str, chunks: list[Columns]) -> None:
        unnumbered = self._folder.path / table / f".{os.getpid()}.tmp"
        with atomically(unnumbered) as file:
            tables.write(file, chunks)
        with self._numbering:
            while (path := self._folder.part(table, self._numbers[table])).exists():
                self._numbers[table] += 1
            unnumbered.rename(path)

    def _flush_regularly(self) -> None:
        while not self._closed.wait(_INTERVAL):
            try:
                if self.has_results:
                    self.flush()
            except (FatalError, OSError) as error:
                self._failure = FatalError(error)
                return


def _size(column: np.ndarray) -> int:
    # A chunk of a few rows still costs its array's header.
    texts = (len(cell) for cell in column.flat if isinstance(cell, str))
    return 256 + column.nbytes + (sum(texts) if column.dtype == object else 0)


def _archived(polytope: int, state: Mapping[str, Any]) -> bytes:
    arrays = {name: value for name, value in state.items() if isinstance(value, np.ndarray)}
    values = {name: value for name, value in state.items() if name not in arrays}
    header = to_json({"polytope": polytope, "arrays": list(arrays), "values": values})
    numbered: dict[str, Any] = {f"array_{i}": array for i, array in enumerate(arrays.values())}
    np.savez(file := io.BytesIO(), json=header, **numbered)
    return file.getvalue()
