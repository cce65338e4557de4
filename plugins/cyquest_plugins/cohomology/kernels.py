"""h^q(X, D) for a divisor D = sum_i a_i D_i, on the anticanonical hypersurface X of a toric A.

For a weight m in the dual lattice, let I(m) be the rays with <m, v_i> + a_i < 0, held as a bit
mask. H^q(A, D) is the sum over m of the reduced H^(q-1) of the fan's subcomplex on I(m) (Cox,
Little and Schenck, Toric Varieties, theorem 9.1.3). Multiplication by the polynomial of X gives
f_q: H^q(A, D - X) -> H^q(A, D), and h^q(X, D) = dim coker f_q + dim ker f_(q+1).

f_0 is injective and f_4 is surjective. The ranks of the others are taken modulo `PRIME`, for one
polynomial with random coefficients.
"""

from typing import NamedTuple

import numpy as np
from numba import njit

PRIME = 2**31 - 1
TOO_LARGE = -1
"""In place of each dimension, for a line bundle that is past the limits."""

# A weight's code holds each coordinate in this many bits, so codes subtract as weights do.
CODE_BITS = 15
# A packed set of Betti numbers has the share of H^q(A, D) in the bits from q * _BETTI_BITS on.
_BETTI_BITS = 12
_BETTI = (1 << _BETTI_BITS) - 1
_MIDDLE = ((1 << 3 * _BETTI_BITS) - 1) << _BETTI_BITS
# The columns of a list of weights, or of classes.
_CODE, _SLOT, _MASK, _NUMBERS = range(4)
_PLACE = _MASK

_compiled = njit(cache=True, nogil=True, error_model="numpy")


class Fan(NamedTuple):
    """A simplicial fan in 4D, which is a triangulation of the 3-sphere.

    Its vertices and then its edges are numbered together, as cells.
    """

    rays: np.ndarray
    cones: np.ndarray
    inverses: np.ndarray
    """Of each cone's matrix of rays."""
    neighbours: np.ndarray
    """For each ray, a mask."""
    edges: np.ndarray
    """Their two rays, the lower first."""
    triangles: np.ndarray
    """For the rays a < b < c, the edges ab, bc and ac."""
    edge_masks: np.ndarray
    triangle_masks: np.ndarray
    cone_masks: np.ndarray


class Polynomial(NamedTuple):
    """A hash table of monomials: m is in the slot `m @ strides`, modulo the table's length."""

    strides: np.ndarray
    codes: np.ndarray
    coefficients: np.ndarray
    reach: int
    """The largest size of a monomial's code."""


class Memory(NamedTuple):
    """What is known of the subcomplexes. A mask has one slot, and loses it to the next comer."""

    betti: np.ndarray
    """(slots, 2): the mask plus one, and its packed Betti numbers."""
    places: np.ndarray
    """(slots, 2): the row at which its classes of degree 0, and of degree 1, begin; or 0."""
    cocycles: np.ndarray
    """A row for each class: its value on each cell."""
    cycles: np.ndarray
    """The dual basis: a length, and then the cells, each plus one and with its sign."""
    used: np.ndarray
    """The number of rows that are filled, in an array of one."""


@_compiled
def _fold(x: np.uint64) -> np.uint64:
    """A number below 2^34 that is congruent to x."""
    return (x & np.uint64(PRIME)) + (x >> np.uint64(31))


@_compiled
def _reduced(x: np.uint64) -> np.uint64:
    x = _fold(_fold(x))
    return min(x, x - np.uint64(PRIME))


@_compiled
def _inverse(x: np.uint64) -> np.uint64:
    """x^(PRIME - 2), whose exponent has every bit but the second."""
    result = x
    x = _fold(_fold(x * x))
    for _ in range(29):
        x = _fold(_fold(x * x))
        result = _fold(_fold(result * x))
    return _reduced(result)


@_compiled
def _echelon(matrix: np.ndarray, pivots: np.ndarray) -> int:
    """Gaussian elimination in place. Returns the rank, and sets each column's pivot row, or -1.

    A pivot row starts with -1. Only the span of a row's non-zero entries is worked on, since the
    matrices are banded.
    """
    n_rows, n_columns = matrix.shape
    work, ends = np.empty(n_columns, np.uint64), np.empty(n_rows, np.int64)
    rank = 0
    pivots[:] = -1
    for i in range(n_rows):
        row, end = matrix[i], n_columns
        while end and not row[end - 1]:
            end -= 1
        for j in range(n_columns):
            work[j] = row[j]
        for column in range(n_columns):
            if column >= end:
                break
            factor = _reduced(work[column])
            if not factor:
                continue
            pivot = pivots[column]
            if pivot < 0:
                factor = np.uint64(PRIME) - _inverse(factor)
                row[:column] = 0
                for j in range(np.uint64(column), np.uint64(end)):
                    row[j] = _reduced(_fold(work[j]) * factor)
                pivots[column], ends[i] = i, end
                rank += 1
                break
            end, small = max(end, ends[pivot]), np.uint32(factor)
            # From a multiple of 8, so that each load meets one whole store of the last pass.
            for j in range(np.uint64(column & -8), np.uint64((ends[pivot] + 7) & -8)):
                work[j] = _fold(work[j] + np.uint64(small) * np.uint64(matrix[pivot, j]))
    return rank


@_compiled
def _component(neighbours: np.ndarray, mask: int) -> int:
    """The component of the lowest ray of `mask`."""
    found, before = mask & -mask, 0
    while found != before:
        before = found
        for i in range(len(neighbours)):
            found |= neighbours[i] & mask & -(found >> i & 1)
    return found


@_compiled
def _components(neighbours: np.ndarray, mask: int) -> int:
    count = 0
    while mask:
        mask ^= _component(neighbours, mask)
        count += 1
    return count


@_compiled
def _inside(simplices: np.ndarray, mask: int) -> int:
    count = 0
    for i in range(len(simplices)):
        count += (simplices[i] & ~mask) == 0
    return count


@_compiled
def _slot(mask: int, slots: int) -> np.uint64:
    return np.uint64((mask ^ mask >> 16 ^ mask >> 32 ^ mask >> 48) & (slots - 1))


@_compiled
def _learn(fan: Fan, memory: Memory, mask: int) -> None:
    """Put a mask's Betti numbers in its slot.

    By Alexander duality b2 counts the components of the complement, and Euler's number gives b1.
    """
    n = len(fan.rays)
    rest = ((1 << n) - 1) ^ mask
    if mask and rest:
        b0, b2 = _components(fan.neighbours, mask) - 1, _components(fan.neighbours, rest) - 1
        euler = _inside(fan.triangle_masks, mask) - _inside(fan.edge_masks, mask)
        euler -= _inside(fan.cone_masks, mask)
        for i in range(n):
            euler += mask >> i & 1
        numbers = (b0 | (1 + b0 + b2 - euler) << _BETTI_BITS | b2 << 2 * _BETTI_BITS) << _BETTI_BITS
    else:
        numbers = 1 << 4 * _BETTI_BITS if mask else 1
    slot = _slot(mask, len(memory.betti))
    memory.betti[slot, 0], memory.betti[slot, 1] = mask + 1, numbers
    memory.places[slot, 0] = memory.places[slot, 1] = 0


@_compiled
def _classes_of_degree_0(fan: Fan, memory: Memory, mask: int, row: int) -> None:
    """A cocycle is 1 on one component. Its cycle is a ray of that, less one of the first."""
    root, mask = mask & -mask, mask ^ _component(fan.neighbours, mask)
    while mask:
        component = _component(fan.neighbours, mask)
        memory.cycles[row, 0] = 2
        for i in range(len(fan.rays)):
            memory.cocycles[row, i] = component >> i & 1
            if component >> i & 1:
                memory.cycles[row, 1] = i + 1
            if root >> i & 1:
                memory.cycles[row, 2] = -(i + 1)
        mask, row = mask ^ component, row + 1


@_compiled
def _classes_of_degree_1(fan: Fan, memory: Memory, mask: int, row: int) -> None:
    """Cocycles that vanish on a spanning forest. The cycles are those that its free edges close."""
    n, edges = len(fan.rays), fan.edges
    # Each ray's edge towards its root, and each edge's column if it is not in the forest.
    upward, columns = np.empty(n, np.int64), np.empty(len(edges), np.int64)
    depths = np.empty(n, np.int64)
    reached, width = 0, 0
    for e in range(len(edges)):
        columns[e] = -1 if fan.edge_masks[e] & ~mask else 0
    for root in range(n):
        grown = (mask & ~reached) >> root & 1
        if grown:
            reached, depths[root] = reached | 1 << root, 0
        while grown:
            grown = 0
            for e in range(len(edges)):
                a, b = edges[e, 0], edges[e, 1]
                if columns[e] == 0 and (reached >> a ^ reached >> b) & 1:
                    new = b if reached >> a & 1 else a
                    upward[new], depths[new] = e, depths[a + b - new] + 1
                    reached, columns[e], grown = reached | 1 << new, -1, 1
    for e in range(len(edges)):
        if columns[e] == 0:
            columns[e], width = width, width + 1
    relations = np.zeros((_inside(fan.triangle_masks, mask), (width + 7) & -8), np.uint32)
    count = 0
    for t in range(len(fan.triangles)):
        if not fan.triangle_masks[t] & ~mask:
            for side in range(3):
                column = columns[fan.triangles[t, side]]
                if column >= 0:
                    relations[count, column] = 1 if side < 2 else PRIME - 1
            count += 1
    pivots, values = np.empty(relations.shape[1], np.int64), np.empty(width, np.uint64)
    _echelon(relations, pivots)
    for free in range(len(edges)):
        if columns[free] < 0 or pivots[columns[free]] >= 0:
            continue
        for column in range(width - 1, -1, -1):
            value = np.uint64(column == columns[free])
            for later in range(column + 1, width if pivots[column] >= 0 else 0):
                value += _fold(np.uint64(relations[pivots[column], later]) * values[later])
            values[column] = _reduced(value)
        for e in range(len(edges)):
            memory.cocycles[row, n + e] = values[columns[e]] if columns[e] >= 0 else 0
        # Along the free edge from a to b, then up the forest from b and down it to a.
        cycle, a, b, length = memory.cycles[row], edges[free, 0], edges[free, 1], 1
        cycle[1] = n + free + 1
        while a != b:
            from_b = depths[b] >= depths[a]
            lower = b if from_b else a
            e, length = upward[lower], length + 1
            cycle[length] = (n + e + 1) * (1 if (edges[e, 0] == lower) == from_b else -1)
            upper = edges[e, 0] + edges[e, 1] - lower
            a, b = (a, upper) if from_b else (upper, b)
        cycle[0], row = length, row + 1


@_compiled
def _weights(
    fan: Fan, strides: np.ndarray, memory: Memory, a: np.ndarray, most: int, ambient: np.ndarray
) -> np.ndarray:
    """Set `ambient` to h^q(A, a), and list the weights that add to q = 1, 2 or 3, by rising code.

    They lie in the hull of the weights at which a cone's four signs change. Outside it some
    direction lowers <m, v> + a on every cone, and the subcomplex contracts along that. If the box
    around the hull has over `most` points, `ambient[0]` is TOO_LARGE.
    """
    rays, betti, n = fan.rays, memory.betti, len(a)
    box = np.empty((2, 4), np.int64)
    points, capacity, count = 1.0, 256, 0
    found = np.empty((capacity, 4), np.int64)
    for j in range(4):
        least, largest = np.inf, -np.inf
        for cone in range(len(fan.cones)):
            m = 0.0
            for i in range(4):
                m -= fan.inverses[cone, j, i] * a[fan.cones[cone, i]]
            least, largest = min(least, m), max(largest, m)
        box[0, j], box[1, j] = np.ceil(least - 1e-4), np.floor(largest + 1e-4) + 1
        points *= box[1, j] - box[0, j] if largest - least < 1 << CODE_BITS - 2 else np.inf
    ambient[:] = 0
    width, size = box[1, 3] - box[0, 3], (box[1, 3] - box[0, 3]) * (box[1, 2] - box[0, 2])
    if not points <= most or size > 1 << 20:
        ambient[0] = TOO_LARGE
        return found[:0]
    # A plane of the last two coordinates at a time, so that the signs are taken in SIMD vectors.
    masks, plane = np.empty((size + 7) & -8, np.int64), np.zeros((n, (size + 7) & -8), np.int64)
    for i in range(n):
        for y in range(box[1, 2] - box[0, 2]):
            for z in range(width):
                plane[i, y * width + z] = (box[0, 2] + y) * rays[i, 2] + (box[0, 3] + z) * rays[
                    i, 3
                ]
    for w in range(box[0, 0], box[1, 0]):
        for x in range(box[0, 1], box[1, 1]):
            masks[:] = 0
            for i in range(n):
                level, bit = -(a[i] + w * rays[i, 0] + x * rays[i, 1]), 1 << i
                for p in range(len(masks)):
                    masks[p] |= bit if plane[i, p] < level else 0
            if count + size > capacity:
                capacity = 2 * (count + size)
                larger = np.empty((capacity, 4), np.int64)
                for row in range(count):
                    for column in range(4):
                        larger[row, column] = found[row, column]
                found = larger
            for p in range(size):
                mask = masks[p]
                slot = _slot(mask, len(betti))
                if betti[slot, 0] != mask + 1:
                    _learn(fan, memory, mask)
                numbers = betti[slot, 1]
                if not numbers:
                    continue
                for q in range(5):
                    ambient[q] += numbers >> q * _BETTI_BITS & _BETTI
                if numbers & _MIDDLE:
                    y, z = box[0, 2] + p // width, box[0, 3] + p % width
                    found[count, _CODE] = (((w << CODE_BITS) + x << CODE_BITS) + y << CODE_BITS) + z
                    found[count, _SLOT] = (
                        w * strides[0] + x * strides[1] + y * strides[2] + z * strides[3]
                    )
                    found[count, _MASK], found[count, _NUMBERS] = mask, numbers
                    count += 1
            if count > most >> 5:
                ambient[0] = TOO_LARGE
                return found[:0]
    return found[:count]


@_compiled
def _classes(fan: Fan, memory: Memory, weights: np.ndarray, q: int, out: np.ndarray) -> bool:
    """Fill `out` with a basis of H^q(A, D): each weight, and the class's row in the memory.

    H^2 of a subcomplex is H_0 of its complement. Returns False if the memory is full.
    """
    degree, count = int(q == 2), 0
    flip = (1 << len(fan.rays)) - 1 if q == 3 else 0
    for weight in range(len(weights)):
        number = weights[weight, _NUMBERS] >> q * _BETTI_BITS & _BETTI
        if not number:
            continue
        mask = weights[weight, _MASK] ^ flip
        slot = _slot(mask, len(memory.betti))
        if memory.betti[slot, 0] != mask + 1:
            _learn(fan, memory, mask)
        if not memory.places[slot, degree]:
            row = memory.used[0]
            if row + number > len(memory.cycles):
                return False
            if degree:
                _classes_of_degree_1(fan, memory, mask, row)
            else:
                _classes_of_degree_0(fan, memory, mask, row)
            memory.places[slot, degree], memory.used[0] = row, row + number
        for each in range(number):
            out[count, _CODE], out[count, _SLOT] = weights[weight, _CODE], weights[weight, _SLOT]
            out[count, _PLACE] = memory.places[slot, degree] + each
            count += 1
    return True


@_compiled
def _rank(
    polynomial: Polynomial, memory: Memory, sources: np.ndarray, targets: np.ndarray, q: int
) -> int:
    """The rank of f_q between two bases.

    An entry is the coefficient of the monomial that takes one weight to the other, times the value
    of the larger subcomplex's cocycle on the smaller one's cycle.
    """
    # The shorter side gives the rows.
    sign = 1 if len(sources) <= len(targets) else -1
    rows, columns = (sources, targets) if sign > 0 else (targets, sources)
    rows_are_cocycles = (sign > 0) == (q < 3)
    matrix = np.zeros((len(rows), (len(columns) + 7) & -8), np.uint32)
    codes, cocycles, cycles = polynomial.codes, memory.cocycles, memory.cycles
    first, paired, value = 0, (0, 0), np.uint64(0)
    for i in range(len(rows)):
        code, start, place = rows[i, _CODE], rows[i, _SLOT], rows[i, _PLACE]
        while first < len(columns) and code - columns[first, _CODE] > polynomial.reach:
            first += 1
        for j in range(np.uint64(first), np.uint64(len(columns))):
            difference = columns[j, _CODE] - code
            if difference > polynomial.reach:
                break
            slot = np.uint64(sign * (columns[j, _SLOT] - start) & (len(codes) - 1))
            if codes[slot] != sign * difference:
                continue
            other = columns[j, _PLACE]
            if paired[0] != place or paired[1] != other:
                paired, total = (place, other), np.int64(0)
                cocycle, cycle = (place, other) if rows_are_cocycles else (other, place)
                for step in range(1, cycles[cycle, 0] + 1):
                    cell = cycles[cycle, step]
                    entry = np.int64(cocycles[cocycle, abs(cell) - 1])
                    total += entry if cell > 0 else PRIME - entry
                value = _reduced(np.uint64(total))
            matrix[i, j] = _reduced(value * np.uint64(polynomial.coefficients[slot]))
    return _echelon(matrix, np.empty(matrix.shape[1], np.int64))


@_compiled
def cohomology(
    fan: Fan,
    polynomial: Polynomial,
    memory: Memory,
    divisors: np.ndarray,
    most: int,
    out: np.ndarray,
) -> int:
    """Fill rows of `out` with h^0 to h^3, and with 1 if every rank is maximal and so is proved.

    `most` bounds the weights that are scanned, and the entries of a matrix. It stops after some
    tens of milliseconds, and returns the number of divisors that are done.
    """
    # The dimensions for D - X and for D, and the ranks of the maps between them.
    below, above, ranks = np.empty(5, np.int64), np.empty(5, np.int64), np.empty(5, np.int64)
    a, work = np.empty(divisors.shape[1], np.int64), 0
    for row in range(len(divisors)):
        for i in range(len(a)):
            a[i] = divisors[row, i]
        targets = _weights(fan, polynomial.strides, memory, a, most, above)
        for i in range(len(a)):
            a[i] -= 1
        sources = _weights(fan, polynomial.strides, memory, a, most, below)
        ranks[0], ranks[4] = below[0], above[4]
        possible, proved = min(below[0], above[0]) != TOO_LARGE, True
        work += (1 << 17) + 64 * (len(sources) + len(targets))
        for q in range(1, 4):
            ranks[q] = full = min(below[q], above[q])
            possible &= below[q] * above[q] <= most
            if not (possible and full):
                continue
            if 2 * memory.used[0] > len(memory.cycles):
                memory.places[:], memory.used[0] = 0, 1
            first, second = np.empty((below[q], 3), np.int64), np.empty((above[q], 3), np.int64)
            possible &= _classes(fan, memory, sources, q, first)
            possible &= _classes(fan, memory, targets, q, second)
            if possible:
                ranks[q] = _rank(polynomial, memory, first, second, q)
            proved &= ranks[q] == full
            work += below[q] * above[q] * full
        for q in range(4):
            h = above[q] - ranks[q] + below[q + 1] - ranks[q + 1]
            out[row, q] = h if possible else TOO_LARGE
        out[row, 4] = possible and proved
        if work > 1 << 27:
            return row + 1
    return len(divisors)
