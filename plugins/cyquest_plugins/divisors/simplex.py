"""Whether a sparse integer vector is a non-negative combination of others, in exact arithmetic.

It is a linear program, solved by the dual simplex method from the basis of unit vectors (Chvátal,
Linear Programming, chapter 10). The inverse of the basis is kept as primitive integer rows, so
both answers are exact: the coefficients of a combination, or a row that separates the vector from
all the others. Floating point only chooses among pivots, any of which would be valid. The integers
grow with the number of pivots, so this settles small cones, and short combinations in large ones.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

kernel = njit(cache=True, nogil=True, error_model="numpy")

REDUNDANT, EXTREMAL, OPEN = 0, 1, 2


class Generators(NamedTuple):
    """Sparse integer vectors: the i-th has `coefficients[i]` at the coordinates `places[i]`."""

    places: np.ndarray
    coefficients: np.ndarray


class Basis(NamedTuple):
    """As many independent vectors as there are coordinates, and the dual basis up to scale."""

    members: np.ndarray
    """Generators by number. -1 stands for a unit vector, which no combination may use."""
    rows: np.ndarray
    """Row i vanishes on every member but the i-th."""
    scales: np.ndarray
    """The absolute value of row i on member i."""
    sizes: np.ndarray
    """The largest absolute entry of each row."""


@kernel
def settle(
    generators: Generators,
    dimension: int,
    costs: np.ndarray,
    tested: np.ndarray,
    max_pivots: int,
    verdicts: np.ndarray,
) -> None:
    """Test some generators in turn, each against all others that are not `REDUNDANT` by then."""
    largest = 2.0**62 / (generators.places.shape[1] * np.abs(generators.coefficients).max())
    ones = np.ones(dimension, np.int64)
    basis = Basis(-ones, np.zeros((dimension, dimension), np.int64), ones.copy(), ones)
    for number in tested:
        basis.rows.fill(0)
        for k in range(dimension):
            basis.members[k] = -1
            basis.rows[k, k] = basis.scales[k] = basis.sizes[k] = 1
        verdicts[number] = REDUNDANT
        others = np.flatnonzero(verdicts)
        verdicts[number] = _verdict(generators, others, basis, number, costs, max_pivots, largest)


@njit(inline="always")
def _pairing(rows: np.ndarray, row: int, generators: Generators, number: int) -> int:
    total = 0
    for k in range(generators.places.shape[1]):
        total += generators.coefficients[number, k] * rows[row, generators.places[number, k]]
    return total


@kernel
def _verdict(
    generators: Generators,
    others: np.ndarray,
    basis: Basis,
    tested: int,
    costs: np.ndarray,
    max_pivots: int,
    largest: float,
) -> int:
    """Seek the cheapest combination of the `others`. Positive, generic costs prevent cycles.

    The question stays `OPEN` after `max_pivots`, or if an entry would pass `largest`.
    """
    members, rows = basis.members, basis.rows
    reduced_costs, slopes = np.empty(len(others)), np.empty(len(others))
    for k in range(len(others)):
        reduced_costs[k] = costs[others[k]]
    for _ in range(max_pivots):
        leaving, worst = -1, 0.0
        for row in range(len(members)):
            share = _pairing(rows, row, generators, tested)
            fault = abs(share) if members[row] < 0 else -share
            if fault > worst * basis.sizes[row]:
                leaving, worst = row, fault / basis.sizes[row]
        if leaving < 0:
            return REDUNDANT
        if _pairing(rows, leaving, generators, tested) > 0:
            _negate(rows[leaving])
        entering, step = -1, np.inf
        for k in range(len(others)):
            slopes[k] = slope = _pairing(rows, leaving, generators, others[k])
            if slope < 0 and reduced_costs[k] < -step * slope:
                entering, step = others[k], reduced_costs[k] / -slope
        if entering < 0:
            return EXTREMAL
        for k in range(len(others)):
            reduced_costs[k] = max(reduced_costs[k] + step * slopes[k], 0.0)
        if not _exchange(generators, basis, leaving, entering, largest):
            break
    return OPEN


@kernel
def _negate(row: np.ndarray) -> None:
    for k in range(len(row)):
        row[k] = -row[k]


@kernel
def _exchange(
    generators: Generators, basis: Basis, leaving: int, entering: int, largest: float
) -> bool:
    """Replace a member by a generator on which its row is negative. False on overflow."""
    members, rows, scales, sizes = basis
    _negate(rows[leaving])
    pivot = _pairing(rows, leaving, generators, entering)
    members[leaving], scales[leaving] = entering, pivot
    for row in range(len(members)):
        excess = _pairing(rows, row, generators, entering)
        if row == leaving or not excess:
            continue
        common = np.gcd(pivot, excess)
        own, other = pivot // common, excess // common
        if float(own) * sizes[row] + abs(float(other)) * sizes[leaving] > largest:
            return False
        size = 0
        for k in range(len(members)):
            rows[row, k] = own * rows[row, k] - other * rows[leaving, k]
            size = max(size, abs(rows[row, k]))
        common = scales[row] * own  # any common factor of the row divides its scale
        for k in range(len(members)):
            if common == 1:
                break
            if rows[row, k] % common:
                common = np.gcd(common, rows[row, k])
        if common > 1:
            for k in range(len(members)):
                rows[row, k] //= common
        scales[row], sizes[row] = scales[row] * own // common, size // common
    return True
