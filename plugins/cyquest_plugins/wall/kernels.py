"""Kernels on a symmetric trilinear form kappa and a linear form c on Z^n, or on (Z/q)^n.

A modulus of 0 stands for the integers. Vectors run over a box of `side` values a coordinate,
centred on the origin, which for side = q holds each residue once.
"""

import numpy as np
from numba import njit

GAVE_UP = -1


@njit(cache=True, nogil=True)
def _advance(x: np.ndarray, side: int) -> bool:
    """Step to the next vector of the box; false after the last."""
    for i in range(len(x)):
        x[i] += 1
        if x[i] < side - side // 2:
            return True
        x[i] -= side
    return False


@njit(cache=True, nogil=True)
def _dot(x: np.ndarray, y: np.ndarray) -> int:
    total = 0
    for i in range(len(x)):
        total += x[i] * y[i]
    return total


@njit(cache=True, nogil=True)
def _contract(kappa: np.ndarray, x: np.ndarray, y: np.ndarray, out: np.ndarray) -> None:
    """out = kappa(x, y, .)"""
    out[:] = 0
    for i in range(len(x)):
        for j in range(len(x) if x[i] else 0):
            for k in range(len(x)):
                out[k] += x[i] * y[j] * kappa[i, j, k]


@njit(cache=True, nogil=True)
def _equal(a: int, b: int, modulus: int) -> bool:
    return (a - b) % modulus == 0 if modulus else a == b


@njit(cache=True, nogil=True)
def value_counts(kappa: np.ndarray, c: np.ndarray, q: int) -> np.ndarray:
    """How many x modulo q have each kappa(x, x, x) and c(x), and kappa(x, x, .) zero or not.

    A change of basis permutes the x, so these are invariants.
    """
    counts = np.zeros((q, q, 2), np.int64)
    x, square = np.full(len(c), -(q // 2)), np.empty(len(c), np.int64)
    while True:
        _contract(kappa, x, x, square)
        singular = 1
        for entry in square:
            singular &= entry % q == 0
        counts[_dot(square, x) % q, _dot(c, x) % q, singular] += 1
        if not _advance(x, q):
            return counts


@njit(cache=True, nogil=True)
def _packed(vectors: np.ndarray, p: int) -> tuple[np.ndarray, np.ndarray]:
    """Each vector modulo 2 or 3 as two sets of bits: where it is 1, and where it is -1."""
    ones, minus_ones = np.zeros(len(vectors), np.int64), np.zeros(len(vectors), np.int64)
    for row, vector in enumerate(vectors):
        for k, entry in enumerate(vector):
            ones[row] |= (entry % p == 1) << k
            minus_ones[row] |= (entry % p == p - 1) << k
    return ones, minus_ones


@njit(inline="always")
def _sum(a: int, minus_a: int, b: int, minus_b: int, p: int) -> tuple[int, int]:
    """The sum of two packed vectors."""
    if p == 2:
        return a ^ b, a ^ b
    mixed = (a | minus_b) ^ (minus_a | b)
    return (minus_a | minus_b) ^ mixed, (a | b) ^ mixed


@njit(cache=True, nogil=True)
def rank_counts(kappa: np.ndarray, c: np.ndarray, p: int) -> np.ndarray:
    """How many lines x modulo 2 or 3 give the matrix kappa(x, ., .) each rank, with c in its row
    space or not, and c(x) zero or not.

    At large h11 only these two moduli are affordable. Riemann-Roch all but fixes the values of the
    cubic there, so `value_counts` would say little.
    """
    n = len(c)
    slices, minus_slices = _packed(kappa.reshape(n * n, n), p)
    last, minus_last = _packed(c.reshape(1, n), p)
    counts, x = np.zeros((n + 1, 2, 2), np.int64), np.zeros(n, np.int64)
    matrix, minus_matrix = np.zeros(n, np.int64), np.zeros(n, np.int64)
    rows, minus_rows = np.empty(n + 1, np.int64), np.empty(n + 1, np.int64)
    while True:
        # Count upwards in base p. Each digit that changes adds its slice of kappa to the matrix.
        for digit in range(n + 1):
            if digit == n:
                return counts
            for j in range(n):
                matrix[j], minus_matrix[j] = _sum(
                    matrix[j],
                    minus_matrix[j],
                    slices[digit * n + j],
                    minus_slices[digit * n + j],
                    p,
                )
            x[digit] = x[digit] + 1 if x[digit] + 1 < p else 0
            if x[digit]:
                break
        if x[digit] != 1:
            continue
        for j in range(n):
            rows[j], minus_rows[j] = matrix[j], minus_matrix[j]
        rows[n], minus_rows[n], rank = last[0], minus_last[0], 0
        for j in range(n):
            support = rows[j] | minus_rows[j]
            lead, rank = support & -support, rank + (support != 0)
            pivot, minus_pivot = rows[j], minus_rows[j]
            if minus_pivot & lead:
                pivot, minus_pivot = minus_pivot, pivot
            for later in range(j + 1, n + 1):
                # Masks in place of branches: subtract the pivot where the entry is 1, else add it.
                down, up = (
                    -np.int64(rows[later] & lead != 0),
                    -np.int64(minus_rows[later] & lead != 0),
                )
                rows[later], minus_rows[later] = _sum(
                    rows[later],
                    minus_rows[later],
                    minus_pivot & down | pivot & up,
                    pivot & down | minus_pivot & up,
                    p,
                )
        counts[rank, int((rows[n] | minus_rows[n]) == 0), int(_dot(c, x) % p == 0)] += 1


@njit(cache=True, nogil=True)
def _determinant(rows: np.ndarray) -> int:
    """By Bareiss' fraction-free elimination. The boxes are small enough for its minors to fit."""
    matrix, n, sign, last = rows.copy(), len(rows), 1, 1
    for k in range(n):
        pivot = k
        while pivot < n and matrix[pivot, k] == 0:
            pivot += 1
        if pivot == n:
            return 0
        for j in range(n if pivot != k else 0):
            matrix[k, j], matrix[pivot, j] = matrix[pivot, j], matrix[k, j]
        sign *= 1 if pivot == k else -1
        for i in range(k + 1, n):
            for j in range(k + 1, n):
                matrix[i, j] = (matrix[i, j] * matrix[k, k] - matrix[i, k] * matrix[k, j]) // last
        last = matrix[k, k]
    return sign * last


@njit(cache=True, nogil=True)
def _extends(echelon: np.ndarray, depth: int, x: np.ndarray, prime: int) -> bool:
    """Whether x is independent of the first `depth` rows modulo a prime; it becomes the next."""
    row = echelon[depth]
    for k in range(len(x)):
        row[k] = x[k] % prime
    for earlier in echelon[:depth]:
        lead = 0
        while earlier[lead] == 0:
            lead += 1
        factor = row[lead]
        for k in range(len(x)):
            row[k] = (row[k] * earlier[lead] - factor * earlier[k]) % prime
    return _dot(row, row) > 0


@njit(cache=True, nogil=True)
def _images(
    kappa: np.ndarray,
    c: np.ndarray,
    to_kappa: np.ndarray,
    to_c: np.ndarray,
    side: int,
    modulus: int,
    out: np.ndarray,
) -> int:
    """Fill `out` with rows (x, i) where x has the cube and the c of the target's basis vector i.

    Returns how many there are, or -1 if `out` is too short.
    """
    n, count = len(c), 0
    x, square = np.full(n, -(side // 2)), np.empty(n, np.int64)
    while True:
        linear, known = _dot(c, x), False
        for i in range(n):
            if not _equal(linear, to_c[i], modulus):
                continue
            if not known:
                _contract(kappa, x, x, square)
                known = True
            if _equal(_dot(square, x), to_kappa[i, i, i], modulus):
                if count == len(out):
                    return -1
                for k in range(n):
                    out[count, k] = x[k]
                out[count, n] = i
                count += 1
        if not _advance(x, side):
            return count


@njit(cache=True, nogil=True)
def find_isomorphisms(
    kappa: np.ndarray,
    c: np.ndarray,
    to_kappa: np.ndarray,
    to_c: np.ndarray,
    side: int,
    modulus: int,
    prime: int,
    effort: int,
    found: np.ndarray,
) -> int:
    """Look for rows u_i in the box with kappa(u_i, u_j, u_k) = to_kappa[i, j, k], c(u_i) = to_c[i]
    and determinant 1 or -1. `prime` divides the modulus.

    It fills `found` and returns how many there are, stopping when that is full. After `effort`
    tests it gives up.

    This is the backtracking search of Plesken and Souvignier for isometries of lattices, with a
    cubic form: each row that is fixed strikes out candidates for the others.
    """
    n, n_found = len(c), 0
    matrix = np.empty((n, n), np.int64)
    images = np.empty((1 << 17, n + 1), np.int64)
    count = _images(kappa, c, to_kappa, to_c, side, modulus, images)
    if count < 0:
        return GAVE_UP
    # At each depth: the candidates that are left, the row being chosen, and the next one to try.
    alive, lengths = np.empty((n, count), np.int32), np.zeros(n, np.int64)
    rows, cursors = np.zeros(n, np.int64), np.zeros(n, np.int64)
    for candidate in range(count):
        alive[0, candidate] = candidate
    lengths[0], depth = count, 0
    echelon, products = np.empty((n, n), np.int64), np.empty((n + 1, n), np.int64)
    options = np.empty(n, np.int64)
    while depth >= 0:
        if cursors[depth] == 0:
            options[:] = 0
            for earlier in range(depth):
                options[rows[earlier]] = count + 1
            for candidate in alive[depth, : lengths[depth]]:
                options[images[candidate, n]] += 1
            rows[depth] = options.argmin()
        if cursors[depth] == lengths[depth]:
            depth -= 1
            continue
        chosen, i = images[alive[depth, cursors[depth]]], rows[depth]
        cursors[depth] += 1
        if chosen[n] != i or not _extends(echelon, depth, chosen[:n], prime):
            continue
        for k in range(n):
            matrix[i, k] = chosen[k]
        effort -= lengths[depth]
        if effort < 0:
            return GAVE_UP
        if depth == n - 1:
            determinant = _determinant(matrix)
            if _equal(determinant, 1, modulus) or _equal(determinant, -1, modulus):
                for row in range(n):
                    for k in range(n):
                        found[n_found, row, k] = matrix[row, k]
                n_found += 1
                if n_found == len(found):
                    break
            continue
        for earlier in range(depth + 1):
            _contract(kappa, matrix[i], matrix[rows[earlier]], products[earlier])
        left = 0
        for candidate in alive[depth, : lengths[depth]]:
            x, j = images[candidate, :n], images[candidate, n]
            fits = j != i
            for earlier in range(depth + 1):
                target = to_kappa[i, rows[earlier], j]
                fits = fits and _equal(_dot(products[earlier], x), target, modulus)
            if fits:
                _contract(kappa, matrix[i], x, products[n])
                if _equal(_dot(products[n], x), to_kappa[i, j, j], modulus):
                    alive[depth + 1, left] = candidate
                    left += 1
        depth += 1
        lengths[depth], cursors[depth] = left, 0
    return n_found
