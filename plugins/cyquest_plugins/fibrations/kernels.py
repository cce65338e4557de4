"""Compiled integer geometry of a polytope's sections by linear subspaces.

A subspace is given by a row of indices into `points`, which may repeat or be dependent, and
where -1 is skipped. The points are in a reduced lattice basis, and every number below is a minor
of theirs or of their pairings with the normals, or a product of two: far inside int64.
"""

from functools import partial

import numpy as np
from numba import njit
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Bools = NDArray[np.bool_]

# What Python never calls compiles sooner with no wrappers, and with LLVM doing the inlining.
_private = partial(njit, nogil=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)
_helper, inlined = _private(), _private(forceinline=True)


@inlined
def _dot(a: Ints, i: int, b: Ints, j: int) -> int:
    total = 0
    for c in range(a.shape[1]):
        total += a[i, c] * b[j, c]
    return total


@inlined
def _contains(equations: Ints, rank: int, points: Ints, p: int) -> bool:
    for row in range(rank, len(equations)):  # noqa: SIM110
        if _dot(equations, row, points, p):
            return False
    return True


@inlined
def _clear(equations: Ints) -> None:
    for row in range(len(equations)):
        for c in range(len(equations)):
            equations[row, c] = row == c


@_helper
def _add(equations: Ints, rank: int, points: Ints, p: int) -> bool:
    """Grow the span, on which the rows from `rank` on vanish, by point p; False if it holds p.

    This is one step of Bareiss' elimination. A finished row keeps its pivot in its first entry.
    """
    n = len(equations)
    first = rank
    while first < n and _dot(equations, first, points, p) == 0:
        first += 1
    if first == n:
        return False
    for c in range(n):
        equations[rank, c], equations[first, c] = equations[first, c], equations[rank, c]
    pivot = _dot(equations, rank, points, p)
    for row in range(rank + 1, n):
        value = _dot(equations, row, points, p)
        for c in range(n):
            equations[row, c] = pivot * equations[row, c] - value * equations[rank, c]
            if rank:
                equations[row, c] //= equations[rank - 1, 0]
    equations[rank, 0] = pivot
    return True


@_helper
def _span(points: Ints, chosen: Ints, equations: Ints, basis: Ints) -> int:
    """The rank of the chosen points, with the equations and a basis of their span."""
    _clear(equations)
    rank = 0
    for p in chosen:
        if p >= 0 and _add(equations, rank, points, p):
            basis[rank] = p
            rank += 1
    return rank


@njit(cache=True, nogil=True)
def spans(points: Ints, chosen: Ints) -> tuple[Ints, Ints]:
    """Each row's rank, and a square matrix whose rows from that rank on vanish on its span."""
    n = points.shape[1]
    ranks = np.empty(len(chosen), np.int64)
    equations = np.empty((len(chosen), n, n), np.int64)
    basis = np.empty(n, np.int64)
    for i in range(len(chosen)):
        ranks[i] = _span(points, chosen[i], equations[i], basis)
    return ranks, equations


@njit(cache=True, nogil=True)
def first_bases(points: Ints, chosen: Ints) -> Ints:
    """Each row's span as its lexicographically first basis among the points, padded with -1."""
    n = points.shape[1]
    bases = np.full((len(chosen), n - 1), -1, np.int64)
    whole, part = np.empty((n, n), np.int64), np.empty((n, n), np.int64)
    basis = np.empty(n, np.int64)
    for i in range(len(chosen)):
        rank = _span(points, chosen[i], whole, basis)
        _clear(part)
        found = p = 0
        while found < rank:
            if _contains(whole, rank, points, p) and _add(part, found, points, p):
                bases[i, found] = p
                found += 1
            p += 1
    return bases


@njit(cache=True, nogil=True)
def grow_bases(points: Ints, bases: Ints) -> Ints:
    """Every first basis that is one of the given first bases and one more point."""
    count, n = points.shape
    rank = bases.shape[1]
    grown = np.empty((len(bases) * count, rank + 1), np.int64)
    equations, basis = np.empty((n, n), np.int64), np.empty(n, np.int64)
    # Two points give the same span when their images in the quotient are parallel.
    lines = np.empty((count, n - rank), np.int64)
    size = 1
    while size < 2 * count:
        size *= 2
    table = np.empty(size, np.int64)
    total = 0
    for i in range(len(bases)):
        _span(points, bases[i], equations, basis)
        for code in range(size):
            table[code] = -1
        for p in range(count):
            divisor = sign = code = 0
            for k in range(n - rank):
                lines[p, k] = _dot(equations, rank + k, points, p)
                divisor = np.gcd(divisor, lines[p, k])
                sign = sign or np.sign(lines[p, k])
            if not divisor:
                continue
            for k in range(n - rank):
                lines[p, k] //= sign * divisor
                code = (code * 40503 + lines[p, k]) & (size - 1)
            is_new = True
            while is_new and table[code] >= 0:
                is_new = False
                for k in range(n - rank):
                    is_new |= lines[p, k] != lines[table[code], k]
                code = (code + 1) & (size - 1)
            if is_new:
                table[code] = p
                if rank == 0 or p > bases[i, rank - 1]:
                    for k in range(rank):
                        grown[total, k] = bases[i, k]
                    grown[total, rank] = p
                    total += 1
    return grown[:total]


@njit(cache=True, nogil=True)
def corners(on: Bools, dim: int) -> tuple[Ints, Ints]:
    """The sets of facets that can cut out a section's vertex, from which vertices lie `on` which.

    A vertex of a section of dimension d is where it meets a face of codimension d in one point.
    Rows starts[d] to starts[d + 1] hold every d facets that share enough vertices for such a face.
    """
    n_vertices, n_facets = on.shape
    rows = np.zeros((64, dim), np.int64)
    starts = np.zeros(dim + 1, np.int64)
    shared = np.empty((dim, n_vertices), np.int64)
    n_shared = np.empty(dim, np.int64)
    facets = np.empty(dim, np.int64)
    for v in range(n_vertices):
        shared[0, v] = v
    n_shared[0] = n_vertices
    total = 0
    for d in range(1, dim):
        depth, facets[0] = 0, -1
        while depth >= 0:
            facets[depth] += 1
            if facets[depth] == n_facets:
                depth -= 1
                continue
            kept = 0
            for k in range(n_shared[depth]):
                if on[shared[depth, k], facets[depth]]:
                    shared[depth + 1, kept] = shared[depth, k]
                    kept += 1
            if kept > dim - d and depth + 1 < d:
                depth += 1
                n_shared[depth], facets[depth] = kept, facets[depth - 1]
            elif kept > dim - d:
                if total == len(rows):
                    rows = np.concatenate((rows, rows))
                for k in range(d):
                    rows[total, k] = facets[k]
                total += 1
        starts[d + 1] = total
    return rows[:total], starts


@inlined
def _det3(a: Ints, r: int, s: int, t: int) -> int:
    return (
        a[r, 0] * (a[s, 1] * a[t, 2] - a[s, 2] * a[t, 1])
        - a[r, 1] * (a[s, 0] * a[t, 2] - a[s, 2] * a[t, 0])
        + a[r, 2] * (a[s, 0] * a[t, 1] - a[s, 1] * a[t, 0])
    )


@inlined
def _det(a: Ints, d: int) -> int:
    """The determinant of the leading d by d block, for d up to 4."""
    if d == 1:
        return a[0, 0]
    if d == 2:
        return a[0, 0] * a[1, 1] - a[0, 1] * a[1, 0]
    if d == 3:
        return _det3(a, 0, 1, 2)
    return (
        a[3, 3] * _det3(a, 0, 1, 2)
        - a[2, 3] * _det3(a, 0, 1, 3)
        + a[1, 3] * _det3(a, 0, 2, 3)
        - a[0, 3] * _det3(a, 1, 2, 3)
    )


@njit(cache=True, nogil=True)
def lattice_sections(points: Ints, pairing: Ints, rows: Ints, starts: Ints, chosen: Ints) -> Bools:
    """Whether the section by each row's span has lattice points for all its vertices.

    `pairing` holds each point's product with each normal; `rows` and `starts` are the `corners`.
    """
    n = points.shape[1]
    verdicts = np.ones(len(chosen), np.bool_)
    equations, system = np.empty((n, n), np.int64), np.empty((n, n), np.int64)
    basis, weights = np.empty(n, np.int64), np.empty(n, np.int64)
    for i in range(len(chosen)):
        d = _span(points, chosen[i], equations, basis)
        for corner in range(starts[d], starts[d + 1]):
            for r in range(d):
                for c in range(d):
                    system[r, c] = pairing[basis[c], rows[corner, r]]
            det = _det(system, d)
            if det == 0:
                continue
            # By Cramer's rule these facets meet the span at sum(weights * basis) / |det|.
            for c in range(d):
                for r in range(d):
                    system[r, c] = -1 if det > 0 else 1
                weights[c] = _det(system, d)
                for r in range(d):
                    system[r, c] = pairing[basis[c], rows[corner, r]]
            det = abs(det)
            inside = True
            for facet in range(pairing.shape[1]):
                slack = det
                for c in range(d):
                    slack += weights[c] * pairing[basis[c], facet]
                if slack < 0:
                    inside = False
                    break
            if inside:
                for axis in range(n):
                    coordinate = 0
                    for c in range(d):
                        coordinate += weights[c] * points[basis[c], axis]
                    if coordinate % det:
                        verdicts[i] = False
                if not verdicts[i]:
                    break
    return verdicts
