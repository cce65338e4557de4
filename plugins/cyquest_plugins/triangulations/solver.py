"""Regularity of batches of triangulations, with certificates."""

from collections.abc import Iterator
from contextlib import suppress
from threading import get_ident
from typing import Any, NamedTuple

import numpy as np

from . import exact, relaxation, simplex
from .complex import Spread
from .exact import DEFAULT_LIMIT, Limit
from .simplex import IRREGULAR, PROVED, REGULAR, SAME_CONE, UNSURE

_RETRIES = 16
_WORTH_RELAXING = 256  # states in a batch
_WORTH_REMEMBERING = 100  # rows of a cone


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
        irregular = np.array(~self.regular)
        irregular[irregular] = self.obstruction[irregular].any(axis=-1)
        return irregular


class Solver:
    """Decides the states of one complex. Each lane goes on from the last state that it saw.

    `spread(function)` must call the function on index arrays that cover the states, with each
    lane's states in one array, in order. By default there is one call.

    Examples:
        >>> convex, concave = [[0, 1, 2, 3], [-1, -1, 1, 1]], [[2, 3, 0, 1], [-1, -1, 1, 1]]
        >>> circuits = np.array([[convex, convex], [convex, concave]], np.int16)
        >>> Solver(n_rows=2, n_points=4).certify(circuits).regular.tolist()
        [True, False]
    """

    def __init__(self, n_rows: int, n_points: int) -> None:
        self.n_rows, self.n_points = n_rows, n_points
        self._all_rows = np.ones(n_rows, bool)
        self._starts = simplex.new_warm_starts(1, n_rows, n_points)
        self._last_fits, self._credits = np.zeros((1, n_points), np.int64), np.zeros(1, np.int64)
        self._scratch: dict[int, simplex.Scratch] = {}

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
        verdicts, heights, weights, *_ = self._solve(circuits, lanes, spread, present)
        for i in (verdicts == UNSURE).nonzero()[0]:
            verdicts[i], heights[i], weights[i] = self._retry(circuits[i], present, limit)
        return Certificate(verdicts == REGULAR, heights, weights)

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

    def _retry(
        self, circuits: np.ndarray, present: np.ndarray, limit: Limit
    ) -> tuple[int, Any, Any]:
        """The verdict, heights and weights of a state on which its lane failed."""
        weights = np.zeros(self.n_rows)
        for solver, order in self._fresh_starts(limit):
            answers = solver._solve(circuits[None, order], None, None, present[order])
            if answers.verdicts[0] != UNSURE:
                weights[order] = answers.obstructions[0]
                return answers.verdicts[0], answers.heights[0], weights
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

    def _measure(
        self, circuits: np.ndarray, lanes: np.ndarray | None = None, spread: Spread | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The dimensions, or -1 where they are not proved, and the rows found to vanish."""
        lanes = np.zeros(len(circuits), np.int64) if lanes is None else lanes
        verdicts, _, _, held, interior = self._solve(circuits, lanes, spread, self._all_rows, True)
        dimensions = np.where(verdicts == REGULAR, self.n_points, -1)

        def measure(states: np.ndarray) -> None:
            states = states[verdicts[states] == IRREGULAR]
            simplex.dimensions(states, _fixed(circuits), held, interior, dimensions)

        spread(measure) if spread else measure(np.arange(len(circuits)))
        if self.n_rows > _WORTH_REMEMBERING:
            starts, known = self._starts, self._starts.factors.status["dimension"]
            (same,) = (verdicts == SAME_CONE).nonzero()
            dimensions[same], held[same] = known[lanes[same]], starts.vanishing[lanes[same]]
            # Each lane remembers its last irregular state, whose cone the next may share.
            (new,) = ((dimensions > 0) & (verdicts != REGULAR)).nonzero()
            at = lanes[new]
            starts.measured[at], starts.vanishing[at] = circuits[new], held[new]
            known[at] = dimensions[new]
        return dimensions, held

    def _solve(
        self,
        circuits: np.ndarray,
        lanes: np.ndarray | None,
        spread: Spread | None,
        present: np.ndarray,
        measure: bool = False,
    ) -> simplex.Answers:
        n = len(circuits)
        lanes = np.zeros(n, np.int64) if lanes is None else lanes
        self._reserve(max(lanes.tolist(), default=0) + 1)
        inputs = _fixed(lanes), _fixed(circuits)
        answers = simplex.Answers(
            verdicts=np.zeros(n, np.int8),
            heights=np.zeros((n, self.n_points), np.int64),
            obstructions=np.zeros((n, 0 if measure else self.n_rows)),
            held=np.zeros((n, self.n_rows if measure else 0), np.int8),
            interior=np.zeros((n, self.n_points if measure else 0)),
        )

        def solve(states: np.ndarray) -> None:
            if (thread := get_ident()) not in self._scratch:
                self._scratch[thread] = simplex.new_scratch(self.n_rows, self.n_points)
            simplex.solve(self._starts, self._scratch[thread], states, *inputs, present, answers)

        def relax_first(states: np.ndarray) -> None:
            solved, heights = np.zeros(n, bool), answers.heights
            relaxation.relax(states, *inputs, self._last_fits, self._credits, heights, solved)
            answers.verdicts[solved.nonzero()] = REGULAR
            solve(states := states[~solved[states]])
            states = states[answers.verdicts[states] == REGULAR]
            self._last_fits[lanes[states]] = heights[states]

        relaxes = n >= _WORTH_RELAXING and present is self._all_rows and not measure
        work = relax_first if relaxes else solve
        spread(work) if spread else work(np.arange(n))
        return answers

    def _reserve(self, n_lanes: int) -> None:
        old = self._starts
        if n_lanes > len(old.basis):
            size = max(n_lanes, 2 * len(old.basis))
            self._starts = new = simplex.new_warm_starts(size, self.n_rows, self.n_points)
            self._last_fits = np.pad(self._last_fits, ((0, size - len(old.basis)), (0, 0)))
            self._credits = np.pad(self._credits, (0, size - len(old.basis)))
            for before, after in zip(old.factors + old[1:], new.factors + new[1:], strict=True):
                after[: len(before)] = before


def _fixed(array: np.ndarray) -> np.ndarray:
    """A read-only view in C order, so that numba compiles for one type only."""
    view = np.ascontiguousarray(array).view()
    view.setflags(write=False)
    return view
