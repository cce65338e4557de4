"""The solutions of some runs as one sequence, read from disk as needed."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache, cached_property, lru_cache
from typing import TYPE_CHECKING, Any, TypeVar, overload

import numpy as np
import pyarrow as pa

from cyquest.errors import DamagedFile
from cyquest.execution import tables
from cyquest.results import columns
from cyquest.results.blocks import Block, Solution
from cyquest.results.index import Index
from cyquest.results.plugins import recorded_quantities
from cyquest.search.archive import Columns

if TYPE_CHECKING:
    import pandas as pd

T = TypeVar("T")

# Rows are fetched from the parts in bulk, and then converted a block at a time.
_FETCHED_BYTES, _BLOCK_BYTES = 64 << 20, 1 << 20


class Solutions(Sequence[Solution]):
    """A list of `Solution` that is read from disk as needed, such as `results.solutions`.

    Examples:
        >>> solutions = cyquest.run("polytope=delta1", "agent=exhaustive", quiet=True).solutions
        >>> len(solutions), len(solutions[-3:]), len(solutions.table)
        (158, 3, 158)
    """

    def __init__(self, index: Index, rows: Callable[[], Columns]) -> None:
        self._index = index
        self._listed = rows
        self._read = lru_cache(2)(tables.read_table)
        self._quantities = cache(lambda run: recorded_quantities(index.folders[run]))

    def __len__(self) -> int:
        return len(self._listed()["row"])

    def __iter__(self) -> Iterator[Solution]:
        return self.converted(np.arange(len(self)), Block.solutions)

    @overload
    def __getitem__(self, where: int) -> Solution: ...
    @overload
    def __getitem__(self, where: slice) -> list[Solution]: ...
    def __getitem__(self, where: int | slice) -> Any:
        positions = np.atleast_1d(range(len(self))[where]).astype(np.int64)
        solutions = list(self.converted(positions, Block.solutions))
        return solutions if isinstance(where, slice) else solutions[0]

    @cached_property
    def table(self) -> pd.DataFrame:
        """A pandas table with a row for each solution, and its numbers as columns."""
        import pandas as pd

        return pd.DataFrame(columns.scalars(self._index, self._listed()))

    def state(self, position: int) -> np.ndarray:
        """A solution's slots, for `Results.problem(...).batch`."""
        row = next(self.stored(np.array([position])))
        return np.array(row["state"], np.int32)

    def stored(self, positions: np.ndarray) -> Iterator[dict[str, Any]]:
        """Rows as they are on disk, with their polytope's constants and their draws."""
        return self.converted(positions, Block.stored)

    def firsts(self) -> np.ndarray:
        """The position of each run's first solution."""
        return np.sort(np.unique(self._listed()["run"], return_index=True)[1])

    def converted(
        self, positions: np.ndarray, convert: Callable[[Block], Iterable[T]]
    ) -> Iterator[T]:
        """What `convert` makes of the rows at `positions`, in that order.

        `convert` takes a block, and gives an item for each of its rows.
        """
        rows = self._listed()
        parts = np.unique(rows["part"][positions]).tolist()
        size = max((tables.layout(self._index.parts[p][1]).bytes_a_row for p in parts), default=1)
        fetched, block = (max(1, int(most / size)) for most in (_FETCHED_BYTES, _BLOCK_BYTES))
        for first in range(0, len(positions), fetched):
            wanted = {name: column[positions[first:][:fetched]] for name, column in rows.items()}
            order = np.lexsort((wanted["polytope"], wanted["part"]))
            streams: list[Iterator[T]] = []
            sources = np.empty(len(order), np.int64)
            for in_part in _runs_of_equals(order, wanted["part"]):
                run, path = self._index.parts[wanted["part"][in_part[0]]]
                arrays = tables.arrays(tables.take(self._read(path), wanted["row"][in_part]))
                owners, draws = wanted["polytope"][in_part], wanted["draws"][in_part]
                for own in _runs_of_equals(np.arange(len(in_part)), owners):
                    sources[in_part[own]] = len(streams)
                    blocks = self._blocks(run, int(owners[own[0]]), arrays, draws, own, block)
                    streams.append(itertools.chain.from_iterable(map(convert, blocks)))
            yield from map(next, map(streams.__getitem__, sources.tolist()))

    def _blocks(
        self,
        run: int,
        polytope: int,
        arrays: dict[str, pa.Array],
        draws: np.ndarray,
        rows: np.ndarray,
        size: int,
    ) -> Iterator[Block]:
        """The blocks of a run of `rows` in `arrays`."""
        if (header := self._index.headers[run].get(polytope)) is None:
            path = self._index.folders[run].path
            raise DamagedFile(f"{path} has lost the description of polytope {polytope}")
        # `finished` may choose other heights than `finish`, which alone exported format 1.
        bulk = self._index.folders[run].manifest["format"] > 1
        for start in range(rows[0], rows[-1] + 1, size):
            some = slice(start, min(start + size, rows[-1] + 1))
            cells = {
                name: tables.cells(a[some]) for name, a in arrays.items() if name != "polytope"
            }
            cells["draws"] = draws[some]
            yield Block(polytope, header, cells, self._quantities(run), bulk)


def _runs_of_equals(places: np.ndarray, values: np.ndarray) -> list[np.ndarray]:
    """`places`, split wherever the value at them changes."""
    return np.split(places, np.flatnonzero(np.diff(values[places])) + 1)
