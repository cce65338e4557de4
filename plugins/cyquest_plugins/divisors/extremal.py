"""The extremal rays among the generators of a pointed cone, each answer with an exact proof."""

from functools import partial
from typing import Any

import numpy as np

from cyquest_plugins.polytopes import import_ppl

from .simplex import EXTREMAL, OPEN, REDUNDANT, Generators, settle

# A few pivots discard most generators, which makes the longer tests of the rest cheap.
_PIVOTS = (12, 100)
_SMALL = 40  # above this dimension, the longer tests are quicker in floating point
_HIGHS = {"output_flag": False, "presolve": "off", "threads": 1, "simplex_strategy": 4}  # primal
_BETWEEN_CHECKS = 256  # generators tested between two looks at the clock


def extremal(generators: Generators, dimension: int, deadline: Any = None) -> np.ndarray:
    """Which generators are extremal. Of several on one ray, one is.

    It is quickest where neighbouring generators share coordinates. `deadline` is a problem's.
    """
    count = len(generators.places)
    verdicts = np.full(count, OPEN, np.int8)
    # Long generators are seldom extremal, so they are tested first and used last.
    costs = np.abs(generators.coefficients).sum(axis=1) * (10 + np.arange(count) * np.sqrt(2) % 1)
    longest_first = np.argsort(-costs)
    for pivots in _PIVOTS[: 1 + (dimension <= _SMALL)]:
        tested = longest_first[verdicts[longest_first] == OPEN]
        for start in range(0, len(tested), _BETWEEN_CHECKS):
            if deadline:
                deadline.check()
            some = tested[start : start + _BETWEEN_CHECKS]
            settle(generators, dimension, costs, some, pivots, verdicts)
    if OPEN in verdicts:
        left = np.flatnonzero(verdicts)
        cone = _FloatingCone(Generators(*(part[left] for part in generators)), dimension)
        for row in np.flatnonzero(verdicts[left] == OPEN)[::-1].tolist():
            if deadline:
                deadline.check()
            if (verdict := cone.verdict(row)) == OPEN:
                exactly = partial(cone.exact_verdict, row)
                verdict = deadline.call(exactly) if deadline else exactly()
            verdicts[left[row]] = verdict
            cone.close(row, verdict)
    return verdicts == EXTREMAL


class _FloatingCone:
    """Tests generators with HiGHS, each from the last one's basis, and proves what it answers.

    The program minimises g.h where g.h >= -1, and no other generator is negative on h. At -1, h
    separates g from the others. At 0, the multipliers write g as their combination.
    """

    def __init__(self, generators: Generators, dimension: int) -> None:
        import highspy
        from scipy.sparse import csr_array

        places, coefficients = generators
        rows, columns = np.nonzero(coefficients)
        entries = coefficients[rows, columns], (rows, places[rows, columns])
        self._sparse = sparse = csr_array(entries, (len(places), dimension))
        self._magnitudes, self._dense = abs(sparse), sparse.toarray()
        self._kept = np.ones(len(places), bool)
        self._highs = highs = highspy.Highs()
        for option, value in _HIGHS.items():
            highs.setOptionValue(option, value)
        free, ones = np.full(dimension, np.inf), np.ones(len(places))
        highs.addVars(dimension, -free, free)
        highs.addRows(
            len(ones), ones, np.inf * ones, sparse.nnz, sparse.indptr, sparse.indices, sparse.data
        )
        self._inside = self._solve(self._dense.sum(axis=0))[0]
        for row in range(len(places)):
            highs.changeRowBounds(row, 0, np.inf)

    def verdict(self, row: int) -> int:
        """Whether a generator is extremal; `OPEN` if rounding spoils the proof."""
        generator = self._dense[row]
        self._highs.changeRowBounds(row, -1, np.inf)
        point, multipliers = self._solve(generator)
        if generator @ point < -0.5:
            # A step into the dual cone lifts the others clear of zero.
            point += self._inside / (2 * generator @ self._inside)
            return EXTREMAL if self._separates(point, row) else OPEN
        multipliers[row] = 0
        used = np.flatnonzero((multipliers > 1e-11) & self._kept)
        return REDUNDANT if _is_combination(generator, self._dense[used]) else OPEN

    def exact_verdict(self, row: int) -> int:
        """The same program in rational arithmetic, which is far slower."""
        ppl = import_ppl()
        generators = [ppl.Linear_Expression(each, 0) for each in self._dense.tolist()]
        program = ppl.MIP_Problem(self._dense.shape[1])
        for other in np.flatnonzero(self._kept):
            program.add_constraint(
                generators[other] <= -1 if other == row else generators[other] >= 0
            )
        return EXTREMAL if program.is_satisfiable() else REDUNDANT

    def close(self, row: int, verdict: int) -> None:
        """End a generator's test. A redundant one takes no part in those that follow."""
        self._kept[row] = verdict == EXTREMAL
        self._highs.changeRowBounds(row, 0 if self._kept[row] else -np.inf, np.inf)

    def _solve(self, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self._highs.changeColsCost(len(costs), np.arange(len(costs)), costs)
        self._highs.run()
        solution = self._highs.getSolution()
        return np.array(solution.col_value), np.array(solution.row_dual)

    def _separates(self, point: np.ndarray, row: int) -> bool:
        """Whether, for all their rounding errors, the one value is negative and no other is."""
        values = self._sparse @ point
        values[row] *= -1
        return bool((values > 2e-15 * (self._magnitudes @ np.abs(point)))[self._kept].all())


def _is_combination(vector: np.ndarray, others: np.ndarray) -> bool:
    """Whether an integer vector is a non-negative combination of some independent ones."""
    from flint import fmpz_mat

    system = np.vstack([others, vector]).T
    echelon, scale, rank = fmpz_mat(system[system.any(axis=1)].tolist()).rref()
    solved = rank <= len(others) and all(echelon[k, len(others)] * scale >= 0 for k in range(rank))
    return solved and all(echelon[k, k] == scale for k in range(rank))
