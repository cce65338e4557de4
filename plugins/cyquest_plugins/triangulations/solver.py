"""Regularity of batches of triangulations, with certificates."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from . import exact, ranks, simplex
from .complex import Spread
from .exact import DEFAULT_LIMIT, Limit
from .simplex import IRREGULAR, PROVED, REGULAR, UNSURE

_RETRIES = 16


class Certificate(NamedTuple):
    """Verdicts, each with its proof.

    Attributes:
        regular: (states,).
        heights: (states, points). Where regular, integers on which each row is at least half the
            sum of its coefficients' sizes; or zeros, if that took more than 45 bits.
        obstruction: (states, rows). Where irregular, weights >= 0 under which the rows sum to zero.
            They are whole numbers where those are small. Otherwise the support is exact and the
            weights are rounded; `exact.whole_weights` gives the integers.
    """

    regular: np.ndarray
    heights: np.ndarray
    obstruction: np.ndarray

    @property
    def irregular(self) -> np.ndarray:
        """Where there is an obstruction. A state that is neither was not settled in time."""
        return self.obstruction.any(axis=-1)


class Solver:
    """Warm starts for one complex: each lane goes on from the last state that it saw.

    `spread(function)` must call the function on index arrays that cover the states, with each
    lane's states in one array, in order. By default there is one call.
    """

    def __init__(self, n_rows: int, n_points: int) -> None:
        self.n_rows, self.n_points = n_rows, n_points
        self._all_rows = np.ones(n_rows, bool)
        self._memory = simplex.new_lanes(1, n_rows, n_points)

    def certify(
        self,
        circuits: np.ndarray,
        lanes: np.ndarray | None = None,
        spread: Spread | None = None,
        present: np.ndarray | None = None,
        limit: Limit = DEFAULT_LIMIT,
    ) -> Certificate:
        """Decide each state, on one lane by default, counting only the `present` rows if given."""
        present = self._all_rows if present is None else present
        verdicts, heights, weights, _ = self._solve(circuits, lanes, spread, present, False)
        for i in (verdicts == UNSURE).nonzero()[0]:
            verdicts[i], heights[i], weights[i] = self._retry(circuits[i], present, limit)
        return Certificate(verdicts == REGULAR, heights, weights)

    def _retry(
        self, circuits: np.ndarray, present: np.ndarray, limit: Limit
    ) -> tuple[int, Any, Any]:
        """The verdict, heights and weights of a state on which its lane failed."""
        weights = np.zeros(self.n_rows)
        for solver, order in self._fresh_starts(limit):
            outputs = solver._solve(circuits[None, order], None, None, present[order], False)
            verdict, heights, weights[order], _ = (output[0] for output in outputs)
            if verdict != UNSURE:
                return verdict, heights, weights
        rows = exact.dense(circuits[present], self.n_points)
        try:
            found, proof = exact.decide(rows, np.zeros(len(rows), bool), limit)
        except TimeoutError:
            return UNSURE, 0, 0
        if found:
            return REGULAR, proof if np.abs(proof).max() < 2**45 else 0, 0
        weights[present] = proof / (1 if proof.max() < 2**53 else proof.max())
        return IRREGULAR, 0, weights

    def _fresh_starts(self, limit: Limit) -> Iterator[tuple["Solver", np.ndarray]]:
        """New solvers, each with an order of the rows that sends it down another path.

        One of them nearly always spares the exact route, which can take very long on a large cone.
        """
        rng = np.random.default_rng(0)
        for _ in range(_RETRIES):
            limit.deadline.check()
            yield Solver(self.n_rows, self.n_points), rng.permutation(self.n_rows)

    def cone_dimensions(
        self,
        circuits: np.ndarray,
        lanes: np.ndarray | None = None,
        spread: Spread | None = None,
        limit: Limit = DEFAULT_LIMIT,
    ) -> np.ndarray:
        """The exact dimension of each state's cone, on which no row is negative.

        It is -1 where it was not settled in time.
        """
        dimensions, held = self._measure(circuits, lanes, spread)
        for i in np.flatnonzero(dimensions < 0):
            for solver, order in self._fresh_starts(limit):
                if (found := solver._measure(circuits[None, i, order])[0][0]) >= 0:
                    break
            else:
                rows = exact.dense(circuits[i], self.n_points)
                with suppress(TimeoutError):
                    found = exact.cone_dimension(rows, held[i] == PROVED, limit)
            dimensions[i] = found
        return dimensions

    def _measure(
        self, circuits: np.ndarray, lanes: np.ndarray | None = None, spread: Spread | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The dimensions, or -1 where they are not proved, and the rows found to vanish."""
        verdicts, heights, _, held = self._solve(circuits, lanes, spread, self._all_rows, True)
        dimensions = np.where(verdicts == REGULAR, self.n_points, -1)

        def measure(states: np.ndarray) -> None:
            states = states[verdicts[states] == IRREGULAR]
            ranks.dimensions(states, _fixed(circuits), held, heights.view(float), dimensions)

        spread(measure) if spread else measure(np.arange(len(circuits)))
        return dimensions, held

    def _solve(
        self,
        circuits: np.ndarray,
        lanes: np.ndarray | None,
        spread: Spread | None,
        present: np.ndarray,
        go_on: bool,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        n = len(circuits)
        lanes = np.zeros(n, np.int64) if lanes is None else lanes
        self._reserve(max(lanes.tolist(), default=0) + 1)
        inputs = _fixed(lanes), _fixed(circuits), present
        outputs = (
            np.zeros(n, np.int8),
            np.zeros((n, self.n_points), np.int64),
            np.zeros((n, 0 if go_on else self.n_rows)),
            np.zeros((n, self.n_rows if go_on else 0), np.int8),
        )

        def solve(states: np.ndarray) -> None:
            work = np.empty((6, max(self.n_rows, self.n_points)))
            simplex.solve(self._memory, states, *inputs, *outputs, work)

        spread(solve) if spread else solve(np.arange(n))
        return outputs

    def _reserve(self, n_lanes: int) -> None:
        old = self._memory
        if n_lanes > len(old.basis):
            size = max(n_lanes, 2 * len(old.basis))
            self._memory = simplex.new_lanes(size, self.n_rows, self.n_points)
            for before, after in zip(old, self._memory, strict=True):
                after[: len(before)] = before


def _fixed(array: np.ndarray) -> np.ndarray:
    """A read-only view in C order, so that numba compiles for one type only."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
