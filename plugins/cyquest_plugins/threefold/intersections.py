"""Kernels for the triple intersections of the prime toric divisors, and the volumes that they give.

Three distinct divisors meet only over a triangle of a 2-face, as often as the dual edge is long.
The linear relations sum_c D_c v_c = 0 then fix D_a.D_a.D_b edge by edge, and D_a.D_a.D_a point by
point.

A table of *triples* has a row (a, b, c, D_a.D_b.D_c) for each triangle, then the rows (a, a, b) and
(b, b, a) for each edge a < b, then (a, a, a) for each point but the origin. The others vanish.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit
from numba.extending import intrinsic

from cyquest import UserError

NOT_FINE = "the triangles are not a fine triangulation of the 2-faces"

# Bounds on the relative errors of a Kähler point: of each coordinate as it is rounded, and of the
# volumes as its solver leaves them.
_ROUNDING, _SOLVER = 2.0**-51, 1e-9

kernel = njit(cache=True, nogil=True, error_model="numpy")


class Skeleton(NamedTuple):
    """What the intersection numbers need to know of a polytope."""

    points: np.ndarray
    point_facets: np.ndarray
    """For each point, the facets that hold it, as bits; `face_facets` likewise for each 2-face."""
    face_facets: np.ndarray
    dual_lengths: np.ndarray
    n_edges: int


class Volumes(NamedTuple):
    """The volumes of a Kähler form J = sum_a h_a D_a, with a leading axis over the states.

    They belong to the toric divisors, so each is a sum over the components of a divisor or curve.

    Examples:
        >>> import cyquest
        >>> problem = cyquest.make_problem("search=volume", "polytope=tetraquadric")
        >>> batch = problem.batch(problem.space.sample(1, np.random.default_rng(0)))
        >>> batch["kahler_volumes"].total.round(6)
        array([8.])
    """

    total: np.ndarray
    """J.J.J / 6."""
    divisors: np.ndarray
    """(points,): D_a.J.J / 2, and 0 for the origin."""
    errors: np.ndarray
    """(points,): a bound on the error of each of the `divisors`, from that of the Kähler point."""
    curves: np.ndarray
    """(edges, 2): the pairs a < b whose divisors meet."""
    pairs: np.ndarray
    """(edges,): A_ab = J.D_a.D_b on the `curves`. It vanishes on all other pairs."""
    diagonal: np.ndarray
    """(points,): A_aa."""


@kernel
def _dual_length(skeleton: Skeleton, facets: int, face: int) -> tuple[int, int]:
    """The dual edge's length and the number of the 2-face in `facets`, looking from `face` on."""
    for _ in range(len(skeleton.face_facets)):
        if skeleton.face_facets[face] == facets:
            return skeleton.dual_lengths[face], face
        face = face + 1 if face + 1 < len(skeleton.face_facets) else 0
    raise UserError(NOT_FINE)


@kernel
def _intersect(skeleton: Skeleton, triangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The table of one class, and the number of the edge opposite each corner of each triangle."""
    points, facets = skeleton.points, skeleton.point_facets
    n_points, n_triangles = len(points), len(triangles)
    cubes = n_triangles + 2 * skeleton.n_edges - 1
    table = np.zeros((cubes + n_points, 4), np.int64)
    opposite = np.empty((n_triangles, 3), np.int64)
    # The edges from a point to later points form a linked list.
    first, following = np.full(n_points, -1), np.empty(skeleton.n_edges, np.int64)
    ends = np.empty((skeleton.n_edges, 2), np.int64)
    link = np.zeros((skeleton.n_edges, 4), np.int64)  # the sum of D_a.D_b.D_c v_c over c != a, b
    n_edges = face = 0
    for t in range(n_triangles):
        a, b, c = triangles[t, 0], triangles[t, 1], triangles[t, 2]
        if min(a, b, c) < 1 or max(a, b, c) >= n_points:
            raise UserError(NOT_FINE)
        length, face = _dual_length(skeleton, facets[a] & facets[b] & facets[c], face)
        table[t, 0], table[t, 1], table[t, 2], table[t, 3] = a, b, c, length
        for corner in (2, 0, 1):  # where c stands in the triangle
            low, high = min(a, b), max(a, b)
            edge = first[low]
            while edge >= 0 and ends[edge, 1] != high:
                edge = following[edge]
            if edge < 0:
                if n_edges == skeleton.n_edges:
                    raise UserError(NOT_FINE)
                edge, n_edges = n_edges, n_edges + 1
                ends[edge, 0], ends[edge, 1] = low, high
                following[edge], first[low] = first[low], edge
            opposite[t, corner] = edge
            for i in range(4):
                link[edge, i] += length * points[c, i]
            a, b, c = b, c, a
    if n_edges != skeleton.n_edges:
        raise UserError(NOT_FINE)
    for edge in range(n_edges):
        a, b = ends[edge, 0], ends[edge, 1]
        aa = ab = bb = a_link = b_link = 0  # scalar products
        for i in range(4):
            aa += points[a, i] * points[a, i]
            ab += points[a, i] * points[b, i]
            bb += points[b, i] * points[b, i]
            a_link += points[a, i] * link[edge, i]
            b_link += points[b, i] * link[edge, i]
        # Cramer's rule for aab v_a + abb v_b + link = 0; the quotients are whole numbers.
        aab = round((b_link * ab - a_link * bb) / (aa * bb - ab * ab))
        abb = round((a_link * ab - b_link * aa) / (aa * bb - ab * ab))
        for i in range(4):
            if aab * points[a, i] + abb * points[b, i] + link[edge, i]:
                raise UserError(NOT_FINE)
        row = n_triangles + 2 * edge
        table[row, 0], table[row, 1], table[row, 2], table[row, 3] = a, a, b, aab
        table[row + 1, 0], table[row + 1, 1], table[row + 1, 2], table[row + 1, 3] = b, b, a, abb
        # The scalar product with v_a of aaa v_a + sum_b aab v_b = 0.
        table[cubes + a, 3] -= aab * ab
        table[cubes + b, 3] -= abb * ab
    for a in range(1, n_points):
        aa = 0
        for i in range(4):
            aa += points[a, i] * points[a, i]
        table[cubes + a, 0] = table[cubes + a, 1] = table[cubes + a, 2] = a
        table[cubes + a, 3] //= aa
    return table, opposite


@kernel
def all_triples(
    skeleton: Skeleton, triangles: np.ndarray, tables: np.ndarray, states: np.ndarray
) -> None:
    """Write the tables of some states of a batch."""
    for state in states:
        table = _intersect(skeleton, triangles[state])[0]
        for row in range(len(table)):
            for i in range(4):
                tables[state, row, i] = table[row, i]


@kernel
def dense(table: np.ndarray, columns: np.ndarray, size: int) -> np.ndarray:
    """The symmetric tensor on the divisors that have a place in `columns`; the others have -1."""
    tensor = np.zeros((size, size, size), np.int64)
    for row in range(len(table)):
        i, j, k = columns[table[row, 0]], columns[table[row, 1]], columns[table[row, 2]]
        if min(i, j, k) >= 0:
            for _ in range(3):
                tensor[i, j, k] = tensor[i, k, j] = table[row, 3]
                i, j, k = j, k, i
    return tensor


@kernel
def second_chern_class(tables: np.ndarray, n_points: int) -> np.ndarray:
    """(states, points): c2.D_a, from c2 = the sum of D_b.D_c over the pairs b < c."""
    chern = np.zeros((len(tables), n_points), np.int64)
    for state, table in enumerate(tables):
        for row in range(len(table)):
            a, b, c, number = table[row, 0], table[row, 1], table[row, 2], table[row, 3]
            if a != c:
                chern[state, a] += number
            if a != b:
                chern[state, b] += number
                chern[state, c] += number
    return chern


@intrinsic
def _fused(_: Any, x: Any, y: Any, z: Any) -> Any:
    """x y + z with a single rounding."""
    return x(x, y, z), lambda _context, builder, _signature, values: builder.fma(*values)


_fma: Any = _fused  # numba supplies the first argument, which a type checker cannot know


@njit(inline="always")
def _add_product(sums: np.ndarray, i: int, x: float, y: float) -> None:
    """Add x y to the unevaluated sum sums[i, 0] + sums[i, 1], which carries about 32 digits.

    This is a step of Dot2, from Ogita, Rump and Oishi, "Accurate sum and dot product" (2005).
    """
    old, product = sums[i, 0], x * y
    new = old + product
    taken = new - old
    sums[i, 0] = new
    sums[i, 1] += (old - (new - taken)) + (product - taken) + _fma(x, y, -product)


@njit(inline="always")
def _add_multiple(sums: np.ndarray, i: int, factor: float, terms: np.ndarray, j: int) -> None:
    """Add a multiple of the unevaluated sum terms[j]."""
    _add_product(sums, i, factor, terms[j, 0])
    sums[i, 1] += factor * terms[j, 1]


@kernel
def measure(
    skeleton: Skeleton, triangles: np.ndarray, heights: np.ndarray, out: Volumes, states: np.ndarray
) -> None:
    """Write the volumes of some states of a batch, by contracting kappa with h three times.

    In a thin cone |h| reaches 1e12 while some divisors keep volume 1/2, so 24 digits cancel. Every
    sum therefore carries twice the working precision, and is rounded once, at the end.
    """
    n_edges, n_points, n_triangles = skeleton.n_edges, heights.shape[1], triangles.shape[1]
    for state in states:
        (table, opposite), h = _intersect(skeleton, triangles[state]), heights[state]
        pairs, diagonal = np.zeros((n_edges, 2)), np.zeros((n_points, 2))
        squares, cube = np.zeros((n_points, 2)), np.zeros((1, 2))  # D_a.J.J and J.J.J
        for t in range(n_triangles):
            for corner in range(3):
                _add_product(pairs, opposite[t, corner], float(table[t, 3]), h[table[t, corner]])
        for edge in range(n_edges):
            row = n_triangles + 2 * edge
            a, b = table[row, 1], table[row, 2]
            aab, abb = float(table[row, 3]), float(table[row + 1, 3])
            _add_product(pairs, edge, aab, h[a])
            _add_product(pairs, edge, abb, h[b])
            _add_product(diagonal, a, aab, h[b])
            _add_product(diagonal, b, abb, h[a])
            _add_multiple(squares, a, h[b], pairs, edge)
            _add_multiple(squares, b, h[a], pairs, edge)
            out.curves[state, edge, 0], out.curves[state, edge, 1] = a, b
            out.pairs[state, edge] = pair = pairs[edge, 0] + pairs[edge, 1]
            out.errors[state, a] += _ROUNDING * abs(pair * h[b])  # d tau_a = sum_b A_ab d h_b
            out.errors[state, b] += _ROUNDING * abs(pair * h[a])
        for a in range(1, n_points):
            _add_product(diagonal, a, float(table[a - n_points, 3]), h[a])
            _add_multiple(squares, a, h[a], diagonal, a)
            _add_multiple(cube, 0, h[a], squares, a)
            out.diagonal[state, a] = own = diagonal[a, 0] + diagonal[a, 1]
            out.divisors[state, a] = tau = (squares[a, 0] + squares[a, 1]) / 2
            out.errors[state, a] += _ROUNDING * abs(own * h[a]) + _SOLVER * tau
        out.total[state] = (cube[0, 0] + cube[0, 1]) / 6
