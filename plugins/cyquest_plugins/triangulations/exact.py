"""The slow and sure route, for what the compiled solver cannot certify.

HiGHS proposes and python-flint checks. If that fails too, PPL solves in rational arithmetic.
"""

import time
from functools import partial
from math import gcd
from typing import Any, NamedTuple

import numpy as np

from cyquest import Deadline
from cyquest_plugins.polytopes import import_ppl

SECONDS = 10.0
_HIGHS_SECONDS = 2.0  # for one program; the largest polytopes take a tenth of this


class Limit(NamedTuple):
    """How long PPL may work on one state, which could be hours, and the deadline of the run."""

    seconds: float = SECONDS
    deadline: Deadline = Deadline()


DEFAULT_LIMIT = Limit()


def dense(circuits: np.ndarray, n_points: int) -> np.ndarray:
    """The circuits of one state as a matrix, with a column for each point."""
    rows = np.zeros((len(circuits), n_points), np.int64)
    np.put_along_axis(rows, circuits[:, 0].astype(int), circuits[:, 1], axis=1)
    return rows


def whole_weights(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """An obstruction in Python integers, however large. It is the only one with its support."""
    support = np.flatnonzero(weights)
    whole = np.zeros(len(rows), object)
    whole[support] = kernel_point(rows[support].T, weights[support])
    return whole


def decide(
    rows: np.ndarray, held: np.ndarray, limit: Limit = DEFAULT_LIMIT
) -> tuple[bool, np.ndarray]:
    """Whether some heights are zero on the `held` rows and positive on the rest.

    With True come such heights, on which each of the rest is at least half the sum of its
    coefficients' sizes; with False, weights under which the rows sum to zero, none negative
    and some positive outside `held`. Both are Python integers.

    Raises:
        TimeoutError: HiGHS failed, and PPL did not finish within the limit.
    """
    for propose in (_with_highs, partial(_with_ppl, limit=limit)):
        limit.deadline.check()
        found, proof = propose(rows, held)
        if found:
            values = product(rows, proof)
            if not values[held].any() and (values[~held] > 0).all():
                sizes = np.abs(rows[~held]).sum(axis=1)
                return True, proof * (-(-sizes // (2 * values[~held]))).max(initial=1)
        elif proof[~held].any() and (proof[~held] >= 0).all() and not product(rows.T, proof).any():
            return False, proof
    raise ArithmeticError("an exact linear program gave a wrong certificate")


def cone_dimension(rows: np.ndarray, held: np.ndarray, limit: Limit = DEFAULT_LIMIT) -> int:
    """The dimension of the cone where no row is negative, given rows known to vanish on it."""
    from flint import fmpz_mat

    end = time.monotonic() + limit.seconds
    while not (answer := decide(rows, held, limit._replace(seconds=end - time.monotonic())))[0]:
        held = held | (answer[1] != 0)
    return rows.shape[1] - (fmpz_mat(rows[held].tolist()).rank() if held.any() else 0)


def product(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    """A sparse matrix times a vector of Python integers."""
    i, j = np.nonzero(matrix)
    product = np.zeros(len(matrix), object)
    np.add.at(product, i, matrix[i, j].astype(object) * vector[j])
    return product


def kernel_point(matrix: np.ndarray, guess: np.ndarray) -> np.ndarray:
    """A primitive integer vector that the matrix kills, in about the direction of `guess`."""
    from flint import fmpz_mat
    from scipy.linalg import qr

    matrix, order = matrix[matrix.any(axis=1)], np.arange(len(guess))
    if len(matrix):
        # Solving for the best conditioned columns keeps the point near the guess.
        order = qr(matrix.astype(float), mode="r", pivoting=True)[1]
    point, matrix = [round(x * 2**60) for x in guess[order].tolist()], matrix[:, order]
    if len(matrix):
        echelon, denominator, rank = fmpz_mat(matrix.tolist()).rref()
        lines = [[int(x) for x in line] for line in echelon.tolist()[:rank]]
        pivots = [next(j for j, x in enumerate(line) if x) for line in lines]
        free = sorted(set(range(len(point))) - set(pivots))
        solved = [-sum(line[j] * point[j] for j in free) for line in lines]
        point = [x * int(denominator) for x in point]
        for pivot, x in zip(pivots, solved, strict=True):
            point[pivot] = x
        point = [x if denominator > 0 else -x for x in point]
    return np.array(point, object)[order.argsort()] // (gcd(*point) or 1)


def _with_highs(rows: np.ndarray, held: np.ndarray) -> tuple[bool, np.ndarray]:
    from scipy.optimize import linprog

    solve = partial(linprog, options={"time_limit": _HIGHS_SECONDS})
    sizes = np.abs(rows[~held]).sum(axis=1)
    zeros = np.zeros(held.sum())
    low = solve(np.ones(rows.shape[1]), -rows[~held], -sizes, rows[held], zeros)
    if low.success:
        if held.any():
            return True, kernel_point(rows[held], low.x)
        return True, np.array([round(x) for x in low.x.tolist()], object)
    bounds = [(None if free else 0, None) for free in held]
    sums = np.append(np.zeros(rows.shape[1]), 1)
    dual = solve(np.zeros(len(rows)), None, None, np.vstack([rows.T, ~held]), sums, bounds)
    if not dual.success:
        return False, np.zeros(len(rows), object)
    return False, whole_weights(rows, np.where(np.abs(dual.x) > 1e-12, dual.x, 0))


def _with_ppl(rows: np.ndarray, held: np.ndarray, limit: Limit) -> tuple[bool, np.ndarray]:
    if limit.seconds <= 0:
        raise TimeoutError
    import_ppl()  # once, and not in each forked process
    found, proof = limit.deadline.call(partial(_rational_simplex, rows, held), limit.seconds)
    return found, np.array(proof, object)


def _rational_simplex(rows: np.ndarray, held: np.ndarray) -> tuple[bool, list[int]]:
    ppl = import_ppl()

    def feasible(n: int, constraints: list[Any]) -> list[int] | None:
        program = ppl.MIP_Problem(n)
        for constraint in constraints:
            program.add_constraint(constraint)
        if not program.is_satisfiable():
            return None
        return [int(x) for x in program.optimizing_point().coefficients()]

    def forms(matrix: np.ndarray) -> list[Any]:
        return [ppl.Linear_Expression(line, 0) for line in matrix.tolist()]

    primal = [f == 0 for f in forms(rows[held])] + [f >= 1 for f in forms(rows[~held])]
    if (heights := feasible(rows.shape[1], primal)) is not None:
        return True, heights
    signs = np.eye(len(rows), dtype=int)[~held]
    dual = [f == 0 for f in forms(rows.T)] + [f >= 0 for f in forms(signs)]
    weights = feasible(len(rows), [*dual, forms(signs.sum(axis=0)[None])[0] >= 1])
    assert weights is not None  # Farkas' lemma
    return False, weights
