"""A space's complete list of states."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from cyquest.core.batch import State
from cyquest.core.spaces.base import BaseSpace
from cyquest.core.terms import ActiveTerm

Node = TypeVar("Node")

_CHUNK = 4096


class Listing(BaseSpace):
    """A space with a list of its own writes `enumerate_from` or, more simply, `enumerate`."""

    def enumerate(self, outer: State, terms: Mapping[str, ActiveTerm]) -> Iterator[np.ndarray]:
        """Yield, in chunks and in a fixed order, a state for every key that may be a solution.

        `outer` holds the spaces before this one. `terms` are the constraints that this space
        completes; all are checked again afterwards, so pruning by them is optional. An empty chunk
        lets the run look at its clock.
        """
        own = type(self).enumerate_from is not Listing.enumerate_from
        chunks = (self.enumerate_from if own else self._every_row)(outer, terms, None)
        return (chunk for chunk, _ in chunks)

    def enumerate_from(
        self, outer: State, terms: Mapping[str, ActiveTerm], position: Any
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """`enumerate` from a position on, so that a resumed run need not replay the list.

        Each chunk comes with the position after it, as plain JSON; `depth_first` makes such
        positions. None is the start of the list, and a chunk that comes with None is replayed from
        the last position. The rows that follow a position must be the same, and in the same order,
        whether the list started there or earlier.
        """
        if type(self).enumerate is not Listing.enumerate:
            return ((chunk, None) for chunk in self.enumerate(outer, terms))
        return self._every_row(outer, terms, position)

    def effort(self, terms: Mapping[str, ActiveTerm]) -> float:
        """About how many states `enumerate` visits, so that a hopeless list is refused."""
        return self.count

    def _every_row(
        self, outer: State, terms: Mapping[str, ActiveTerm], position: Any
    ) -> Iterator[tuple[np.ndarray, Any]]:
        """The rows that no term prunes, in lexicographic order."""
        if not self.free:
            raise NotImplementedError
        prunes = [term.prune for term in terms.values() if term.prune]
        width = len(self.sizes)

        def children(partial: np.ndarray) -> tuple[int, Callable[[int], np.ndarray]]:
            size = int(self.sizes[partial.shape[1]]) if partial.shape[1] < width else 0
            total = len(partial) * size

            def child(number: int) -> np.ndarray:
                wanted = np.arange(number * _CHUNK, min((number + 1) * _CHUNK, total))
                heads, values = np.divmod(wanted, size)
                rows = np.column_stack([partial.take(heads, axis=0), values.astype(np.int32)])
                for prune in prunes:
                    rows = rows[prune(outer, rows)] if len(rows) else rows
                return rows

            return -(-total // _CHUNK), child

        nothing = np.empty((0, width), np.int32)
        for rows, after in depth_first(np.empty((1, 0), np.int32), children, position):
            yield rows if rows.shape[1] == width else nothing, after


def depth_first(
    root: Node,
    children: Callable[[Node], tuple[int, Callable[[int], Node]]],
    position: Sequence[int] | None = None,
) -> Iterator[tuple[Node, list[int]]]:
    """The nodes of a tree in preorder, from a position on, each with the position after it.

    `children(node)` gives the number of a node's children, and a function that makes the i-th. A
    position is the path from the root to the next node, so going on from it makes only that node's
    ancestors again.

    Examples:
        >>> def longer(word):
        ...     return 2 * (len(word) < 2), lambda i: word + "ab"[i]
        >>> list(depth_first("", longer))[:4]
        [('', [0]), ('a', [0, 0]), ('aa', [0, 1]), ('ab', [1])]
        >>> [word for word, _ in depth_first("", longer, [0, 1])]
        ['ab', 'b', 'ba', 'bb']
    """
    path, ancestors = list(position or [0]), [children(root)]
    if position is None:
        yield root, [0]
    for index in path[:-1]:
        ancestors.append(children(ancestors[-1][1](index)))
    while path[-1] < ancestors[-1][0]:
        node = ancestors[-1][1](path[-1])
        ancestors.append(children(node))
        path.append(0)
        while len(path) > 1 and path[-1] == ancestors[-1][0]:
            del ancestors[-1], path[-1]
            path[-1] += 1
        yield node, path.copy()
