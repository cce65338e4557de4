"""Solving with the basis B, and other floating-point linear algebra.

B is factorised now and then. Each pivot in between multiplies its inverse by a matrix that differs
from the identity in one line, the eta vector: the product form of the inverse (Dantzig and
Orchard-Hays, Math. Tables Aids Comput. 8 (1954) 64).
"""

from typing import Any

import numpy as np

from .compiling import allocating, kernel, small
from .memory import COEFFICIENT, POINT, Factors

MAX_FILL = 128  # entries in one row or column during factorisation


@allocating
def factorise(factors: Factors, basis: np.ndarray, forms: np.ndarray, costs: np.ndarray) -> bool:
    """Sparse Gaussian elimination of B; False if it is singular, or fills in too much.

    The sparsest column goes first, and its pivot is the shortest row whose entry is at least a
    tenth of the largest (Markowitz's rule, with a threshold). Each form then moves to the position
    of its pivot column, so that solving needs no permutation.
    """
    n, steps, multipliers = len(basis), factors.steps, factors.multipliers
    width = min(n, MAX_FILL)
    # What is left of the matrix, by rows with its entries and by columns without them.
    entries, columns = np.empty((n, width)), np.empty((n, width), np.uint16)
    members = np.empty((n, width), np.uint16)
    row_sizes, column_sizes = np.empty(n, np.uint16), np.empty(n, np.uint16)
    waiting = np.empty(n, np.uint16)  # the columns that have no pivot yet
    pivot_rows, pivot_column_of = np.empty(n, np.uint16), np.empty(n, np.uint16)
    scaled_pivot_row = np.empty(n)
    for i in range(n):
        waiting[i], row_sizes[i], column_sizes[i], scaled_pivot_row[i] = i, 0, 0, 0.0
    for i in range(n):
        for k in range(4):
            if forms[i, COEFFICIENT, k]:
                j = np.uint16(forms[i, POINT, k])
                columns[i, row_sizes[i]], entries[i, row_sizes[i]] = j, forms[i, COEFFICIENT, k]
                members[j, column_sizes[j]] = i
                row_sizes[i] += 1
                column_sizes[j] += 1
                if column_sizes[j] == width < n:
                    return False
    done, end, limit = 0, 0, 1
    while done < n:  # each pass takes the columns with at most `limit` entries
        left, least, before = 0, n, done
        for at in range(n - before):
            j = waiting[at]
            count = column_sizes[j]
            if count > limit:
                waiting[left] = j
                left += 1
                least = min(least, count)
                continue
            if count == 0 or end + count > len(multipliers):
                return False
            # Take column j out of its rows, to just past their ends.
            biggest = 0.0
            for m in range(count):
                i = members[j, m]
                row_sizes[i] -= 1
                k, last = 0, row_sizes[i]
                while columns[i, k] != j:
                    k += 1
                columns[i, k] = columns[i, last]
                entries[i, k], entries[i, last] = entries[i, last], entries[i, k]
                biggest = max(biggest, abs(entries[i, last]))
            row, shortest = members[j, 0], n
            for m in range(count):
                i = members[j, m]
                if row_sizes[i] < shortest and abs(entries[i, row_sizes[i]]) >= 0.1 * biggest:
                    row, shortest = i, row_sizes[i]
            pivot = entries[row, shortest]
            # Subtract the pivot row from the others. Those are the steps of L.
            for m in range(count):
                i = members[j, m]
                if i == row:
                    continue
                size = np.int64(row_sizes[i])
                if size + shortest > MAX_FILL:
                    return False
                multiplier = entries[i, size] / pivot
                steps[end, 0], steps[end, 1], multipliers[end] = i, row, multiplier
                end += 1
                for k in range(shortest):
                    scaled_pivot_row[columns[row, k]] = multiplier * entries[row, k]
                kept = 0
                for k in range(size):
                    column, old = columns[i, k], entries[i, k]
                    new = old - scaled_pivot_row[column]
                    scaled_pivot_row[column] = 0.0
                    if abs(new) > 1e-12 * abs(old):
                        columns[i, kept], entries[i, kept] = column, new
                        kept += 1
                    else:
                        _drop_member(members, column_sizes, column, i)
                for k in range(shortest):
                    column = columns[row, k]
                    if scaled_pivot_row[column] != 0.0:
                        if column_sizes[column] == width:
                            return False
                        columns[i, kept], entries[i, kept] = column, -scaled_pivot_row[column]
                        kept += 1
                        members[column, column_sizes[column]] = i
                        column_sizes[column] += 1
                        scaled_pivot_row[column] = 0.0
                row_sizes[i] = kept
            for k in range(shortest):
                _drop_member(members, column_sizes, columns[row, k], row)
            factors.diagonal[j] = 1.0 / pivot
            pivot_rows[done], pivot_column_of[row] = row, j
            done += 1
        if limit > 1 or 8 * (done - before) <= left:  # columns with one entry are running out
            limit = max(least, limit + (done == before))
    for k in range(end):
        steps[k, 0], steps[k, 1] = pivot_column_of[steps[k, 0]], pivot_column_of[steps[k, 1]]
    factors.status.lower_end = end
    # The pivot rows, last first, are the steps of U.
    for turn in range(n - 1, -1, -1):
        i = pivot_rows[turn]
        j = pivot_column_of[i]
        if end + row_sizes[i] > len(multipliers):
            return False
        for k in range(row_sizes[i]):
            steps[end, 0], steps[end, 1] = j, columns[i, k]
            multipliers[end] = entries[i, k] * factors.diagonal[j]
            end += 1
    factors.status.upper_end, factors.status.n_etas = end, 0
    for i in range(n):  # the permutation, cycle by cycle
        while pivot_column_of[i] != i:
            j = pivot_column_of[i]
            pivot_column_of[i], pivot_column_of[j] = pivot_column_of[j], j
            basis[i], basis[j] = basis[j], basis[i]
            costs[i], costs[j] = costs[j], costs[i]
            for part in range(2):
                for k in range(4):
                    forms[i, part, k], forms[j, part, k] = forms[j, part, k], forms[i, part, k]
    return True


@small
def _drop_member(members: np.ndarray, sizes: np.ndarray, column: int, row: int) -> None:
    k = 0
    while members[column, k] != row:
        k += 1
    sizes[column] -= 1
    members[column, k] = members[column, sizes[column]]


@kernel
def in_basis(factors: Factors, v: np.ndarray) -> None:
    """Replace a linear form v by its weights on the forms of the basis: v B^-1."""
    status, steps, multipliers, diagonal, etas, eta_positions = factors
    lower, upper = status.lower_end, status.upper_end
    for back in range(upper - lower):
        k = np.uint64(upper - 1 - back)
        v[steps[k, 1]] -= multipliers[k] * v[steps[k, 0]]
    for j in range(len(v)):
        v[j] *= diagonal[j]
    for back in range(lower):
        k = np.uint64(lower - 1 - back)
        v[steps[k, 1]] -= multipliers[k] * v[steps[k, 0]]
    for eta in range(status.n_etas):
        share = v[eta_positions[eta]]
        if abs(share) > 1e-14:
            v[eta_positions[eta]] = 0.0
            for j in range(len(v)):
                v[j] += etas[eta, j] * share


@kernel
def in_heights(factors: Factors, u: np.ndarray, v: np.ndarray) -> None:
    """Replace values u of the forms by the heights B^-1 u, and likewise v at little more cost."""
    status, steps, multipliers, diagonal, etas, eta_positions = factors
    lower, upper, n_etas = np.uint64(status.lower_end), np.uint64(status.upper_end), status.n_etas
    for back in range(n_etas):
        eta, on_u, on_v = np.uint64(n_etas - 1 - back), 0.0, 0.0
        for j in range(len(v)):
            on_u += etas[eta, j] * u[j]
            on_v += etas[eta, j] * v[j]
        u[eta_positions[eta]], v[eta_positions[eta]] = on_u, on_v
    for k in range(lower):
        i, j, multiplier = steps[k, 0], steps[k, 1], multipliers[k]
        u[i] -= multiplier * u[j]
        v[i] -= multiplier * v[j]
    for j in range(len(v)):
        u[j] *= diagonal[j]
        v[j] *= diagonal[j]
    for k in range(lower, upper):
        i, j, multiplier = steps[k, 0], steps[k, 1], multipliers[k]
        u[i] -= multiplier * u[j]
        v[i] -= multiplier * v[j]


@kernel
def evaluate_rows(
    circuits: np.ndarray,
    coefficients: np.ndarray,
    u: np.ndarray,
    v: np.ndarray,
    on_u: np.ndarray,
    on_v: np.ndarray,
) -> None:
    """The rows' values A u and A v."""
    for row in range(len(on_u)):
        first = second = 0.0
        for k in range(4):
            point = np.uint16(circuits[row, POINT, k])
            first += coefficients[row, k] * u[point]
            second += coefficients[row, k] * v[point]
        on_u[row], on_v[row] = first, second


@kernel
def argmax(values: np.ndarray) -> int:
    """Where the size is largest, to nine digits; or -1 if all are zero.

    Sizes of floats are ordered as their bit patterns are. With the index in place of the last 20
    bits, this is a maximum of integers, which the compiler can vectorise.
    """
    top: Any = 0
    for j in range(len(values)):
        top = max(top, (np.float64(values[j]).view(np.int64) & 0x7FFFFFFFFFF00000) | j)
    return top & 0xFFFFF if top >> 20 else -1


@small
def largest(values: np.ndarray) -> float:
    """The largest size of an entry."""
    return abs(values[argmax(values)])
