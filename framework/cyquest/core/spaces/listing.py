"""A space's complete list of states."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from cyquest.core.batch import State
from cyquest.core.spaces.base import BaseSpace
from cyquest.core.terms import ActiveTerm

_CHUNK = 4096


class Listing(BaseSpace):
    def enumerate(self, outer: State, terms: Mapping[str, ActiveTerm]) -> Iterator[np.ndarray]:
        """Yield, in chunks and in a fixed order, a state for every key that may be a solution.

        `outer` holds the spaces before this one. `terms` are the constraints that this space
        completes; all are checked again afterwards, so pruning by them is optional. An empty chunk
        lets the run look at its clock.
        """
        return self._rows_after(outer, terms, None)

    def enumerate_from(
        self, outer: State, terms: Mapping[str, ActiveTerm], position: Any
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """`enumerate` from a position on, so that a resumed run need not replay the list.

        Each chunk comes with the position after it, as plain JSON. None is the start of the list.
        A chunk that comes with None has no position, and is replayed from the last one.
        """
        if type(self).enumerate is not Listing.enumerate:
            return ((chunk, None) for chunk in self.enumerate(outer, terms))
        chunks = self._rows_after(outer, terms, position)
        return ((chunk, chunk[-1].tolist() if len(chunk) else None) for chunk in chunks)

    def effort(self, terms: Mapping[str, ActiveTerm]) -> float:
        """About how many states `enumerate` visits, so that a hopeless list is refused."""
        return self.count

    def _rows_after(
        self, outer: State, terms: Mapping[str, ActiveTerm], last: list[int] | None
    ) -> Iterator[np.ndarray]:
        """The rows that no term prunes, in lexicographic order, from the one after `last`."""
        if not self.free:
            raise NotImplementedError
        prunes = [term.prune for term in terms.values() if term.prune]

        def extend(partial: np.ndarray, least: int = 0) -> Iterator[np.ndarray]:
            if partial.shape[1] == len(self.sizes):
                yield partial
                return
            values = np.arange(least, self.sizes[partial.shape[1]], dtype=np.int32)
            stride = max(1, _CHUNK // max(len(values), 1))
            for first in range(0, len(partial) if len(values) else 0, stride):
                heads = partial[first : first + stride]
                rows = np.column_stack([heads.repeat(len(values), 0), np.tile(values, len(heads))])
                for prune in prunes:
                    rows = rows[prune(outer, rows)]
                yield from extend(rows) if len(rows) else [np.empty((0, len(self.sizes)), np.int32)]

        if last is None:
            yield from extend(np.empty((1, 0), np.int32))
        for slot in reversed(range(len(last or ()))):
            assert last is not None
            yield from extend(np.array([last[:slot]], np.int32), last[slot] + 1)
