"""The test of simplex.py for large cones: HiGHS solves it, and integers prove its answer."""

from fractions import Fraction

import numpy as np

from cyquest_plugins.polytopes import import_ppl

from .simplex import EXTREMAL, OPEN, REDUNDANT, Generators

_OPTIONS = {"output_flag": False, "presolve": "off", "threads": 1}
_NEGLIGIBLE = 1e-10
_ATTEMPTS = 8


class FloatingCone:
    """Seeks the cheapest combination of other generators that gives one, from the last basis."""

    def __init__(self, generators: Generators, dimension: int, costs: np.ndarray) -> None:
        import highspy
        from scipy.sparse import csr_array

        places, coefficients = generators
        rows, columns = np.nonzero(coefficients)
        entries = coefficients[rows, columns], (rows, places[rows, columns])
        self._sparse = sparse = csr_array(entries, (len(places), dimension))
        self._generators, self._dense, self._costs = generators, sparse.toarray(), costs
        self._usable = np.ones(len(places), bool)
        self._highs = highs = highspy.Highs()
        for option, value in _OPTIONS.items():
            highs.setOptionValue(option, value)
        highs.addRows(dimension, np.zeros(dimension), np.zeros(dimension), 0, [], [], [])
        bounds = np.zeros(len(costs)), np.full(len(costs), np.inf)
        matrix = sparse.nnz, sparse.indptr, sparse.indices, sparse.data
        highs.addCols(len(costs), costs, *bounds, *matrix)

    def verdict(self, number: int) -> int:
        """Whether a generator is extremal; `OPEN` if rounding spoils the proof."""
        highs, count = self._highs, len(self._costs)
        self._usable[number] = False
        highs.changeColBounds(number, -1, -1)
        for attempt in range(_ATTEMPTS):
            highs.run()
            if highs.getModelStatus().name == "kOptimal":
                if self._combines(number, highs.getSolution().col_value):
                    return REDUNDANT
            elif (found := highs.getDualRay())[1] and self._separates(number, found[2]):
                return EXTREMAL
            # Other costs lead to another basis, which is seldom ill conditioned too.
            factors = np.random.default_rng([number, attempt]).uniform(1, 2, count)
            highs.changeColsCost(count, np.arange(count), self._costs * factors)
            highs.clearSolver()
        return OPEN

    def exact_verdict(self, number: int) -> int:
        """The same question in rational arithmetic, which is far slower."""
        ppl = import_ppl()
        generators = [ppl.Linear_Expression(each, 0) for each in self._dense.tolist()]
        program = ppl.MIP_Problem(self._dense.shape[1])
        program.add_constraint(generators[number] <= -1)
        for other in np.flatnonzero(self._usable):
            program.add_constraint(generators[other] >= 0)
        return EXTREMAL if program.is_satisfiable() else REDUNDANT

    def close(self, number: int, verdict: int) -> None:
        """End a generator's test. A redundant one takes no part in those that follow."""
        self._usable[number] = verdict == EXTREMAL
        self._highs.changeColBounds(number, 0, np.inf if verdict == EXTREMAL else 0)

    def _combines(self, number: int, weights: list[float]) -> bool:
        """Whether exact weights on the same generators give this one, and none is negative."""
        used = np.append(np.flatnonzero(self._usable & (np.array(weights) > _NEGLIGIBLE)), number)
        exact = _null_vector(self._dense[used].T, np.array(weights)[used])
        return exact is not None and exact[-1] != 0 and bool((exact[:-1] * exact[-1] <= 0).all())

    def _separates(self, number: int, ray: np.ndarray) -> bool:
        """Whether an exact ray on the same walls has this generator alone on one side."""
        support = np.flatnonzero(np.abs(ray) > _NEGLIGIBLE)
        values = self._sparse @ ray
        tight = self._usable & (np.abs(values) < _NEGLIGIBLE * (1 + np.abs(ray).max() / 1e3))
        if (part := _null_vector(self._dense[tight][:, support], ray[support])) is None:
            return False
        exact = np.zeros(len(ray), part.dtype)
        exact[support] = part
        values = (exact[self._generators.places] * self._generators.coefficients).sum(axis=1)
        signs = np.sign(values)
        return signs[number] != 0 and bool((signs[self._usable] != signs[number]).all())


def _null_vector(matrix: np.ndarray, guess: np.ndarray) -> np.ndarray | None:
    """Integers x with matrix @ x = 0: the `guess` with its denominators cleared, or FLINT's."""
    from flint import fmpz_mat

    matrix, scaled = matrix[matrix.any(axis=1)], guess / np.abs(guess).min()
    while np.abs(scaled).max() < 2**36:
        whole = np.rint(scaled)
        fractions = scaled[np.abs(scaled - whole) > 1e-3]
        if not len(fractions):
            if (matrix @ whole.astype(np.int64)).any():
                break
            return whole.astype(np.int64)
        scaled *= max(Fraction(np.abs(fractions).min()).limit_denominator(10_000).denominator, 2)
    kernel, nullity = fmpz_mat(len(matrix), len(guess), matrix.ravel().tolist()).nullspace()
    return np.array([int(kernel[k, 0]) for k in range(len(guess))], object) if nullity else None
