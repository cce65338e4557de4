"""The exact dimension of a cone C, once the solver has proposed the rows that vanish on it.

Let K be the kernel of those rows. Then dim C = dim K follows from two facts, which are checked
here. C lies in K, since the PROVED rows alone have the same rank. And C fills K, since some integer
point of K makes every other row positive.
"""

from functools import partial

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from .compiling import allocating, entry_point, kernel
from .memory import PROVED

PRIME = 65521
LIMIT = 2**20  # on the entries of the lattice basis, so that no product overflows


@kernel
def _restrict(
    span: np.ndarray,
    form: np.ndarray,
    point: np.ndarray,
    support: np.ndarray,
    quotients: np.ndarray,
) -> bool:
    """Cut the lattice that the columns of `span` generate down to the kernel of a nonzero `form`.

    Euclid's algorithm on the columns leaves one on which the form is not zero, and that one goes.
    `point` follows, as coordinates on the columns. False means that the numbers grew too large.
    """
    while True:
        count, pivot = 0, 0
        for j in range(len(form)):
            if form[j]:
                support[count] = j
                pivot = j if not count or abs(form[j]) <= abs(form[pivot]) else pivot
                count += 1
        divisor, left = form[pivot], 0
        for k in range(count):
            j = support[k]
            quotients[k] = 0 if j == pivot else np.int64(np.rint(form[j] / divisor))
            form[j] -= quotients[k] * divisor
            point[pivot] += quotients[k] * point[j]
            left += form[j] != 0
        for i in range(len(form)):
            entry = span[i, pivot]
            if entry:
                for k in range(count):
                    value = span[i, support[k]] - quotients[k] * entry
                    if abs(value) > LIMIT:
                        return False
                    span[i, support[k]] = value
                if left == 1:
                    span[i, pivot] = 0
        if left == 1:
            point[pivot] = 0.0
            return True


@allocating
def _cell_by_cell(circuits: np.ndarray, held: np.ndarray, between: np.ndarray) -> np.ndarray:
    """The held rows, each after one that shares a triangle with it where there is one.

    In this order each flat cell grows by one point at a time, and the numbers stay small.
    `between` (points, points) is zeros, and is left so.
    """
    order, found = np.empty(len(held), np.int64), 0
    for row in range(len(held)):
        if held[row]:
            a, b = circuits[row, 0, 0], circuits[row, 0, 1]
            between[a, b] = between[b, a] = row + 1
    done = 0
    for seed in range(len(held)):
        a, b = circuits[seed, 0, 0], circuits[seed, 0, 1]
        if between[a, b]:
            between[a, b] = between[b, a] = 0
            order[found] = seed
            found += 1
        while done < found:
            for side in range(4):
                a, b = circuits[order[done], 0, side & 1], circuits[order[done], 0, 2 + side // 2]
                if between[a, b]:
                    order[found] = between[a, b] - 1
                    between[a, b] = between[b, a] = 0
                    found += 1
            done += 1
    return order[:found]


@allocating
def _least_rank(circuits: np.ndarray, held: np.ndarray, matrix: np.ndarray) -> int:
    """The rank of the PROVED rows modulo a prime, which their true rank cannot be below.

    `matrix` (points, rows) is zeros, and is left so.
    """
    n, m = len(matrix), 0
    counts, points = np.zeros(n, np.int32), np.empty(n, np.uint32)
    sizes, rows = np.zeros(len(held), np.int32), np.empty(len(held), np.uint32)
    members = np.zeros((len(held), n // 64 + 1), np.uint64)  # of each row, as bits; may be too many
    for row in range(len(held)):
        if held[row] == PROVED:
            for k in range(4):
                if circuits[row, 1, k]:
                    point = circuits[row, 0, k]
                    matrix[point, m] = circuits[row, 1, k] % PRIME
                    members[m, point >> 6] |= np.uint64(1) << np.uint64(point & 63)
                    counts[point] += 1
                    sizes[m] += 1
            m += 1
    rank = 0
    while True:
        best = np.uint32(0xFFFFFFFF)
        for point in range(n):
            best = min(best, np.uint32((counts[point] - 1) << 16 | point))
        point = best & 0xFFFF
        if not counts[point]:
            return rank
        rank += 1
        line, found = matrix[point], 0
        for row in range(m):
            rows[found] = row
            found += line[row] != 0
            if found == counts[point]:
                break
        pivot = rows[0]
        for row in rows[:found]:
            pivot = row if sizes[row] < sizes[pivot] else pivot
        size = 0
        for word in range(members.shape[1]):
            bits = members[pivot, word]
            while bits:
                points[size] = 64 * word + trailing_zeros(bits)  # type: ignore[call-arg]
                size += matrix[points[size], pivot] != 0
                bits &= bits - np.uint64(1)
        inverse, base, power = 1, int(line[pivot]), PRIME - 2 if found > 1 else 0
        while power:  # Fermat's little theorem
            inverse = inverse * base % PRIME if power & 1 else inverse
            base, power = base * base % PRIME, power >> 1
        for row in rows[:found]:
            if row != pivot:
                factor = (PRIME - line[row]) * inverse % PRIME
                for other in points[:size]:
                    old = matrix[other, row]
                    new = matrix[other, row] = (old + factor * matrix[other, pivot]) % PRIME
                    change = np.int32(new != 0) - np.int32(old != 0)
                    counts[other] += change
                    sizes[row] += change
                for word in range(members.shape[1]):
                    members[row, word] |= members[pivot, word]
        for other in points[:size]:
            matrix[other, pivot] = 0
            counts[other] -= 1


@allocating
def _kernel_dimension(
    circuits: np.ndarray, rows: np.ndarray, point: np.ndarray, span: np.ndarray
) -> int:
    """Make the columns of `span` a lattice basis of the kernel of `rows`, and count them; or -1."""
    n = dimension = len(point)
    form, support, quotients = np.empty(n, np.int64), np.empty(n, np.uint32), np.empty(n, np.int64)
    for i in range(n):
        for j in range(n):
            span[i, j] = 0
        span[i, i] = 1
    for row in rows:
        corners, coefficients, nonzero = circuits[row, 0], circuits[row, 1], 0
        a, b, c, d = span[corners[0]], span[corners[1]], span[corners[2]], span[corners[3]]
        for j in range(n):
            form[j] = coefficients[0] * a[j] + coefficients[1] * b[j]
            form[j] += coefficients[2] * c[j] + coefficients[3] * d[j]
            nonzero |= form[j]
        if nonzero:
            if not _restrict(span, form, point, support, quotients):
                return -1
            dimension -= 1
    return dimension


@allocating
def _fills_kernel(
    circuits: np.ndarray, held: np.ndarray, point: np.ndarray, span: np.ndarray
) -> bool:
    """Whether a lattice point near a large multiple of `point` makes every other row positive."""
    n, reach = len(point), 1
    coordinates, heights = np.empty(n, np.int64), np.empty(n, np.int64)
    for i in range(n):
        total = 0
        for j in range(n):
            total += abs(span[i, j])
        reach = max(reach, total)
    for j in range(n):
        if not 2.0 * reach * reach * abs(point[j]) < 2.0**61:
            return False
        coordinates[j] = np.rint(2.0 * reach * point[j])
    for i in range(n):
        total = 0
        for j in range(n):
            total += span[i, j] * coordinates[j]
        heights[i] = total
    for row in range(len(held)):
        value, estimate = 0, 0.0
        for k in range(4):
            value += circuits[row, 1, k] * heights[circuits[row, 0, k]]
            estimate += circuits[row, 1, k] * float(heights[circuits[row, 0, k]])
        # Sums may wrap around on the way, and are still exact if the result fits.
        if not held[row] and (value <= 0 or abs(estimate) > 2.0**62):
            return False
    return True


@partial(entry_point, allocates=True)
def dimensions(
    states: np.ndarray, circuits: np.ndarray, held: np.ndarray, points: np.ndarray, out: np.ndarray
) -> None:
    """The dimension of the cone of each of `states`, or -1 where the proof fails.

    `points` are heights in floating point on which the held rows vanish and the rest are positive.
    """
    n = points.shape[1]
    span, zeros = np.empty((n, n), np.int32), np.zeros((n, max(n, held.shape[1])), np.uint16)
    for i in states:
        rows = _cell_by_cell(circuits[i], held[i], zeros)
        dimension = _kernel_dimension(circuits[i], rows, points[i], span)
        proved = dimension >= 0 and _least_rank(circuits[i], held[i], zeros) == n - dimension
        out[i] = (
            dimension if proved and _fills_kernel(circuits[i], held[i], points[i], span) else -1
        )
