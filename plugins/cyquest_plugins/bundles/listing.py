"""A complete list of one class's bundles, pruned by whichever constraints the search has.

Summands are taken in one fixed order from those that are admissible alone, and must be admissible
in pairs. That graph is kept as rows of bits, and its cliques are the candidates.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

import cyquest

from . import cliques
from .cliques import Cursor, Pairs, Summands
from .cones import generators
from .geometry import Geometry
from .rules import Rules

MAX_BOX = 10**9
MAX_SUMMANDS = 100_000
# Between two returns to the caller, who may have a budget: line bundles, rows, and steps.
_SCANNED, _LINKED, _WORK = 1 << 22, 256, cliques.PATIENCE
_MOST_PARTNERS = 8192
_NO_PAIRS = Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty((0, 2), np.int32))

Prune = Callable[[np.ndarray], np.ndarray]
Position = list[Any]
"""The first summand, and the `places` of the cursor that runs over its cliques."""


def list_bundles(
    geometry: Geometry,
    rank: int,
    max_charge: int,
    rules: Rules,
    prunes: Sequence[Prune] = (),
    position: Position | None = None,
    check: Callable[[], None] = lambda: None,
) -> Iterator[tuple[np.ndarray, Position | None]]:
    """Chunks of charges (n, rank, h11), perhaps empty, with every solution exactly once.

    Each comes with the position from which the list goes on after it, or with None.
    Each of `prunes` says which of (n, 1 or 2, h11) charges can be part of a solution.
    `check` is called between long steps.
    """
    geometry = replace(
        geometry, curves=generators(geometry.curves, geometry.rays.sum(axis=0), check)
    )
    nothing = np.empty((0, rank, len(geometry.c2)), np.int64), None
    parts = []
    for part in _admissible(geometry, max_charge, rules, prunes):
        parts.append(part)
        yield nothing
    graph = _Graph(geometry, np.concatenate(parts), rank, max_charge, rules, prunes)
    charges, codes = graph.summands.charges, graph.summands.codes
    # With c1 = 0, the summand of least code has none above zero.
    firsts = int(np.searchsorted(codes, 0, "right")) if rules.gut else len(codes)
    start, places = position or (firsts - 1, None)
    cursor, chunks, work = Cursor.blank(rank, len(codes)), [], 0
    for first in range(start, -1, -1):
        for _ in graph.link_around(first):
            yield nothing
        graph.place(cursor, first, places)
        places = None
        while cursor.depth[0]:
            found, steps = graph.search(cursor)
            chunks.append(found)
            work += steps + len(codes) + len(found) * (cliques.PATIENCE // cliques.CHUNK)
            if work >= _WORK or not first:
                yield charges[np.concatenate(chunks)], [first, cursor.position()]
                chunks, work = [], 0


def _admissible(
    geometry: Geometry, max_charge: int, rules: Rules, prunes: Sequence[Prune]
) -> Iterator[np.ndarray]:
    """The line bundles that can be a summand, in lexicographic order."""
    box, count = (2 * max_charge + 1) ** len(geometry.c2), 0
    if box > MAX_BOX:
        raise _too_many(f"{box:.1e} line bundles", MAX_BOX)
    data, first = (geometry.kappa, geometry.c2, geometry.curves), 0
    while first < box:
        charges, first = cliques.scan(*data, max_charge, rules, first, min(first + _SCANNED, box))
        for prune in prunes:
            charges = charges[prune(charges[:, None])] if len(charges) else charges
        if (count := count + len(charges)) > MAX_SUMMANDS:
            raise _too_many(f"over {count:,} admissible summands", MAX_SUMMANDS)
        yield charges


def _too_many(what: str, limit: int) -> cyquest.Unsuitable:
    return cyquest.Unsuitable(
        f"{what} are too many to list (the limit is {limit:,}); lower spaces.bundle.max_charge"
    )


class _Graph:
    """Which summands can stand together. A row is filled when it is first needed."""

    def __init__(
        self,
        geometry: Geometry,
        charges: np.ndarray,
        rank: int,
        max_charge: int,
        rules: Rules,
        prunes: Sequence[Prune],
    ) -> None:
        self.summands = Summands.of(geometry, charges, rank * max_charge + 1)
        self._rank, self._rules, self._prunes = rank, rules, prunes
        self._allowed = (2 * geometry.rays @ geometry.c2)[: None if rules.anomaly else 0]
        self._pairs = _NO_PAIRS
        self._work = 0
        n = len(charges)
        self._linked, self._filled = np.zeros((n, (n + 7) // 8), np.uint8), np.zeros(n, bool)
        self._found = np.empty((cliques.CHUNK + n, rank), np.int64)

    def link_around(self, first: int) -> Iterator[None]:
        """Fill the rows that the cliques of `first` need, and yield between steps."""
        if not self._filled[first]:
            self._fill(np.array([first]))
        partners = self._options(first)
        missing = partners[~self._filled[partners]]
        for start in range(0, len(missing), _LINKED):
            if start:
                yield
            self._fill(missing[start : start + _LINKED])

    def place(self, cursor: Cursor, first: int, places: list[int] | None) -> None:
        """Put the cursor before the cliques of `first`, or at `places` among them."""
        partners = self._options(first)
        cursor.lists[0, 0], cursor.lists[1, : len(partners)] = first, partners
        cursor.lengths[:2] = 1, len(partners)
        # Five summands meet in the middle: the last two are looked up, and not searched for.
        self._pairs = _NO_PAIRS
        if self._rules.gut and self._rank == 5 and len(partners) <= _MOST_PARTNERS:
            families = self._rules.families
            self._pairs = cliques.tabulate(self.summands, families, self._linked, first, partners)
        places = [1, 0] if places is None else places
        cursor.places[: len(places)], cursor.depth[0] = places, max(len(places) - 1, 0)
        for depth in range(1, len(places) - 1):
            tabled = self._pairs is not _NO_PAIRS
            cliques.narrow(self.summands, self._rules, self._linked, tabled, cursor, depth)

    def search(self, cursor: Cursor) -> tuple[np.ndarray, int]:
        """The next cliques, and the number of steps since the last."""
        count, steps = cliques.search(
            self.summands,
            self._rules,
            self._allowed,
            self._linked,
            self._pairs,
            cursor,
            self._found,
        )
        steps, self._work = steps + self._work, 0
        return self._found[:count].copy(), steps

    def _options(self, first: int) -> np.ndarray:
        """The partners whose index and code leave the right totals within reach."""
        partners, codes, indices = self._partners(first), self.summands.codes, self.summands.indices
        if families := self._rules.families:
            partners = partners[indices[partners] >= -families - indices[first]]
        if not self._rules.gut:
            return partners
        return partners[: codes[partners].searchsorted((1 - self._rank) * codes[first], "right")]

    def _partners(self, a: int) -> np.ndarray:
        return np.flatnonzero(np.unpackbits(self._linked[a], bitorder="little").view(bool))

    def _fill(self, rows: np.ndarray) -> None:
        cliques.link(self.summands, self._rules, self._rank, rows, self._linked)
        self._filled[rows] = True
        self._work += len(rows) * len(self._filled)
        for a in rows.tolist() if self._prunes else ():
            partners = self._partners(a)
            for prune in self._prunes:
                pairs = self.summands.charges[
                    np.column_stack([np.full_like(partners, a), partners])
                ]
                partners = partners[prune(pairs)] if len(pairs) else partners
            bits = np.zeros(len(self._filled), bool)
            bits[partners] = True
            self._linked[a] = np.packbits(bits, bitorder="little")
